//go:build !linux

package terminal

import (
	"os"
	"time"
)

// Here a closed pipe shows only in the next write.

func awaitHangUp(*os.File, time.Duration) bool { return false }
func hasUnread(*os.File) bool                  { return false }
