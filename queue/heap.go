package queue

// offsetHeap is a binary min-heap. container/heap would allocate for each offset.
type offsetHeap []uint64

func (h *offsetHeap) push(offset uint64) {
	items := append(*h, offset)
	for at := len(items) - 1; at > 0 && items[at] < items[(at-1)/2]; at = (at - 1) / 2 {
		items[at], items[(at-1)/2] = items[(at-1)/2], items[at]
	}
	*h = items
}

func (h *offsetHeap) pop() {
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
