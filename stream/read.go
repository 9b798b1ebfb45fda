package stream

import "github.com/sluicemq/sluice/queue"

// maxReadSteps bounds how many messages one Read looks at, so that a filter which
// matches nothing still answers soon.
const maxReadSteps = 1 << 20

// Read visits the messages between two places that pass the filter, which may be
// nil, until visit returns false. That last one counts as read. It returns where
// to go on from, and whether that is the end of the range. It stores nothing.
func (s *Stream) Read(from, until Start, filter Filter, visit func(*queue.Seen) bool) (next uint64, atEnd bool, err error) {
	if next, err = s.Locate(from); err != nil {
		return 0, false, err
	}
	end, err := until(s.log)
	if err != nil {
		return 0, false, err
	}
	r := s.log.NewReader(next, nil)
	defer r.Close()
	for steps, more := 0, true; more && next < end && steps < maxReadSteps; steps++ {
		record, err := r.Peek()
		if err != nil {
			return next, false, err
		}
		if record == nil || record.Offset >= end {
			return end, true, nil
		}
		if filter == nil || filter(&record.Message) {
			loaded, err := r.LoadBody()
			if err != nil {
				return next, false, err
			}
			more = !loaded || visit(&queue.Seen{Record: record, ArrivalMillis: r.ArrivalMillis()})
		}
		next = record.Offset + 1
		r.Advance()
	}
	return next, next >= end, nil
}
