package vhost

import (
	"bytes"
	"math"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

const (
	// Destinations share a large body, but each has its own copy of the properties.
	maxCopiedPropertyBytes = 64 << 20

	// These headers hold more routing keys. Consumers see only the first.
	ccHeader     = "CC"
	bccHeader    = "BCC"
	maxOtherKeys = 4096
)

// Origin is where messages come from, such as a channel. Submit tells it what
// became of them.
type Origin struct {
	Ticket    store.Ticket // must be done before its messages are confirmed
	Sequence  uint64       // the caller's number for the message being published
	Mandatory bool         // the message being published is returned if it has no route
	Refused   []uint64     // the numbers of those that a full queue refused
}

// Publisher routes and stages the messages of one connection or transaction. It
// belongs to one goroutine.
type Publisher struct {
	batch  *store.Batch
	vhost  *VHost
	client *Client // nil in the broker's own
	route  route
	grant  grant
	counts stagedCounts

	rejected      map[*queue.Queue]int // by Reject, for the counts
	admissions    []admission          // the staged messages that have a plan
	claims        []claim
	heldBytes     int  // in the copies that admissions keep
	mayOverflow   bool // one of them may be dead-lettered as it is admitted
	holdsTopology bool // VHost.mu, for reading

	// For the message in hand.
	detour    detour
	otherKeys [][]byte
	matches   []*node
	visited   map[*exchangeNode]struct{}
}

// NewPublisher returns a publisher for a client.
func (v *VHost) NewPublisher(client *Client) *Publisher {
	return &Publisher{batch: v.store.NewBatch(), vhost: v, client: client}
}

// Publish stages m for each queue and stream that it is routed to, and reports
// whether there is any.
func (p *Publisher) Publish(m *message.Message, origin *Origin) (routed bool, err error) {
	if string(m.Exchange) == wire.MoveExchange {
		routed, err = p.moveIn(m, origin)
	} else {
		routed, err = p.publish(m, origin)
	}
	if err == nil {
		p.counts.add(p.route.flow, len(p.route.queues), routed, origin.Mandatory)
	}
	return routed, err
}

// forward is Publish for a message that the broker is moving. It reports too
// whether a queue was avoided.
func (p *Publisher) forward(m *message.Message, how detour, origin *Origin) (routed, looped bool) {
	p.detour, p.detour.internal, p.route.reusable = how, true, false
	routed, err := p.publish(m, origin)
	p.detour = detour{}
	return routed, err == nil && p.route.looped
}

func (p *Publisher) publish(m *message.Message, origin *Origin) (routed bool, err error) {
	if m.Properties.Has(wire.Expiration|wire.UserID) && !p.detour.internal {
		if err := p.checkProperties(m.Properties); err != nil {
			return false, err
		}
	}
	original := m
	if p.otherKeys = nil; m.Properties.Has(wire.Headers) {
		if m, err = p.takeOtherKeys(m); err != nil {
			return false, err
		}
		if p.detour.ignoresCopies {
			p.otherKeys = nil
		}
	}
	return p.stage(m, original, origin)
}

func (p *Publisher) stage(m, original *message.Message, origin *Origin) (routed bool, err error) {
	r := &p.route
	if !r.reusable || r.generation != p.vhost.generation.Load() || p.otherKeys != nil ||
		!bytes.Equal(r.key, m.RoutingKey) || !bytes.Equal(r.exchange, m.Exchange) {
		if err := p.findRoute(m); err != nil {
			return false, err
		}
	}
	if len(m.Properties)*len(r.logs) > maxCopiedPropertyBytes {
		return false, wire.Errorf(wire.PreconditionFailed, "%d bytes of properties for each of %d queues is more than %d MiB",
			len(m.Properties), len(r.logs), maxCopiedPropertyBytes>>20)
	}
	if r.prioritized || m.Properties.Has(wire.Expiration) {
		r.suit(m.Properties)
	}
	if r.plan != nil {
		return p.deferAdmission(m, original, origin), nil
	}
	if len(r.logs) > 0 {
		p.batch.Add(m, r.logs, &origin.Ticket)
	}
	return len(r.logs) > 0, nil
}

// suit picks each queue's log for the message's priority, and warns each queue
// of a message that may expire.
func (r *route) suit(properties wire.Properties) {
	priority, expires := priorityOf(properties), properties.Has(wire.Expiration)
	for i, q := range r.queues {
		if r.logs[i] = q.logFor(priority); expires && q.queue != nil {
			q.queue.ExpectExpirations()
		}
	}
}

func priorityOf(properties wire.Properties) int {
	if priority := properties.Get(wire.Priority); priority != nil {
		return int(priority[0])
	}
	return 0
}

func (q *queueNode) logFor(priority int) *store.Log { return q.logs[min(priority, len(q.logs)-1)] }

// OtherKeys returns those in CC and BCC of the message that was last published, and
// is valid as long as that message.
func (p *Publisher) OtherKeys() [][]byte { return p.otherKeys }

// takeOtherKeys notes the keys in CC and BCC, and returns m without BCC.
func (p *Publisher) takeOtherKeys(m *message.Message) (*message.Message, error) {
	blind := false
	for name, field := range m.Properties.Headers().All() {
		if string(name) != ccHeader && string(name) != bccHeader {
			continue
		}
		if blind = blind || string(name) == bccHeader; field.Type != 'A' {
			return nil, wire.Errorf(wire.PreconditionFailed, "invalid message: the %s header must be an array of routing keys", string(name))
		}
		for item := range field.Items() {
			if key, isText := item.Text(); isText && len(key) <= math.MaxUint8 {
				p.otherKeys = append(p.otherKeys, key)
			}
		}
	}
	if len(p.otherKeys) > maxOtherKeys {
		return nil, wire.Errorf(wire.PreconditionFailed, "invalid message: CC and BCC hold more than %d routing keys", maxOtherKeys)
	}
	if !blind {
		return m, nil
	}
	shown := *m
	shown.Properties = m.Properties.AppendWithHeaders(nil, []string{bccHeader}, nil)
	return &shown, nil
}

func (p *Publisher) checkProperties(properties wire.Properties) error {
	account := p.client.Account
	if user := properties.Get(wire.UserID); properties.Has(wire.UserID) && string(user) != account.Name() && !account.HasTag(auth.Impersonator) {
		return wire.Errorf(wire.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", user, account.Name())
	}
	return checkExpiration(properties)
}

func checkExpiration(properties wire.Properties) error {
	if _, valid := properties.ExpirationMillis(); properties.Has(wire.Expiration) && !valid {
		return wire.Errorf(wire.PreconditionFailed, "invalid expiration '%s': it must be milliseconds, from 0 to %d",
			properties.Get(wire.Expiration), wire.MaxExpiryMillis)
	}
	return nil
}
