package terminal

import (
	"io"
	"os"
)

// OnHangUp calls hungUp if output is a pipe and its reader goes away, so that
// `sluice ... | head` ends even when there is nothing more to write. The watch
// lasts as long as the program.
func OnHangUp(output io.Writer, hungUp func()) {
	if file, mode := modeOf(output); mode == os.ModeNamedPipe {
		go func() {
			if awaitHangUp(file) {
				hungUp()
			}
		}()
	}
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
