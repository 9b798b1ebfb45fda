//go:build unix

package terminal

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangUp returns true once nothing reads the pipe any more.
func awaitHangUp(pipe *os.File) bool {
	for {
		// An error or a hang-up is reported whichever events are asked for.
		watched := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLPRI}}
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
