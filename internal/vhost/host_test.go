package vhost_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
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
