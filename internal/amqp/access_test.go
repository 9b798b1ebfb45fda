package amqp_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	client "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestLoginRefusals(t *testing.T) {
	r := newRig(t)
	login := func(user, password string) client.Config {
		return client.Config{SASL: []client.Authentication{&client.PlainAuth{Username: user, Password: password}}}
	}
	for _, wrong := range []client.Config{login("ann", password+"?"), login(password, "ann")} {
		if _, err := r.dial("", wrong); !errors.Is(err, client.ErrCredentials) {
			t.Errorf("a wrong login gives %v", err)
		}
	}
	r.wantRefusal(errorOf(r.dial("ann", client.Config{Vhost: "nowhere"})), client.NotAllowed, "NOT_ALLOWED - vhost nowhere not found")
	r.wantRefusal(errorOf(r.dial("ann", client.Config{Vhost: "/"})), client.NotAllowed, "NOT_ALLOWED - access to vhost '/' refused for user 'ann'")
	if logged := fmt.Sprint(r.log.All()); !strings.Contains(logged, "user 'ann': ") || strings.Contains(logged, password) {
		t.Errorf("want the user and no password in the log: %s", logged)
	}
	totals := r.Totals()
	wantEqual(r, []uint64{totals.LoginsRefused, totals.ConnectionsOpened, totals.ReceivedBytes}, []uint64{2, 0, 0})
}

// farListener makes each client seem to be on another machine.
type farListener struct{ net.Listener }

type farSocket struct{ net.Conn }

func (l farListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return farSocket{socket}, err
}

func (farSocket) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestOnlyGuestMustBeLocal(t *testing.T) {
	r := newRig(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Serve(farListener{listener}, nil)
	r.address = listener.Addr().String()
	r.wantRefusal(errorOf(client.Dial("amqp://guest:guest@"+r.address)), client.AccessRefused, "")
	r.connect("ann")
}

func TestAMovedMessageMayBeAsLargeAsAny(t *testing.T) {
	r := newRig(t)
	conn, err := client.Dial("amqp://guest:guest@" + r.address)
	r.must(err)
	ch, err := conn.Channel()
	r.must(err)
	closed := ch.NotifyClose(make(chan *client.Error, 1))
	r.declare(ch, "q", nil)
	body := append(wire.AppendOrigin(nil, []byte("x"), []byte("key")), make([]byte, maxMessageBytes)...)
	r.must(ch.Publish(wire.MoveExchange, "q", false, false, client.Publishing{Body: body}))
	wantEqual(r, r.declare(ch, "q", nil), 1)
	r.must(ch.Publish("", "q", false, false, client.Publishing{Body: body}))
	r.wantRefusal(next(r, closed), client.PreconditionFailed, "larger than configured max size")
	r.must(conn.Close())
}

func TestLimits(t *testing.T) {
	r := newRig(t)
	r.must(r.catalog.SetUserLimit("ann", auth.MaxConnections, 2))
	r.must(r.catalog.SetUserLimit("ann", auth.MaxChannels, 2))
	r.must(r.catalog.SetVHostLimit("shop", vhost.MaxConnections, 3))
	first, ch := r.connect("ann")
	second, _ := r.connect("ann")
	r.wantRefusal(errorOf(r.dial("ann", client.Config{})), client.NotAllowed, "connection refused for user 'ann': user connection limit (2) is reached")
	r.connect("bob")
	r.wantRefusal(errorOf(r.dial("bob", client.Config{})), client.NotAllowed, "access to vhost 'shop' refused for user 'bob': connection limit (3) is reached")

	// However a channel or a connection closes, its place is free once the client knows.
	r.wantRefusal(errorOf(ch.QueueDeclarePassive("missing", false, false, false, false, nil)), client.NotFound, "")
	r.must(errorOf(first.Channel()))
	for range 20 {
		r.must(second.Close())
		second, _ = r.connect("ann")
	}
	r.wantRefusal(errorOf(second.Channel()), client.NotAllowed, "number of channels opened for user 'ann' has reached the maximum allowed user limit of (2)")
}

func TestShutOutConnectionsAreClosed(t *testing.T) {
	for reason, shutOut := range map[string]func(*rig) error{
		"user 'ann' is deleted":                         func(r *rig) error { return r.catalog.DeleteUser("ann") },
		"access to vhost 'shop' refused for user 'ann'": func(r *rig) error { return r.catalog.DeletePermission("ann", "shop") },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t)
			_, bob := r.connect("bob")
			arguments := client.Table{"x-queue-type": "quorum", "x-delivery-limit": 0}
			r.declare(bob, "q", arguments)
			r.publish(bob, "q", false, 1)
			conn, ann := r.connect("ann")
			closed := closing(conn)
			next(r, r.consume(ann, "q"))
			r.must(ann.Tx())
			r.publish(ann, "q", false, 5)

			r.must(shutOut(r))
			r.wantRefusal(next(r, closed), client.ConnectionForced, "CONNECTION_FORCED - "+reason)
			// The transaction is gone, and the delivery is back although it has no tries left.
			wantEqual(r, r.declare(bob, "q", arguments), 1)
		})
	}
}

func TestAShutOutPublisherLosesNoDelivery(t *testing.T) {
	r := newRig(t)
	_, bob := r.connect("bob")
	arguments := client.Table{"x-queue-type": "quorum", "x-delivery-limit": 0}
	r.declare(bob, "q", arguments)
	r.publish(bob, "q", false, 1)
	conn, ann := r.connect("ann")
	closed := closing(conn)
	next(r, r.consume(ann, "q"))

	// The publish comes between the change and the closing of connections.
	r.catalog.OnAccessChange(func() {})
	r.must(r.catalog.DeleteUser("ann"))
	r.must(ann.Publish("", "elsewhere", false, false, client.Publishing{}))
	r.wantRefusal(next(r, closed), client.ConnectionForced, "user 'ann' is deleted")
	wantEqual(r, r.declare(bob, "q", arguments), 1)
}

func TestLosingARightSparesAnAutoDeleteQueue(t *testing.T) {
	r := newRig(t)
	_, bob := r.connect("bob")
	conn, ch := r.connect("ann")
	cancelled, closed := ch.NotifyCancel(make(chan string, 1)), closing(conn)
	r.must(errorOf(ch.QueueDeclare("q", true, true, false, false, nil)))
	r.consume(ch, "q")
	r.permit("ann", ".*", "")
	next(r, cancelled)
	r.must(errorOf(bob.QueueDeclarePassive("q", true, true, false, false, nil)))

	r.permit("ann", ".*", ".*")
	r.consume(ch, "q")
	r.must(r.catalog.DeletePermission("ann", "shop"))
	r.wantRefusal(next(r, closed), client.ConnectionForced, "access to vhost")
	r.must(errorOf(bob.QueueDeclarePassive("q", true, true, false, false, nil)))
}

func TestDeletingAVHostClosesOnlyItsConnections(t *testing.T) {
	r := newRig(t)
	other, err := client.Dial("amqp://guest:guest@" + r.address)
	r.must(err)
	conn, ch := r.connect("ann")
	closed := closing(conn)
	r.must(errorOf(ch.QueueDeclare("q", false, true, true, false, nil)))
	r.publish(ch, "q", false, 1)
	next(r, r.consume(ch, "q"))
	r.must(r.catalog.DeleteVHost("shop"))
	r.wantRefusal(next(r, closed), client.ConnectionForced, "vhost 'shop' is deleted")
	r.must(other.Close())
}

func TestLosingReadCancelsThatConsumer(t *testing.T) {
	r := newRig(t)
	_, ch := r.connect("ann")
	cancelled := ch.NotifyCancel(make(chan string, 1))
	r.declare(ch, "secret", nil)
	r.declare(ch, "public", nil)
	secret, public := r.consume(ch, "secret"), r.consume(ch, "public")
	r.publish(ch, "secret", false, 1)
	held := next(r, secret)

	r.permit("ann", ".*", "^public$")
	r.publish(ch, "secret", false, 3)
	r.publish(ch, "public", false, 1)
	wantEqual(r, next(r, cancelled), "secret-reader")
	wantEqual(r, next(r, public).RoutingKey, "public")
	r.must(held.Ack(false))
	r.must(ch.Close())
	_, bob := r.connect("bob")
	wantEqual(r, r.declare(bob, "secret", nil), 3)
}

func TestCommitNeedsTheRightsThatItsPublishesUsed(t *testing.T) {
	r := newRig(t)
	_, bob := r.connect("bob")
	r.declare(bob, "q", nil)
	r.must(bob.QueueBind("q", "#", "amq.topic", false, nil))
	commitAfter := func(change func()) error {
		_, ch := r.connect("ann")
		r.must(ch.Tx())
		for _, key := range []string{"a", "a", "b", ""} {
			r.must(ch.Publish("amq.topic", key, false, false, client.Publishing{}))
		}
		r.must(ch.Publish("amq.topic", "a", false, false, client.Publishing{Headers: client.Table{"BCC": []any{"copy"}}}))
		r.declare(ch, "q", nil)
		change()
		return ch.TxCommit()
	}
	r.must(commitAfter(func() { r.permit("ann", "^amq.topic$", "") }))
	r.wantRefusal(commitAfter(func() { r.permit("ann", "^amq.direct$", "") }), client.AccessRefused, "write access to exchange 'amq.topic'")
	r.permit("ann", ".*", "")
	r.wantRefusal(commitAfter(func() {
		r.must(errorOf(r.catalog.PutTopicPermission(definitions.TopicPermission{User: "ann", VHost: "shop", Exchange: "amq.topic", Write: "^a?$"})))
	}), client.AccessRefused, "write access to topic 'b'")
	r.must(r.catalog.DeleteTopicPermissions("ann", "shop", ""))
	r.wantRefusal(commitAfter(func() {
		r.must(errorOf(r.catalog.PutTopicPermission(definitions.TopicPermission{User: "ann", VHost: "shop", Exchange: "amq.topic", Write: "^[ab]?$"})))
	}), client.AccessRefused, "write access to topic 'copy'")
	wantEqual(r, r.declare(bob, "q", nil), 5)
}

func TestCloseConnectionGivesTheReason(t *testing.T) {
	r := newRig(t)
	conn, _ := r.connect("ann")
	closed, id := closing(conn), r.Connections()[0].ID
	r.must(conn.UpdateSecret("another", "renewed"))
	wantEqual(r, r.CloseConnection(id, "100% done"+strings.Repeat("!", 500)), true)
	r.wantRefusal(next(r, closed), client.ConnectionForced, "CONNECTION_FORCED - 100% done!")
	wantEqual(r, r.CloseConnection(id, "again"), false)
}
