package amqp

import (
	"errors"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

type channel struct {
	id     uint16
	serial uint64 // never reused by the server
	conn   *connection
	out    *output

	// The connection's reader only.
	closing                    bool // we have sent channel.close and await the answer
	incoming                   partialPublish
	confirming                 bool         // set under out.mu
	tx                         *transaction // nil until tx.select; set under out.mu
	origin                     vhost.Origin // counts publishes since confirm.select, or commits since tx.select
	submitted                  uint64       // origin.Sequence as of the last flush
	inPublished, inTransacting bool
	tally                      tally
	lastQueue                  string // the last declared, which an empty queue name stands for
	prefetch                   int    // for each consumer started from now on; 0 is no limit; set under out.mu
	replyTag, replyQueue       string // of its direct reply-to consumer; empty without one
	getter                     *consumer
	gotten                     int // by basic.get, and unacknowledged
	getAllowance               allowance

	// Guarded by out.mu.
	stopped        bool     // takes no more deliveries
	released       bool     // sends nothing more
	confirmed      uint64   // of origin.Sequence
	refused        []uint64 // the publishes to nack, in order
	consumers      map[string]*consumer
	lastTag        uint64
	unacked        unackedList
	sharedPrefetch int // for all consumers together; 0 is no limit
	sharedUnacked  int
	starved        []*consumer // refused for sharedPrefetch

	// For reports, and guarded by out.mu.
	counts                                  ChannelCounts
	countedSequence                         uint64 // origin.Sequence as of the counts
	uncommittedMessages, uncommittedAnswers int
}

func (ch *channel) handleFrame(frame *wire.Frame) error {
	if ch.incoming.awaiting != 0 {
		return ch.handleContent(frame)
	}
	if frame.Type == wire.FrameMethod && !ch.closing {
		id, args, _ := wire.SplitMethod(frame.Payload)
		if ch.conn.handling = id; id == wire.BasicPublishID {
			return ch.beginPublish(args)
		} else if isSettlement(id) {
			return ch.handleSettlement(id, args)
		}
	}
	if ch.closing {
		ch.handleFrameWhileClosing(frame)
		return nil
	}
	method, err := ch.conn.parseMethod(frame)
	if err != nil {
		return err
	}
	if _, commits := method.(*wire.TxCommit); commits {
		return ch.commit()
	}
	if err := ch.conn.catchUp(ch); err != nil {
		return err
	}
	return ch.handleMethod(method)
}

func (ch *channel) handleMethod(method wire.Method) error {
	switch m := method.(type) {
	case *wire.ChannelOpen:
		return wire.Errorf(wire.ChannelError, "second 'channel.open' seen")
	case *wire.ChannelClose:
		ch.release()
		ch.forget()
		return ch.reply(false, &wire.ChannelCloseOk{}, nil)
	case *wire.ChannelCloseOk, *wire.BasicCancelOk:
		return nil // a late answer to something of ours
	case *wire.ChannelFlow:
		if !m.Active {
			return wire.Errorf(wire.NotImplemented, "active=false")
		}
		return ch.reply(false, &wire.ChannelFlowOk{Active: true}, nil)
	case *wire.AccessRequest:
		return ch.reply(false, &wire.AccessRequestOk{Ticket: 1}, nil)
	case *wire.ConfirmSelect:
		if ch.tx != nil {
			return wire.Errorf(wire.PreconditionFailed, "cannot switch from tx to confirm mode")
		}
		ch.out.mu.Lock()
		ch.confirming = true
		ch.out.mu.Unlock()
		return ch.reply(m.NoWait, &wire.ConfirmSelectOk{}, nil)
	case *wire.TxSelect:
		return ch.reply(false, &wire.TxSelectOk{}, ch.selectTransactions())
	case *wire.TxRollback:
		return ch.reply(false, &wire.TxRollbackOk{}, ch.rollback())
	case *wire.BasicQos:
		return ch.setPrefetch(m)
	case *wire.BasicConsume:
		return ch.consume(m)
	case *wire.BasicCancel:
		ch.cancel(m.ConsumerTag)
		return ch.reply(m.NoWait, &wire.BasicCancelOk{ConsumerTag: m.ConsumerTag}, nil)
	case *wire.BasicGet:
		return ch.get(m)
	case *wire.BasicRecover:
		return ch.reply(false, &wire.BasicRecoverOk{}, ch.recoverUnacked(m.Requeue))
	case *wire.BasicRecoverAsync:
		return ch.recoverUnacked(m.Requeue)
	}
	return ch.handleTopologyMethod(method)
}

// reply answers a method that went well, and otherwise returns its error.
func (ch *channel) reply(noWait bool, ok wire.Method, err error) error {
	if err == nil && !noWait {
		ch.out.send(ch.id, ok, nil)
	}
	return err
}

// refuseIfSoft closes the channel for a client's mistake, and returns any error
// that is the connection's. What was published before the mistake still counts,
// and is confirmed first.
func (ch *channel) refuseIfSoft(cause error) error {
	refusal, ok := errors.AsType[*wire.Error](cause)
	if !ok || refusal.Code.ClosesConnection() {
		return cause
	}
	c := ch.conn
	// Losing the vhost is no mistake, and must not count against the channel's messages.
	if c.closeIfShutOut() {
		return *c.in.interruption.Load()
	}
	if err := c.catchUp(ch); err != nil {
		return err
	}
	ch.release()
	ch.closing = true
	c.options.Logger.Warn("closing channel", c.logClient(), zap.Uint16("channel", ch.id), zap.Error(refusal))
	ch.out.send(ch.id, &wire.ChannelClose{Code: refusal.Code, Text: refusal.Error(), Cause: c.handling}, nil)
	return nil
}

// handleFrameWhileClosing drops what the client sent before it saw our close.
func (ch *channel) handleFrameWhileClosing(frame *wire.Frame) {
	if frame.Type != wire.FrameMethod {
		return
	}
	id, _, _ := wire.SplitMethod(frame.Payload)
	if id == wire.ChannelCloseID {
		ch.out.send(ch.id, &wire.ChannelCloseOk{}, nil)
	}
	if id == wire.ChannelCloseID || id == wire.ChannelCloseOkID {
		ch.forget()
	}
}

func (ch *channel) stopDeliveries() {
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	ch.stopped = true
}

// release cancels the consumers and requeues what is unacknowledged.
func (ch *channel) release() {
	ch.incoming.dropPieces(ch.conn)
	ch.incoming = partialPublish{}
	ch.out.mu.Lock()
	if !ch.released {
		ch.conn.openChannels--
		ch.conn.server.census.closeChannel(ch.conn.client.Account)
	}
	ch.stopped, ch.released = true, true
	consumers := ch.consumers
	ch.consumers, ch.starved = nil, nil
	ch.out.mu.Unlock()
	// The requeues come first, so that the next single active consumer starts with them.
	_ = ch.rollback() // fails only outside a transaction
	ch.settle(0, true, failed, nil)
	ch.conn.submitSettlements()
	end := ch.conn.vhost.Cancel
	if ch.conn.evicted.Load() {
		end = ch.conn.vhost.Revoke
	}
	for _, c := range consumers {
		end(c.subscription)
	}
}

func (ch *channel) forget() {
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	delete(ch.conn.channels, ch.id)
	ch.conn.recent = nil
}
