package config

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

var spacedUnit = regexp.MustCompile(`[\s\pZ]*[a-zA-Zµ]+[\s\pZ]*`)

var unitSpellings = map[string]string{
	"sec": "s", "secs": "s", "second": "s", "seconds": "s",
	"min": "m", "mins": "m", "minute": "m", "minutes": "m",
	"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	"day": "d", "days": "d",
	"week": "w", "weeks": "w",
}

// ParseDuration reads a time such as 90s, 168h, 7d, 1d 12h or 30 min. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := str2duration.ParseDuration(spacedUnit.ReplaceAllStringFunc(text, func(unit string) string {
		if unit = strings.TrimSpace(unit); unit != "M" { // which is a month to RabbitMQ
			unit = strings.ToLower(unit)
		}
		return cmp.Or(unitSpellings[unit], unit)
	}))
	if err != nil {
		return 0, errors.New("want a time such as 30s, 2m, 12h or 7d")
	}
	return d, nil
}
