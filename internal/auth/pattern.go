package auth

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxPatternBytes = 16 << 10
	matchTimeout    = 100 * time.Millisecond
	quickMatch      = 5 * time.Millisecond
	// A search is timed by the clock, so it may seem slow once only because the process was paused.
	matchTries = 2

	// foreignEscapes are the letters that mean one thing after a backslash to PCRE,
	// and another or nothing to the engines here.
	foreignEscapes = "CFHIJKLMNORTUVXYghijlmoquvy"
)

// Pattern is a regular expression as RabbitMQ reads it: PCRE's syntax, and a match
// anywhere in the text. The zero Pattern matches nothing.
type Pattern struct {
	everything   bool
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp // for lookaround and the like, which have no linear form
}

// CompilePattern refuses what it could not match as RabbitMQ does.
func CompilePattern(text string) (Pattern, error) {
	if text == "" || text == ".*" || text == "^.*" {
		return Pattern{everything: true}, nil
	}
	if len(text) > maxPatternBytes {
		return Pattern{}, fmt.Errorf("a pattern of %d bytes is longer than the limit of %d", len(text), maxPatternBytes)
	}
	escape, subtracts := scanPattern(text)
	if escape != "" {
		return Pattern{}, fmt.Errorf("pattern '%s' uses %s, which is not supported", text, escape)
	}
	if linear, err := regexp.Compile(text); err == nil {
		return Pattern{linear: linear}, nil
	}
	if subtracts {
		return Pattern{}, fmt.Errorf(`pattern '%s' has -[ in a character class, which is not supported: write -\[`, text)
	}
	backtracking, err := regexp2.Compile(text, regexp2.RE2)
	if err != nil {
		return Pattern{}, fmt.Errorf("pattern '%s' is not a supported regular expression: %w", text, err)
	}
	backtracking.MatchTimeout = matchTimeout
	return Pattern{backtracking: backtracking}, nil
}

// scanPattern finds what would compile and then mean something else than in PCRE:
// a foreign escape, and what regexp2 takes for the subtraction of a class.
func scanPattern(text string) (escape string, subtracts bool) {
	inClass := false
	for rest := text; len(rest) > 1; {
		head := rest[:2]
		rest = rest[1:]
		switch {
		case head == `\Q`:
			_, rest, _ = strings.Cut(rest, `\E`)
		case head[0] == '\\' && strings.Contains(foreignEscapes, head[1:]):
			return head, subtracts
		case head[0] == '\\':
			rest = rest[1:]
		case inClass && head == "[:":
			_, rest, _ = strings.Cut(rest, ":]")
		case inClass:
			inClass, subtracts = head[0] != ']', subtracts || head == "-["
		case head[0] == '[':
			inClass, rest = true, strings.TrimPrefix(strings.TrimPrefix(rest, "^"), "]")
		}
	}
	return "", subtracts
}

// Matches reports whether the pattern is found in text. A search that runs out of
// time has found nothing.
func (p Pattern) Matches(text string) bool {
	switch {
	case p.linear != nil:
		return p.linear.MatchString(text)
	case p.backtracking != nil:
		for range matchTries {
			if found, err := p.backtracking.MatchString(text); err == nil {
				return found
			}
		}
	}
	return p.everything
}

// Backtracks reports whether some texts may take long to search.
func (p Pattern) Backtracks() bool { return p.backtracking != nil }

// IsSlowOn reports whether searching text takes much longer than a name should.
func (p Pattern) IsSlowOn(text string) bool {
	for try := 0; try < matchTries && p.Backtracks(); try++ {
		start := time.Now()
		if _, err := p.backtracking.MatchString(text); err == nil && time.Since(start) < quickMatch {
			return false
		}
	}
	return p.Backtracks()
}

func (p Pattern) matchesBytes(text []byte) bool {
	if p.linear != nil {
		return p.linear.Match(text)
	}
	return p.everything || p.Matches(string(text))
}
