package terminal

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// awaitHangUp returns true once nothing reads the pipe any more. A negative timeout is none.
func awaitHangUp(pipe *os.File, timeout time.Duration) bool {
	for {
		watched := []unix.PollFd{{Fd: int32(pipe.Fd())}} // a hang-up is reported unasked
		if _, err := unix.Poll(watched, int(timeout.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}

func hasUnread(pipe *os.File) bool {
	unread, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	return err == nil && unread > 0
}
