package vhost

import (
	"math"
	"sync"
	"time"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const (
	delayedType           = "x-delayed-message"
	delayedTypeArgument   = "x-delayed-type"
	delayedSwitchArgument = "x-delayed-exchange"
	delayHeader           = "x-delay"

	never = math.MaxUint64
)

// routing returns the type that the exchange routes by, and whether it delays.
func (spec *ExchangeSpec) routing() (kind string, delays bool, err error) {
	if spec.Type != delayedType {
		delays, _, err = spec.Arguments.Bool(delayedSwitchArgument)
		return spec.Type, delays, err
	}
	kind, given := spec.Arguments[delayedTypeArgument].(string)
	if _, unknown := exchange.New[*node](kind, nil); !given || unknown != nil {
		err = wire.BadArgument(delayedTypeArgument, "it must name the type that the exchange routes by")
	}
	return kind, true, err
}

// delayMillis returns 0 for a message that is not to be held.
func delayMillis(m *message.Message) uint64 {
	field, _ := m.Properties.Headers().Get(delayHeader)
	delay, _ := field.Int()
	return uint64(max(delay, 0))
}

// delayer releases a delayed exchange's messages when they are due, by the
// bindings of that moment. A message leaves the timeline in the commit that
// puts it in its queues.
type delayer struct {
	vhost    *VHost
	exchange *exchangeNode
	timeline *store.Timeline
	mover    // running guards reading the timeline

	mu          sync.Mutex
	timer       *time.Timer // nil unless it is started
	timerMillis uint64
	earliest    uint64 // the least due time stored since the timeline was last read
}

func (v *VHost) addDelayer(x *exchangeNode, timeline *store.Timeline) {
	d := &delayer{vhost: v, exchange: x, timeline: timeline, timerMillis: never, earliest: never}
	x.delayer = d
	timeline.SetName(v.qualify(exchangeDefinition.title(x.name)))
	v.starts = append(v.starts, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.timer = time.AfterFunc(0, func() { v.background.spawn(d.run) })
	})
}

func (d *delayer) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

// Committed implements store.Waiter: a message due then is on the timeline.
func (d *delayer) Committed(dueMillis uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.earliest = min(d.earliest, dueMillis)
	if d.timer != nil && dueMillis < d.timerMillis {
		d.timerMillis = dueMillis
		// Waking early is harmless, and the cap keeps the wait within a Duration.
		wait := min(dueMillis-min(dueMillis, nowMillis()), uint64(time.Hour.Milliseconds()))
		d.timer.Reset(time.Duration(wait) * time.Millisecond)
	}
}

func nowMillis() uint64 { return uint64(time.Now().UnixMilli()) }

func (d *delayer) run() { d.move(d.vhost, d.releaseSome, d.run) }

func (d *delayer) releaseSome(p *Publisher) moved {
	d.mu.Lock()
	d.timeline.Rewind(d.earliest)
	d.earliest, d.timerMillis = never, never
	d.mu.Unlock()
	due, err := d.timeline.Due(nowMillis())
	if err != nil {
		return movedAll // the store has raised its alarm
	}
	if len(due.Messages) > 0 {
		return d.release(p, due)
	}
	if due.NextMillis != 0 {
		d.Committed(due.NextMillis)
	}
	return movedAll
}

// release goes past a length limit, as the messages were confirmed long ago.
func (d *delayer) release(p *Publisher, due *store.Due) moved {
	var origin Origin
	var properties wire.Properties // a publisher copies what it stages
	result := movedSome
	for i, staged := 0, 0; i < len(due.Messages); {
		m := &due.Messages[i]
		properties = m.Properties.AppendWithHeaders(properties[:0], []string{delayHeader}, nil)
		m.Properties = properties
		p.forward(m, detour{releasedBy: d.exchange, ignoresLimits: true}, &origin)
		if i++; !p.Full() && i < len(due.Messages) {
			continue
		}
		if !p.fitsOrDiscards() {
			d.timeline.Rewind(0)
			result = foundNoRoom
			break
		}
		p.batch.Include(due.Release(staged, i))
		if origin.Ticket, staged = p.Submit(nil), i; p.Throttle() != nil {
			return movedAll
		}
	}
	if d.vhost.store.Wait(origin.Ticket) != nil {
		return movedAll
	}
	return result
}
