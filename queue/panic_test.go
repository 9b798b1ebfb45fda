package queue_test

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// panicking is a change that fails after the settlements before it are applied,
// as a bug in the middle of a transaction would.
type panicking struct{ store.Change }

func TestPanicCommitsNothingHalfDone(t *testing.T) {
	for name, halfDo := range map[string]func(*queue.Queue, *store.Log, queue.Receipt){
		"under the store's lock": func(q *queue.Queue, log *store.Log, held queue.Receipt) {
			batch := log.Store().NewBatch()
			batch.Add(&message.Message{Properties: persistent}, []*store.Log{log}, new(store.Ticket))
			batch.Include(panicking{})
			queue.SettleWith(batch, queue.Settlements{Receipts: map[*queue.Queue][]queue.Receipt{q: {held}}})
		},
		"under a queue's lock": func(q *queue.Queue, _ *store.Log, held queue.Receipt) {
			q.Settle([]queue.Receipt{held, 1 << 60}) // the second names no lane
		},
	} {
		t.Run(name, func(t *testing.T) {
			options := store.Options{Dir: "data", FS: store.MemoryFS(), TransientBytes: 1 << 20, Logger: zap.NewNop()}
			s, openErr := store.Open(options)
			log, batch := s.NewLog(store.DurableLog), s.NewBatch()
			q := queue.Own([]*store.Log{log}, queue.Options{})
			batch.Add(&message.Message{Properties: persistent}, []*store.Log{log}, new(store.Ticket))
			waitErr := s.Wait(batch.Submit())
			var held queue.Receipt
			_, getErr := q.Get(false, nil, func(_ *queue.Queue, d *queue.Delivery, _ uint64) { held = d.Receipt })
			if err := errors.Join(openErr, waitErr, getErr); err != nil {
				t.Fatal(err)
			}

			func() {
				defer func() {
					if recover() == nil {
						t.Error("the panic was swallowed")
					}
				}()
				halfDo(q, log, held)
			}()
			q.Settle(nil) // another client, which saves the queue's state
			q.Close()
			if err := s.Close(); err == nil || !strings.Contains(err.Error(), "panic") {
				t.Errorf("the store closed with %v, want the panic", err)
			}

			s, openErr = store.Open(options)
			log, logErr := s.OpenLog(log.ID(), store.DurableLog)
			backlog, err := log.Backlog()
			if err := errors.Join(openErr, logErr, err, s.Close()); err != nil {
				t.Fatal(err)
			}
			if log.End() != 1 || backlog.Messages != 1 {
				t.Errorf("%d of %d messages are left, want the one from before the panic", backlog.Messages, log.End())
			}
		})
	}
}
