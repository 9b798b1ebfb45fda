package httpapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

// place is x-stream-offset in JSON, where a time is written as in RFC 3339.
type place stream.Start

var errPlace = errors.New("it must be first, last, next, an integer, an interval such as 30m or 7D, or a time such as 2030-01-31T08:00:00Z")

func (p *place) UnmarshalJSON(value []byte) error {
	return parseScalar(value, func(text string) error {
		if when, err := time.Parse(time.RFC3339, text); err == nil {
			*p = place(stream.AtTime(when))
			return nil
		}
		if days, isDays := strings.CutSuffix(text, "d"); isDays {
			text = days + "D"
		}
		argument := wire.Table{stream.OffsetName: text}
		if offset, err := strconv.ParseInt(text, 10, 64); err == nil {
			argument[stream.OffsetName] = offset
		}
		start, err := stream.ParseStart(argument, nil)
		if *p = place(start); err != nil {
			return errPlace
		}
		return nil
	})
}

// streamFilter has the arguments of a consumer under shorter names.
type streamFilter struct {
	Topic           jsontext.Value `json:"topic"`
	Filter          jsontext.Value `json:"filter"`
	MatchType       jsontext.Value `json:"match_type"`
	MatchUnfiltered jsontext.Value `json:"match_unfiltered"`
}

func (f streamFilter) parse() (stream.Filter, error) {
	given := map[string]jsontext.Value{
		stream.TopicName: f.Topic, stream.FilterName: f.Filter,
		stream.MatchTypeName: f.MatchType, stream.MatchUnfilteredName: f.MatchUnfiltered,
	}
	maps.DeleteFunc(given, func(_ string, value jsontext.Value) bool { return value == nil })
	text, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	var arguments wire.Table
	if err := arguments.UnmarshalJSON(text); err != nil {
		return nil, badRequest("invalid filter: %v", err)
	}
	filter, err := stream.ParseFilter(arguments)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return filter, nil
}

func (r *request) readStream() error {
	body := struct {
		selection
		streamFilter
		Offset place `json:"offset"`
		Until  place `json:"until"`
	}{selection: defaultSelection, Offset: stream.First, Until: stream.Next}
	if err := r.decode(&body); err != nil {
		return err
	}
	filter, err := body.parse()
	if err != nil {
		return err
	}
	if body.Count == 0 { // it asks only where the offset is
		filter = nil
	}
	var next uint64
	var atEnd bool
	b, leftOut, err := r.look(body.selection, func(visit func(*queue.Seen) bool) (err error) {
		next, atEnd, err = r.vhost.ReadStream(r.client(), r.path["name"], stream.Start(body.Offset), stream.Start(body.Until), filter, visit)
		return err
	})
	if err != nil {
		return err
	}
	if leftOut != nil {
		next, atEnd = *leftOut, false
	}
	r.out.Header().Set("X-Stream-Next-Offset", strconv.FormatUint(next, 10))
	r.out.Header().Set("X-Stream-At-End", strconv.FormatBool(atEnd))
	return b.send(nil)
}

type readerInfo struct {
	Name       string  `json:"name"`
	Offset     uint64  `json:"offset"`
	Lag        uint64  `json:"lag"`
	LagSeconds float64 `json:"lag_seconds"`
	Consumers  int     `json:"consumers"`
}

func (r *request) listReaders(all []stream.ReaderStatus, err error) error {
	if err != nil {
		return err
	}
	return r.list(all, func(s stream.ReaderStatus) string { return s.Name }, func(s stream.ReaderStatus) readerInfo {
		return readerInfo{wire.Text(s.Name), s.Offset, s.Lag, float64(s.Behind.Milliseconds()) / 1000, s.Consumers}
	})
}

func (r *request) listPositions() error { return r.listReaders(r.vhost.Positions(r.path["name"])) }
func (r *request) listGroups() error    { return r.listReaders(r.vhost.Groups(r.path["name"])) }

func (r *request) movePosition() error { return r.seek(r.path["position"], r.vhost.MovePosition) }
func (r *request) moveGroup() error    { return r.seek(r.path["group"], r.vhost.MoveGroup) }

func (r *request) seek(reader string, move func(c *vhost.Client, stream, reader string, to stream.Start) error) error {
	var body struct {
		Offset place `json:"offset"`
	}
	if err := r.decode(&body, "offset"); err != nil {
		return err
	}
	return r.done(move(r.client(), r.path["name"], reader, stream.Start(body.Offset)))
}

func (r *request) deletePosition() error {
	return r.done(r.vhost.DeletePosition(r.client(), r.path["name"], r.path["position"]))
}
