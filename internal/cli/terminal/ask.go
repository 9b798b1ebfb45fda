package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const maxLineBytes = 4096

// ErrNobodyToAsk means that a question came up where there is no terminal.
var ErrNobodyToAsk = errors.New("there is no terminal to ask on")

// AskSecret reads a line without showing it. It asks on the terminal even when
// standard input is a pipe, unless standard error is redirected too.
func AskSecret(ctx context.Context, prompt string) (string, error) {
	if !Is(os.Stderr) {
		return "", ErrNobodyToAsk
	}
	keyboard, err := os.Open("/dev/tty")
	if err != nil {
		return "", ErrNobodyToAsk
	}
	defer func() { _ = keyboard.Close() }()
	descriptor := int(keyboard.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	// An interrupt must not leave the echo off.
	defer func() { _ = term.Restore(descriptor, state) }()
	fmt.Fprint(os.Stderr, Line(prompt))
	defer fmt.Fprintln(os.Stderr)
	return unlessInterrupted(ctx, func() (string, error) {
		secret, err := term.ReadPassword(descriptor)
		return string(secret), err
	})
}

// Confirm asks a question on the terminal, to which anything but yes is no.
func Confirm(ctx context.Context, question string) (bool, error) {
	if !Is(os.Stdin) || !Is(os.Stderr) {
		return false, ErrNobodyToAsk
	}
	fmt.Fprint(os.Stderr, Line(question), " [y/N] ")
	answer, err := ReadLine(ctx, os.Stdin)
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// ReadLine returns a short line without its LF or CRLF, and reads nothing beyond it.
func ReadLine(ctx context.Context, input io.Reader) (string, error) {
	return unlessInterrupted(ctx, func() (string, error) {
		var line []byte
		for next := make([]byte, 1); len(line) <= maxLineBytes; line = append(line, next[0]) {
			_, err := io.ReadFull(input, next)
			if errors.Is(err, io.EOF) || err == nil && next[0] == '\n' {
				return strings.TrimSuffix(string(line), "\r"), nil
			}
			if err != nil {
				return "", err
			}
		}
		return "", fmt.Errorf("the line is longer than %d bytes", maxLineBytes)
	})
}

// unlessInterrupted abandons a read that cannot be cancelled. The program is about to exit then.
func unlessInterrupted(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// Interruptible returns a reader that fails when ctx ends, even while input blocks.
func Interruptible(ctx context.Context, input io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, input)
		writer.CloseWithError(err)
	}()
	return reader
}
