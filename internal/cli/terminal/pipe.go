package terminal

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"
)

// OnHangUp calls hungUp if output is a pipe and its reader goes away, so that
// `sluice ... | head` ends even when there is nothing more to write. The watch
// lasts as long as the program.
func OnHangUp(output io.Writer, hungUp func()) {
	if file, mode := modeOf(output); mode == os.ModeNamedPipe {
		go func() {
			if awaitHangUp(file, -time.Second) {
				hungUp()
			}
		}()
	}
}

// Secure returns once what was written to output is on disk, if that is a file,
// or has been read, if it is a pipe. A pipe takes bytes that nobody will ever read.
func Secure(ctx context.Context, output io.Writer) error {
	file, mode := modeOf(output)
	if mode.IsRegular() {
		return file.Sync()
	}
	const longestPause = 50 * time.Millisecond
	for pause := time.Millisecond; mode == os.ModeNamedPipe && hasUnread(file); pause = min(2*pause, longestPause) {
		switch hungUp := awaitHangUp(file, pause); {
		case !hasUnread(file):
		case hungUp:
			return &os.PathError{Op: "write", Path: file.Name(), Err: syscall.EPIPE}
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
	}
	return nil
}

// IsNowhere reports whether output is the null device, which Go also makes of a closed one.
func IsNowhere(output io.Writer) bool {
	file, ok := output.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(info, null)
}

// IsFile reports whether output is a regular file. A pipe may well end on the terminal.
func IsFile(output io.Writer) bool {
	_, mode := modeOf(output)
	return mode.IsRegular()
}

func modeOf(output io.Writer) (*os.File, os.FileMode) {
	if file, ok := output.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return file, info.Mode().Type()
		}
	}
	return nil, os.ModeIrregular
}
