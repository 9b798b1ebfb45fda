//go:build !unix

package broker

import "math"

func openFileLimit() int { return math.MaxInt32 }
