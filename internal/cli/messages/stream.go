package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

// At the end of a stream, a follower asks again after a pause that grows between these.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 200 * time.Millisecond
)

var errBackwards = errors.New("--until is before --from")

// Place is a place in a stream, in a form that the API takes.
type Place string

func placeAt(offset uint64) Place { return Place(strconv.FormatUint(offset, 10)) }

// Time returns the place if it is a time, other than a time ago.
func (p Place) Time() (time.Time, bool) {
	when, err := time.Parse(time.RFC3339, string(p))
	return when, err == nil
}

func (p Place) offset() (uint64, bool) {
	offset, err := strconv.ParseUint(string(p), 10, 64)
	return offset, err == nil
}

// isBefore compares two offsets or two times. Only the broker can compare other places.
func (p Place) isBefore(other Place) bool {
	offset, isOffset := p.offset()
	when, isTime := p.Time()
	otherOffset, otherIsOffset := other.offset()
	otherTime, otherIsTime := other.Time()
	return isOffset && otherIsOffset && offset < otherOffset || isTime && otherIsTime && when.Before(otherTime)
}

// Filter chooses among a stream's messages.
type Filter struct {
	Topics  []string   `json:"topic,omitempty"`
	Headers wire.Table `json:"filter,omitempty"`
}

// Stream is one stream of a broker.
type Stream struct {
	Client *apiclient.Client
	Path   apiclient.Path
}

type streamQuery struct {
	From  Place  `json:"offset"`
	Until Place  `json:"until,omitzero"`
	Count uint64 `json:"count"`
	Filter
}

type streamPage struct {
	messages []Message
	next     uint64
	atEnd    bool
}

func (s Stream) fetch(ctx context.Context, query streamQuery, reuse []Message) (page streamPage, err error) {
	var header http.Header
	if page.messages, header, err = fetchPage(ctx, s.Client, s.Path.Join("stream"), query, reuse); err != nil {
		return page, err
	}
	if page.next, err = strconv.ParseUint(header.Get("X-Stream-Next-Offset"), 10, 64); err != nil {
		return page, fmt.Errorf("%s did not say where its answer ends", s.Client)
	}
	page.atEnd = header.Get("X-Stream-At-End") == "true"
	return page, nil
}

// Resolve returns the offset that a place has now.
func (s Stream) Resolve(ctx context.Context, place Place) (uint64, error) {
	page, err := s.fetch(ctx, streamQuery{From: place}, nil)
	return page.next, err
}

// Reading prints a part of a stream. It holds one page at a time, and leaves no trace on the broker.
type Reading struct {
	Stream
	Filter
	From, Until Place // Until may be empty
	Count       uint64
	Follow      bool // wait for messages until Until or Count is reached
	Printer     *Printer
	Warn        func(string)
	Progress    func(done, total uint64) // in offsets; not called when following

	first, next uint64
}

// Run returns nil when a follower is interrupted, as that is how it ends.
func (r *Reading) Run(ctx context.Context) error {
	err := r.pin(ctx)
	if err == nil {
		err = r.read(ctx)
	}
	switch {
	case err == nil || r.Follow && ctx.Err() != nil:
		return nil
	case r.next > r.first:
		return fmt.Errorf("%w; to go on, give --from %d", err, r.next)
	}
	return err
}

// pin turns places into offsets, so that the range stays put while the stream grows.
func (r *Reading) pin(ctx context.Context) (err error) {
	if r.Until.isBefore(r.From) {
		return errBackwards
	}
	_, isTime := r.Until.Time()
	_, isOffset := r.Until.offset()
	waits := r.Follow && (r.Until == "" || isTime || isOffset) // both ends may be yet to come
	if r.first, err = r.findStart(ctx, waits); err != nil {
		return err
	}
	if wanted, isOffset := r.From.offset(); isOffset && wanted < r.first {
		r.warnOfGap(wanted, r.first)
	}
	if r.next = r.first; waits {
		return nil
	}
	end, err := r.Resolve(ctx, cmp.Or(r.Until, "next"))
	if r.Until = placeAt(end); err == nil && end < r.first {
		return errBackwards
	}
	return err
}

// findStart can wait for a place past the end, which the broker would take for the end.
func (r *Reading) findStart(ctx context.Context, waits bool) (uint64, error) {
	wanted, isOffset := r.From.offset()
	when, isTime := r.From.Time()
	for {
		asked := time.Now()
		start, err := r.Resolve(ctx, r.From)
		if ahead := isOffset && start < wanted || isTime && asked.Before(when); err != nil || !waits || !ahead {
			return start, err
		}
		if err := sleep(ctx, longestPause); err != nil {
			return 0, err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Reading) read(ctx context.Context) (err error) {
	var page streamPage
	for left, pause := r.Count, shortestPause; left > 0; {
		asked := time.Now()
		query := streamQuery{From: placeAt(r.next), Until: r.Until, Count: min(left, pageMessages), Filter: r.Filter}
		if page, err = r.fetch(ctx, query, page.messages); err != nil {
			return err
		}
		if err := r.print(page); err != nil {
			return err
		}
		left -= min(left, uint64(len(page.messages)))
		if !page.atEnd || left == 0 {
			continue
		}
		if r.isOver(asked) {
			return nil
		}
		if pause = min(2*pause, longestPause); len(page.messages) > 0 {
			pause = shortestPause
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reading) print(page streamPage) error {
	if page.next < r.next && r.Until == "" {
		return errors.New("the stream was deleted and declared again")
	}
	// With a filter a gap in the offsets means nothing.
	if len(page.messages) > 0 && len(r.Topics)+len(r.Headers) == 0 {
		if offset := page.messages[0].Offset; offset != nil && *offset > r.next {
			r.warnOfGap(r.next, *offset)
		}
	}
	if err := r.Printer.printAll(page.messages); err != nil {
		return err
	}
	r.next = max(r.next, page.next)
	if end, _ := r.Until.offset(); !r.Follow {
		r.Progress(r.next-r.first, end-r.first)
	}
	return nil
}

func (r *Reading) warnOfGap(from, to uint64) {
	r.Warn(fmt.Sprintf("Offsets %d to %d are no longer in the stream.", from, to-1))
}

// isOver reports whether the end that an answer reached is the end of the reading.
func (r *Reading) isOver(asked time.Time) bool {
	if when, isTime := r.Until.Time(); isTime {
		return asked.After(when)
	}
	end, isOffset := r.Until.offset()
	return !r.Follow || isOffset && r.next >= end
}
