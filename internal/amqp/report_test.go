package amqp_test

import (
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	client "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/store"
)

func (r *rig) wantChannel(want amqp.ChannelReport) {
	r.Helper()
	wantEqual(r, r.Channels(), []amqp.ChannelReport{want}, cmpopts.IgnoreTypes(amqp.ChannelIdentity{}))
}

// keepReporting gives the race detector something to compare with.
func (r *rig) keepReporting() {
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for r.Context().Err() == nil {
			_, _, _, _ = r.Connections(), r.Channels(), r.Consumers(), r.Totals()
		}
	})
	r.Cleanup(reporting.Wait)
}

func TestChannelCountsAreExact(t *testing.T) {
	r := newRig(t)
	r.keepReporting()
	_, ch := r.connect("ann")
	arguments := client.Table{"x-max-length": 6, "x-overflow": "reject-publish"}
	r.declare(ch, "q", arguments)
	r.must(ch.Confirm(false))
	r.publish(ch, "q", false, 8)
	r.publish(ch, "nowhere", true, 2)
	r.publish(ch, "nowhere", false, 1)
	get := func(autoAck bool) client.Delivery {
		d, _, err := ch.Get("q", autoAck)
		r.must(err)
		return d
	}
	get(true)
	r.must(get(false).Nack(false, true))
	r.must(ch.Qos(9, 0, false))
	deliveries := r.consume(ch, "q")
	next(r, deliveries)
	r.must(next(r, deliveries).Ack(true))
	get(true)

	r.wantChannel(amqp.ChannelReport{Confirming: true, Prefetch: 9, Consumers: 1, Unacked: 3, Counts: amqp.ChannelCounts{
		Published: 11, Confirmed: 9, Returned: 2, Dropped: 1,
		Delivered: 5, Got: 1, GotNoAck: 1, GotEmpty: 1, Redelivered: 1, Acked: 2,
	}})
	wantEqual(r, r.Consumers(), []amqp.ConsumerReport{{Queue: "q", Tag: "q-reader", AckRequired: true, Active: true, Prefetch: 9, Unacked: 3}},
		cmpopts.IgnoreTypes(amqp.ChannelIdentity{}), cmpopts.EquateEmpty())
	traffic := r.catalog.VHosts().Traffic()
	wantEqual(r, []uint64{traffic.Published, traffic.Confirmed, traffic.Returned, traffic.Dropped}, []uint64{11, 9, 2, 1})
}

func TestTransactionsCountAtTheirCommit(t *testing.T) {
	r := newRig(t)
	r.keepReporting()
	_, ch := r.connect("ann")
	r.declare(ch, "q", nil)
	r.publish(ch, "q", false, 1)
	d, _, err := ch.Get("q", false)
	r.must(err)
	r.must(ch.Tx())
	before := amqp.ChannelCounts{Published: 1, Got: 1}
	work := func() {
		r.publish(ch, "q", false, 3)
		r.publish(ch, "nowhere", true, 1)
		r.must(d.Ack(false))
		r.declare(ch, "q", nil)
		r.wantChannel(amqp.ChannelReport{Transactional: true, UncommittedMessages: 4, UncommittedAcks: 1, Counts: before})
	}
	work()
	r.must(ch.TxRollback())
	r.wantChannel(amqp.ChannelReport{Transactional: true, Unacked: 1, Counts: before})
	work()
	r.must(ch.TxCommit())
	r.wantChannel(amqp.ChannelReport{Transactional: true, Counts: amqp.ChannelCounts{Published: 5, Returned: 1, Got: 1, Acked: 1}})
}

func TestConnectionReportsAndTotals(t *testing.T) {
	r := newRig(t)
	silent, err := net.Dial("tcp", r.address)
	r.must(err)
	defer func() { r.must(silent.Close()) }()
	conn, err := r.dial("ann", client.Config{ChannelMax: 7, Properties: client.Table{"connection_name": "till", "essay": strings.Repeat("x", 5000)}})
	r.must(err)
	r.must(errorOf(conn.Channel()))

	reports := r.Connections()
	wantEqual(r, len(reports), 1)
	got, name := reports[0], conn.LocalAddr().String()+" -> "+r.address
	wantEqual(r, []string{got.Name, got.User, got.VHost, got.Mechanism, got.ProvidedName}, []string{name, "ann", "shop", "PLAIN", "till"})
	wantEqual(r, []int{got.Channels, got.ChannelMax}, []int{1, 7})
	wantEqual(r, got.ClientProperties["essay"], nil)
	wantEqual(r, r.Channels()[0].Name, name+" (1)")

	r.must(conn.Close())
	totals := r.Totals()
	wantEqual(r, totals, amqp.Totals{ConnectionsOpened: 1, ConnectionsClosed: 1, ChannelsOpened: 1, ChannelsClosed: 1},
		cmpopts.IgnoreFields(totals, "ReceivedBytes", "SentBytes"))
	if totals.ReceivedBytes <= got.ReceivedBytes || got.ReceivedBytes < 5000 || totals.SentBytes <= got.SentBytes {
		t.Errorf("the totals are %+v, after %d bytes in and %d out", totals, got.ReceivedBytes, got.SentBytes)
	}
}

func TestABlockedPublisherIsReportedAndCanBeClosed(t *testing.T) {
	r := newRigOn(t, store.Options{Dir: t.TempDir(), DiskFreeBytes: 1 << 60})
	conn, ch := r.connect("ann")
	closed, blocked := closing(conn), conn.NotifyBlocked(make(chan client.Blocking, 1))
	r.publish(ch, "q", false, 1)
	next(r, blocked)
	wantEqual(r, r.Connections()[0].BlockedBy, "low on disk")
	wantEqual(r, r.Totals().Blocked, 1)
	r.wantChannel(amqp.ChannelReport{Blocked: true})
	r.must(r.catalog.DeleteUser("ann"))
	r.wantRefusal(next(r, closed), client.ConnectionForced, "is deleted")
	wantEqual(r, r.Totals().Blocked, 0)
}

// deafSocket stops reading while deaf is locked.
type deafSocket struct {
	net.Conn
	deaf *sync.Mutex
}

func (s deafSocket) Read(into []byte) (int, error) {
	s.deaf.Lock()
	defer s.deaf.Unlock()
	return s.Conn.Read(into)
}

func TestAClientThatDoesNotReadHoldsNothingUp(t *testing.T) {
	r := newRig(t)
	_, bob := r.connect("bob")
	r.declare(bob, "q", nil)
	var deaf sync.Mutex
	conn, err := r.dial("ann", client.Config{Dial: func(network, address string) (net.Conn, error) {
		socket, err := net.Dial(network, address)
		return deafSocket{socket, &deaf}, err
	}})
	r.must(err)
	ann, err := conn.Channel()
	r.must(err)
	r.consume(ann, "q")
	locked := make(chan struct{})
	go func() {
		deaf.Lock()
		close(locked)
	}()
	const messages = 400
	for range messages {
		r.must(bob.Publish("", "q", false, false, client.Publishing{Body: make([]byte, 60_000)}))
	}
	next(r, locked)
	defer deaf.Unlock()
	r.eventually("its socket is full", func() bool { return r.Connections()[1].PendingBytes > 0 })

	r.must(r.catalog.DeleteUser("ann"))
	r.eventually("all is back", func() bool { return r.declare(bob, "q", nil) == messages && len(r.Connections()) == 1 })
}
