package queue

// entry is a waiting message's receipt, above a bit for redelivered.
type entry uint64

func newEntry(receipt Receipt, redelivered bool) entry {
	if redelivered {
		return entry(receipt<<1 | 1)
	}
	return entry(receipt << 1)
}

func (e entry) receipt() Receipt  { return Receipt(e >> 1) }
func (e entry) redelivered() bool { return e&1 == 1 }

// entryHeap is a binary min-heap. container/heap would allocate for each entry.
type entryHeap []entry

func (h *entryHeap) push(e entry) {
	items := append(*h, e)
	for at := len(items) - 1; at > 0 && items[at] < items[(at-1)/2]; at = (at - 1) / 2 {
		items[at], items[(at-1)/2] = items[(at-1)/2], items[at]
	}
	*h = items
}

func (h *entryHeap) pop() {
	items, last := *h, len(*h)-1
	if last == 0 {
		*h = nil
		return
	}
	items[0], items = items[last], items[:last]
	for at, child := 0, 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && items[child+1] < items[child] {
			child++
		}
		if items[at] <= items[child] {
			break
		}
		items[at], items[child] = items[child], items[at]
	}
	*h = items
}
