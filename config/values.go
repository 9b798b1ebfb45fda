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
	kind() kind
}

// kind says what a file may give in place of a string, and whether an error may show it.
type kind int

const (
	textKind kind = iota
	numberKind
	switchKind
	secretKind
)

// field is the value for a field of type T.
type field[T comparable] struct {
	in    func(*Config) *T
	parse func(string) (T, error)
	valid func(T) error
	text  func(T) string
	is    kind
}

func (f field[T]) set(c *Config, text string) error {
	if f.is != secretKind {
		text = strings.TrimSpace(text)
	}
	v, err := f.parse(text)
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
func (f field[T]) kind() kind              { return f.is }

func verbatim(in func(*Config) *string, valid func(string) error) field[string] {
	return field[string]{
		in:    in,
		parse: func(text string) (string, error) { return text, nil },
		valid: valid,
		text:  func(v string) string { return v },
	}
}

var errEmpty = errors.New("it is empty; give a value or leave the setting out")

// optional is unset by default, and yet refuses an empty value, which is usually a script's mistake.
func optional(in func(*Config) *string, valid func(string) error) value {
	f := verbatim(in, valid)
	f.parse = func(text string) (string, error) {
		if text == "" {
			return "", errEmpty
		}
		return text, nil
	}
	return f
}

func checkPrintable(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it holds a control character; between double quotes, a backslash must be doubled")
	}
	return nil
}

func checkPath(path string) error {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") {
		return errors.New("~ and $VARIABLES are not expanded; write the full path")
	}
	return checkPrintable(path)
}

func optionalName(in func(*Config) *string) value { return optional(in, checkPrintable) }
func optionalFile(in func(*Config) *string) value { return optional(in, checkPath) }

func directory(in func(*Config) *string) value {
	return verbatim(in, func(path string) error {
		if path == "" {
			return errors.New("want the path of a directory")
		}
		return checkPath(path)
	})
}

func onOff(in func(*Config) *bool) value {
	return field[bool]{
		in: in,
		parse: func(text string) (bool, error) {
			switch strings.ToLower(text) {
			case "true", "yes", "on", "1":
				return true, nil
			case "false", "no", "off", "0":
				return false, nil
			}
			return false, errors.New("want true or false")
		},
		valid: func(bool) error { return nil },
		text:  strconv.FormatBool,
		is:    switchKind,
	}
}

func numeric[T comparable](f field[T]) value {
	f.is = numberKind
	return f
}

func address(in func(*Config) *string) value {
	f := verbatim(in, func(addr string) error {
		if addr == Off {
			return nil
		}
		_, port, err := net.SplitHostPort(addr)
		if err != nil {
			return errors.New("want host:port, such as 127.0.0.1:5672 or [::1]:5672, or off")
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return errors.New("want host:port, with a port from 0 to 65535")
		}
		return nil
	})
	f.parse = func(text string) (string, error) {
		if strings.EqualFold(text, Off) {
			return Off, nil
		}
		return text, nil
	}
	return f
}

func choice[T ~string](in func(*Config) *T, options ...T) field[T] {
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
	errRange := fmt.Errorf("want whole seconds from 0 to %d, such as 30, 30s, 2m, 12h or 7d", most/time.Second)
	return field[time.Duration]{
		in: in,
		parse: func(text string) (time.Duration, error) {
			d, err := ParseDuration(text)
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
		text: func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s" },
		is:   numberKind,
	}
}

func size(in func(*Config) *ByteSize, least, most ByteSize) field[ByteSize] {
	return field[ByteSize]{
		in:    in,
		parse: ParseByteSize,
		valid: func(b ByteSize) error {
			switch {
			case b < least:
				return fmt.Errorf("want at least %s", least)
			case b > most:
				return fmt.Errorf("want at most %s", most)
			}
			return nil
		},
		text: ByteSize.String,
		is:   numberKind,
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
		text: strconv.Itoa,
		is:   numberKind,
	}
}
