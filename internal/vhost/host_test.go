package vhost_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// host is a vhost with one stream, "events", on a disk whose power can be cut.
type host struct {
	*vhost.VHost
	set   *vhost.Set
	admin *vhost.Client
	t     *testing.T
	disk  *vfs.MemFS
	log   *observer.ObservedLogs
}

func newHost(t *testing.T, arguments wire.Table) *host {
	h := &host{t: t, disk: vfs.NewCrashableMem()}
	h.admin = h.client(".*", ".*", ".*", auth.Administrator)
	h.open()
	t.Cleanup(h.close)
	arguments["x-queue-type"] = "stream"
	h.declare("events", arguments)
	return h
}

func (h *host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) wantCode(err error, code wire.ReplyCode) {
	h.t.Helper()
	if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Code != code {
		h.t.Errorf("got %v, want %v", err, code)
	}
}

func (h *host) open() {
	core, log := observer.New(zap.WarnLevel)
	s, err := store.Open(store.Options{Dir: "data", FS: h.disk, TransientBytes: 1 << 20, Logger: zap.NewNop()})
	h.must(err)
	h.set, err = vhost.Load(s, 1<<30, zap.New(core))
	h.must(err)
	h.set.Start()
	_, err = h.set.Put("/", nil)
	h.must(err)
	h.VHost, err = h.set.Get("/")
	h.must(err)
	h.log = log
}

func (h *host) close() {
	h.set.Close()
	h.must(h.Store().Close())
}

func (h *host) cutPower() {
	h.disk = h.disk.CrashClone(vfs.CrashCloneCfg{})
	h.close()
	h.open()
}

func (h *host) declare(name string, arguments wire.Table) {
	h.t.Helper()
	_, err := h.DeclareQueue(h.admin, vhost.QueueSpec{Name: name, Durable: true, Arguments: arguments})
	h.must(err)
}

func (h *host) client(configure, write, read string, tags ...string) *vhost.Client {
	permission, err := auth.NewPermission(configure, write, read)
	h.must(err)
	return &vhost.Client{Account: auth.NewAccount("user", auth.Profile{Tags: tags, Permissions: map[string]auth.Permission{"/": permission, "other": permission}})}
}

func (h *host) report(name string) vhost.QueueReport {
	h.t.Helper()
	q, err := h.Queue(name)
	h.must(err)
	return q.Report()
}

func (h *host) exchange(name, kind string, arguments wire.Table) {
	h.t.Helper()
	h.must(h.DeclareExchange(h.admin, vhost.ExchangeSpec{Name: name, Type: kind, Durable: true, Arguments: arguments}))
}

func (h *host) bind(source, queue, key string) {
	h.t.Helper()
	h.must(h.Bind(h.admin, vhost.BindingSpec{Source: source, Destination: queue, Key: key}))
}

func (h *host) policy(p vhost.Policy) {
	h.t.Helper()
	_, err := h.PutPolicy(p)
	h.must(err)
}

// letter returns a persistent message.
func letter(exchange, key, body string, headers wire.Table) *message.Message {
	properties := wire.Properties{0x10, 0, 2}
	if headers != nil {
		properties = properties.AppendWithHeaders(nil, nil, headers.Encode())
	}
	return &message.Message{Exchange: []byte(exchange), RoutingKey: []byte(key), Properties: properties, Body: []byte(body)}
}

func (h *host) send(queue string, bodies ...string) {
	h.t.Helper()
	for _, body := range bodies {
		_, err := h.Send(h.admin, letter("", queue, body, nil))
		h.must(err)
	}
}

func (h *host) take(name string, count int, how vhost.Disposal) {
	h.t.Helper()
	taken, err := h.Take(h.admin, name, count, func(*queue.Seen, uint64) bool { return true })
	h.must(err)
	h.must(taken.Finish(how))
}

func (h *host) browse(name string) (all []*message.Message) {
	h.t.Helper()
	keep := func(m *queue.Seen) bool {
		all = append(all, m.Clone())
		return true
	}
	if h.report(name).Stream == nil {
		h.must(h.Browse(h.admin, name, 0, keep))
	} else {
		_, _, err := h.ReadStream(h.admin, name, stream.First, stream.Next, nil, keep)
		h.must(err)
	}
	return all
}

func (h *host) eventually(what string, holds func() bool) {
	h.t.Helper()
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(30 * time.Second); !holds(); <-poll.C {
		if time.Now().After(deadline) {
			h.t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// wantBodies waits until those are what a queue or a stream has ready.
func (h *host) wantBodies(name string, want ...string) {
	h.t.Helper()
	h.eventually(fmt.Sprintf("%s holds %q", name, want), func() bool {
		return slices.EqualFunc(h.browse(name), want, func(m *message.Message, body string) bool { return string(m.Body) == body })
	})
}
