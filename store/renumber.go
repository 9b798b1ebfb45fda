package store

import (
	"cmp"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// unknownTailOffsets is how far a salvaged stream's numbering jumps when its true
// end is lost. It is more than a table or the write-ahead logs can hold, so no
// offset that a reader has seen is given out again.
const unknownTailOffsets = 1 << 32

// keepFirstOffset raises the first offset of new streams if a whole stream may be
// lost. Its name is not known, and its clients will declare it again.
func (e *Examination) keepFirstOffset() {
	var first uint64
	doubt := e.doubting(func() error {
		last, err := e.store.lastCommit()
		first = last.firstOffset
		return err
	})
	if doubt != nil || e.tailLost || e.definitionLost {
		// A stream that retention has emptied has only its record.
		doubt = cmp.Or(doubt, e.doubting(func() error {
			return e.store.scan(prefixRange([]byte{byte(metaSpace), byte(logKind)}), func(it *pebble.Iterator) (bool, error) {
				var log logRecord
				if decodeCurrent(it, log.fields()) == nil {
					first = max(first, log.end)
				}
				return true, nil
			})
		}))
		first = max(first, e.highestEnd) + unknownTailOffsets
		e.reportOn("new streams", fmt.Sprintf("a salvage starts them at offset %d, as one may take the name of a stream that is lost", first), doubt)
	}
	if e.salvage != nil {
		e.salvage.store.firstOffset = first // for its one commit to store
	}
}
