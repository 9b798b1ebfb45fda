package vhost

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

// deathHeaders are those that a death writes. All deaths but a message's first
// leave the last three alone.
var deathHeaders = []string{
	"x-death", "x-last-death-reason", "x-last-death-queue", "x-last-death-exchange",
	"x-first-death-reason", "x-first-death-queue", "x-first-death-exchange",
}

// A death in a group records the offset and this, by which a redrive finds the
// stream's own copy. A later stream of the same name has another log.
const streamLogField = "x-stream-id"

// redrivenField marks a death that a redrive has undone. Going that way again is
// an operator's choice, and no cycle.
const redrivenField = "x-redriven"

// envelope is the memory that a letter is written in. A publisher copies what it
// stages, so one serves for many.
type envelope struct {
	message                         message.Message
	death, array, added, properties []byte
}

var envelopes = sync.Pool{New: func() any { return new(envelope) }}

func (e *envelope) release() {
	e.message = message.Message{}
	envelopes.Put(e)
}

// letter returns m with its death recorded as RabbitMQ does, and the queues that
// it has died in since it was last rejected. Going back to one of those would
// be a cycle that no client is part of.
func (u *undertaker) letter(dead queue.Dead, to *deadLetterSettings, e *envelope) (letter *message.Message, cycle []string) {
	m, cause := dead.Message, dead.Cause
	deaths := u.deaths(m, cause, e)
	if u.from.source != nil {
		deaths[0] = deaths[0].AppendExcept(nil, []string{streamLogField, stream.OffsetName}).
			AppendInt(streamLogField, int64(u.from.source.logs[0].ID())).AppendInt(stream.OffsetName, int64(dead.Receipt.Offset()))
	}
	array := e.array[:0]
	rejectedSince := false
	for _, death := range deaths {
		array = wire.Field{Type: 'F', Data: death}.Append(array)
		if reason, _ := death.Text("reason"); queue.Cause(reason) == queue.Rejected {
			rejectedSince = true
		} else if name, _ := death.Text("queue"); !rejectedSince && !isRedriven(death) {
			cycle = append(cycle, string(name))
		}
	}

	replaced := deathHeaders
	if m.DeadLettered {
		replaced = replaced[:4]
	}
	added := wire.RawTable(e.added[:0]).AppendField(replaced[0], wire.Field{Type: 'A', Data: array})
	for names := replaced[1:]; len(names) > 0; names = names[3:] {
		added = added.AppendText(names[0], []byte(cause)).AppendText(names[1], []byte(u.from.name)).AppendText(names[2], m.Exchange)
	}
	properties := m.Properties
	if properties.Has(wire.Expiration) {
		properties = properties.Replace(wire.Expiration, nil)
	}
	e.array, e.added, e.properties = array, added, properties.AppendWithHeaders(e.properties[:0], replaced, added)
	e.message = message.Message{Exchange: []byte(to.exchange), RoutingKey: m.RoutingKey, Properties: e.properties, Body: m.Body, DeadLettered: true}
	letter = &e.message
	if to.hasKey {
		letter.RoutingKey = []byte(to.key)
	}
	return letter, cycle
}

// deaths returns the entries of x-death, this one first. A second death in one
// queue for one reason adds to the count of the first.
func (u *undertaker) deaths(m *message.Message, cause queue.Cause, e *envelope) []wire.RawTable {
	deaths := []wire.RawTable{nil}
	if earlier, _ := m.Properties.Headers().Get(deathHeaders[0]); m.DeadLettered {
		for item := range earlier.Items() {
			death := wire.RawTable(item.Data)
			reason, _ := death.Text("reason")
			if name, _ := death.Text("queue"); string(name) != u.from.name || queue.Cause(reason) != cause {
				deaths = append(deaths, death)
				continue
			}
			field, _ := death.Get("count")
			count, _ := field.Int()
			deaths[0] = death.AppendExcept(nil, []string{"count", redrivenField}).AppendInt("count", count+1)
		}
	}
	if deaths[0] == nil {
		e.death = u.appendDeath(e.death[:0], m, cause)
		deaths[0] = e.death
	}
	return deaths
}

func (u *undertaker) appendDeath(dst wire.RawTable, m *message.Message, cause queue.Cause) wire.RawTable {
	keys := wire.Field{Type: 'S', Data: m.RoutingKey}.Append(nil)
	copies, _ := m.Properties.Headers().Get(ccHeader)
	for item := range copies.Items() {
		if key, isText := item.Text(); isText {
			keys = wire.Field{Type: 'S', Data: key}.Append(keys)
		}
	}
	death := dst.AppendInt("count", 1).
		AppendText("reason", []byte(cause)).AppendText("queue", []byte(u.from.name)).
		AppendField("time", wire.Field{Type: 'T', Data: binary.BigEndian.AppendUint64(nil, uint64(time.Now().Unix()))}).
		AppendText("exchange", m.Exchange).AppendField("routing-keys", wire.Field{Type: 'A', Data: keys})
	if m.Properties.Has(wire.Expiration) {
		death = death.AppendText("original-expiration", m.Properties.Get(wire.Expiration))
	}
	return death
}

// lastDeath returns nil unless a broker wrote it. It passes over the queue that the
// message is in, which a redrive has brought it back to.
func lastDeath(m *message.Message, inQueue string) wire.RawTable {
	if deaths, _ := m.Properties.Headers().Get(deathHeaders[0]); m.DeadLettered {
		for death := range deaths.Items() {
			if name, _ := wire.RawTable(death.Data).Text("queue"); string(name) != inQueue {
				return death.Data
			}
		}
	}
	return nil
}

func placeOf(death wire.RawTable) (log, offset uint64, known bool) {
	logField, _ := death.Get(streamLogField)
	offsetField, _ := death.Get(stream.OffsetName)
	id, hasLog := logField.Int()
	at, hasOffset := offsetField.Int()
	return uint64(id), uint64(at), hasLog && hasOffset
}

// asBefore returns m with the exchange and the routing key that it died with.
func asBefore(m *message.Message, death wire.RawTable) *message.Message {
	before := *m
	if exchange, found := death.Text("exchange"); found && len(exchange) <= math.MaxUint8 {
		before.Exchange = exchange
	}
	before.Properties = markRedriven(m.Properties, death)
	keys, _ := death.Get("routing-keys")
	for item := range keys.Items() {
		if key, isText := item.Text(); isText && len(key) <= math.MaxUint8 {
			before.RoutingKey = key
			break
		}
	}
	return &before
}

func isRedriven(death wire.RawTable) bool {
	_, marked := death.Get(redrivenField)
	return marked
}

// markRedriven leaves out the deaths in the queue that the message returns to, as
// its next one will be there anyway.
func markRedriven(properties wire.Properties, undone wire.RawTable) wire.Properties {
	home, _ := undone.Text("queue")
	deaths, _ := properties.Headers().Get(deathHeaders[0])
	var array []byte
	for item := range deaths.Items() {
		death := wire.RawTable(item.Data)
		if name, _ := death.Text("queue"); !bytes.Equal(name, home) && !isRedriven(death) {
			item.Data = slices.Clip(death).AppendField(redrivenField, wire.Field{Type: 't', Data: []byte{1}})
		}
		array = item.Append(array)
	}
	if len(array) == len(deaths.Data) {
		return properties
	}
	return properties.AppendWithHeaders(nil, deathHeaders[:1], wire.RawTable(nil).AppendField(deathHeaders[0], wire.Field{Type: 'A', Data: array}))
}
