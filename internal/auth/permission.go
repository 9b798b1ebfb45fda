package auth

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Right is a kind of access to an exchange, a queue or a topic.
type Right int

// The three rights of a permission.
const (
	Configure Right = iota
	Write
	Read
)

func (r Right) String() string { return [...]string{"configure", "write", "read"}[r] }

// Permission says which names each right covers. The zero Permission covers none.
type Permission [3]Pattern

// NewPermission compiles a permission on exchanges and queues. An empty pattern
// covers only the empty name.
func NewPermission(configure, write, read string) (permission Permission, err error) {
	for right, text := range []string{Configure: configure, Write: write, Read: read} {
		if permission[right], err = CompilePattern(cmp.Or(text, "^$")); err != nil {
			return Permission{}, fmt.Errorf("%s: %w", Right(right), err)
		}
	}
	return permission, nil
}

// NewTopicPermission compiles a permission on routing keys, in whose patterns
// {username} and {vhost} stand for those names, taken literally.
func NewTopicPermission(user, vhost, write, read string) (Permission, error) {
	names := strings.NewReplacer("{username}", regexp.QuoteMeta(user), "{vhost}", regexp.QuoteMeta(vhost))
	return NewPermission(".*", names.Replace(write), names.Replace(read))
}
