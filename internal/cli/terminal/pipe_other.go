//go:build !unix

package terminal

import "os"

func awaitHangUp(*os.File) bool { return false }
