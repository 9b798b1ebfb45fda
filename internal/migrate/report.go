package migrate

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// Report says what one run did, and what it left.
type Report struct {
	// Complete means that all that was asked for is at the target.
	Complete bool   `json:"complete"`
	Error    string `json:"error,omitempty"`
	// Definitions counts what was imported, by its key in a definitions file.
	Definitions map[string]int `json:"definitions,omitempty"`
	Unsupported []string       `json:"unsupported"`
	Notes       []string       `json:"notes"`
	Moved       int64          `json:"moved"`
	Left        int64          `json:"left"`
	Queues      []*Outcome     `json:"queues"`
}

// Outcome is what became of one queue or stream.
type Outcome struct {
	VHost string `json:"vhost"`
	Name  string `json:"name"`
	Type  string `json:"type"`

	Moved int64 `json:"moved"` // confirmed by the target in this run
	Bytes int64 `json:"bytes"` // in their bodies
	// Redelivered counts those that the source had handed out before. Only they can be duplicates.
	Redelivered int64 `json:"redelivered"`
	// Transient counts those that a restart of the target would lose, as one of the source would have.
	Transient int64 `json:"transient"`
	// Left is an estimate for a stream, and after a failure.
	Left int64 `json:"left"`

	Problem string   `json:"problem,omitempty"` // why it is not done
	Notes   []string `json:"notes,omitempty"`

	listed  queueInfo
	settled bool  // Left and Problem are final, but for what findStragglers adds
	copied  int64 // the newest offset of a source stream that the target has, or noOffset
}

func (r *Report) add(q queueInfo) *Outcome {
	outcome := &Outcome{VHost: q.VHost, Name: q.Name, Type: q.Type, Left: q.Messages, listed: q, copied: noOffset}
	r.Queues = append(r.Queues, outcome)
	return outcome
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// conclude adds up, and returns the error with which the run ends.
func (r *Report) conclude(err error) error {
	unfinished := 0
	for _, outcome := range r.Queues {
		r.Moved += outcome.Moved
		r.Left += outcome.Left
		if outcome.Problem != "" {
			unfinished++
		}
	}
	if err == nil && unfinished > 0 {
		err = fmt.Errorf("%s not done: see to what is named, and run the same command again", english.Plural(unfinished, "queue is", "queues are"))
	}
	if r.Complete = err == nil; err != nil {
		r.Error = err.Error()
	}
	return err
}

func (o *Outcome) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

// fail records a problem, unless err is nil.
func (o *Outcome) fail(err error) {
	if err == nil {
		return
	}
	if errors.Unwrap(err) == nil { // or the words around a broker's refusal would go
		err = apiclient.AMQPError(err)
	}
	o.Problem, o.settled = err.Error(), true
}

func messages(n int64) string { return english.Plural(int(n), "message", "") }
