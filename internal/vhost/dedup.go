package vhost

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const (
	dedupArgument       = "x-message-deduplication"
	dedupHeaderArgument = "x-deduplication-header"
	dedupSizeArgument   = "x-cache-size"
	dedupTTLArgument    = "x-cache-ttl" // also a message header, which overrides it

	// The default covers all that a publisher is likely to have unconfirmed.
	defaultDedupSize = 100_000
	maxDedupSize     = 10_000_000
	forever          = math.MaxInt64
)

var dedupArguments = []string{dedupArgument, dedupHeaderArgument, dedupSizeArgument, dedupTTLArgument}

type dedupSettings struct {
	header          string
	size, ttlMillis uint64
}

func parseDedup(arguments wire.Table) (*dedupSettings, error) {
	if on, _, err := arguments.Bool(dedupArgument); !on {
		return nil, err
	}
	header, named, headerErr := arguments.String(dedupHeaderArgument)
	if !named {
		header = dedupHeaderArgument
	}
	size, sizeErr := arguments.Count(dedupSizeArgument, defaultDedupSize, 1, maxDedupSize)
	ttl, ttlErr := arguments.Count(dedupTTLArgument, forever, 0, forever)
	return &dedupSettings{header, size, ttl}, errors.Join(headerErr, sizeErr, ttlErr)
}

// addDedupProperties adds what a redeclare must not change.
func addDedupProperties(properties, arguments wire.Table) {
	if s, _ := parseDedup(arguments); s != nil {
		properties[dedupArgument], properties[dedupHeaderArgument], properties[dedupSizeArgument] = true, s.header, int64(s.size)
		properties[dedupTTLArgument] = arguments[dedupTTLArgument]
	}
}

// digest stands for a key of any length. Two keys with one digest would lose a
// message, so it is cut from a cryptographic hash.
type digest [16]byte

// claim is a message's key in one window.
type claim struct {
	made      bool // false if the message has no key
	digest    digest
	ttlMillis uint64
}

func (s *dedupSettings) claim(headers wire.RawTable) claim {
	key, keyed := headers.Text(s.header)
	if !keyed {
		return claim{}
	}
	sum := sha256.Sum256(key)
	c := claim{made: true, digest: digest(sum[:]), ttlMillis: s.ttlMillis}
	field, _ := headers.Get(dedupTTLArgument)
	if ttl, given := field.Int(); given && ttl >= 0 {
		c.ttlMillis = uint64(ttl)
	}
	return c
}

// window is the latest keys that passed an exchange, a queue or a stream. It is
// stored in segments, each in the commit of the messages whose keys it holds.
// VHost.admitting guards all but the settings.
type window struct {
	dedupSettings
	segmentPrefix []byte // nil if nothing is stored

	keys     map[digest]remembered
	order    []digest // oldest first; a key that expired and came back is here twice
	added    uint64   // ever, so order ends at that number
	segments []segment
	unsaved  []byte       // entries for the next segment
	ticket   store.Ticket // covers the message of every key
	touched  bool         // by the batch being admitted
	dropped  bool
}

type remembered struct{ number, expiresMillis uint64 }

type segment struct{ id, lastNumber uint64 }

// A segment's value is entries of a digest and an expiry time in ms, big-endian.
const segmentEntryBytes = len(digest{}) + 8

func (w *window) holds(c *claim, nowMillis uint64) bool {
	return nowMillis < w.keys[c.digest].expiresMillis
}

func (w *window) add(key digest, expiresMillis uint64) {
	if uint64(len(w.order)) == w.size {
		if oldest := w.order[0]; w.keys[oldest].number == w.added-w.size+1 {
			delete(w.keys, oldest)
		}
		w.order = w.order[1:]
	}
	w.added++
	w.keys[key], w.order = remembered{w.added, expiresMillis}, append(w.order, key)
}

// remember stores the key only with a stored message. Otherwise a restart would
// lose the message, and then drop it when it is sent again.
func (w *window) remember(c *claim, nowMillis uint64, durable bool) {
	w.add(c.digest, nowMillis+c.ttlMillis)
	if durable && w.segmentPrefix != nil && !w.dropped {
		w.unsaved = binary.BigEndian.AppendUint64(append(w.unsaved, c.digest[:]...), nowMillis+c.ttlMillis)
	}
}

func (w *window) segmentName(id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, len(w.segmentPrefix)+8), w.segmentPrefix...), id)
}

// save adds the new keys to batch, and deletes the segments that have left the window.
func (w *window) save(batch *store.Batch) {
	if len(w.unsaved) == 0 {
		return
	}
	next := segment{lastNumber: w.added}
	if n := len(w.segments); n > 0 {
		next.id = w.segments[n-1].id + 1
	}
	batch.Include(store.Definition{Name: w.segmentName(next.id), Value: w.unsaved})
	w.segments, w.unsaved = append(w.segments, next), nil
	for ; w.segments[0].lastNumber+w.size <= w.added; w.segments = w.segments[1:] {
		batch.Include(store.Definition{Name: w.segmentName(w.segments[0].id)})
	}
}

func (w *window) restore(id uint64, entries []byte) error {
	if len(entries)%segmentEntryBytes != 0 {
		return errors.New("its keys are cut short")
	}
	for ; len(entries) > 0; entries = entries[segmentEntryBytes:] {
		w.add(digest(entries), binary.BigEndian.Uint64(entries[len(digest{}):]))
	}
	w.segments = append(w.segments, segment{id, w.added})
	return nil
}

func (v *VHost) addWindow(n *node, settings *dedupSettings) {
	if settings == nil {
		return
	}
	n.window = &window{dedupSettings: *settings, keys: map[digest]remembered{}}
	if n.durable {
		n.window.segmentPrefix = v.definitionName(windowDefinition, windowName(n))
	}
}

func (v *VHost) removeWindow(n *node) {
	w := n.window
	if w == nil {
		return
	}
	v.admitting.Lock()
	defer v.admitting.Unlock()
	w.dropped = true
	for _, s := range w.segments {
		v.staged = append(v.staged, store.Definition{Name: w.segmentName(s.id)})
	}
}
