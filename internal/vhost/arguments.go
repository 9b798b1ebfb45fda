package vhost

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

const (
	queueTypeArgument = "x-queue-type"
	classicType       = "classic"
	quorumType        = "quorum"
	streamType        = "stream"

	sourceArgument   = "x-source-stream"
	orderArgument    = "x-order-by"
	priorityArgument = "x-priority"

	alternateArgument = "alternate-exchange"
	// LavinMQ's name for it, which wins there.
	prefixedAlternateArgument = "x-alternate-exchange"
)

var (
	// inertArguments tune how RabbitMQ stores or places each type of queue. They
	// change nothing that a client can see, but it compares them on a redeclare.
	inertArguments = map[string][]string{
		classicType: {"x-queue-mode", "x-queue-version", "x-queue-leader-locator"},
		quorumType:  {"x-max-in-memory-length", "x-max-in-memory-bytes", "x-quorum-initial-group-size", "x-queue-leader-locator"},
		streamType:  {"x-stream-max-segment-size-bytes", "x-initial-cluster-size", "x-queue-leader-locator"},
	}
	// switchArguments ask for nothing when they are false.
	switchArguments    = []string{"x-single-active-consumer", "x-delayed-exchange"}
	queueOnlyArguments = []string{
		"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-expires", "x-delivery-limit",
		"x-overflow", "x-single-active-consumer", "x-max-priority",
	}
	lengthArguments = []string{stream.MaxLengthName, stream.MaxBytesName}
	filterArguments = []string{stream.FilterName, stream.TopicName}
)

// Sluice lacks the features that these arguments ask for. A client that counts
// on one is told so, as ignoring it would lose, keep or misdeliver messages.
var (
	unsupportedQueueArguments = slices.Concat(queueOnlyArguments, []string{
		"x-message-ttl", "x-dead-letter-strategy", "x-consumer-timeout",
		"x-delayed-retry-type", "x-delayed-retry-min", "x-delayed-retry-max",
	})
	unsupportedExchangeArguments = []string{"x-delayed-exchange", "x-delayed-type"}
)

// refuse fails for the first of the named arguments that is given.
func refuse(arguments wire.Table, reason string, names ...string) error {
	for _, name := range names {
		if arguments[name] != nil {
			return wire.BadArgument(name, "%s", reason)
		}
	}
	return nil
}

func refuseUnsupported(arguments wire.Table, names ...string) error {
	for _, name := range names {
		if value := arguments[name]; value != nil && (value != false || !slices.Contains(switchArguments, name)) {
			return wire.BadArgument(name, "Sluice does not support it yet")
		}
	}
	return nil
}

// queueSettings is what a queue's arguments ask for.
type queueSettings struct {
	options queue.Options
	dedup   *dedupSettings // nil if it is off

	limits store.Limits // of a stream

	isGroup bool
	source  string
	start   stream.Start
}

func (spec *QueueSpec) queueType() string {
	if name, given := spec.Arguments[queueTypeArgument].(string); given {
		return name
	}
	return classicType
}

func (v *VHost) parseQueueSpec(spec *QueueSpec) (*queueSettings, error) {
	s := &queueSettings{}
	if err := s.parse(spec.Arguments); err != nil {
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

func (s *queueSettings) parse(arguments wire.Table) error {
	var sourceErr, orderErr, dedupErr, kindErr error
	s.source, s.isGroup, sourceErr = arguments.String(sourceArgument)
	s.options.OrderBy, orderErr = parseOrder(arguments)
	s.dedup, dedupErr = parseDedup(arguments)
	switch queueType := arguments[queueTypeArgument]; {
	case queueType == streamType:
		kindErr = s.parseStream(arguments)
	case queueType != nil && queueType != classicType && queueType != quorumType:
		kindErr = wire.BadArgument(queueTypeArgument, "'%v' is not classic, quorum or stream", queueType)
	case s.isGroup:
		kindErr = s.parseGroup(arguments)
	default:
		kindErr = errors.Join(
			refuse(arguments, "it applies only to a stream", stream.MaxAgeName),
			refuse(arguments, "it needs "+sourceArgument, stream.TopicName),
			refuseUnsupported(arguments, lengthArguments...))
	}
	return errors.Join(kindErr, sourceErr, orderErr, dedupErr, refuseUnsupported(arguments, unsupportedQueueArguments...))
}

func (s *queueSettings) parseStream(arguments wire.Table) (err error) {
	s.limits, err = stream.ParseLimits(arguments)
	return errors.Join(err,
		refuse(arguments, "a stream's messages expire by "+stream.MaxAgeName, "x-message-ttl"),
		refuse(arguments, "it does not apply to a stream", queueOnlyArguments...),
		refuse(arguments, "it applies to a group of a stream, not to the stream", sourceArgument, orderArgument, stream.TopicName))
}

func (s *queueSettings) parseGroup(arguments wire.Table) error {
	const reason = "a group holds no messages of its own"
	var startErr, filterErr, dedupErr error
	s.start, startErr = stream.ParseStart(arguments, stream.First)
	s.options.Filter, filterErr = stream.ParseFilter(arguments)
	if s.dedup != nil {
		dedupErr = wire.BadArgument(dedupArgument, reason)
	}
	return errors.Join(startErr, filterErr, dedupErr,
		refuse(arguments, reason, stream.MaxAgeName, stream.MaxLengthName, stream.MaxBytesName, "x-overflow", "x-max-priority"))
}

func parseOrder(arguments wire.Table) (queue.KeyFunc, error) {
	text, given, err := arguments.String(orderArgument)
	if !given {
		return nil, err
	}
	if text == "routing-key" {
		return func(m *message.Message) ([]byte, bool) { return m.RoutingKey, true }, nil
	}
	if name, byHeader := strings.CutPrefix(text, "header:"); byHeader && name != "" {
		return func(m *message.Message) ([]byte, bool) { return m.Properties.Headers().Text(name) }, nil
	}
	return nil, wire.BadArgument(orderArgument, "it must be routing-key or header:NAME")
}

func checkExchangeArguments(arguments wire.Table) error {
	_, _, alternateErr := arguments.String(alternateArgument)
	_, _, prefixedErr := arguments.String(prefixedAlternateArgument)
	_, dedupErr := parseDedup(arguments)
	return errors.Join(alternateErr, prefixedErr, dedupErr, refuseUnsupported(arguments, unsupportedExchangeArguments...))
}

func alternateOf(arguments wire.Table) (name string, given bool) {
	if name, given = arguments[prefixedAlternateArgument].(string); !given {
		name, given = arguments[alternateArgument].(string)
	}
	return name, given
}

func (q *queueNode) checkConsumerArguments(arguments wire.Table) error {
	if arguments[priorityArgument] != int64(0) {
		if err := refuseUnsupported(arguments, priorityArgument); err != nil {
			return err
		}
	}
	if q.source != nil {
		return refuse(arguments, "a group takes it when it is declared", append(filterArguments, stream.OffsetName)...)
	}
	return refuse(arguments, "it is not a stream, and consuming would remove its messages", stream.OffsetName, stream.TopicName)
}
