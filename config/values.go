package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A value ties a setting to its field of Config, and knows the field's type and limits.
type value interface {
	// set parses and checks text, then stores it in c.
	set(c *Config, text string) error
	check(c *Config) error
	format(c *Config) string
	// takesNumber reports whether a file may give the value as a bare number.
	takesNumber() bool
}

// field is the value for a field of type T.
type field[T comparable] struct {
	in      func(*Config) *T
	parse   func(string) (T, error)
	valid   func(T) error
	text    func(T) string
	numeric bool
}

func (f field[T]) set(c *Config, text string) error {
	v, err := f.parse(strings.TrimSpace(text))
	if err != nil {
		return err
	}
	if err := f.valid(v); err != nil {
		return err
	}
	*f.in(c) = v
	return nil
}

func (f field[T]) check(c *Config) error   { return f.valid(*f.in(c)) }
func (f field[T]) format(c *Config) string { return f.text(*f.in(c)) }
func (f field[T]) takesNumber() bool       { return f.numeric }

func verbatim(in func(*Config) *string, valid func(string) error) value {
	return field[string]{
		in:    in,
		parse: func(text string) (string, error) { return text, nil },
		valid: valid,
		text:  func(v string) string { return v },
	}
}

func directory(in func(*Config) *string) value {
	return verbatim(in, func(path string) error {
		switch {
		case path == "":
			return errors.New("want the path of a directory")
		case strings.HasPrefix(path, "~"), strings.HasPrefix(path, "$"):
			return errors.New("~ and $VARIABLES are not expanded; write the full path")
		case strings.ContainsFunc(path, unicode.IsControl):
			return errors.New("it holds a control character; between double quotes, a backslash must be doubled")
		}
		return nil
	})
}

func address(in func(*Config) *string) value {
	return verbatim(in, func(addr string) error {
		_, port, err := net.SplitHostPort(addr)
		if err != nil {
			return errors.New("want host:port, such as 127.0.0.1:5672 or [::1]:5672")
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return errors.New("want host:port, with a port from 0 to 65535")
		}
		return nil
	})
}

func choice[T ~string](in func(*Config) *T, options ...T) value {
	return field[T]{
		in:    in,
		parse: func(text string) (T, error) { return T(strings.ToLower(text)), nil },
		valid: func(v T) error {
			if !slices.Contains(options, v) {
				return fmt.Errorf("want one of %v", options)
			}
			return nil
		},
		text: func(v T) string { return string(v) },
	}
}

func seconds(in func(*Config) *time.Duration, most time.Duration) value {
	errRange := fmt.Errorf("want whole seconds from 0 to %d, such as 30, 30s or 2m", most/time.Second)
	return field[time.Duration]{
		in: in,
		parse: func(text string) (time.Duration, error) {
			if _, err := strconv.ParseFloat(text, 64); err == nil {
				text += "s"
			}
			d, err := time.ParseDuration(text)
			if err != nil {
				return 0, errRange
			}
			return d, nil
		},
		valid: func(d time.Duration) error {
			if d < 0 || d > most || d%time.Second != 0 {
				return errRange
			}
			return nil
		},
		text:    func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s" },
		numeric: true,
	}
}

func size(in func(*Config) *ByteSize, least, most ByteSize) field[ByteSize] {
	return field[ByteSize]{
		in:    in,
		parse: parseByteSize,
		valid: func(b ByteSize) error {
			switch {
			case b < least:
				return fmt.Errorf("want at least %s", least)
			case b > most:
				return fmt.Errorf("want at most %s", most)
			}
			return nil
		},
		text:    ByteSize.String,
		numeric: true,
	}
}

func sizeOrAuto(in func(*Config) *ByteSize, least, most ByteSize) value {
	const auto = "auto"
	given := size(in, least, most)
	f := given
	f.parse = func(text string) (ByteSize, error) {
		if strings.EqualFold(text, auto) {
			return Auto, nil
		}
		b, err := given.parse(text)
		if err == nil {
			err = given.valid(b) // or 0 would pass for auto
		}
		if err != nil {
			return 0, fmt.Errorf("%w, or %s", err, auto)
		}
		return b, nil
	}
	f.valid = func(b ByteSize) error {
		if b == Auto {
			return nil
		}
		return given.valid(b)
	}
	f.text = func(b ByteSize) string {
		if b == Auto {
			return auto
		}
		return given.text(b)
	}
	return f
}

func count(in func(*Config) *int, most int) value {
	errRange := fmt.Errorf("want a whole number from 1 to %d", most)
	return field[int]{
		in: in,
		parse: func(text string) (int, error) {
			n, err := strconv.Atoi(text)
			if err != nil {
				return 0, errRange
			}
			return n, nil
		},
		valid: func(n int) error {
			if n < 1 || n > most {
				return errRange
			}
			return nil
		},
		text:    strconv.Itoa,
		numeric: true,
	}
}
