package terminal

import (
	"cmp"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// UnknownTotal makes a progress bar a spinner.
const UnknownTotal = -1

// NewBar returns a progress bar that draws only if output is a terminal.
func NewBar(output io.Writer, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if !Is(output) {
		output = io.Discard
	}
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetWriter(output), progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
	}, options...)...)
}

// Work that ends sooner than this shows no progress.
const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 125 * time.Millisecond
)

// Progress shows how far long work has come. Reporting to it costs an atomic store.
type Progress struct {
	done, total atomic.Int64
	stop        func()
}

// Unit is what progress is counted in.
type Unit int

// The units.
const (
	Nothing Unit = iota
	Messages
	Bytes
)

// ShowProgress draws on output, if that is a terminal, until [Progress.Stop].
func ShowProgress(output io.Writer, label string, unit Unit) *Progress {
	p := &Progress{stop: func() {}}
	if !Is(output) {
		return p
	}
	options := []progressbar.Option{progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(unit == Bytes)}
	if unit != Nothing {
		options = append(options, progressbar.OptionShowCount(), progressbar.OptionShowTotalBytes(false))
	}
	stopped := make(chan struct{})
	var drawer sync.WaitGroup
	drawer.Go(func() { p.draw(output, options, stopped) })
	p.stop = sync.OnceFunc(func() {
		close(stopped)
		drawer.Wait()
	})
	return p
}

func (p *Progress) draw(output io.Writer, options []progressbar.Option, stopped <-chan struct{}) {
	var bar *progressbar.ProgressBar
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-time.After(wait):
		case <-stopped:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		}
		if bar == nil {
			bar = NewBar(output, cmp.Or(p.total.Load(), UnknownTotal), options...)
		}
		_ = bar.Set64(p.done.Load())
	}
}

// Set says how much is done.
func (p *Progress) Set(done uint64) { p.done.Store(int64(done)) }

// SetOutOf says how much is done, and how much there is.
func (p *Progress) SetOutOf(done, total uint64) {
	p.total.Store(int64(total))
	p.Set(done)
}

// Write counts data as done.
func (p *Progress) Write(data []byte) (int, error) {
	p.done.Add(int64(len(data)))
	return len(data), nil
}

// Stop erases what was drawn.
func (p *Progress) Stop() { p.stop() }
