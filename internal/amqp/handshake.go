package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sluicemq/sluice/internal/version"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	handshakeTimeout  = 10 * time.Second
	handshakeFrameMax = 8 << 10
	serverFrameMax    = 128 << 10
	serverChannelMax  = 2047
)

var (
	errWrongProtocol = errors.New("the client does not speak AMQP 0-9-1")
	errNoTLS         = errors.New("the TLS handshake failed")
)

// tlsHandshakeRecord is the first byte that a TLS client sends.
const tlsHandshakeRecord = 0x16

func startMethod(mechanisms string) *wire.ConnectionStart {
	return &wire.ConnectionStart{
		VersionMinor: 9, Mechanisms: mechanisms, Locales: "en_US",
		ServerProperties: wire.Table{
			"product":  "Sluice",
			"version":  version.String(),
			"platform": runtime.Version(),
			"capabilities": wire.Table{
				"publisher_confirms":           true,
				"exchange_exchange_bindings":   true,
				"basic.nack":                   true,
				"consumer_cancel_notify":       true,
				"authentication_failure_close": true,
				"connection.blocked":           true,
				"consumer_priorities":          true,
				"direct_reply_to":              true,
				"per_consumer_qos":             true,
			},
		},
	}
}

// handshake goes as far as connection.open, and leaves that unanswered.
func (c *connection) handshake() error {
	deadline := time.Now().Add(handshakeTimeout)
	if err := c.secure(deadline); err != nil {
		return err
	}
	if err := c.awaitProtocolHeader(deadline); err != nil {
		return err
	}
	c.out.send(0, startMethod(c.mechanisms()), nil)
	startOk, err := awaitMethod[*wire.ConnectionStartOk](c, deadline)
	if err != nil {
		return err
	}
	// The wait for a turn at the slow hash is not the client's doing.
	timeLeft := time.Until(deadline)
	if err := c.logIn(c.server.lifetime, startOk); err != nil {
		return err
	}
	deadline = time.Now().Add(timeLeft)
	c.noteClient(startOk)

	c.out.send(0, &wire.ConnectionTune{
		ChannelMax: serverChannelMax, FrameMax: serverFrameMax,
		HeartbeatSeconds: uint16(c.options.Heartbeat / time.Second),
	}, nil)
	tuneOk, err := awaitMethod[*wire.ConnectionTuneOk](c, deadline)
	if err != nil {
		return err
	}
	if err := c.tune(tuneOk); err != nil {
		return err
	}

	request, err := awaitMethod[*wire.ConnectionOpen](c, deadline)
	if err != nil {
		return err
	}
	// Clients take an earlier refusal for a wrong password.
	if c.refusal != nil {
		return c.refusal
	}
	return c.chooseVHost(request.VirtualHost)
}

func (c *connection) secure(deadline time.Time) error {
	socket, speaksTLS := c.socket.(*tlsSocket)
	if !speaksTLS {
		return nil
	}
	ctx, cancel := context.WithDeadline(c.server.lifetime, deadline)
	defer cancel()
	if err := socket.handshake(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoTLS, err)
	}
	c.facts.TLS = describeTLS(socket.ConnectionState())
	return nil
}

func hasCapability(startOk *wire.ConnectionStartOk, name string) bool {
	capabilities, _ := startOk.ClientProperties["capabilities"].(wire.Table)
	return capabilities[name] == true
}

func (c *connection) noteClient(startOk *wire.ConnectionStartOk) {
	c.wantsCancelNotice, c.wantsBlockedNotice = hasCapability(startOk, "consumer_cancel_notify"), hasCapability(startOk, "connection.blocked")
	c.facts.User, c.facts.Mechanism = c.client.Account.Name(), startOk.Mechanism
	c.facts.ClientProperties = smallestEntries(startOk.ClientProperties)
	c.facts.ProvidedName, _ = c.facts.ClientProperties["connection_name"].(string)
}

func (c *connection) chooseVHost(name string) (err error) {
	if c.vhost, err = c.options.Catalog.VHosts().Get(name); err != nil {
		return wire.Errorf(wire.NotAllowed, "vhost %s not found", name)
	}
	if reason := c.shutOut(); reason != "" {
		return wire.Errorf(wire.NotAllowed, "%s", reason)
	}
	c.facts.VHost = c.vhost.Name()
	return nil
}

func (c *connection) awaitProtocolHeader(deadline time.Time) error {
	for len(c.in.unread()) < len(wire.ProtocolHeader) {
		if err := c.in.fill(deadline); err != nil {
			return err
		}
	}
	// The second is how a few old clients spell the same version.
	header := string(c.in.unread()[:len(wire.ProtocolHeader)])
	if header[0] == tlsHandshakeRecord {
		return fmt.Errorf("%w: it seems to expect TLS, which is for amqps-listen", errWrongProtocol)
	}
	if header != wire.ProtocolHeader && header != "AMQP\x01\x01\x00\x09" {
		return errWrongProtocol
	}
	c.in.start += len(header)
	return nil
}

// awaitMethod reads the next step of the handshake, which must be an M.
func awaitMethod[M wire.Method](c *connection, deadline time.Time) (expected M, err error) {
	frame := wire.Frame{Type: wire.FrameHeartbeat}
	for frame.Type == wire.FrameHeartbeat {
		if err := c.in.await(&frame, deadline); err != nil {
			return expected, err
		}
	}
	method, err := c.parseConnectionMethod(&frame)
	if err != nil {
		return expected, err
	}
	expected, ok := method.(M)
	if !ok {
		return expected, wire.Errorf(wire.CommandInvalid, "unexpected %s during the handshake", c.handling)
	}
	return expected, nil
}

// tune takes a zero limit to mean that the client has none of its own.
func (c *connection) tune(tuneOk *wire.ConnectionTuneOk) error {
	frameMax := cmp.Or(tuneOk.FrameMax, serverFrameMax)
	if frameMax < wire.MinFrameMax || frameMax > serverFrameMax {
		return wire.Errorf(wire.NotAllowed, "negotiated frame_max = %d is not between %d and %d", frameMax, wire.MinFrameMax, serverFrameMax)
	}
	channelMax := cmp.Or(tuneOk.ChannelMax, serverChannelMax)
	if channelMax > serverChannelMax {
		return wire.Errorf(wire.NotAllowed, "negotiated channel_max = %d is higher than the maximum allowed value (%d)", channelMax, serverChannelMax)
	}
	c.facts.FrameMax, c.facts.ChannelMax = int(frameMax), int(channelMax)
	c.in.frameMax, c.in.mostBytes, c.out.frameMax = int(frameMax), maxReadBytes, int(frameMax)
	if c.facts.Heartbeat = time.Duration(tuneOk.HeartbeatSeconds) * time.Second; c.facts.Heartbeat > 0 {
		c.out.startHeartbeat(c.facts.Heartbeat)
	}
	return nil
}
