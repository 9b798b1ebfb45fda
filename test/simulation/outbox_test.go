package simulation

import "fmt"

// outbox is what one channel has published since the last audit.
type outbox struct {
	next      messageID
	sent      []messageID
	confirmed int
}

// send publishes n new messages, and waits for their confirms.
func (o *outbox) send(c *client, n int, to func(messageID) route) error {
	burst, before := make([]outgoing, n), len(o.sent)
	for i := range burst {
		burst[i] = outgoing{o.next, to(o.next)}
		o.sent, o.next = append(o.sent, o.next), o.next+1
	}
	confirmed, err := c.publishAll(burst)
	o.confirmed = before + confirmed
	return err
}

func always(to route) func(messageID) route { return func(messageID) route { return to } }

// reconcile takes what has arrived in a stream since the last audit. This sender's
// part must be what it sent, in order, up to some point at or after its last confirm.
func (o *outbox) reconcile(stream string, arrived []messageID) error {
	var own []messageID
	for _, id := range arrived {
		if id.sender() == o.next.sender() {
			own = append(own, id)
		}
	}
	if len(own) < o.confirmed {
		return fmt.Errorf("%w: confirmed messages are lost: %s has %d of the %d from %v on", errBroken, stream, len(own), o.confirmed, o.sent[0])
	}
	sent := o.sent[:min(len(own), len(o.sent))]
	o.sent, o.confirmed = nil, 0
	return sameIDs(stream, own, sent)
}
