package vhost_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

func TestExplainNamesTheBindingsThatMatch(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.exchange("orders", "topic", wire.Table{"alternate-exchange": "amq.fanout"})
	for _, key := range []string{"order.*", "invoice.*", "*.new"} {
		h.bind("orders", "events", key)
	}
	step := vhost.Step{Exchange: "orders", Type: "topic", Alternate: "amq.fanout", HasAlternate: true, Bindings: []vhost.BindingSpec{
		{Source: "orders", Destination: "events", Key: "order.*"}, {Source: "orders", Destination: "events", Key: "*.new"},
	}}
	got, err := h.Explain(h.admin, letter("orders", "order.new", "", nil))
	if diff := cmp.Diff(vhost.Explanation{Queues: []string{"events"}, Steps: []vhost.Step{step}}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if got, _ = h.Explain(h.admin, letter("orders", "stray", "", nil)); len(got.Steps) != 2 || !got.Steps[0].UsedAlternate || len(got.Queues) > 0 {
		t.Errorf("a stray goes %+v", got)
	}
	_, err = h.Explain(h.client(".*", "", ""), letter("orders", "", "", nil))
	h.wantCode(err, wire.AccessRefused)
	h.wantBodies("events")
}

func TestExplainAgreesWithPublishing(t *testing.T) {
	for seed := range uint64(20) {
		h, random := newHost(t, wire.Table{}), rand.New(rand.NewPCG(seed, 0))
		pick := func(among ...string) string { return among[random.IntN(len(among))] }
		exchanges, queues := []string{"direct", "topic", "fanout", "headers", "x-consistent-hash"}, []string{"1", "2", "a", "b"}
		for _, name := range exchanges {
			h.exchange(name, name, wire.Table{"alternate-exchange": pick(append(exchanges, "", "missing")...)})
		}
		for _, name := range queues {
			h.declare(name, nil)
		}
		for range 10 {
			b := vhost.BindingSpec{Source: pick(exchanges...), Destination: pick(queues...), Key: pick("1", "2"), Arguments: wire.Table{"h": pick("a", "b")}}
			if b.ToExchange = random.IntN(3) == 0; b.ToExchange {
				b.Destination = pick(exchanges...)
			}
			h.must(h.Bind(h.admin, b))
		}
		for range 20 {
			m := letter(pick(append(exchanges, "")...), pick(queues...), "", wire.Table{"h": pick("a", "b", "c"), pick("CC", "BCC", "no"): []any{pick(queues...)}})
			explained, err := h.Explain(h.admin, m)
			h.must(err)
			_, err = h.Send(h.admin, m)
			h.must(err)
			reached := slices.DeleteFunc(slices.Clone(queues), func(name string) bool {
				purged, err := h.PurgeQueue(h.admin, name)
				return err != nil || purged == 0
			})
			if !slices.Equal(explained.Queues, reached) {
				t.Fatalf("seed %d: explained %+v, but it reached %v", seed, explained, reached)
			}
		}
	}
}

func TestPublisherLosesARightAtOnce(t *testing.T) {
	h := newHost(t, wire.Table{})
	client := h.client("", ".*", "")
	p := h.NewPublisher(client)
	defer p.Discard()
	publish := func(key string, headers wire.Table) error {
		_, err := p.Publish(letter("amq.topic", key, "", headers), &vhost.Origin{})
		return err
	}
	h.must(publish("secret", nil))

	everything, err := auth.NewPermission(".*", ".*", ".*")
	h.must(err)
	own, err := auth.NewTopicPermission("user", "/", "^{username}$", "")
	h.must(err)
	client.Account.Update(auth.Profile{
		Permissions: map[string]auth.Permission{"/": everything},
		Topics:      map[auth.TopicExchange]auth.Permission{{VHost: "/", Exchange: "amq.topic"}: own},
	})
	h.Reauthorize()
	h.wantCode(publish("secret", nil), wire.AccessRefused)
	h.must(publish("user", nil))
	h.wantCode(publish("secret", nil), wire.AccessRefused)
	h.wantCode(publish("user", wire.Table{"BCC": []any{"secret"}}), wire.AccessRefused)

	client.Account.Delete()
	h.Reauthorize()
	h.wantCode(publish("user", nil), wire.AccessRefused)
}

func TestMovedMessageEntersOneQueueAsItWas(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", wire.Table{"x-message-deduplication": true})
	body := string(wire.AppendOrigin(nil, []byte("gone"), []byte("key"))) + "body"
	m := letter(wire.MoveExchange, "work", body, wire.Table{"CC": []any{"events"}, "x-deduplication-header": "same"})
	_, err := h.Send(h.client(".*", ".*", ".*"), m)
	h.wantCode(err, wire.AccessRefused)
	for range 2 {
		_, err = h.Send(h.admin, m)
		h.must(err)
	}
	h.wantBodies("work", "body", "body")
	h.wantBodies("events")
	if got := h.browse("work")[0]; fmt.Sprintf("%s %s", got.Exchange, got.RoutingKey) != "gone key" || !slices.Equal(got.Properties, m.Properties) {
		t.Errorf("it arrived as %+v", got)
	}
	_, err = h.Send(h.admin, letter(wire.MoveExchange, "work", "\xff", nil))
	h.wantCode(err, wire.PreconditionFailed)
}

func TestTrafficCountsWhatIsSubmitted(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", nil)
	h.bind("amq.fanout", "work", "")
	h.bind("amq.fanout", "events", "")
	p := h.NewPublisher(h.admin)
	for _, commits := range []bool{false, true} {
		for i, exchange := range []string{"amq.fanout", "amq.direct", "amq.fanout", "amq.direct", "amq.fanout"} {
			_, err := p.Publish(letter(exchange, "", "", nil), &vhost.Origin{Mandatory: i == 1})
			h.must(err)
		}
		if commits {
			h.must(h.Store().Wait(p.Submit(nil)))
		}
		p.Discard()
	}
	h.take("work", 1, vhost.Requeue)
	h.take("work", 2, vhost.Remove)
	h.take("work", 2, vhost.DeadLetter)

	counts := queue.Counts{Published: 3, Got: 4, GotEmpty: 1, Redelivered: 1, Acked: 2, Rejected: 1}
	if work, _ := h.Queue("work"); work.Counts() != counts {
		t.Errorf("the queue counts %+v, want %+v", work.Counts(), counts)
	}
	counts.Published = 5
	want := vhost.Traffic{Counts: counts, Returned: 1, Dropped: 1, QueuesDeclared: 2, QueuesCreated: 2}
	if got, all := h.Traffic(), h.set.Traffic(); got != want || all != want {
		t.Errorf("the vhost counts %+v and the set %+v, want %+v", got, all, want)
	}
	if fanout, _ := h.Exchange("amq.fanout"); fanout.In != 3 || fanout.Out != 6 {
		t.Errorf("the exchange counts %d in and %d out", fanout.In, fanout.Out)
	}
}
