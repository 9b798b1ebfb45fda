package store

import "testing"

func TestPausedReadersShareABudgetAndTheirBodies(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	small, large := s.NewLog(StreamLog), s.NewLog(StreamLog)
	publish(t, []*Log{small}, persistent, noise(1, 60<<10))
	publish(t, []*Log{large}, persistent, noise(2, 1<<20))

	var first []byte
	for range 1000 {
		for _, l := range []*Log{small, large} {
			r := l.NewReader(0, nil)
			defer r.Close()
			record, err := r.Peek()
			must(t, err)
			_, err = r.LoadBody()
			if must(t, err); l == large && first == nil {
				first = record.Body
			} else if l == large && &record.Body[0] != &first[0] {
				t.Fatal("a reader has its own copy of a large body")
			}
			r.Pause()
		}
	}
	if held := s.pausedBytes.Load(); held > s.sizes.buffer || held < s.sizes.buffer/2 {
		t.Errorf("paused readers hold %d bytes, with a budget of %d", held, s.sizes.buffer)
	}
}
