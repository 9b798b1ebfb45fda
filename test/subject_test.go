package test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	deadExchange = "x-dead-letter-exchange"
	deadKey      = "x-dead-letter-routing-key"

	// Durations in milliseconds: one that tests wait out, and one that they never do.
	soon  = 100
	never = 3_600_000
)

type queueKind string

const (
	classicQueue  queueKind = "classic"
	quorumQueue   queueKind = "quorum"
	consumerGroup queueKind = "group"
)

var (
	everyKind   = []queueKind{classicQueue, quorumQueue, consumerGroup}
	realQueues  = []queueKind{classicQueue, quorumQueue}
	onlyClassic = []queueKind{classicQueue}
)

// subject is a queue or group whose dead letters go to a queue of their own.
type subject struct {
	*client
	kind       queueKind
	name, dead string
	inlet      string // where to publish: the queue itself, or a group's stream
}

func (c *client) subject(kind queueKind, args amqp.Table) subject {
	c.t.Helper()
	s := subject{client: c, kind: kind, dead: c.queue()}
	args = merged(amqp.Table{deadExchange: "", deadKey: s.dead}, args)
	if kind == consumerGroup {
		sluiceOnly(c.t, noGroups)
		s.inlet = c.stream()
		s.name = c.group(s.inlet, args)
		return s
	}
	s.name = c.queueWith(merged(args, amqp.Table{"x-queue-type": string(kind)}))
	s.inlet = s.name
	return s
}

func runKinds(t *testing.T, name string, kinds []queueKind, args amqp.Table, test func(t *testing.T, s subject)) {
	t.Helper()
	for _, kind := range kinds {
		run(t, name+"/"+string(kind), func(t *testing.T, c *client) { test(t, c.subject(kind, args)) })
	}
}

func (s subject) put(bodies ...string) {
	s.t.Helper()
	s.fill(s.inlet, bodies...)
}

func (s subject) send(messages ...amqp.Publishing) {
	s.t.Helper()
	s.publishConfirmed("", s.inlet, messages...)
}

// wantDead takes the next dead letters, which must be all there are.
func (s subject) wantDead(reason string, bodies ...string) []amqp.Delivery {
	s.t.Helper()
	reader := s.consumeWith(s.dead, consumeOptions{autoAck: true})
	letters := reader.want(bodies...)
	reader.cancel()
	for _, letter := range letters {
		wantEqual[fieldValue](s.t, "reason", letter.Headers["x-last-death-reason"], reason)
		wantEqual[fieldValue](s.t, "queue", letter.Headers["x-last-death-queue"], s.name)
	}
	return letters
}

// wantWaited allows for a broker that counts in whole milliseconds.
func wantWaited(t *testing.T, since time.Time, milliseconds int) {
	t.Helper()
	if waited := time.Since(since); waited < time.Duration(milliseconds-1)*time.Millisecond {
		t.Fatalf("it took %v, want at least %d ms", waited, milliseconds)
	}
}

// letPass returns when the broker's clock has moved on by so much.
func (c *client) letPass(milliseconds int) {
	c.t.Helper()
	timer := c.subject(classicQueue, amqp.Table{messageTTL: milliseconds})
	timer.put("tick")
	timer.wantDead("expired", "tick")
}
