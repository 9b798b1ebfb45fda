package bench

import (
	"fmt"

	"github.com/sluicemq/sluice/internal/wire"
)

// queueType is a value of x-queue-type. It is always given, so that a vhost's
// default cannot change what is measured.
type queueType string

const (
	classicQueue queueType = "classic"
	quorumQueue  queueType = "quorum"
	streamQueue  queueType = "stream"
)

// holdMillis is how long a message waits to expire or to be released. It is far
// below leadTime, or the wait would set the rate.
const holdMillis int64 = 10

// layout declares the queues of a flow and the way to them.
type layout func(a *admin, kind queueType) (route, error)

// route is where publishers send, and the queues that each message must reach.
type route struct {
	exchange     string
	queues       []string
	newEnvelopes func() envelopeFunc // called for each publisher
}

// oneQueue is reached through the default exchange.
func oneQueue(a *admin, kind queueType) (route, error) {
	queue, err := a.addQueue(kind, nil)
	return route{queues: []string{queue}, newEnvelopes: constantKey(queue)}, err
}

// queueWith is oneQueue with arguments, and with properties on its messages.
func queueWith(arguments wire.Table, envelopesTo func(key string) envelopeFunc) layout {
	return func(a *admin, kind queueType) (route, error) {
		queue, err := a.addQueue(kind, arguments)
		return route{queues: []string{queue}, newEnvelopes: func() envelopeFunc { return envelopesTo(queue) }}, err
	}
}

// deadLettering publishes to a queue that nobody reads, whose messages expire into a second.
func deadLettering(a *admin, kind queueType) (route, error) {
	target, err := a.addQueue(kind, nil)
	if err != nil {
		return route{}, err
	}
	source, err := a.addQueue(kind, wire.Table{
		"x-message-ttl":             holdMillis,
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": target,
	})
	return route{queues: []string{target}, newEnvelopes: constantKey(source)}, err
}

// delaying gives every message the same delay, so they must keep their order.
func delaying(a *admin, kind queueType) (route, error) {
	exchange, err := a.addExchangeWith("x-delayed-message", true, wire.Table{"x-delayed-type": "fanout"})
	if err != nil {
		return route{}, err
	}
	queue, err := a.addQueue(kind, nil)
	if err != nil {
		return route{}, err
	}
	delayed := constant(envelope{headers: wire.Table{"x-delay": holdMillis}.Encode()})
	return route{exchange: exchange, queues: []string{queue}, newEnvelopes: delayed}, a.bind(queue, exchange, "")
}

func fanoutTo(count int) layout {
	return func(a *admin, kind queueType) (route, error) {
		exchange, err := a.addExchange("fanout", true)
		if err != nil {
			return route{}, err
		}
		queues := make([]string, count)
		for i := range queues {
			if queues[i], err = a.addQueue(kind, nil); err != nil {
				return route{}, err
			}
			if err := a.bind(queues[i], exchange, ""); err != nil {
				return route{}, err
			}
		}
		return route{exchange: exchange, queues: queues, newEnvelopes: constantKey("")}, nil
	}
}

// wildcardTopics binds one queue with patterns such as "region7.shop42.*", half of
// them ending in each wildcard. A key matches one pattern, and ends in the
// message's sequence, so that no cache of earlier matches helps.
func wildcardTopics(count int) layout {
	return func(a *admin, kind queueType) (route, error) {
		exchange, err := a.addExchange("topic", false)
		if err != nil {
			return route{}, err
		}
		queue, err := a.addQueue(kind, nil)
		if err != nil {
			return route{}, err
		}
		prefixes := make([]string, count)
		for i := range prefixes {
			prefixes[i] = fmt.Sprintf("region%d.shop%d.", i%100, i/100)
			if err := a.bind(queue, exchange, prefixes[i]+[]string{"*", "#"}[i%2]); err != nil {
				return route{}, err
			}
		}
		return route{exchange: exchange, queues: []string{queue}, newEnvelopes: func() envelopeFunc { return uniqueKeys(prefixes) }}, nil
	}
}

// labelled sends messages with any envelope to one queue.
func labelled(newEnvelopes func() envelopeFunc) layout {
	return func(a *admin, kind queueType) (route, error) {
		way, err := fanoutTo(1)(a, kind)
		way.newEnvelopes = newEnvelopes
		return way, err
	}
}

// grouped has each of a layout's streams read through a consumer group.
func grouped(streams layout, arguments wire.Table) layout {
	return func(a *admin, kind queueType) (route, error) {
		way, err := streams(a, kind)
		if err != nil {
			return route{}, err
		}
		for i, stream := range way.queues {
			if way.queues[i], err = a.addGroup(stream, arguments); err != nil {
				return route{}, err
			}
		}
		return way, nil
	}
}
