package damage

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"
)

// checkSalvage starts a broker on the salvage, which may differ from the original
// only as the findings say.
func (w *world) checkSalvage(t *testing.T, disk vfs.FS, findings string) {
	if again, _ := check(t, disk, salvageDir, ""); again != "" {
		t.Fatalf("the salvage is damaged too:\n%s", again)
	}
	b, err := start(disk, salvageDir)
	must(t, err)
	defer func() { must(t, b.Close()) }()
	c := connect(t, b)
	defer c.close()
	for _, r := range w.readings {
		if r.tag == "" && r.queue != "workers" {
			must(t, c.confirmed("", r.queue, numbered(lastNumber)))
		}
	}

	tailLost := strings.Contains(findings, "any commits after")
	for _, r := range w.readings {
		got, err := r.read(t, b)
		if refusal, _ := errors.AsType[*amqp.Error](err); refusal != nil && refusal.Code == amqp.NotFound &&
			(strings.Contains(findings, "may be missing") || strings.Contains(findings, r.subject()+" cannot be loaded")) {
			continue
		}
		must(t, err)
		w.wantOffsetsKept(t, r, got)
		numbers := numbersOf(got[:len(got)-1])
		if !slices.IsSorted(numbers) || len(slices.Compact(slices.Clone(numbers))) != len(numbers) {
			t.Fatalf("the salvaged %s is out of order: %v", r.queue, numbers)
		}
		if r.source != "" {
			w.wantSkipsTold(t, r, got, findings)
		} else if slices.ContainsFunc(numbers, func(number int) bool { return !slices.Contains(w.published[r.queue], number) }) {
			t.Fatalf("the salvaged %s has messages that it never had: %v", r.queue, numbers)
		}
		if !slices.Equal(numbers, r.want) && !tailLost && !strings.Contains(findings, r.subject()) {
			t.Fatalf("no finding names %s, whose salvage gives %v, want %v", r.subject(), numbers, r.want)
		}
		if lost := findCount(findings, `queue `+r.subject()+`.*: (\d+) of its`); r.source == "" && !tailLost &&
			!strings.Contains(findings, "may lack messages") && len(numbers) != len(r.want)-lost {
			t.Fatalf("the salvaged %s has %d of %d messages, and %d are listed as lost", r.queue, len(numbers), len(r.want), lost)
		}
	}
	for _, match := range regexp.MustCompile(`puts its messages in stream "(.*)"`).FindAllStringSubmatch(findings, -1) {
		must(t, c.confirmed("", match[1], numbered(lastNumber)))
		_, err := (&reading{queue: match[1], arguments: fromFirst}).read(t, b)
		must(t, err)
	}
	if alarm := health(t, b); alarm != "" {
		t.Fatalf("the salvage is not healthy: %s", alarm)
	}
}

func findCount(findings, pattern string) (count int) {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(findings); match != nil {
		count, _ = strconv.Atoi(match[1])
	}
	return count
}

// wantSkipsTold holds the reader of a whole stream, and the findings, to the gaps
// in its offsets. Other readers must get all of theirs that is left, or be told.
func (w *world) wantSkipsTold(t *testing.T, r *reading, got []delivery, findings string) {
	t.Helper()
	if r.queue != "events" || r.tag != "" {
		var told int64
		for _, d := range got {
			told += d.skipped
		}
		missed := slices.DeleteFunc(slices.Clone(r.want), func(number int) bool { return slices.Contains(numbersOf(got), number) })
		if r.source == "events" && int64(len(missed)) > told {
			t.Fatalf("%s %s misses messages %v, and is told of %d", r.queue, r.tag, missed, told)
		}
		return
	}
	var next int64
	for _, d := range got {
		if d.offset != next+d.skipped {
			t.Fatalf("a reader goes from offset %d to %d, and is told of %d skipped", next, d.offset, d.skipped)
		}
		if d.skipped > 0 && !strings.Contains(findings, fmt.Sprintf(`"events": offsets %d to %d are lost`, next, d.offset-1)) &&
			!strings.Contains(findings, fmt.Sprintf("numbers new ones from %d\n", d.offset)) {
			t.Fatalf("no finding lists offsets %d to %d", next, d.offset-1)
		}
		next = d.offset + 1
	}
}
