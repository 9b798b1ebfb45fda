package vhost

import (
	"crypto/rand"
	"errors"
	"maps"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// QueueSpec is what a client declares a queue or a stream with.
type QueueSpec struct {
	Name                           string // empty to have one chosen
	Durable, Exclusive, AutoDelete bool
	Arguments                      wire.Table
}

// QueueStatus is the answer to a declare.
type QueueStatus struct {
	Name      string
	Messages  uint64
	Consumers int
}

// Owner stands for one connection, and holds its exclusive queues.
type Owner struct {
	queues map[*queueNode]struct{} // VHost.mu
}

// holder is a *queue.Queue or a *stream.Stream.
type holder interface {
	Len() uint64
	Purge() (uint64, store.Ticket)
	Unsubscribe(*queue.Consumer)
	Close()
}

type queueNode struct {
	node
	spec   QueueSpec
	owner  *Owner // nil unless exclusive
	log    *store.Log
	holder holder

	consumers         int
	exclusiveConsumer bool
}

func (q *queueNode) isStream() bool {
	_, is := q.holder.(*stream.Stream)
	return is
}

// DeclareQueue creates the queue, or checks that it exists as described.
func (v *VHost) DeclareQueue(owner *Owner, spec QueueSpec) (QueueStatus, error) {
	if err := checkNewName(kindQueue, spec.Name); err != nil {
		return QueueStatus{}, err
	}
	if spec.Name == "" {
		spec.Name = reservedPrefix + "gen-" + rand.Text()
	}
	if err := v.checkQueueSpec(&spec); err != nil {
		return QueueStatus{}, err
	}
	// An exclusive queue ends with its connection, so it never meets a restart.
	spec.Durable = spec.Durable && !spec.Exclusive
	var q *queueNode
	var consumers int
	err := v.change(func() error {
		if q = v.queues[spec.Name]; q == nil {
			q = v.createQueue(owner, spec)
			return nil
		}
		if consumers = q.consumers; spec.Exclusive != q.spec.Exclusive || (spec.Exclusive && q.owner != owner) {
			return v.locked(q)
		}
		return v.checkSame(&q.node, queueProperties, spec.properties(), q.spec.properties())
	})
	if err != nil {
		return QueueStatus{}, err
	}
	return QueueStatus{Name: q.name, Messages: q.holder.Len(), Consumers: consumers}, nil
}

var queueProperties = append([]string{"durable", "auto_delete", queueTypeArgument}, inertArguments...)

func (spec *QueueSpec) properties() wire.Table {
	properties := wire.Table{}
	maps.Copy(properties, spec.Arguments)
	properties["durable"], properties["auto_delete"] = spec.Durable, spec.AutoDelete
	properties[queueTypeArgument] = spec.queueType()
	return properties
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

func (v *VHost) createQueue(owner *Owner, spec QueueSpec) *queueNode {
	q := v.addQueue(spec, v.store.NewLog(spec.logKind()))
	if spec.Durable {
		v.stage(queueDefinition, spec.Name, q.definition())
	}
	if spec.Exclusive {
		if q.owner = owner; owner.queues == nil {
			owner.queues = map[*queueNode]struct{}{}
		}
		owner.queues[q] = struct{}{}
	}
	return q
}

func (v *VHost) addQueue(spec QueueSpec, log *store.Log) *queueNode {
	q := &queueNode{spec: spec, log: log}
	q.node = node{name: spec.Name, number: v.nextNumber(), durable: spec.Durable, queue: q}
	if spec.queueType() == streamType {
		q.holder = stream.New(log)
	} else {
		q.holder = queue.Own(log)
	}
	v.queues[spec.Name] = q
	v.generation.Add(1)
	return q
}

// findQueue needs v.mu, for reading at least.
func (v *VHost) findQueue(owner *Owner, name string) (*queueNode, error) {
	q := v.queues[name]
	if q == nil {
		return nil, v.notFound(kindQueue, name)
	}
	if q.owner != nil && q.owner != owner {
		return nil, v.locked(q)
	}
	return q, nil
}

func (v *VHost) lookUpQueue(owner *Owner, name string) (q *queueNode, consumers int, err error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if q, err = v.findQueue(owner, name); err != nil {
		return nil, 0, err
	}
	return q, q.consumers, nil
}

func (v *VHost) locked(q *queueNode) error {
	return wire.Errorf(wire.ResourceLocked,
		"cannot obtain exclusive access to locked %s: another connection owns it, or it was declared with another exclusive flag",
		v.describe(kindQueue, q.name))
}

func ignoreNotFound(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.NotFound {
		return nil
	}
	return err
}

// InspectQueue answers a passive declare.
func (v *VHost) InspectQueue(owner *Owner, name string) (QueueStatus, error) {
	q, consumers, err := v.lookUpQueue(owner, name)
	if err != nil {
		return QueueStatus{}, err
	}
	return QueueStatus{Name: name, Messages: q.holder.Len(), Consumers: consumers}, nil
}

// PurgeQueue deletes the messages that are not with a consumer, and counts them.
func (v *VHost) PurgeQueue(owner *Owner, name string) (uint64, error) {
	q, _, err := v.lookUpQueue(owner, name)
	if err != nil {
		return 0, err
	}
	purged, ticket := q.holder.Purge()
	return purged, v.store.Wait(ticket)
}

// DeleteQueue deletes the queue, if it exists, and counts its messages.
func (v *VHost) DeleteQueue(owner *Owner, name string, ifUnused, ifEmpty bool) (messages uint64, err error) {
	err = v.change(func() error {
		q, err := v.findQueue(owner, name)
		if err != nil {
			return ignoreNotFound(err)
		}
		if messages = q.holder.Len(); ifEmpty && messages > 0 {
			return wire.Errorf(wire.PreconditionFailed, "%s not empty", v.describe(kindQueue, name))
		}
		if ifUnused && q.consumers > 0 {
			return wire.Errorf(wire.PreconditionFailed, "%s in use", v.describe(kindQueue, name))
		}
		v.removeQueue(q)
		return nil
	})
	return messages, err
}

// Release deletes the exclusive queues of a connection that has ended.
func (v *VHost) Release(owner *Owner) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for q := range owner.queues {
		v.removeQueue(q)
	}
}

func (v *VHost) removeQueue(q *queueNode) {
	delete(v.queues, q.name)
	v.generation.Add(1)
	if q.owner != nil {
		delete(q.owner.queues, q)
	}
	if q.durable {
		v.stage(queueDefinition, q.name, nil)
	}
	for b := range q.inbound {
		v.removeBinding(b)
	}
	q.holder.Close()
	v.define(q.log)
}
