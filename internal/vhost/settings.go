package vhost

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

const (
	maxPriority         = 255
	quorumDeliveryLimit = 20
)

// queueSettings is what a queue's arguments and policies ask for.
type queueSettings struct {
	followed   followed
	undertaker *undertaker // nil unless the queue has ever had a dead-letter exchange

	options queue.Options
	dedup   *dedupSettings // nil if it is off

	deadLetters         *deadLetterSettings // nil if they are dropped
	deadLettersOverflow bool
	maxPriority         uint64
	expires             time.Duration // 0 for never
	ackTimeout          time.Duration // 0 for the broker's

	limits store.Limits // of a stream

	isGroup bool
	source  string
	start   stream.Start
}

// argumentReader remembers each fault, so that a run of reads is checked once.
type argumentReader struct {
	wire.Table
	err error
}

func (r *argumentReader) check(err error) { r.err = errors.Join(r.err, err) }

func (r *argumentReader) limit(name string, least, most uint64) queue.Limit {
	value, err := r.Count(name, 0, least, most)
	r.check(err)
	return queue.Limit{Set: r.Table[name] != nil, Value: value}
}

func (r *argumentReader) millis(name string) time.Duration {
	return time.Duration(r.limit(name, 1, wire.MaxExpiryMillis).Value) * time.Millisecond
}

func (r *argumentReader) oneOf(name string, choices ...string) string {
	value, err := r.OneOf(name, choices...)
	r.check(err)
	return value
}

func (r *argumentReader) text(name string) (string, bool) {
	value, given, err := r.String(name)
	r.check(err)
	return value, given
}

func (r *argumentReader) refuse(reason string, names ...string) {
	r.check(refuse(r.Table, reason, names...))
}

func (v *VHost) parseQueueSpec(spec *QueueSpec) (*queueSettings, error) {
	s := &queueSettings{}
	if err := s.parse(&argumentReader{Table: spec.Arguments}); err != nil {
		return nil, v.invalidArgument(kindQueue, spec.Name, err)
	}
	var property string
	switch {
	case spec.queueType() == classicType && !s.isGroup:
		return s, nil
	case spec.AutoDelete && spec.queueType() != classicType:
		property = "auto-delete"
	case spec.Exclusive:
		property = "exclusive-owner"
	case !spec.Durable:
		property = "non-durable"
	default:
		return s, nil
	}
	what := "of type " + spec.queueType()
	if s.isGroup {
		what = "with " + sourceArgument
	}
	return nil, wire.Errorf(wire.PreconditionFailed, "invalid property '%s' for %s %s", property, v.describe(kindQueue, spec.Name), what)
}

func (s *queueSettings) parse(r *argumentReader) error {
	queueType := r.oneOf(queueTypeArgument, classicType, quorumType, streamType)
	var err error
	s.dedup, err = parseDedup(r.Table)
	if r.check(err); queueType == streamType {
		s.parseStream(r)
		return r.err
	}
	if s.source, s.isGroup = r.text(sourceArgument); s.isGroup {
		s.parseGroup(r)
	} else {
		r.refuse("it applies only to a stream", stream.MaxAgeName)
		r.refuse("it needs "+sourceArgument, stream.TopicName)
	}
	if queueType == quorumType {
		r.refuse("it does not apply to a quorum queue", maxPriorityArgument, queueModeArgument, queueVersionArgument)
	}
	r.oneOf(queueModeArgument, "default", "lazy")
	r.limit(queueVersionArgument, 1, 2)
	s.parseOrder(r)
	s.parseLimits(r)
	s.parseDeadLetters(r)
	s.parseRetries(r, queueType == quorumType)
	if most := r.limit(maxPriorityArgument, 0, maxPriority); most.Set {
		s.maxPriority = max(most.Value, 1) // as in RabbitMQ
	}
	s.expires, s.ackTimeout = r.millis(expiresArgument), r.millis(ackTimeoutArgument)
	var isBool bool
	if s.options.SingleActive, isBool = r.Table[singleActiveArgument].(bool); !isBool {
		r.refuse("it must be a boolean", singleActiveArgument)
	}
	return r.err
}

func (s *queueSettings) parseStream(r *argumentReader) {
	var err error
	s.limits, err = stream.ParseLimits(r.Table)
	r.check(err)
	r.refuse("a stream's messages expire by "+stream.MaxAgeName, ttlArgument)
	r.refuse("it does not apply to a stream", queueOnlyArguments...)
	r.refuse("it applies to a group of a stream, not to the stream", sourceArgument, orderArgument, stream.TopicName)
}

func (s *queueSettings) parseGroup(r *argumentReader) {
	const reason = "a group holds no messages of its own"
	var startErr, filterErr error
	s.start, startErr = stream.ParseStart(r.Table, stream.First)
	s.options.Filter, filterErr = stream.ParseFilter(r.Table)
	if r.check(errors.Join(startErr, filterErr)); s.dedup != nil {
		r.refuse(reason, dedupArgument)
	}
	r.refuse(reason, stream.MaxAgeName, stream.MaxLengthName, stream.MaxBytesName, overflowArgument, maxPriorityArgument)
}

func (s *queueSettings) parseOrder(r *argumentReader) {
	text, given := r.text(orderArgument)
	if name, byHeader := strings.CutPrefix(text, "header:"); byHeader && name != "" {
		s.options.OrderBy = func(m *message.Message) ([]byte, bool) { return m.Properties.Headers().Text(name) }
	} else if text == "routing-key" {
		s.options.OrderBy = func(m *message.Message) ([]byte, bool) { return m.RoutingKey, true }
	} else if given {
		r.refuse("it must be routing-key or header:NAME", orderArgument)
	}
}

func (s *queueSettings) parseLimits(r *argumentReader) {
	o := &s.options
	o.TTLMillis = r.limit(ttlArgument, 0, wire.MaxExpiryMillis)
	o.MaxMessages, o.MaxBodyBytes = r.limit(stream.MaxLengthName, 0, math.MaxInt64), r.limit(stream.MaxBytesName, 0, math.MaxInt64)
	overflow := r.oneOf(overflowArgument, "drop-head", "reject-publish", "reject-publish-dlx")
	o.RefusesOverflow = overflow != "drop-head" && (o.MaxMessages.Set || o.MaxBodyBytes.Set)
	s.deadLettersOverflow = overflow == "reject-publish-dlx" && r.Table[deadLetterExchangeArgument] != nil
}

func (s *queueSettings) parseDeadLetters(r *argumentReader) {
	d := &deadLetterSettings{}
	var given bool
	d.exchange, given = r.text(deadLetterExchangeArgument)
	d.key, d.hasKey = r.text(deadLetterKeyArgument)
	d.atLeastOnce = r.oneOf(deadLetterStrategyArgument, "at-most-once", "at-least-once") == "at-least-once"
	switch {
	case !given:
		r.refuse("it needs "+deadLetterExchangeArgument, deadLetterKeyArgument)
	case len(d.exchange) > math.MaxUint8:
		r.refuse("it is longer than 255 bytes", deadLetterExchangeArgument)
	case len(d.key) > math.MaxUint8:
		r.refuse("it is longer than 255 bytes", deadLetterKeyArgument)
	default:
		s.deadLetters = d
	}
}

func (s *queueSettings) parseRetries(r *argumentReader, isQuorum bool) {
	o := &s.options
	// A negative limit is RabbitMQ's way to lift a quorum queue's default.
	if limit, isInteger := r.Table[deliveryLimitArgument].(int64); !isInteger || limit >= 0 {
		if o.MaxReturns = r.limit(deliveryLimitArgument, 0, math.MaxInt64); isQuorum && !o.MaxReturns.Set {
			o.MaxReturns = queue.Limit{Set: true, Value: quorumDeliveryLimit}
		}
	}
	when := r.oneOf(retryTypeArgument, "disabled", "all", "failed", "returned")
	least := r.limit(retryMinArgument, 1, wire.MaxExpiryMillis)
	most := r.limit(retryMaxArgument, max(1, least.Value), wire.MaxExpiryMillis)
	if when != "disabled" && !least.Set {
		r.refuse("it needs "+retryMinArgument, retryTypeArgument)
	}
	o.Backoff = queue.Backoff{
		AfterFailure: when == "all" || when == "failed", AfterReturn: when == "all" || when == "returned",
		MinMillis: least.Value, MaxMillis: cmp.Or(most.Value, wire.MaxExpiryMillis),
	}
	o.ShowsReturns = isQuorum || o.MaxReturns.Set || when != "disabled"
}
