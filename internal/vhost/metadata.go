package vhost

import (
	"maps"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
)

// The names of a vhost's limits.
const (
	MaxConnections = "max-connections"
	MaxQueues      = "max-queues"
)

const maxMetadataBytes = 64 << 10

// Metadata is what an administrator says about a vhost.
type Metadata struct {
	Description      string
	Tags             []string
	DefaultQueueType string // empty for classic
	Protected        bool   // from deletion
	Limits           map[string]int64
}

// Metadata returns a copy. Its Limits is not nil.
func (v *VHost) Metadata() Metadata {
	current := v.metadata.Load()
	m := *current
	m.Tags, m.Limits = slices.Clone(current.Tags), map[string]int64{}
	maps.Copy(m.Limits, current.Limits)
	return m
}

func (v *VHost) setMetadata(m *Metadata) {
	v.footprint.add(m.footprint() - v.metadata.Swap(m).footprint())
}

func (v *VHost) editMetadata(edit func(*Metadata)) error {
	m := v.Metadata()
	if edit != nil {
		edit(&m)
	}
	if err := m.check(v.name); err != nil {
		return err
	}
	// A negative limit is RabbitMQ's way to say none.
	maps.DeleteFunc(m.Limits, func(_ string, limit int64) bool { return limit < 0 })
	v.setMetadata(&m)
	v.stage(settingDefinition, metadataName, m.definition())
	return nil
}

func (m *Metadata) check(vhost string) error {
	for name := range m.Limits {
		if name != MaxConnections && name != MaxQueues {
			return wire.Errorf(wire.PreconditionFailed, "unknown limit '%s' for vhost '%s': it must be %s or %s", name, vhost, MaxConnections, MaxQueues)
		}
	}
	if !slices.Contains([]string{"", classicType, quorumType, streamType}, m.DefaultQueueType) {
		return wire.Errorf(wire.PreconditionFailed, "invalid default queue type '%s' for vhost '%s': it must be classic, quorum or stream", m.DefaultQueueType, vhost)
	}
	if len(m.definition().Encode()) > maxMetadataBytes {
		return wire.Errorf(wire.PreconditionFailed, "the description and tags of vhost '%s' are longer than %d KiB", vhost, maxMetadataBytes>>10)
	}
	return nil
}

func (v *VHost) checkQueueLimit(name string) error {
	if limit, limited := v.metadata.Load().Limits[MaxQueues]; limited && int64(len(v.queues)-v.replyQueues) >= limit {
		return wire.Errorf(wire.PreconditionFailed, "cannot declare queue '%s': queue limit in vhost '%s' (%d) is reached", name, v.name, limit)
	}
	return nil
}
