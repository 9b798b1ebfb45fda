package config

import (
	"fmt"
	"strings"
)

// Secret is a password. Printing, logging or encoding it does not show it.
type Secret string

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "(hidden)"
}

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the secret from encoders.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// parseSecret keeps spaces, which may be meant, but not the end of the line that it came from.
func parseSecret(text string) (Secret, error) {
	if text = strings.TrimRight(text, "\r\n"); text == "" {
		return "", errEmpty
	}
	return Secret(text), checkPrintable(text)
}

func password(in func(*Config) *Secret) value {
	return field[Secret]{
		in: in, parse: parseSecret, text: Secret.String, is: secretKind,
		valid: func(s Secret) error { return checkPrintable(string(s)) },
	}
}

// ReadAdminPassword returns AdminPassword, or else what AdminPasswordFile holds.
func (c Config) ReadAdminPassword() (Secret, error) {
	if c.AdminPasswordFile == "" {
		return c.AdminPassword, nil
	}
	text, err := ReadText(c.AdminPasswordFile)
	if err != nil {
		return "", fmt.Errorf("admin-password-file %q: %w", c.AdminPasswordFile, err)
	}
	secret, err := parseSecret(string(text))
	if err != nil {
		return "", fmt.Errorf("admin-password-file %q: want the password alone, on one line", c.AdminPasswordFile)
	}
	return secret, nil
}
