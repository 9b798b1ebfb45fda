package test

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	lengthLimit = "x-max-length"
	bytesLimit  = "x-max-length-bytes"
	overflow    = "x-overflow"
)

func refusingBeyond(length int) amqp.Table {
	return amqp.Table{lengthLimit: length, overflow: "reject-publish"}
}

// offer publishes the bodies without a pause, and returns those that were nacked.
func (c *client) offer(exchange string, key func(n int) string, bodies ...string) (nacked []string) {
	c.t.Helper()
	c = c.channel()
	must(c.t, c.Confirm(false))
	confirms := make([]*amqp.DeferredConfirmation, len(bodies))
	for n, body := range bodies {
		var err error
		confirms[n], err = c.PublishWithDeferredConfirm(exchange, key(n), false, false, persistent(body))
		must(c.t, err)
	}
	for n, confirm := range confirms {
		if !confirm.Wait() {
			nacked = append(nacked, bodies[n])
		}
	}
	c.roundTrip() // a closed channel would look like nacks
	return nacked
}

func (s subject) wantNacked(bodies []string, want ...string) {
	s.t.Helper()
	wantEqual(s.t, "nacked", s.offer("", func(int) string { return s.name }, bodies...), want)
}

func TestLengthLimits(t *testing.T) {
	t.Parallel()
	sent := []string{"aa", "bb", "cc", "dd"}
	for _, tc := range []struct {
		name               string
		kinds              []queueKind
		args               amqp.Table
		kept, dead, nacked []string
	}{
		{"count", realQueues, amqp.Table{lengthLimit: 2}, sent[2:], sent[:2], nil},
		{"count, exactly met", realQueues, amqp.Table{lengthLimit: 4}, sent, nil, nil},
		{"zero", realQueues, amqp.Table{lengthLimit: 0}, nil, sent, nil},
		{"bytes of body", realQueues, amqp.Table{bytesLimit: 6, overflow: "drop-head"}, sent[1:], sent[:1], nil},
		{"fewer bytes than a message", realQueues, amqp.Table{bytesLimit: 1}, nil, sent, nil},
		{"bytes before count", realQueues, amqp.Table{lengthLimit: 3, bytesLimit: 5}, sent[2:], sent[:2], nil},
		{"count before bytes", realQueues, amqp.Table{lengthLimit: 1, bytesLimit: 5}, sent[3:], sent[:3], nil},
		{"reject-publish", onlyClassic, refusingBeyond(2), sent[:2], nil, sent[2:]},
		{"reject-publish at zero", onlyClassic, refusingBeyond(0), nil, nil, sent},
		{"reject-publish by bytes", onlyClassic, amqp.Table{bytesLimit: 5, overflow: "reject-publish"}, sent[:2], nil, sent[2:]},
		{"reject-publish-dlx", onlyClassic, amqp.Table{lengthLimit: 2, overflow: "reject-publish-dlx"}, sent[:2], sent[2:], sent[2:]},
	} {
		runKinds(t, tc.name, tc.kinds, tc.args, func(_ *testing.T, s subject) {
			s.wantNacked(sent, tc.nacked...)
			s.wantDead("maxlen", tc.dead...)
			s.wantDrained(s.name, tc.kept...)
		})
	}
}

func TestWhatCountsTowardsALimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{lengthLimit, bytesLimit} {
		runKinds(t, limit+"/requeued, but not unacked", onlyClassic, amqp.Table{limit: 2}, func(t *testing.T, s subject) {
			s.put("a")
			held := s.get(s.name)
			s.put("b", "c")
			s.wantReady(s.name, 2)
			must(t, held.Reject(true))
			s.wantDead("maxlen", "a")
			s.wantDrained(s.name, "b", "c")
		})
		for name, makeRoom := range map[string]func(s subject){
			"get":   func(s subject) { s.get(s.name) },
			"purge": func(s subject) { s.wantPurged(s.name, 1) },
		} {
			runKinds(t, limit+"/"+name+" makes room", onlyClassic, amqp.Table{limit: 1, overflow: "reject-publish"}, func(_ *testing.T, s subject) {
				s.wantNacked([]string{"a", "b"}, "b")
				makeRoom(s)
				s.wantNacked([]string{"c", "d"}, "d")
				s.wantDrained(s.name, "c")
			})
		}
		runKinds(t, limit+"/expiry makes room", onlyClassic, amqp.Table{limit: 1, overflow: "reject-publish"}, func(_ *testing.T, s subject) {
			s.send(expiring(1, "a"))
			s.wantDead("expired", "a")
			s.wantNacked([]string{"b", "c"}, "c")
		})
	}
	runKinds(t, "not what a consumer takes at once", onlyClassic, amqp.Table{lengthLimit: 1}, func(_ *testing.T, s subject) {
		worker := s.consume(s.name)
		s.put(numbers(0, 50)...)
		worker.want(numbers(0, 50)...)
	})
	runKinds(t, "overflow, then expiry", realQueues, amqp.Table{lengthLimit: 2, messageTTL: 5 * soon}, func(t *testing.T, s subject) {
		s.put("a", "b", "c")
		var reasons []string
		for _, letter := range s.consume(s.dead).want("a", "b", "c") {
			reasons = append(reasons, deaths(t, letter)[0].Reason)
		}
		wantEqual(t, "reasons", reasons, []string{"maxlen", "expired", "expired"})
	})
}

func TestFullQueueRefuses(t *testing.T) {
	t.Parallel()
	run(t, "nacks among cumulative confirms", func(t *testing.T, c *client) {
		const count, room = 600, 20
		open, full := c.queue(), c.queueWith(refusingBeyond(room))
		var want []string
		for n := 3 * room; n < count; n += 3 {
			want = append(want, strconv.Itoa(n))
		}
		wantEqual(t, "nacked", c.offer("", func(n int) string { return []string{full, open, open}[n%3] }, numbers(0, count)...), want)
		c.wantReady(full, room)
		c.wantReady(open, count*2/3)
	})
	run(t, "other destinations keep the message", func(t *testing.T, c *client) {
		exchange, full, stream := c.exchange("fanout", nil), c.queueWith(refusingBeyond(1)), c.stream()
		open := c.boundQueue(exchange, "")
		c.bind(full, exchange, "")
		c.bind(stream, exchange, "")
		wantEqual(t, "nacked", c.offer(exchange, strconv.Itoa, "0", "1"), []string{"1"})
		c.wantDrained(full, "0")
		c.wantDrained(open, "0", "1")
		c.read(stream, 2, from("first")).wantOffsets(0, 2)
	})
	run(t, "silently, without confirms", func(_ *testing.T, c *client) {
		full := c.queueWith(refusingBeyond(1))
		c.publish("", full, text("a"))
		c.publish("", full, text("b"))
		c.wantDrained(full, "a")
	})
	run(t, "a transaction", func(_ *testing.T, c *client) {
		full, tx := c.queueWith(refusingBeyond(1)), c.transaction()
		c.fill(full, "a")
		tx.publish("", full, persistent("b"))
		tx.wantRefused(tx.TxCommit(), channelError(406))
		c.wantDrained(full, "a")
	})
	runKinds(t, "exactly at the limit", []queueKind{quorumQueue}, refusingBeyond(1), func(t *testing.T, s subject) {
		sluiceOnly(t, "RabbitMQ's quorum queues overshoot")
		s.wantNacked([]string{"a", "b"}, "b")
	})
}
