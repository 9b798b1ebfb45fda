package httpapi

import (
	"context"
	"math"
	"net/url"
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

// since returns part of the older sample, and the window from then until now.
func (r *request) since[T any](part func(*sample) T) (T, window) {
	r.rates.mu.RLock()
	defer r.rates.mu.RUnlock()
	older := r.rates.older
	return part(older), window{from: older.at, until: time.Now(), withEnds: r.wantsSamples}
}

type window struct {
	from, until time.Time // from is zero until there is a sample
	withEnds    bool
}

type rate struct {
	PerSecond float64   `json:"rate"`
	Samples   *[2]point `json:"samples,omitzero"`
}

type point struct {
	Value  uint64 `json:"sample"`
	Millis int64  `json:"timestamp"`
}

// asksForSamples looks for RabbitMQ's lengths_age, msg_rates_age and the like. No
// history is kept, so whatever the age they get the two ends of the window.
func asksForSamples(query url.Values) bool {
	return query.Has("lengths_age") || query.Has("msg_rates_age") || query.Has("data_rates_age")
}

func (w window) rate(now, before uint64) (r rate) {
	if w.from.IsZero() {
		return r
	}
	if now != before {
		seconds := max(w.until.Sub(w.from), time.Second).Seconds()
		r.PerSecond = math.Round(float64(int64(now-before))/seconds*100) / 100
	}
	if w.withEnds {
		r.Samples = &[2]point{{now, w.until.UnixMilli()}, {before, w.from.UnixMilli()}}
	}
	return r
}
