package vhost

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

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

// holder is a *queue.Queue, a *stream.Stream or a *stream.Group.
type holder interface {
	Len() uint64
	Purge() (uint64, store.Ticket)
	Unsubscribe(*queue.Consumer)
	Close()
}

// queueNode is what AMQP calls a queue: a classic queue, a stream or a group.
type queueNode struct {
	node
	spec       QueueSpec
	settings   *queueSettings
	undertaker *undertaker // nil without a dead-letter exchange
	owner      *Owner      // nil unless exclusive
	holder     holder

	logs   []*store.Log   // by priority; none in a group
	queue  *queue.Queue   // nil in a stream
	stream *stream.Stream // nil unless a stream

	groups   map[*queueNode]struct{} // of a stream
	source   *queueNode              // of a group
	bookmark *store.Bookmark         // of a group

	consumers         int
	consumerBytes     int64 // their part of the footprint
	exclusiveConsumer bool

	closed   atomic.Bool
	expiry   *time.Timer // nil without x-expires
	lastUsed atomic.Pointer[time.Time]
}

// DeclareQueue creates the queue, or checks that it exists as described.
func (v *VHost) DeclareQueue(owner *Owner, spec QueueSpec) (QueueStatus, error) {
	if isReplyQueue(spec.Name) {
		return v.inspectReplyQueue(spec.Name)
	}
	if err := checkNewName(kindQueue, spec.Name); err != nil {
		return QueueStatus{}, err
	}
	if spec.Name == "" {
		spec.Name = reservedPrefix + "gen-" + rand.Text()
	}
	settings, err := v.parseQueueSpec(&spec)
	if err != nil {
		return QueueStatus{}, err
	}
	// An exclusive queue ends with its connection, so it never meets a restart.
	spec.Durable = spec.Durable && !spec.Exclusive
	var q *queueNode
	var consumers int
	err = v.change(func() (err error) {
		if q = v.queues[spec.Name]; q == nil {
			q, err = v.createQueue(owner, spec, settings)
			return err
		}
		if consumers = q.consumers; spec.Exclusive != q.spec.Exclusive || (spec.Exclusive && q.owner != owner) {
			return v.locked(q)
		}
		q.noteUse()
		return v.checkSame(&q.node, slices.Concat(queueProperties, inertArguments[spec.queueType()]), spec.properties(), q.spec.properties())
	})
	if err != nil {
		return QueueStatus{}, err
	}
	return QueueStatus{Name: q.name, Messages: q.holder.Len(), Consumers: consumers}, nil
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

func (v *VHost) createQueue(owner *Owner, spec QueueSpec, settings *queueSettings) (q *queueNode, err error) {
	if err := v.footprint.checkRoom("a queue"); err != nil {
		return nil, err
	}
	if settings.isGroup {
		q, err = v.createGroup(spec, settings)
	} else {
		logs := make([]*store.Log, settings.maxPriority+1)
		for level := range logs {
			if logs[level] = v.store.NewLog(spec.logKind()); spec.Durable {
				v.staged = append(v.staged, logs[level].Create())
			}
		}
		q = v.addQueue(spec, settings, logs)
	}
	if err != nil {
		return nil, err
	}
	if spec.Durable {
		v.stage(q.definitionKind(), spec.Name, q.definition())
	}
	if spec.Exclusive {
		if q.owner = owner; owner.queues == nil {
			owner.queues = map[*queueNode]struct{}{}
		}
		owner.queues[q] = struct{}{}
	}
	return q, nil
}

func (v *VHost) addQueue(spec QueueSpec, settings *queueSettings, logs []*store.Log) (q *queueNode) {
	title := spec.title()
	for level, log := range logs {
		name := title
		if len(logs) > 1 {
			name = fmt.Sprintf("%s (priority %d)", title, level)
		}
		log.SetName(name)
	}
	if spec.queueType() == streamType {
		s := v.newStream(spec.Name, logs[0], settings.limits)
		q = v.addNode(spec, settings, s, nil)
		q.stream = s
	} else {
		owned := queue.Own(logs, v.queueOptions(spec.Name, settings))
		q = v.addNode(spec, settings, owned, owned)
	}
	q.logs = logs
	v.addWindow(&q.node, settings.dedup)
	return q
}

func (v *VHost) queueOptions(name string, settings *queueSettings) queue.Options {
	options := settings.options
	if settings.deadLetters != nil {
		options.Undertaker = &undertaker{deadLetterSettings: *settings.deadLetters, vhost: v, name: name}
	}
	return options
}

func (v *VHost) addNode(spec QueueSpec, settings *queueSettings, h holder, dispatcher *queue.Queue) *queueNode {
	q := &queueNode{spec: spec, settings: settings, holder: h, queue: dispatcher}
	if dispatcher != nil && settings.deadLetters != nil {
		q.undertaker = dispatcher.Undertaker().(*undertaker)
		q.undertaker.queue = dispatcher
	}
	v.starts = append(v.starts, func() {
		if v.watchExpiry(q); dispatcher != nil {
			dispatcher.Start()
		}
	})
	q.node = node{name: spec.Name, number: v.nextNumber(), durable: spec.Durable, queue: q}
	v.queues[spec.Name] = q
	v.footprint.bytes += q.footprint()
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
	if isReplyQueue(name) {
		return v.inspectReplyQueue(name)
	}
	q, consumers, err := v.lookUpQueue(owner, name)
	if err != nil {
		return QueueStatus{}, err
	}
	q.noteUse()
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
	groups, _ := v.groupsOf(name) // none unless it is a stream
	for group := range groups {
		group.finishDeadLetters()
	}
	hadRoom := true
	if q, _, err := v.lookUpQueue(owner, name); err == nil {
		hadRoom = q.finishDeadLetters()
	}
	err = v.change(func() error {
		q, err := v.findQueue(owner, name)
		if err != nil {
			return ignoreNotFound(err)
		}
		if messages = q.holder.Len(); ifEmpty && (messages > 0 || !hadRoom) {
			return wire.Errorf(wire.PreconditionFailed, "%s not empty", v.describe(kindQueue, name))
		}
		if ifUnused && q.consumers+len(q.groups) > 0 {
			return wire.Errorf(wire.PreconditionFailed, "%s in use", v.describe(kindQueue, name))
		}
		v.removeQueue(q)
		return nil
	})
	return messages, err
}

// Release deletes the exclusive queues of a connection that has ended.
func (v *VHost) Release(owner *Owner) {
	v.mu.RLock()
	owned := slices.Collect(maps.Keys(owner.queues))
	v.mu.RUnlock()
	if len(owned) == 0 {
		return
	}
	for _, q := range owned {
		q.finishDeadLetters()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for q := range owner.queues {
		v.removeQueue(q)
	}
	v.define()
}

func (v *VHost) removeQueue(q *queueNode) {
	delete(v.queues, q.name)
	v.footprint.bytes -= q.footprint() + q.consumerBytes
	v.generation.Add(1)
	if q.owner != nil {
		delete(q.owner.queues, q)
	}
	if q.durable {
		v.stage(q.definitionKind(), q.name, nil)
	}
	for b := range q.inbound {
		v.removeBinding(b)
	}
	for group := range q.groups {
		v.removeQueue(group)
	}
	v.removeWindow(&q.node)
	q.close()
	for _, log := range q.logs {
		v.staged = append(v.staged, log.Drop())
	}
	if q.source != nil {
		v.staged = append(v.staged, q.bookmark.Drop())
		delete(q.source.groups, q)
	}
}
