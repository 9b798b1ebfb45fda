package access

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

// methodUse is one use of a method. It needs a permission in the vhost, and rights.
type methodUse struct {
	name    string
	frames  [][]byte // the last is the one under test
	needs   needs
	reply   wire.MethodID // that ends it, if it ends the channel
	differs string        // how RabbitMQ does
}

func one(m wire.Method) [][]byte { return [][]byte{method(m)} }

func publish(exchange, key string) []byte {
	frame := (&wire.BasicPublish{Exchange: []byte(exchange), RoutingKey: []byte(key)}).Append(nil, 1)
	return wire.AppendContentHeader(frame, 1, 0, wire.Properties{0, 0})
}

func afterGet(settlement wire.MethodID) [][]byte {
	return [][]byte{method(&wire.BasicGet{Queue: queue}), (&wire.Settlement{Method: settlement, DeliveryTag: 1}).Append(nil, 1)}
}

func declareWith(arguments wire.Table) [][]byte {
	return one(&wire.QueueDeclare{Queue: fresh, Durable: true, Arguments: arguments})
}

var (
	consume  = method(&wire.BasicConsume{Queue: queue, ConsumerTag: "tag"})
	txSelect = method(&wire.TxSelect{})
)

var uses = []methodUse{
	{frames: one(&wire.ConnectionUpdateSecret{Secret: "secret"}), differs: "it checks the secret as a password"},
	{frames: one(&wire.ConnectionClose{Code: wire.ReplySuccess}), reply: wire.ConnectionCloseOkID},
	{frames: [][]byte{wire.AppendMethod(nil, 2, &wire.ChannelOpen{})}},
	{frames: one(&wire.ChannelFlow{Active: true})},
	{frames: one(&wire.ChannelClose{Code: wire.ReplySuccess}), reply: wire.ChannelCloseOkID},
	{frames: one(&wire.AccessRequest{Realm: "/data"})},

	{frames: one(&wire.ExchangeDeclare{Exchange: fresh, Type: "direct"}), needs: needs{"configure " + fresh}},
	{name: "again", frames: one(&wire.ExchangeDeclare{Exchange: topic, Type: "topic", Durable: true}), needs: needs{"configure " + topic}},
	{name: "passive", frames: one(&wire.ExchangeDeclare{Exchange: topic, Passive: true})},
	{name: "alternate", frames: one(&wire.ExchangeDeclare{Exchange: fresh, Type: "direct", Arguments: wire.Table{"alternate-exchange": fanout}}),
		needs: needs{"configure " + fresh, "read " + fresh, "write " + fanout}},
	{name: "x-alternate", frames: one(&wire.ExchangeDeclare{Exchange: fresh, Type: "direct", Arguments: wire.Table{"x-alternate-exchange": fanout}}),
		needs: needs{"configure " + fresh, "read " + fresh, "write " + fanout}, differs: "it ignores LavinMQ's argument"},
	{frames: one(&wire.ExchangeDelete{Exchange: topic}), needs: needs{"configure " + topic}},
	{frames: one(&wire.ExchangeBind{Source: topic, Destination: fanout, RoutingKey: "other"}), needs: needs{"read " + topic, "write " + fanout}},
	{frames: one(&wire.ExchangeUnbind{Source: topic, Destination: fanout, RoutingKey: "key"}), needs: needs{"read " + topic, "write " + fanout}},

	{frames: declareWith(nil), needs: needs{"configure " + fresh}},
	{name: "again", frames: one(&wire.QueueDeclare{Queue: queue, Durable: true}), needs: needs{"configure " + queue}},
	{name: "passive", frames: one(&wire.QueueDeclare{Queue: queue, Passive: true})},
	{name: "dead letters", frames: declareWith(wire.Table{"x-dead-letter-exchange": fanout}),
		needs: needs{"configure " + fresh, "read " + fresh, "write " + fanout}},
	{name: "dead letters by name", frames: declareWith(wire.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}),
		needs: needs{"configure " + fresh, "read " + fresh, "write amq.default"}},
	{name: "group", frames: declareWith(wire.Table{"x-source-stream": stream}), needs: needs{"configure " + fresh, "read " + stream}, differs: "it has no groups"},
	{frames: one(&wire.QueueBind{Queue: queue, Exchange: topic, RoutingKey: "other"}), needs: needs{"read " + topic, "write " + queue}},
	{frames: one(&wire.QueueUnbind{Queue: queue, Exchange: topic, RoutingKey: "key"}), needs: needs{"read " + topic, "write " + queue}},
	{frames: one(&wire.QueuePurge{Queue: queue}), needs: needs{"read " + queue}},
	{frames: one(&wire.QueueDelete{Queue: queue}), needs: needs{"configure " + queue}},

	{frames: one(&wire.BasicQos{PrefetchCount: 1})},
	{frames: [][]byte{consume}, needs: needs{"read " + queue}},
	{name: "stream", frames: [][]byte{method(&wire.BasicQos{PrefetchCount: 1}), method(&wire.BasicConsume{Queue: stream})}, needs: needs{"read " + stream}},
	{name: "group", frames: one(&wire.BasicConsume{Queue: group}), needs: needs{"read " + group}},
	{frames: one(&wire.BasicCancel{ConsumerTag: "none"})},
	{frames: [][]byte{publish(topic, "key")}, needs: needs{"write " + topic}},
	{name: "default exchange", frames: [][]byte{publish("", queue)}, needs: needs{"write amq.default"}},
	{frames: one(&wire.BasicGet{Queue: queue, NoAck: true}), needs: needs{"read " + queue}},
	{frames: afterGet(wire.BasicAckID), needs: needs{"read " + queue}},
	{frames: afterGet(wire.BasicNackID), needs: needs{"read " + queue}},
	{frames: afterGet(wire.BasicRejectID), needs: needs{"read " + queue}},
	{frames: one(&wire.BasicRecover{Requeue: true})},
	{frames: one(&wire.BasicRecoverAsync{Requeue: true})},

	{frames: one(&wire.ConfirmSelect{})},
	{frames: [][]byte{txSelect}},
	{frames: [][]byte{txSelect, publish(topic, "key"), method(&wire.TxCommit{})}, needs: needs{"write " + topic}},
	{frames: [][]byte{txSelect, method(&wire.TxRollback{})}},
}

func (use methodUse) method() wire.MethodID { return methodOf(use.frames[len(use.frames)-1]) }

// send returns how the broker takes the frames. Closing the channel shows that all
// before it went through.
func (use methodUse) send(r *raw) wire.ReplyCode {
	if use.reply != 0 {
		return r.call(slices.Concat(use.frames...), use.reply)
	}
	return r.call(append(slices.Concat(use.frames...), method(&wire.ChannelClose{Code: wire.ReplySuccess})...), wire.ChannelCloseOkID)
}

func TestEveryMethodHasARow(t *testing.T) {
	// Only a broker sends these, or a client as it connects, which every row does.
	others := []wire.MethodID{
		wire.ConnectionStartID, wire.ConnectionTuneID, wire.ConnectionOpenID, wire.ConnectionBlockedID, wire.ConnectionUnblockedID,
		wire.BasicReturnID, wire.BasicDeliverID, wire.BasicGetEmptyID,
	}
	for class := range wire.MethodID(100) {
		for index := range wire.MethodID(200) {
			id := class<<16 | index
			if name := id.String(); strings.HasPrefix(name, "method ") || strings.HasSuffix(name, "-ok") || slices.Contains(others, id) {
				continue
			}
			if !slices.ContainsFunc(uses, func(use methodUse) bool { return use.method() == id }) {
				t.Errorf("%s has no row", id)
			}
		}
	}
}

func TestMethods(t *testing.T) {
	s := subject(t).stock(t)
	for _, use := range uses {
		t.Run(strings.TrimSpace(use.method().String()+" "+use.name), func(t *testing.T) {
			if use.differs != "" {
				sluiceOnly(t, use.differs)
			}
			for _, u := range users {
				switch {
				case u.vhost != shop:
					s.unchangedBy(t, func() { use.expectNoEntry(t, s, u) })
				case use.needs != nil && !u.hasAllRights():
					use.expectRefusal(t, s, u)
				default:
					use.expectSuccess(t, s, u)
				}
			}
			s.checkNeeds(t, use.needs, func() { use.expectRefusal(t, s, tailored) }, func() { use.expectSuccess(t, s, tailored) })
		})
	}
}

// expectNoEntry sends the frames all the same, without a login or after the refusal.
func (use methodUse) expectNoEntry(t *testing.T, s *server, u user) {
	t.Helper()
	r := s.dialRaw(t)
	defer r.close()
	if u != anonymous {
		if code := r.enter(u.login()); code != wire.NotAllowed {
			t.Errorf("%s entered with %s", u.name, code)
		}
	}
	if peerAPI != "" { // RabbitMQ lingers for seconds before it hangs up
		return
	}
	frames := slices.Concat(method(&wire.ChannelOpen{}), slices.Concat(use.frames...), method(&wire.ConnectionCloseOk{}))
	if r.call(frames, wire.ChannelOpenOkID) == wire.ReplySuccess {
		t.Errorf("%q has opened a channel", u.name)
	}
}

func (use methodUse) expect(t *testing.T, s *server, u user, want wire.ReplyCode) {
	t.Helper()
	r := s.dialRaw(t)
	defer r.close()
	if code := r.enter(u.login()); code != wire.ReplySuccess {
		t.Fatalf("%s cannot enter: %s", u.name, code)
	}
	if got := use.send(r); got != want {
		t.Errorf("as %s: got %s, want %s", u.name, got, want)
	}
}

func (use methodUse) expectRefusal(t *testing.T, s *server, u user) {
	t.Helper()
	s.unchangedBy(t, func() { use.expect(t, s, u, wire.AccessRefused) })
}

func (use methodUse) expectSuccess(t *testing.T, s *server, u user) {
	t.Helper()
	use.expect(t, s, u, wire.ReplySuccess)
	if use.needs != nil {
		s.stock(t)
	}
}
