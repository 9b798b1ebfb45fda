package test

import (
	"strings"
	"testing"
	"time"
)

// closing is how the broker should refuse something.
type closing struct {
	code       int
	connection bool   // the whole connection closes, not only the channel
	mention    string // part of the reply text
	sluiceOnly string // what RabbitMQ does instead
}

func channelError(code int) closing    { return closing{code: code} }
func connectionError(code int) closing { return closing{code: code, connection: true} }

// precondition is channel error 406 with a text that names the culprit.
func precondition(culprit string) closing { return closing{code: 406, mention: culprit} }

func (c closing) unlikeRabbitMQ(reason string) closing {
	c.sluiceOnly = reason
	return c
}

func (c closing) check(t *testing.T, code int, connection bool, text string) {
	t.Helper()
	if code != c.code || connection != c.connection || !strings.Contains(text, c.mention) {
		scope := map[bool]string{false: "channel", true: "connection"}
		t.Fatalf("got %s error %d %q, want %s error %d mentioning %q",
			scope[connection], code, text, scope[c.connection], c.code, c.mention)
	}
}

// wantRefused waits for the broker to close the channel. The error of the call
// that provoked it is nil if the method has no reply.
func (c *client) wantRefused(callErr error, want closing) {
	c.t.Helper()
	select {
	case got := <-c.closed:
		if got == nil || !got.Server {
			c.t.Fatalf("the broker gave no reason for closing: %v", got)
		}
		want.check(c.t, got.Code, c.conn.IsClosed(), got.Reason)
	case <-time.After(patience):
		c.t.Fatalf("no error %d from the broker; the call returned %v", want.code, callErr)
	}
	if !want.connection {
		c.channel().roundTrip()
	}
}

type refusal struct {
	name    string
	want    closing
	provoke func(c *client) error
}

func testRefusals(t *testing.T, refusals []refusal) {
	t.Helper()
	for _, tc := range refusals {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.want.sluiceOnly)
			c.wantRefused(tc.provoke(c), tc.want)
		})
	}
}
