package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// ByteSize is a number of bytes.
type ByteSize int64

// Binary multiples of a byte.
const (
	KiB ByteSize = 1 << 10
	MiB ByteSize = 1 << 20
	GiB ByteSize = 1 << 30
)

// Auto has the broker choose a size, in the settings that allow it.
const Auto ByteSize = 0

// String writes the size without rounding, so that it parses back to the same value.
func (b ByteSize) String() string {
	count, unit := b, "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if count == 0 || count%KiB != 0 {
			break
		}
		count, unit = count/KiB, larger
	}
	return strconv.FormatInt(int64(count), 10) + " " + unit
}

// ParseByteSize reads a size such as 10GB, 10 GiB or 1048576.
func ParseByteSize(text string) (ByteSize, error) {
	// humanize drops commas and fractions of a byte: "1,5 MB" would be 15 MB, and "1.5" one byte.
	if strings.Contains(text, ",") {
		return 0, errors.New("a comma is ambiguous; write 1.5 MiB or 1500 KiB")
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n != math.Trunc(n) {
		return 0, errors.New("a fraction needs a unit, as in 1.5 MiB")
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return 0, errors.New("want a size such as 64 MiB, 10MB or 1048576")
	}
	return ByteSize(n), nil
}
