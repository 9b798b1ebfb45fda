package vhost

import (
	"encoding/binary"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// Examine loads the vhosts as Load does, but past any damage, and has e read all
// that they hold. It gives others the definitions that are not a vhost's, and
// finishes e.
func Examine(e *store.Examination, others func(store.Definition, error) error) (store.Summary, error) {
	s := newSet(e.Store(), 0, zap.NewNop())
	e.Definitions(func(definition store.Definition, damage error) error {
		if !isOurs(definition.Name) {
			return others(definition, damage)
		}
		err := s.restore(definition, damage)
		if vhost, kind, name, _ := parseDefinitionName(definition.Name); err == nil {
			s.vhosts[vhost].handOver(e, kind, name)
		}
		return err
	})
	// Nobody has a permission in a new vhost, so no tenant gets another's messages.
	home := DefaultName
	if slices.ContainsFunc(s.All(), func(v *VHost) bool { return v.name != DefaultName }) {
		for home = "salvaged"; s.vhosts[home] != nil; {
			home += "+"
		}
	}
	return e.Finish(s.restoreVHost(home).adopt)
}

func (v *VHost) handOver(e *store.Examination, kind definitionKind, name string) {
	switch {
	case kind == exchangeDefinition && v.exchanges[name].delayer != nil:
		e.Timeline(v.exchanges[name].delayer.timeline)
	case kind == groupDefinition:
		e.Group(v.queues[name].group.Bookmark)
	case kind == queueDefinition:
		for _, log := range v.queues[name].logs {
			e.Log(log)
		}
	}
}

// adopt defines a stream for messages whose queue or stream is not known, as
// reading one removes nothing.
func (v *VHost) adopt(id uint64) (title string, definition store.Definition) {
	spec := QueueSpec{Name: fmt.Sprint("salvaged.", id), Arguments: wire.Table{queueTypeArgument: streamType}}
	for v.queues[spec.Name] != nil {
		spec.Name += "+"
	}
	fields := (&queueNode{spec: spec}).definition()
	fields["logs"] = string(binary.BigEndian.AppendUint64(nil, id))
	return v.qualify(spec.title()), store.Definition{Name: v.definitionName(queueDefinition, spec.Name), Value: fields.Encode()}
}
