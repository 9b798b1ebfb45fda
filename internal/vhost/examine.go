package vhost

import (
	"encoding/binary"
	"fmt"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// Examine loads a vhost as Open does, but past any damage, and has e read all
// that the vhost holds. It finishes e.
func Examine(name string, e *store.Examination) (store.Summary, error) {
	v := newVHost(name, e.Store(), zap.NewNop())
	if err := v.addStandardExchanges(); err != nil {
		e.Report(err)
	}
	e.Definitions(func(definition store.Definition, damage error) error {
		err := v.restore(definition, damage)
		if kind, name, ours := v.parseDefinitionName(definition.Name); ours && err == nil {
			v.handOver(e, kind, name)
		}
		return err
	})
	return e.Finish(v.adopt)
}

func (v *VHost) handOver(e *store.Examination, kind definitionKind, name string) {
	switch {
	case kind == exchangeDefinition && v.exchanges[name].delayer != nil:
		e.Timeline(v.exchanges[name].delayer.timeline)
	case kind == groupDefinition:
		e.Group(v.queues[name].bookmark)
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
	return spec.title(), store.Definition{Name: v.definitionName(queueDefinition, spec.Name), Value: fields.Encode()}
}
