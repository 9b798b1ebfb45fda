package vhost

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/stream"
)

const (
	queueTypeArgument = "x-queue-type"
	classicType       = "classic"
	quorumType        = "quorum"
	streamType        = "stream"

	sourceArgument       = "x-source-stream"
	orderArgument        = "x-order-by"
	ttlArgument          = "x-message-ttl"
	expiresArgument      = "x-expires"
	overflowArgument     = "x-overflow"
	maxPriorityArgument  = "x-max-priority"
	singleActiveArgument = "x-single-active-consumer"
	ackTimeoutArgument   = "x-consumer-timeout"
	queueModeArgument    = "x-queue-mode"
	queueVersionArgument = "x-queue-version"
	priorityArgument     = "x-priority"

	deadLetterExchangeArgument = "x-dead-letter-exchange"
	deadLetterKeyArgument      = "x-dead-letter-routing-key"
	deadLetterStrategyArgument = "x-dead-letter-strategy"

	deliveryLimitArgument = "x-delivery-limit"
	retryTypeArgument     = "x-delayed-retry-type"
	retryMinArgument      = "x-delayed-retry-min"
	retryMaxArgument      = "x-delayed-retry-max"

	alternateArgument = "alternate-exchange"
	// LavinMQ's name for it, which wins there.
	prefixedAlternateArgument = "x-alternate-exchange"
)

var (
	// inertArguments tune how RabbitMQ stores or places each type of queue. They
	// change nothing that a client can see, but it compares them on a redeclare.
	inertArguments = map[string][]string{
		classicType: {queueModeArgument, queueVersionArgument, "x-queue-leader-locator"},
		quorumType:  {"x-max-in-memory-length", "x-max-in-memory-bytes", "x-quorum-initial-group-size", "x-queue-leader-locator"},
		streamType:  {"x-stream-max-segment-size-bytes", "x-initial-cluster-size", "x-queue-leader-locator"},
	}
	queueOnlyArguments = []string{
		deadLetterExchangeArgument, deadLetterKeyArgument, deadLetterStrategyArgument, expiresArgument, overflowArgument,
		singleActiveArgument, maxPriorityArgument, deliveryLimitArgument, retryTypeArgument, retryMinArgument, retryMaxArgument,
	}
	lengthArguments = []string{stream.MaxLengthName, stream.MaxBytesName}
	filterArguments = []string{stream.FilterName, stream.TopicName}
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

func checkExchangeArguments(spec *ExchangeSpec) error {
	_, _, alternateErr := spec.Arguments.String(alternateArgument)
	_, _, prefixedErr := spec.Arguments.String(prefixedAlternateArgument)
	_, dedupErr := parseDedup(spec.Arguments)
	_, _, delayErr := spec.routing()
	return errors.Join(alternateErr, prefixedErr, dedupErr, delayErr)
}

func alternateOf(arguments wire.Table) (name string, given bool) {
	if name, given = arguments[prefixedAlternateArgument].(string); !given {
		name, given = arguments[alternateArgument].(string)
	}
	return name, given
}

// Unsupported lists the arguments that begin with x- and have no effect.
func (spec *QueueSpec) Unsupported() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(spec.Arguments)), func(name string) bool {
		return !strings.HasPrefix(name, "x-") || name == ackTimeoutArgument || slices.Contains(queueProperties, name)
	})
}
