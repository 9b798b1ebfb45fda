package bench

import (
	"fmt"
	"net"

	"github.com/sluicemq/sluice/internal/wire"
)

const (
	rawChannel      = 1
	rawFrameMax     = 128 << 10
	readBufferBytes = 2 * rawFrameMax
)

// rawConnection speaks AMQP through the codec, with one system call per batch
// and no allocation per message.
type rawConnection struct {
	socket   net.Conn
	server   wire.Table // its properties
	frameMax int
	in       frameReader
	out      []byte // frames that wait for flush

	publishing   wire.BasicPublish
	deliveryMode uint8
	properties   wire.Properties // of a message with only a delivery mode
	scratch      wire.Properties // of the latest message with more
}

func openRaw(socket net.Conn, address *Address) (connection, error) {
	c := newRawConnection(socket)
	c.out = append(c.out, wire.ProtocolHeader...)
	reply, err := c.await(wire.ConnectionStartID, nil)
	if err != nil {
		return nil, err
	}
	if start, ok := reply.(*wire.ConnectionStart); ok {
		c.server = start.ServerProperties
	}
	c.send(0, &wire.ConnectionStartOk{
		ClientProperties: wire.Table{
			"product":      "sluice bench",
			"capabilities": wire.Table{"authentication_failure_close": true, "consumer_cancel_notify": true},
		},
		Mechanism: "PLAIN",
		Response:  address.uri.PlainAuth().Response(),
		Locale:    "en_US",
	})
	reply, err = c.await(wire.ConnectionTuneID, nil)
	if err != nil {
		return nil, err
	}
	if tune, ok := reply.(*wire.ConnectionTune); ok && tune.FrameMax != 0 {
		c.frameMax = int(min(max(tune.FrameMax, wire.MinFrameMax), rawFrameMax))
	}
	// Heartbeats stay off: the watchdog notices a silent broker.
	c.send(0, &wire.ConnectionTuneOk{ChannelMax: rawChannel, FrameMax: uint32(c.frameMax)})
	c.send(0, &wire.ConnectionOpen{VirtualHost: address.uri.Vhost})
	if _, err := c.await(wire.ConnectionOpenOkID, nil); err != nil {
		return nil, err
	}
	return c, c.call(&wire.ChannelOpen{}, wire.ChannelOpenOkID)
}

func newRawConnection(socket net.Conn) *rawConnection {
	return &rawConnection{
		socket:   socket,
		frameMax: rawFrameMax,
		in:       frameReader{source: socket, buffer: make([]byte, readBufferBytes)},
	}
}

func (c *rawConnection) send(channel uint16, method wire.Method) {
	c.out = wire.AppendMethod(c.out, channel, method)
}

func (c *rawConnection) flush() error {
	if len(c.out) == 0 {
		return nil
	}
	_, err := c.socket.Write(c.out)
	c.out = c.out[:0]
	if err != nil {
		return lostConnection(err)
	}
	return nil
}

func (c *rawConnection) call(method wire.Method, reply wire.MethodID) error {
	c.send(rawChannel, method)
	_, err := c.await(reply, nil)
	return err
}

// await flushes, and reads up to the given reply and no further.
func (c *rawConnection) await(want wire.MethodID, deliver deliveryHandler) (wire.Method, error) {
	if err := c.flush(); err != nil {
		return nil, err
	}
	for {
		id, args, err := c.in.next(handlers{deliver: deliver})
		switch {
		case err != nil:
			return nil, err
		case id == want:
			return wire.ParseMethod(id, args)
		case id != noMethod:
			return nil, unexpectedMethod(id, args)
		}
	}
}

// readBatch handles what one read brings, when no reply is due.
func (c *rawConnection) readBatch(on handlers) error {
	id, args, err := c.in.next(on)
	if err != nil || id == noMethod {
		return err
	}
	return unexpectedMethod(id, args)
}

func unexpectedMethod(id wire.MethodID, args []byte) error {
	if method, err := wire.ParseMethod(id, args); err == nil {
		switch m := method.(type) {
		case *wire.ChannelClose:
			return refusal(int(m.Code), m.Text)
		case *wire.ConnectionClose:
			return refusal(int(m.Code), m.Text)
		case *wire.BasicCancel:
			return errConsumerCancelled
		}
	}
	return fmt.Errorf("the broker sent an unexpected %s", id)
}

func (c *rawConnection) product() string { return productIn(c.server) }

func (c *rawConnection) declareExchange(name, kind string, durable bool, arguments wire.Table) error {
	return c.call(&wire.ExchangeDeclare{Exchange: name, Type: kind, Durable: durable, Arguments: arguments}, wire.ExchangeDeclareOkID)
}

func (c *rawConnection) declareQueue(name string, arguments wire.Table) error {
	return c.call(&wire.QueueDeclare{Queue: name, Durable: true, Arguments: arguments}, wire.QueueDeclareOkID)
}

func (c *rawConnection) bind(queue, exchange, key string) error {
	return c.call(&wire.QueueBind{Queue: queue, Exchange: exchange, RoutingKey: key}, wire.QueueBindOkID)
}

func (c *rawConnection) deleteQueue(name string) error {
	return c.call(&wire.QueueDelete{Queue: name}, wire.QueueDeleteOkID)
}

func (c *rawConnection) deleteExchange(name string) error {
	return c.call(&wire.ExchangeDelete{Exchange: name}, wire.ExchangeDeleteOkID)
}

func (c *rawConnection) close() {
	c.send(0, &wire.ConnectionClose{Code: wire.ReplySuccess})
	_, _ = c.await(wire.ConnectionCloseOkID, nil)
	_ = c.socket.Close()
}
