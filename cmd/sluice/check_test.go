package main

import "testing"

func TestPrintableKeepsNamesFromActingOnTheTerminal(t *testing.T) {
	if got, want := printable("no queue 'ü\x1b[2J\n\u202e'"), `no queue 'ü\x1b[2J\n\u202e'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
