package httpapi

import (
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
)

// node leaves out what the system does not tell.
type node struct {
	Name          string         `json:"name"`
	Type          string         `json:"type"`
	Running       bool           `json:"running"`
	BeingDrained  bool           `json:"being_drained"`
	Partitions    []string       `json:"partitions"`
	Plugins       []string       `json:"enabled_plugins"`
	PID           string         `json:"os_pid"`
	UptimeMillis  int64          `json:"uptime"`
	Processors    int            `json:"processors"`
	Runnable      uint64         `json:"run_queue"`
	ProcessLimit  int            `json:"proc_total"` // none, but some clients need the field
	RatesMode     string         `json:"rates_mode"`
	ExchangeTypes []exchangeType `json:"exchange_types"`
	Contexts      []webContext   `json:"contexts"`

	MemoryUsed    int     `json:"mem_used,omitzero"`
	MemoryLimit   int64   `json:"mem_limit"`
	MemoryAlarm   bool    `json:"mem_alarm"`
	DiskFree      *uint64 `json:"disk_free,omitzero"`
	DiskFreeLimit int64   `json:"disk_free_limit"`
	DiskAlarm     bool    `json:"disk_free_alarm"`
	DiskUsed      uint64  `json:"disk_used"`
	FilesUsed     int     `json:"fd_used,omitzero"`
	FileLimit     int     `json:"fd_total"`
	SocketsUsed   int     `json:"sockets_used"`
	SocketLimit   int     `json:"sockets_total"`
	churnStats
}

func (r *request) describeNode() node {
	disk := r.store.Stats()
	n := node{
		Name: r.node, Type: "disc", Running: !disk.Failed, PID: strconv.Itoa(os.Getpid()),
		UptimeMillis: time.Since(r.started).Milliseconds(), Processors: runtime.GOMAXPROCS(0), Runnable: runnableGoroutines(),
		RatesMode: ratesMode, ExchangeTypes: exchangeTypes, Contexts: r.contexts(),
		MemoryLimit: r.options.MemoryLimit, MemoryAlarm: r.shortOfMemory(),
		DiskFreeLimit: disk.FreeLimitBytes, DiskAlarm: disk.ShortOfDisk, DiskUsed: disk.DiskBytes,
		FileLimit: r.options.FileLimit, SocketsUsed: r.amqp.Totals().Connections, SocketLimit: r.options.MaxAMQPConnections,
		churnStats: r.churnStats(),
	}
	if disk.TotalBytes > 0 {
		n.DiskFree = &disk.FreeBytes
	}
	if self, err := procfs.Self(); err == nil {
		n.FilesUsed, _ = self.FileDescriptorsLen()
		stat, _ := self.Stat()
		n.MemoryUsed = stat.ResidentMemory()
	}
	return n
}

func runnableGoroutines() uint64 {
	reading := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(reading)
	return reading[0].Value.Uint64()
}

func (r *request) listNodes() error {
	return r.listAll([]node{r.describeNode()}, func(n node) string { return n.Name })
}

func (r *request) getNode() error {
	if r.path["node"] != r.node {
		return errNoObject
	}
	return r.send(r.describeNode())
}
