package terminal

import (
	"io"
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
