package bench

import (
	"strings"
	"testing"
)

func TestAddressesNeverShowThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"amqp://me:secret@host":         "amqp://host:5672",
		"amqps://me:secret@[::1]/a%2Fb": "amqps://[::1]:5671/a%2Fb",
		"amqp://me:secret%zz@host":      "",
		"amqp://me:12/secret@host":      "",
		"amqp:me:secret@host":           "",
		"http://me:secret@host":         "",
	} {
		address, err := ParseAddress(text)
		switch {
		case err != nil && (want != "" || strings.Contains(err.Error(), "secret")):
			t.Errorf("%s: %v", text, err)
		case err == nil && address.String() != want:
			t.Errorf("%s is shown as %q, want %q", text, address, want)
		}
	}
}
