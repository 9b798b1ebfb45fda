package terminal

import "testing"

func TestTextCannotActOnTheTerminal(t *testing.T) {
	const hostile = "'ü\"\x1b[2J\n\t\r\u202e\u009b\x9b'"
	if got, want := Line(hostile), `'ü"\x1b[2J\n\t\r\u202e\u009b\x9b'`; got != want {
		t.Errorf("Line gave %s, want %s", got, want)
	}
	if got, want := Lines(hostile), `'ü"\x1b[2J`+"\n\t"+`\r\u202e\u009b\x9b'`; got != want {
		t.Errorf("Lines gave %s, want %s", got, want)
	}
}
