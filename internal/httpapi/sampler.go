package httpapi

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/queue"
)

const sampleInterval = 5 * time.Second

// sampler keeps the last two readings of every counter. A rate is worked out when
// it is asked for, from the older one to the present, so it covers 5 to 10 seconds.
type sampler struct {
	vhosts *vhost.Set
	amqp   *amqp.Server
	spare  *sample // run only

	mu           sync.RWMutex
	older, newer *sample
}

// sample leaves out whatever is all zeros, as is anything that comes later.
type sample struct {
	at          time.Time
	broker      vhostReading
	totals      amqp.Totals
	vhosts      map[*vhost.VHost]vhostReading
	queues      map[uint64]queueReading
	exchanges   map[uint64]exchangeReading
	connections map[uint64]connectionReading
	channels    map[uint64]amqp.ChannelCounts
}

type (
	backlog struct{ ready, unacked uint64 }

	vhostReading struct {
		vhost.Traffic
		backlog
	}
	queueReading struct {
		queue.Counts
		backlog
	}
	exchangeReading   struct{ in, out uint64 }
	connectionReading struct{ received, sent uint64 }
)

func (b *backlog) add(other backlog) {
	b.ready, b.unacked = b.ready+other.ready, b.unacked+other.unacked
}

func backlogOf(depth queue.Depth) backlog { return backlog{depth.Ready, depth.Unacked} }

func newSample() *sample {
	return &sample{
		vhosts: map[*vhost.VHost]vhostReading{}, queues: map[uint64]queueReading{}, exchanges: map[uint64]exchangeReading{},
		connections: map[uint64]connectionReading{}, channels: map[uint64]amqp.ChannelCounts{},
	}
}

func newSampler(vhosts *vhost.Set, server *amqp.Server) *sampler {
	return &sampler{vhosts: vhosts, amqp: server, older: newSample(), newer: newSample(), spare: newSample()}
}

func (s *sampler) run(ctx context.Context) {
	// The backlog that a start finds did not arrive in the first seconds.
	s.take()
	s.take()
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.take()
		}
	}
}

func (s *sampler) take() {
	next := s.spare
	next.at, next.broker, next.totals = time.Now(), vhostReading{Traffic: s.vhosts.Traffic()}, s.amqp.Totals()
	next.readVHosts(s.vhosts)
	next.readClients(s.amqp)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.older, s.newer, s.spare = s.newer, next, s.older
}

func (s *sample) readVHosts(vhosts *vhost.Set) {
	clear(s.vhosts)
	clear(s.queues)
	clear(s.exchanges)
	for _, v := range vhosts.All() {
		whole := vhostReading{Traffic: v.Traffic()}
		for _, q := range v.Queues() {
			reading := queueReading{q.Counts(), backlogOf(q.Depth())}
			note(s.queues, q.ID(), reading)
			whole.add(reading.backlog)
		}
		note(s.vhosts, v, whole)
		s.broker.add(whole.backlog)
		for _, x := range v.Exchanges() {
			note(s.exchanges, x.ID, exchangeReading{x.In, x.Out})
		}
	}
}

func (s *sample) readClients(server *amqp.Server) {
	clear(s.connections)
	clear(s.channels)
	for _, c := range server.Connections() {
		note(s.connections, c.ID, connectionReading{c.ReceivedBytes, c.SentBytes})
	}
	for _, c := range server.Channels() {
		note(s.channels, c.ID, c.Counts)
	}
}

func note[K, V comparable](readings map[K]V, key K, reading V) {
	if reading != *new(V) {
		readings[key] = reading
	}
}

// since returns part of the older sample, and how long ago it was taken.
func (s *sampler) since[T any](part func(*sample) T) (T, window) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.older.at.IsZero() {
		return part(s.older), window(math.Inf(1))
	}
	return part(s.older), window(max(time.Since(s.older.at), time.Second).Seconds())
}

// window is a number of seconds.
type window float64

type rate struct {
	PerSecond float64 `json:"rate"`
}

func (w window) rate(now, before uint64) rate {
	// Adding 0 turns -0 into 0.
	return rate{math.Round(float64(int64(now-before))/float64(w)*10)/10 + 0}
}
