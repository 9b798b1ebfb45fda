package damage

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/store"
)

var (
	seed     = flag.Uint64("seed", 1, "seed for the damage")
	injuries = flag.Int("injuries", 8, "how many times to damage each of a closed and a killed directory")
)

type outcome string

const (
	served  outcome = "all served"
	alarmed outcome = "all served, alarm"
	partial outcome = "some refused, alarm"
	refused outcome = "start refused"
)

func TestRandomDamageGivesRightDataOrAClearError(t *testing.T) {
	t.Logf("-seed=%d", *seed)
	w := buildWorld(t)
	for i, name := range []string{"closed", "killed"} {
		t.Run(name, func(t *testing.T) {
			sound := []files{w.closed, w.killed}[i]
			if got := w.try(t, sound, ""); got != served {
				t.Fatalf("the outcome without damage is: %s", got)
			}
			random, counts := rand.New(rand.NewPCG(*seed, uint64(i))), map[string]map[outcome]int{}
			for n := range *injuries {
				kind := kinds[n%len(kinds)]
				if counts[kind.name] == nil {
					counts[kind.name] = map[outcome]int{}
				}
				injury := sound.randomInjury(random, kind.pattern)
				t.Run(injury.String(), func(t *testing.T) { counts[kind.name][w.try(t, sound.with(injury), injury.file)]++ })
			}
			t.Log(tabulate(counts))
		})
	}
}

// These look like a crash, and a random position would seldom hit them.
func TestCleanLossesAreNotTakenForACrash(t *testing.T) {
	w := buildWorld(t)
	wals := w.killed.matching("db/*.log")
	oldest, newest, manifest := wals[0], wals[len(wals)-1], slices.Max(w.killed.matching(manifests))
	for _, injury := range []injury{
		{file: oldest, how: remove},
		{file: oldest, how: flip, at: 7}, // makes the first record read as the end, if the log's number is even
		{file: newest, how: remove},
		{file: newest, how: truncate, at: len(w.killed[newest]) - 1},
		{file: manifest, how: truncate, at: len(w.killed[manifest]) - 1},
	} {
		t.Run(injury.String(), func(t *testing.T) {
			if got := w.try(t, w.killed.with(injury), injury.file); got != refused {
				t.Errorf("the outcome is: %s", got)
			}
		})
	}
}

func tabulate(counts map[string]map[outcome]int) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "\n\t%s\t%s\t%s\t%s\n", served, alarmed, partial, refused)
	for _, kind := range kinds {
		n := counts[kind.name]
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", kind.name, n[served], n[alarmed], n[partial], n[refused])
	}
	_ = table.Flush()
	return text.String()
}

// try holds the broker, the check and a salvage to their promises on a directory
// in which that file is damaged.
func (w *world) try(t *testing.T, injured files, file string) outcome {
	disk := injured.onDisk(t)
	findings, _ := check(t, disk, dataDir, salvageDir)
	injured.wantUnchangedOn(t, disk, "the check")
	defer func() {
		if t.Failed() {
			t.Logf("the check found:\n%s", findings)
		}
	}()
	if findings != "" {
		wantFileNamed(t, findings, file, injured)
	}

	got := refused
	if b, err := start(disk, dataDir); err == nil {
		var cleared []string
		if got, cleared = w.serve(t, b, injured, file, findings); len(cleared) > 0 {
			wantBackInService(t, disk, file, cleared)
		}
	} else if injured.wantUnchangedOn(t, disk, "a refused start"); errors.Is(err, store.ErrDamaged) {
		wantFileNamed(t, err.Error(), file, injured)
	} else {
		t.Fatalf("the start fails, and does not speak of damage: %v", err)
	}
	if got != served && findings == "" {
		t.Fatalf("the check finds nothing, and the broker's outcome is: %s", got)
	}
	w.checkSalvage(t, disk, findings)
	return got
}

// wantFileNamed allows for what cannot be known of a file that is gone.
func wantFileNamed(t *testing.T, text, file string, injured files) {
	t.Helper()
	name := file + " is damaged"
	if _, exists := injured[file]; !exists && path.Ext(file) == ".log" {
		name = "a log that is missing"
	} else if strings.HasPrefix(file, "db/marker.") {
		name = strings.Join(strings.Split(file, ".")[:2], ".")
	}
	if !strings.Contains(text, name) {
		t.Fatalf("this does not say %q: %s", name, text)
	}
}

// serve also returns the queues and streams that it had to clear away.
func (w *world) serve(t *testing.T, b *broker.Broker, injured files, file, findings string) (outcome, []string) {
	defer func() { must(t, b.Close()) }()
	c := connect(t, b)
	defer c.close()
	must(t, c.confirmed("", "unique", numbered(w.lastDedupKey)))
	must(t, c.confirmed("all", "", numbered(lastNumber)))
	for _, r := range w.readings {
		if r.source == "" && !strings.HasPrefix(r.queue, "copy") {
			must(t, c.confirmed("", r.queue, numbered(lastNumber)))
		}
	}

	var unreadable []*reading
	for _, r := range w.readings {
		got, err := r.read(t, b)
		if numbers := numbersOf(got); !slices.Equal(numbers, append(slices.Clone(r.want), lastNumber)[:min(len(got), len(r.want)+1)]) ||
			(err == nil && len(got) <= len(r.want)) {
			t.Fatalf("%s %s gives %v and error %v, want %v", r.queue, r.tag, numbers, err, r.want)
		}
		if w.wantOffsetsKept(t, r, got); err == nil {
			continue
		}
		refusal, _ := errors.AsType[*amqp.Error](err)
		if refusal == nil || refusal.Code != amqp.InternalError {
			t.Fatalf("reading %s fails with %v, want code 541", r.queue, err)
		}
		wantFileNamed(t, err.Error(), file, injured)
		for who, text := range map[string]string{"the error": refusal.Reason, "the health check": health(t, b), "the check": findings} {
			if !strings.Contains(text, r.subject()) {
				t.Fatalf("%s does not name %s: %s", who, r.subject(), text)
			}
		}
		unreadable = append(unreadable, r)
	}
	if health(t, b) == "" {
		return served, nil
	}
	if len(unreadable) == 0 {
		return alarmed, nil
	}
	return partial, clearAway(t, b, unreadable)
}

// clearAway purges each queue, and deletes each stream and declares it again. It
// leaves one message in each, and returns their names.
func clearAway(t *testing.T, b *broker.Broker, unreadable []*reading) (cleared []string) {
	c := connect(t, b)
	defer c.close()
	for _, r := range unreadable {
		name := cmp.Or(r.source, r.queue)
		if slices.Contains(cleared, name) {
			continue
		}
		if cleared = append(cleared, name); r.source == "" {
			_, err := c.QueuePurge(name, false)
			must(t, err)
		} else {
			_, err := c.QueueDelete(name, false, false, false)
			must(t, err)
			c.declare(name, amqp.Table{"x-queue-type": "stream"})
		}
		must(t, c.confirmed("", name, numbered(lastNumber+1)))
	}
	return cleared
}

// wantBackInService reads from the disk what clearAway left. A damaged table may
// hide that too, until a salvage.
func wantBackInService(t *testing.T, disk vfs.FS, file string, cleared []string) {
	dir := dataDir
	if path.Ext(file) == ".sst" {
		dir = "salvaged later"
		check(t, disk, dataDir, dir)
	}
	run(t, disk, dir, func(b *broker.Broker, c *client) {
		for _, name := range cleared {
			var arguments amqp.Table
			if _, isQueue := queues[name]; !isQueue {
				arguments = fromFirst
			}
			must(t, c.consume(name, "", arguments, func(d delivery) bool {
				if d.number != lastNumber+1 {
					t.Fatalf("%s gives message %d after it was cleared", name, d.number)
				}
				return false
			}))
		}
		// The file may still be in use for others, or be waiting to be reclaimed.
		if alarm := health(t, b); alarm != "" && (dir != dataDir || !strings.HasPrefix(alarm, file+" is damaged")) {
			t.Fatalf("the alarm is back: %s", alarm)
		}
	})
}

// read returns the messages up to the last, or up to an error.
func (r *reading) read(t *testing.T, b *broker.Broker) (got []delivery, err error) {
	c := connect(t, b)
	defer c.close()
	err = c.consume(r.queue, r.tag, r.arguments, func(d delivery) bool {
		got = append(got, d)
		return d.number != lastNumber
	})
	return got, err
}

func numbersOf(deliveries []delivery) (numbers []int) {
	for _, d := range deliveries {
		numbers = append(numbers, d.number)
	}
	return numbers
}

func (w *world) wantOffsetsKept(t *testing.T, r *reading, got []delivery) {
	t.Helper()
	all := w.streams[r.source]
	for _, d := range got {
		if old := d.offset < int64(len(all)); r.source != "" && (old != (d.number != lastNumber) || (old && all[d.offset] != d.number)) {
			t.Fatalf("offset %d of %s now names message %d", d.offset, r.source, d.number)
		}
	}
}
