package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

var spacedUnit = regexp.MustCompile(`\s*([a-zA-Zµ]+)\s*`)

// ParseDuration reads a time such as 90s, 168h, 7d or 1d 12h. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	// D is RabbitMQ's day. Its M is a month, so no other letter is folded.
	d, err := str2duration.ParseDuration(strings.ReplaceAll(spacedUnit.ReplaceAllString(text, "$1"), "D", "d"))
	if err != nil {
		return 0, errors.New("want a time such as 30s, 2m, 12h or 7d")
	}
	return d, nil
}
