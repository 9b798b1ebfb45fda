package overload

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
)

func TestTopologyStaysWithinTheBudget(t *testing.T) {
	declare := func(arguments amqp.Table) func(*client, string) error {
		return func(c *client, name string) error {
			_, err := c.QueueDeclare(name, false, false, true, true, arguments)
			return err
		}
	}
	for what, add := range map[string]func(c *client, name string) error{
		"queues":          declare(nil),
		"priority queues": declare(amqp.Table{"x-max-priority": 255}),
		"large arguments": declare(amqp.Table{"padding": make([]any, 100_000)}),
		"exchanges": func(c *client, name string) error {
			own, err := c.QueueDeclare("own", false, false, true, true, nil)
			return errors.Join(err, c.ExchangeDeclare(name, "topic", false, true, false, true, nil), c.QueueBind(own.Name, "", name, true, nil))
		},
		"bindings": func(c *client, name string) error {
			own, err := c.QueueDeclare("own", false, false, true, true, nil)
			return errors.Join(err, c.QueueBind(own.Name, name+strings.Repeat(".a", 100), "amq.topic", true, nil))
		},
		"consumers": func(c *client, name string) error {
			_, err := c.Consume("stream", name, false, false, false, true, amqp.Table{"x-stream-offset": "next"})
			return err
		},
	} {
		t.Run(what, func(t *testing.T) {
			s, checkMemory := serveWithin(t, 64*config.MiB)
			connect(t, s.url).declare("stream", streamType)
			// The second client shows that all of the first one's memory came back.
			var refusedAt [2]int
			for round := range refusedAt {
				c := connect(t, s.url)
				must(t, c.Qos(1, 0, false))
				closed := c.NotifyClose(make(chan *amqp.Error, 1))
				for ; add(c, strconv.Itoa(refusedAt[round])) == nil && c.Qos(1, 0, false) == nil; refusedAt[round]++ {
					if refusedAt[round] > 100_000 {
						t.Fatal("nothing is refused")
					}
				}
				if refusal := await(t, "the refusal", closed); refusal.Code != amqp.PreconditionFailed || !strings.Contains(refusal.Reason, "memory limit") {
					t.Fatal(refusal)
				}
				must(t, c.conn.Close())
			}
			if t.Log("refused after ", refusedAt); refusedAt[0] != refusedAt[1] {
				t.Error("those differ")
			}
			wantServed(t, s.url)
			checkMemory()
		})
	}
}
