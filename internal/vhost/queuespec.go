package vhost

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// QueueSpec is what a client declares a queue or a stream with.
type QueueSpec struct {
	Name                           string // empty to have one chosen
	Durable, Exclusive, AutoDelete bool
	Arguments                      wire.Table
}

func (spec *QueueSpec) queueType() string {
	if name, given := spec.Arguments[queueTypeArgument].(string); given {
		return name
	}
	return classicType
}

func (spec *QueueSpec) setType(queueType string) {
	spec.Arguments = withEntries(spec.Arguments, wire.Table{queueTypeArgument: queueType})
}

// A group's start may be a timestamp, which JSON can hold only as RFC 3339 text.

func (spec *QueueSpec) readStartTime() {
	text, _ := spec.Arguments[stream.OffsetName].(string)
	if when, err := time.Parse(time.RFC3339, text); err == nil {
		spec.Arguments = withEntries(spec.Arguments, wire.Table{stream.OffsetName: wire.Timestamp(when.Unix())})
	}
}

func (spec *QueueSpec) writeStartTime() {
	if seconds, isTime := spec.Arguments[stream.OffsetName].(wire.Timestamp); isTime {
		// A year outside 0 to 9999 has no such text, and a near one starts at the same place.
		when := time.Unix(min(max(int64(seconds), 0), lastRFC3339Second), 0)
		spec.Arguments = withEntries(spec.Arguments, wire.Table{stream.OffsetName: when.UTC().Format(time.RFC3339)})
	}
}

const lastRFC3339Second = 253_402_300_799

// typeFor returns the type that a new queue would get. The vhost's default applies
// only to a queue that could have any.
func (v *VHost) typeFor(spec *QueueSpec) string {
	if spec.Arguments[queueTypeArgument] != nil || spec.Arguments[sourceArgument] != nil ||
		!spec.Durable || spec.Exclusive || spec.AutoDelete || strings.HasPrefix(spec.Name, reservedPrefix) {
		return spec.queueType()
	}
	return cmp.Or(v.metadata.Load().DefaultQueueType, classicType)
}

var (
	comparedArguments = slices.Concat([]string{sourceArgument, orderArgument, stream.MaxAgeName, ttlArgument}, lengthArguments, queueOnlyArguments)
	groupArguments    = append([]string{stream.OffsetName, stream.MatchTypeName, stream.MatchUnfilteredName}, filterArguments...)
	queueProperties   = slices.Concat([]string{"durable", "auto_delete", queueTypeArgument}, comparedArguments, groupArguments, dedupArguments)
)

// properties returns what a redeclare must not change, with defaults filled in.
func (spec *QueueSpec) properties() wire.Table {
	properties := wire.Table{"durable": spec.Durable, "auto_delete": spec.AutoDelete, queueTypeArgument: spec.queueType()}
	names := slices.Concat(comparedArguments, inertArguments[spec.queueType()])
	if spec.Arguments[sourceArgument] != nil {
		properties[stream.OffsetName], names = "first", slices.Concat(names, groupArguments)
	}
	for _, name := range names {
		if value := spec.Arguments[name]; value != nil {
			properties[name] = value
		}
	}
	addDedupProperties(properties, spec.Arguments)
	return properties
}

// title is what a report of damage calls it.
func (spec *QueueSpec) title() string {
	if spec.queueType() == streamType {
		return fmt.Sprintf("stream %q", spec.Name)
	}
	return fmt.Sprintf("queue %q", spec.Name)
}

func (spec *QueueSpec) logKind() store.LogKind {
	switch {
	case spec.queueType() == streamType:
		return store.StreamLog
	case spec.queueType() == quorumType:
		return store.DurableLog
	case spec.Durable:
		return store.PersistentLog
	}
	return store.TransientLog
}
