package broker

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/amqp"
)

const (
	autoMemoryPercent = 60
	// assumedMemory is for a system that does not say what it has.
	assumedMemory = 1 * config.GiB
	// Go does not count the program's code, nor Pebble's memtables and block cache.
	codeBytes      = 32 << 20
	maxPebbleBytes = 64 << 20
)

// memoryPlan divides the memory limit. The parts are never all full at once, and
// what they leave is for connections, queues and garbage.
type memoryPlan struct {
	limit                      config.ByteSize
	transient, caches, clients int64
	topology, heap             int64
}

func planMemory(cfg config.Config) memoryPlan {
	plan := memoryPlan{limit: cfg.MemoryLimit}
	if plan.limit == config.Auto {
		plan.limit = availableMemory() / config.MiB * autoMemoryPercent / 100 * config.MiB
	}
	limit := int64(plan.limit)
	plan.transient, plan.caches, plan.clients = min(int64(cfg.TransientMemory), limit/4), limit/4, limit/3
	plan.topology = limit / 6
	// Go's limit is soft, so it aims a tenth lower.
	plan.heap = max(limit-codeBytes-min(limit/10, maxPebbleBytes)-limit/10, limit/3)
	return plan
}

func availableMemory() config.ByteSize {
	bytes, err := memlimit.FromSystem()
	if err != nil {
		bytes = uint64(assumedMemory)
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		bytes = min(bytes, container)
	}
	return config.ByteSize(min(bytes, math.MaxInt64))
}

const (
	maxStoreFiles      = 1000
	maxHTTPConnections = 256
	// otherFiles is the listeners, the standard streams, the lock, and what the store
	// is writing.
	otherFiles = 24
)

// filePlan divides the process's file descriptors, so that clients cannot take
// those that the store needs to go on.
type filePlan struct{ store, http, amqp int }

func planFiles(cfg config.Config) filePlan {
	files := openFileLimit()
	plan := filePlan{store: min(files/4, maxStoreFiles), http: max(1, min(files/16, maxHTTPConnections))}
	plan.amqp = max(1, min(cfg.MaxConnections, files-plan.store-plan.http-amqp.MaxRefusals-otherFiles))
	return plan
}
