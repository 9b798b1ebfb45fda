package damage

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// sessions is how often the broker runs. A start moves the last session's
	// write-ahead logs to a table and a blob file, and the last session's stay.
	sessions    = 4
	recentLimit = 50
	// lastNumber marks the end of what a reader has to get.
	lastNumber = 60001
)

// reading is one way to read something back, and the messages that it must give.
type reading struct {
	queue, tag string
	source     string // the stream that it reads, if any
	arguments  amqp.Table
	want       []int
}

// subject is the name that an error about it has to give.
func (r *reading) subject() string { return fmt.Sprintf("%q", cmp.Or(r.source, r.queue)) }

// world is a data directory with most features in it, and what it must hold.
type world struct {
	closed, killed files
	readings       []*reading
	streams        map[string][]int // by offset
	published      map[string][]int // to each queue, ever
	lastDedupKey   int
}

type builder struct {
	*world
	*client
	number  int
	waiting map[string][]int // in each queue and group, and after the position
}

var queues = map[string]amqp.Table{
	"orders":   nil,
	"jobs":     {"x-queue-type": "quorum"},
	"ranked":   {"x-max-priority": int32(3)},
	"bounded":  {"x-max-length-bytes": int32(1 << 30)},
	"unique":   {"x-message-deduplication": true},
	"copy one": nil,
	"copy two": nil,
	"emptied":  nil,
}

var recentArguments = amqp.Table{"x-queue-type": "stream", "x-max-length": int32(recentLimit)}

func buildWorld(t *testing.T) *world {
	b := &builder{world: &world{streams: map[string][]int{}, published: map[string][]int{}}, waiting: map[string][]int{}}
	disk := vfs.NewCrashableMem()
	for session := range sessions {
		running, err := start(disk, dataDir)
		must(t, err)
		if session == sessions-1 {
			// With nothing to replay the first memtable is small, and soon needs a second log.
			must(t, running.Close())
			running, err = start(disk, dataDir)
			must(t, err)
		}
		if b.client = connect(t, running); session == 0 {
			b.declareAll()
		}
		b.publishRound(45)
		b.settleSome(connect(t, running))
		// Their commits also carry the acknowledgements.
		b.publishRound(10 + 170*(session/(sessions-1)))
		b.killed = readFiles(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))}), dataDir)
		// Counting applies retention, which would otherwise be the next start's to commit.
		b.declare("recent", recentArguments)
		b.close()
		must(t, running.Close())
	}
	b.closed = readFiles(t, disk, dataDir)
	b.listReadings()
	for _, pattern := range []string{"db/*.log", "db/*.sst", "db/*.blob"} {
		if len(b.closed.matching(pattern)) < 2 {
			t.Fatalf("the directory should have several of %s, and has %v", pattern, b.closed.matching("db/*"))
		}
	}
	return b.world
}

func (b *builder) declareAll() {
	must(b.t, b.ExchangeDeclare("all", "fanout", true, false, false, false, nil))
	must(b.t, b.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "direct"}))
	b.declare("events", amqp.Table{"x-queue-type": "stream", "x-max-age": "1Y"})
	b.declare("recent", recentArguments)
	b.declare("workers", amqp.Table{"x-source-stream": "events"})
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		b.declare(name, queues[name])
	}
	for _, name := range []string{"events", "recent", "copy one", "copy two"} {
		must(b.t, b.QueueBind(name, "", "all", false, nil))
	}
	// These spread the records and the definitions over several blocks of a table.
	for n := range 60 {
		b.declare(fmt.Sprint("idle ", n, strings.Repeat(".", 60)), nil)
	}
}

func (b *builder) publishRound(count int) {
	for range count {
		b.number++
		must(b.t, b.confirmed("all", "", numbered(b.number)))
		b.streams["events"], b.streams["recent"] = append(b.streams["events"], b.number), append(b.streams["recent"], b.number)
		b.note("copy one", "copy two", "workers", "position")

		queue := []string{"orders", "jobs", "ranked", "bounded", "unique", "emptied", "later"}[b.number%7]
		message := numbered(b.number)
		if message.Priority = 2; queue == "later" {
			message.Headers["x-delay"], message.Body = int64(1<<40), message.Body[:min(len(message.Body), 1000)]
			must(b.t, b.confirmed(queue, "", message))
			continue
		}
		must(b.t, b.confirmed("", queue, message))
		if b.note(queue); queue == "unique" {
			b.lastDedupKey = b.number
		}
	}
}

func (b *builder) note(names ...string) {
	for _, name := range names {
		b.waiting[name], b.published[name] = append(b.waiting[name], b.number), append(b.published[name], b.number)
	}
}

// settleSome leaves holes: it acknowledges some messages, and returns the others.
func (b *builder) settleSome(c *client) {
	defer c.close()
	for _, name := range []string{"orders", "jobs", "bounded", "copy one", "workers"} {
		left := len(b.waiting[name])
		must(b.t, c.consume(name, "", nil, func(d delivery) bool {
			if d.number%3 == 0 {
				must(b.t, d.Ack(false))
				b.waiting[name] = slices.DeleteFunc(b.waiting[name], func(number int) bool { return number == d.number })
			}
			left--
			return left > 0
		}))
	}
	keep := len(b.waiting["position"]) - 25
	must(b.t, c.consume("events", "position", positionArguments, func(d delivery) bool {
		must(b.t, d.Ack(false))
		b.waiting["position"] = b.waiting["position"][1:]
		return len(b.waiting["position"]) > keep
	}))
	_, err := c.QueuePurge("emptied", false)
	must(b.t, err)
	b.waiting["emptied"] = nil
}

var (
	fromFirst         = amqp.Table{"x-stream-offset": "first"}
	positionArguments = amqp.Table{"x-stream-offset": "first", "x-stream-automatic-offset-tracking": true}
)

func (b *builder) listReadings() {
	recent := b.streams["recent"]
	b.readings = []*reading{
		{queue: "events", source: "events", arguments: fromFirst, want: b.streams["events"]},
		{queue: "events", source: "events", arguments: positionArguments, tag: "position", want: b.waiting["position"]},
		{queue: "workers", source: "events", want: b.waiting["workers"]},
		// The last message pushes one out.
		{queue: "recent", source: "recent", arguments: fromFirst, want: recent[len(recent)-recentLimit+1:]},
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		b.readings = append(b.readings, &reading{queue: name, want: b.waiting[name]})
	}
}
