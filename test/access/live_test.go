package access

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func wantCode(t *testing.T, what string, err error, code int) {
	t.Helper()
	refusal, _ := errors.AsType[*amqp.Error](err)
	if code == 0 && err != nil || code != 0 && (refusal == nil || refusal.Code != code) {
		t.Errorf("%s: got %v, want %d", what, err, code)
	}
}

// send returns the refusal of a publish, if any.
func send(t *testing.T, ch *amqp.Channel, exchange, key string, message amqp.Publishing) error {
	t.Helper()
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	must(t, ch.Publish(exchange, key, false, false, message))
	if ch.Qos(0, 0, false) == nil {
		return nil
	}
	return testkit.Next(t, patience, "the refusal", closed)
}

func TestTopicPermissions(t *testing.T) {
	s := subject(t).stock(t)
	for _, exchange := range []string{topic, fanout} {
		s.operate(t, "PUT /api/topic-permissions/shop/application", `{"exchange": "`+exchange+`", "write": "^{username}\\.", "read": "^{vhost}\\."}`)
	}
	defer s.operate(t, "DELETE /api/topic-permissions/shop/application", "")
	conn, _ := s.connect(t, application.login())
	channel := func() *amqp.Channel {
		ch, err := conn.Channel()
		must(t, err)
		return ch
	}
	for _, c := range []struct {
		exchange, key string
		publish, bind int
	}{
		{topic, "application.a", 0, amqp.AccessRefused},
		{topic, "shop.#", amqp.AccessRefused, 0},
		{topic, "#", amqp.AccessRefused, amqp.AccessRefused},
		{"amq.topic", "#", 0, 0},
		{fanout, "#", 0, 0}, // keys are topics only on a topic exchange
	} {
		what := c.exchange + " " + c.key
		wantCode(t, "publish to "+what, send(t, channel(), c.exchange, c.key, amqp.Publishing{}), c.publish)
		wantCode(t, "bind a queue to "+what, channel().QueueBind(queue, c.key, c.exchange, false, nil), c.bind)
		wantCode(t, "unbind a queue from "+what, channel().QueueUnbind(queue, c.key, c.exchange, nil), c.bind)
		wantCode(t, "bind an exchange to "+what, channel().ExchangeBind("amq.fanout", c.key, c.exchange, false, nil), c.bind)
	}

	t.Run("after an allowed key", func(t *testing.T) {
		ch := channel()
		must(t, send(t, ch, topic, "application.a", amqp.Publishing{}))
		wantCode(t, "publish", send(t, ch, topic, "key", amqp.Publishing{}), amqp.AccessRefused)
	})
	t.Run("copies", func(t *testing.T) {
		for _, header := range []string{"CC", "BCC"} {
			copied := amqp.Publishing{Headers: amqp.Table{header: []any{"key"}}}
			wantCode(t, header, send(t, channel(), topic, "application.a", copied), amqp.AccessRefused)
		}
	})
	t.Run("over HTTP", func(t *testing.T) {
		s.operate(t, "PUT /api/topic-permissions/shop/member", `{"exchange": "shop.topic", "write": "^other$", "read": "^other$"}`)
		for _, operation := range []string{"POST /api/exchanges/shop/shop.topic/publish", "POST /api/bindings/shop/e/shop.topic/q/shop.queue"} {
			if status, answer := s.request(t, member.login(), operation, publishBody); !isRefusal(status, answer) {
				t.Errorf("%s: got %d %s", operation, status, answer)
			}
		}
	})
}

func TestOnlyAnImpersonatorGivesAnotherUserID(t *testing.T) {
	s := subject(t).stock(t)
	for tag, want := range map[string]int{"administrator": amqp.PreconditionFailed, "impersonator": 0} {
		s.operate(t, "PUT /api/users/member", `{"tags": "`+tag+`", "password_hash": "`+fastHash(member.login().password)+`"}`)
		_, ch := s.connect(t, member.login())
		wantCode(t, tag, send(t, ch, topic, "key", amqp.Publishing{UserId: application.name}), want)
	}
}

func TestARedriveNeedsToWriteWhereItsMessagesDied(t *testing.T) {
	sluiceOnly(t, own)
	s := subject(t).stock(t)
	_, ch := s.connect(t, member.login())
	must(t, errorOf(ch.QueuePurge(queue, false)))
	must(t, errorOf(ch.QueueDeclare(fresh, true, false, false, false, amqp.Table{"x-dead-letter-exchange": topic, "x-dead-letter-routing-key": "key"})))
	must(t, send(t, ch, "", fresh, amqp.Publishing{Expiration: "0"}))
	eventually(t, "the dead letter", func() bool {
		q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err == nil && q.Messages == 1
	})
	const redrive = "POST /api/queues/shop/" + queue + "/redrive"
	s.checkNeeds(t, needs{"read " + queue, "write " + fresh}, func() {
		s.unchangedBy(t, func() {
			if status, answer := s.request(t, tailored.login(), redrive, "{}"); !isRefusal(status, answer) {
				t.Errorf("got %d %s, want a refusal", status, answer)
			}
		})
	}, func() {
		if _, answer := s.request(t, tailored.login(), redrive, "{}"); !strings.Contains(answer, `"moved":1`) {
			t.Errorf("got %s", answer)
		}
	})
}

func TestOnlyAnAdministratorMovesMessagesIn(t *testing.T) {
	sluiceOnly(t, "the exchange is Sluice's own")
	s := subject(t).stock(t)
	moved := amqp.Publishing{Body: wire.AppendOrigin(nil, []byte(topic), []byte("key"))}
	for u, want := range map[user]int{member: amqp.AccessRefused, administrator: 0} {
		_, ch := s.connect(t, u.login())
		wantCode(t, u.name, send(t, ch, wire.MoveExchange, queue, moved), want)
	}
}

func TestALostRightStopsAnOpenChannelAtOnce(t *testing.T) {
	sluiceOnly(t, "it caches rights for each channel, and lets consumers run on")
	for operation, body := range map[string]string{
		"PUT /api/permissions/shop/member":       `{"configure": "", "write": "", "read": ".*"}`,
		"PUT /api/topic-permissions/shop/member": `{"exchange": "shop.topic", "write": "^other$", "read": ""}`,
		"POST /api/definitions":                  `{"permissions": [{"user": "member", "vhost": "shop", "configure": "", "write": "", "read": ""}]}`,
	} {
		s := subject(t).stock(t)
		_, ch := s.connect(t, member.login())
		must(t, send(t, ch, topic, "key", amqp.Publishing{}))
		s.operate(t, operation, body)
		wantCode(t, "a publish after "+operation, send(t, ch, topic, "key", amqp.Publishing{}), amqp.AccessRefused)
	}

	s := subject(t).stock(t)
	_, ch := s.connect(t, member.login())
	cancelled := ch.NotifyCancel(make(chan string, 1))
	deliveries, err := ch.Consume(queue, "tag", true, false, false, false, nil)
	must(t, err)
	testkit.Next(t, patience, "a delivery", deliveries)
	s.operate(t, "PUT /api/permissions/shop/member", `{"configure": "", "write": ".*", "read": ""}`)
	must(t, send(t, ch, topic, "key", amqp.Publishing{}))
	testkit.Next(t, patience, "the cancellation", cancelled)
	if _, delivered := <-deliveries; delivered {
		t.Error("a message came after the right to read was gone")
	}
}

func TestALostTagOrPasswordStopsTheNextRequest(t *testing.T) {
	s := subject(t)
	for _, body := range []string{
		`{"tags": "", "password_hash": "` + fastHash(member.login().password) + `"}`,
		`{"tags": "management", "password": "another"}`,
	} {
		s.stock(t).operate(t, "PUT /api/users/member", `{"tags": "management", "password": "`+member.login().password+`"}`)
		before, _ := s.request(t, member.login(), "GET /api/whoami", "")
		s.operate(t, "PUT /api/users/member", body)
		if after, _ := s.request(t, member.login(), "GET /api/whoami", ""); before != http.StatusOK || after != http.StatusUnauthorized {
			t.Errorf("%s: got %d before and %d after", body, before, after)
		}
	}
}

func TestADeletionClosesOnlyItsOwnConnections(t *testing.T) {
	s := subject(t)
	for operation, reason := range map[string]string{"DELETE /api/users/member": "user 'member' is deleted", "DELETE /api/vhosts/shop": "vhost 'shop'"} {
		conn, _ := s.stock(t).connect(t, member.login())
		closed := conn.NotifyClose(make(chan *amqp.Error, 1))
		bystander, err := s.dial(stranger.login(), elsewhere)
		must(t, err)
		s.operate(t, operation, "")
		if why := testkit.Next(t, patience, "the connection to close", closed); why.Code != amqp.ConnectionForced || !strings.Contains(why.Reason, reason) {
			t.Errorf("%s: closed with %v", operation, why)
		}
		if _, err := s.dial(member.login(), shop); err == nil {
			t.Errorf("%s: member connects again", operation)
		}
		must(t, errorOf(bystander.Channel()))
		must(t, bystander.Close())
	}
}
