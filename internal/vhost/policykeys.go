package vhost

import (
	"errors"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
)

const delayedMessageKey = "delayed-message"

// policyKey is a setting that a policy may hold. For a queue it stands for the
// argument of the same name with "x-" in front.
type policyKey struct {
	name     string
	isLimit  bool // of two values the lower counts
	operator bool // an operator policy may hold it
	inert    bool // it tunes how RabbitMQ stores or places a queue
	// foreignTo lists the queue types for which RabbitMQ passes over the whole policy.
	foreignTo []string
}

var (
	classicOnly  = []string{quorumType, streamType}
	streamOnly   = []string{classicType, quorumType}
	quorumOnly   = []string{classicType, streamType}
	notOnStreams = []string{streamType}
)

// policyKeys has each key after those that it needs.
var policyKeys = []policyKey{
	{name: "message-ttl", isLimit: true, operator: true, foreignTo: notOnStreams},
	{name: "expires", isLimit: true, operator: true, foreignTo: notOnStreams},
	{name: "max-length", isLimit: true, operator: true, foreignTo: notOnStreams},
	{name: "max-length-bytes", isLimit: true, operator: true},
	{name: "max-age", foreignTo: streamOnly},
	{name: "overflow", operator: true, foreignTo: notOnStreams},
	{name: "dead-letter-exchange", foreignTo: notOnStreams},
	{name: "dead-letter-routing-key", foreignTo: notOnStreams},
	{name: "dead-letter-strategy", foreignTo: quorumOnly},
	{name: "delivery-limit", isLimit: true, operator: true, foreignTo: quorumOnly},
	{name: "consumer-timeout", isLimit: true},
	{name: "delayed-retry-min"},
	{name: "delayed-retry-max"},
	{name: "delayed-retry-type"},

	{name: alternateArgument},
	{name: delayedMessageKey},

	{name: "queue-mode", inert: true, foreignTo: classicOnly},
	{name: "queue-version", inert: true, operator: true},
	{name: "queue-leader-locator", inert: true},
	{name: "queue-master-locator", inert: true, operator: true, foreignTo: classicOnly},
	{name: "max-in-memory-length", inert: true, operator: true, foreignTo: quorumOnly},
	{name: "max-in-memory-bytes", inert: true, operator: true, foreignTo: quorumOnly},
	{name: "target-group-size", inert: true, operator: true, foreignTo: quorumOnly},
	{name: "initial-cluster-size", inert: true, foreignTo: streamOnly},
	{name: "stream-max-segment-size-bytes", inert: true, foreignTo: streamOnly},
	{name: "stream-filter-size-bytes", inert: true},
}

func findPolicyKey(name string) *policyKey {
	if at := slices.IndexFunc(policyKeys, func(key policyKey) bool { return key.name == name }); at >= 0 {
		return &policyKeys[at]
	}
	return nil
}

func (key *policyKey) argument() string { return "x-" + key.name }

// objection says what is wrong with a value, if anything, by declaring with it.
func (key *policyKey) objection(value any, inOperatorPolicy bool) string {
	arguments := wire.Table{deadLetterExchangeArgument: "", retryMinArgument: int64(1)}
	if slices.Equal(key.foreignTo, streamOnly) {
		arguments = wire.Table{queueTypeArgument: streamType}
	}
	arguments[key.argument()] = value
	_, _, alternateErr := arguments.String(prefixedAlternateArgument)
	_, _, delayErr := arguments.Bool("x-" + delayedMessageKey)
	err := errors.Join(new(queueSettings).parse(&argumentReader{Table: arguments}), alternateErr, delayErr)
	switch problem, invalid := errors.AsType[*wire.ArgumentError](err); {
	case inOperatorPolicy && !key.operator:
		return "an operator policy cannot hold it"
	case value == nil:
		return "it has no value"
	case invalid:
		return problem.Reason
	}
	return ""
}

// resolve picks among an argument, a policy's value and an operator policy's, one
// of the last two being given, as RabbitMQ does.
func (key *policyKey) resolve(queueType string, argument, byPolicy, byOperator any) any {
	if (queueType == streamType && byPolicy != nil) || (queueType == quorumType && key.argument() == overflowArgument) {
		argument = nil
	}
	lowest := firstGiven(argument, byOperator, byPolicy)
	if !key.isLimit {
		return lowest
	}
	for _, value := range []any{byOperator, byPolicy} {
		// As unsigned, a negative delivery limit is none.
		if limit, given := value.(int64); given && uint64(limit) < uint64(lowest.(int64)) {
			lowest = limit
		}
	}
	return lowest
}

func firstGiven(values ...any) any {
	for _, value := range values {
		if value != nil {
			return value
		}
	}
	return nil
}
