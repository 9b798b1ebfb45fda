package vhost

import (
	"fmt"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/stream"
)

const (
	queueTypeArgument = "x-queue-type"
	classicType       = "classic"
	quorumType        = "quorum"
	streamType        = "stream"

	alternateArgument = "alternate-exchange"
	// LavinMQ's name for it, which wins there.
	prefixedAlternateArgument = "x-alternate-exchange"
)

// inertArguments tune how RabbitMQ stores or places a queue. They change nothing
// that a client can see, so they are accepted, and compared on a redeclare.
var inertArguments = []string{
	"x-queue-mode", "x-queue-version", "x-max-in-memory-length", "x-max-in-memory-bytes",
	"x-stream-max-segment-size-bytes", "x-stream-filter-size-bytes",
	"x-initial-cluster-size", "x-quorum-initial-group-size", "x-queue-leader-locator",
}

// queueOnlyArguments make no sense for a stream.
var queueOnlyArguments = []string{
	"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-expires", "x-delivery-limit",
	"x-overflow", "x-single-active-consumer", "x-max-priority",
}

// Sluice lacks the features that these arguments ask for. A client that counts
// on one is told so, as ignoring it would lose, keep or misdeliver messages.
var (
	unsupportedQueueArguments = slices.Concat(queueOnlyArguments, []string{
		"x-message-ttl", "x-max-age", "x-max-length", "x-max-length-bytes", "x-dead-letter-strategy",
		"x-consumer-timeout", "x-delayed-retry-type", "x-delayed-retry-min", "x-delayed-retry-max",
		"x-message-deduplication", "x-source-stream", "x-order-by",
	})
	unsupportedExchangeArguments       = []string{"x-message-deduplication", "x-delayed-exchange", "x-delayed-type"}
	unsupportedStreamConsumerArguments = []string{
		"x-stream-filter", "x-stream-topic", "x-stream-automatic-offset-tracking",
	}
)

type argumentError struct{ name, reason string }

// findUnsupported lets a feature be switched off by name.
func findUnsupported(arguments wire.Table, names []string) *argumentError {
	for _, name := range names {
		if value := arguments[name]; value != nil && value != false && value != "false" {
			return &argumentError{name, "Sluice does not support it yet"}
		}
	}
	return nil
}

func (spec *QueueSpec) queueType() string {
	if name, given := spec.Arguments[queueTypeArgument].(string); given {
		return name
	}
	return classicType
}

func (v *VHost) checkQueueSpec(spec *QueueSpec) error {
	if problem := checkQueueArguments(spec.Arguments); problem != nil {
		return v.invalidArgument(kindQueue, spec.Name, problem)
	}
	var property string
	switch {
	case spec.queueType() == classicType:
		return nil
	case spec.AutoDelete:
		property = "auto-delete"
	case spec.Exclusive:
		property = "exclusive-owner"
	case !spec.Durable:
		property = "non-durable"
	default:
		return nil
	}
	return wire.Errorf(wire.PreconditionFailed, "invalid property '%s' for %s of type %s",
		property, v.describe(kindQueue, spec.Name), spec.queueType())
}

func checkQueueArguments(arguments wire.Table) *argumentError {
	switch queueType := arguments[queueTypeArgument]; queueType {
	case nil, classicType, quorumType:
	case streamType:
		if arguments["x-message-ttl"] != nil {
			return &argumentError{"x-message-ttl", "a stream's messages expire by x-max-age"}
		}
		for _, name := range queueOnlyArguments {
			if arguments[name] != nil {
				return &argumentError{name, "it does not apply to a stream"}
			}
		}
	default:
		return &argumentError{queueTypeArgument, fmt.Sprintf("'%v' is not classic, quorum or stream", queueType)}
	}
	return findUnsupported(arguments, unsupportedQueueArguments)
}

func checkExchangeArguments(arguments wire.Table) *argumentError {
	for _, name := range []string{alternateArgument, prefixedAlternateArgument} {
		if _, isText := arguments[name].(string); !isText && arguments[name] != nil {
			return &argumentError{name, "it must be a string"}
		}
	}
	return findUnsupported(arguments, unsupportedExchangeArguments)
}

func alternateOf(arguments wire.Table) (name string, given bool) {
	if name, given = arguments[prefixedAlternateArgument].(string); !given {
		name, given = arguments[alternateArgument].(string)
	}
	return name, given
}

const consumerPriorityArgument = "x-priority"

func checkQueueConsumerArguments(arguments wire.Table) *argumentError {
	if arguments[stream.OffsetName] != nil {
		return &argumentError{stream.OffsetName, "it is not a stream, and consuming would remove its messages"}
	}
	if arguments[consumerPriorityArgument] == int64(0) {
		return nil
	}
	return findUnsupported(arguments, []string{consumerPriorityArgument})
}

func parseStreamConsumerArguments(arguments wire.Table) (stream.Start, *argumentError) {
	if arguments[consumerPriorityArgument] != nil {
		return nil, &argumentError{consumerPriorityArgument, "it does not apply to a stream"}
	}
	start, err := stream.ParseStart(arguments)
	if err != nil {
		return nil, &argumentError{stream.OffsetName, err.Error()}
	}
	return start, findUnsupported(arguments, unsupportedStreamConsumerArguments)
}
