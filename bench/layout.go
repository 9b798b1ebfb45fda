package bench

import (
	"fmt"
	"strconv"
)

// queueType is a value of x-queue-type. It is always given, so that a vhost's
// default cannot change what is measured.
type queueType string

const (
	classicQueue queueType = "classic"
	quorumQueue  queueType = "quorum"
	streamQueue  queueType = "stream"
)

// layout declares the queues of a flow and the way to them.
type layout func(a *admin, kind queueType) (route, error)

// route is where publishers send, and the queues that each message must reach.
type route struct {
	exchange string
	queues   []string
	newKeys  func() keyFunc // called for each publisher
}

// keyFunc returns a message's routing key, valid until the next call.
type keyFunc func(sequence uint64) []byte

func constantKey(key string) func() keyFunc {
	text := []byte(key)
	return func() keyFunc { return func(uint64) []byte { return text } }
}

// oneQueue is reached through the default exchange.
func oneQueue(a *admin, kind queueType) (route, error) {
	queue, err := a.addQueue(kind)
	return route{queues: []string{queue}, newKeys: constantKey(queue)}, err
}

func fanoutTo(count int) layout {
	return func(a *admin, kind queueType) (route, error) {
		exchange, err := a.addExchange("fanout", true)
		if err != nil {
			return route{}, err
		}
		queues := make([]string, count)
		for i := range queues {
			if queues[i], err = a.addQueue(kind); err != nil {
				return route{}, err
			}
			if err := a.bind(queues[i], exchange, ""); err != nil {
				return route{}, err
			}
		}
		return route{exchange: exchange, queues: queues, newKeys: constantKey("")}, nil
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
		queue, err := a.addQueue(kind)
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
		return route{exchange: exchange, queues: []string{queue}, newKeys: func() keyFunc { return uniqueKeys(prefixes) }}, nil
	}
}

func uniqueKeys(prefixes []string) keyFunc {
	// A prime step visits every prefix, in an order unlike that of the bindings.
	const step = 7919
	var key []byte
	return func(sequence uint64) []byte {
		prefix := prefixes[sequence*step%uint64(len(prefixes))]
		key = strconv.AppendUint(append(key[:0], prefix...), sequence, 16)
		return key
	}
}
