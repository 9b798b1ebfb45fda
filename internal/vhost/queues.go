package vhost

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// QueueStatus is the answer to a declare.
type QueueStatus struct {
	Name      string
	Messages  uint64
	Consumers int
}

// holder is a *queue.Queue, a *stream.Stream or a *stream.Group.
type holder interface {
	Len() uint64
	Depth() queue.Depth
	Purge() (uint64, store.Ticket)
	Unsubscribe(*queue.Consumer)
	Close()
}

// queueNode is what AMQP calls a queue: a classic queue, a stream or a group.
type queueNode struct {
	node
	spec     QueueSpec
	settings atomic.Pointer[queueSettings] // replaced under VHost.mu when a policy changes
	owner    *Client                       // nil unless exclusive
	holder   holder

	tally      queue.Tally
	endAtStart uint64 // see end

	logs   []*store.Log   // by priority; none in a group
	queue  *queue.Queue   // nil in a stream
	stream *stream.Stream // nil unless a stream

	groups map[*queueNode]struct{} // of a stream
	source *queueNode              // of a group
	group  *stream.Group           // nil unless a group

	consumers         int
	consumerBytes     int64 // their part of the footprint
	exclusiveConsumer bool

	closed   atomic.Bool
	expiry   *time.Timer // nil without x-expires
	lastUsed atomic.Pointer[time.Time]
}

// DeclareQueue creates the queue, or checks that it exists as described.
func (v *VHost) DeclareQueue(client *Client, spec QueueSpec) (QueueStatus, error) {
	if isReplyQueue(spec.Name) {
		return v.inspectReplyQueue(spec.Name)
	}
	if err := checkNewName(kindQueue, spec.Name); err != nil {
		return QueueStatus{}, err
	}
	if spec.Name == "" {
		spec.Name = reservedPrefix + "gen-" + rand.Text()
	}
	if err := v.check(client, auth.Configure, kindQueue, spec.Name); err != nil {
		return QueueStatus{}, err
	}
	if err := v.checkSpeedOf(kindQueue, spec.Name); err != nil {
		return QueueStatus{}, err
	}
	var q *queueNode
	var consumers int
	err := v.change(func() (err error) {
		if v.queues[spec.Name] == nil {
			if err := v.checkNewQueue(client, &spec); err != nil {
				return err
			}
		}
		if q, err = v.declareQueue(client, spec); err == nil {
			consumers = q.consumers
		}
		return err
	})
	if err != nil {
		return QueueStatus{}, err
	}
	v.count(queueDeclared, 1)
	return QueueStatus{Name: q.name, Messages: q.holder.Len(), Consumers: consumers}, nil
}

// declareQueue needs a client only for an exclusive queue.
func (v *VHost) declareQueue(client *Client, spec QueueSpec) (*queueNode, error) {
	q := v.queues[spec.Name]
	if spec.Arguments[sourceArgument] != nil {
		spec.readStartTime()
	}
	// A queue that is older than the vhost's default type is declared as it was.
	if queueType := v.typeFor(&spec); queueType != spec.queueType() && (q == nil || q.spec.queueType() == queueType) {
		spec.setType(queueType)
	}
	settings, err := v.parseQueueSpec(&spec)
	if err = cmp.Or(checkName(kindQueue, spec.Name), err); err != nil {
		return nil, err
	}
	// An exclusive queue ends with its connection, so it never meets a restart.
	if spec.Durable = spec.Durable && !spec.Exclusive; q == nil {
		if err := v.checkQueueLimit(spec.Name); err != nil {
			return nil, err
		}
		return v.createQueue(client, spec, settings)
	}
	if spec.Exclusive != q.spec.Exclusive || (spec.Exclusive && q.owner != client) {
		return nil, v.locked(q)
	}
	q.noteUse()
	return q, v.checkSame(&q.node, slices.Concat(queueProperties, inertArguments[spec.queueType()]), spec.properties(), q.spec.properties())
}

func (v *VHost) createQueue(client *Client, spec QueueSpec, own *queueSettings) (*queueNode, error) {
	if err := v.footprint.checkRoom("a queue"); err != nil {
		return nil, err
	}
	q := v.newQueueNode(spec, own)
	if own.isGroup {
		if err := v.createGroup(q); err != nil {
			return nil, err
		}
	} else {
		logs := make([]*store.Log, own.maxPriority+1)
		for level := range logs {
			if logs[level] = v.store.NewLog(spec.logKind()); spec.Durable {
				v.staged = append(v.staged, logs[level].Create())
			}
		}
		v.addQueue(q, logs)
	}
	if spec.Durable {
		v.stage(q.definitionKind(), spec.Name, q.definition())
	}
	if spec.Exclusive {
		if q.owner = client; client.queues == nil {
			client.queues = map[*queueNode]struct{}{}
		}
		client.queues[q] = struct{}{}
	}
	v.starts = append(v.starts, func() { v.count(queueCreated, 1) })
	return q, nil
}

// newQueueNode takes the settings of the arguments alone, and adds the policies.
func (v *VHost) newQueueNode(spec QueueSpec, own *queueSettings) *queueNode {
	q := &queueNode{spec: spec}
	q.node, q.tally.Parent = node{name: spec.Name, number: v.nextNumber(), durable: spec.Durable, queue: q}, &v.traffic.queues
	q.settings.Store(spec.withPolicies(own, v.follow(spec.Name, spec.suitsPolicy)))
	return q
}

func (v *VHost) addQueue(q *queueNode, logs []*store.Log) {
	title, settings := q.spec.title(), q.settings.Load()
	for level, log := range logs {
		name := title
		if len(logs) > 1 {
			name = fmt.Sprintf("%s (priority %d)", title, level)
		}
		log.SetName(v.qualify(name))
	}
	q.logs = logs
	if q.endAtStart = q.end(); q.spec.queueType() == streamType {
		q.stream = v.newStream(q)
		q.holder = q.stream
	} else {
		q.queue = queue.Own(logs, v.queueOptions(q, settings))
		q.holder = q.queue
	}
	v.addWindow(&q.node, settings.dedup)
	v.addNode(q)
}

// queueOptions gives settings an undertaker if they need one, before others see them.
func (v *VHost) queueOptions(q *queueNode, settings *queueSettings) queue.Options {
	options := settings.options
	if options.Tally = &q.tally; settings.deadLetters != nil {
		if settings.undertaker == nil {
			settings.undertaker = &undertaker{vhost: v, from: q}
		}
		settings.undertaker.to.Store(settings.deadLetters)
		options.Undertaker = settings.undertaker
	}
	return options
}

func (v *VHost) addNode(q *queueNode) {
	v.starts = append(v.starts, func() {
		if v.watchExpiry(q); q.queue != nil {
			q.queue.Start()
		}
	})
	if v.queues[q.name] = q; isReplyQueue(q.name) {
		v.replyQueues++
	}
	v.footprint.add(q.footprint())
	v.generation.Add(1)
}

// findQueue needs v.mu, for reading at least.
func (v *VHost) findQueue(client *Client, name string) (*queueNode, error) {
	q := v.queues[name]
	if q == nil {
		return nil, v.notFound(kindQueue, name)
	}
	if q.owner != nil && q.owner != client {
		return nil, v.locked(q)
	}
	return q, nil
}

func (v *VHost) lookUpQueue(client *Client, name string) (q *queueNode, consumers int, err error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if q, err = v.findQueue(client, name); err != nil {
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
func (v *VHost) InspectQueue(client *Client, name string) (QueueStatus, error) {
	if isReplyQueue(name) {
		return v.inspectReplyQueue(name)
	}
	q, consumers, err := v.lookUpQueue(client, name)
	if err != nil {
		return QueueStatus{}, err
	}
	q.noteUse()
	return QueueStatus{Name: name, Messages: q.holder.Len(), Consumers: consumers}, nil
}

// PurgeQueue deletes the messages that are not with a consumer, and counts them.
func (v *VHost) PurgeQueue(client *Client, name string) (uint64, error) {
	q, err := v.lookUpToRead(client, name)
	if err != nil {
		return 0, err
	}
	purged, ticket := q.holder.Purge()
	return purged, v.store.Wait(ticket)
}

// DeleteQueue deletes the queue, if it exists, and counts its messages.
func (v *VHost) DeleteQueue(client *Client, name string, ifUnused, ifEmpty bool) (messages uint64, err error) {
	if err := v.check(client, auth.Configure, kindQueue, name); err != nil {
		return 0, err
	}
	hadRoom := true
	if q, _, err := v.lookUpQueue(client, name); err == nil {
		for group := range v.groupsOf(q) {
			group.finishDeadLetters()
		}
		hadRoom = q.finishDeadLetters()
	}
	err = v.change(func() error {
		q, err := v.findQueue(client, name)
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
func (v *VHost) Release(client *Client) {
	v.mu.RLock()
	owned := slices.Collect(maps.Keys(client.queues))
	v.mu.RUnlock()
	if len(owned) == 0 {
		return
	}
	for _, q := range owned {
		q.finishDeadLetters()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for q := range client.queues {
		v.removeQueue(q)
	}
	v.define()
}

func (v *VHost) removeQueue(q *queueNode) {
	if delete(v.queues, q.name); isReplyQueue(q.name) {
		v.replyQueues--
	}
	v.starts = append(v.starts, func() { v.count(queueDeleted, 1) })
	v.footprint.add(-q.footprint() - q.consumerBytes)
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
		v.staged = append(v.staged, q.group.Bookmark.Drop())
		delete(q.source.groups, q)
	}
}
