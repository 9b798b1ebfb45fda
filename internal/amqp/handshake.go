package amqp

import (
	"cmp"
	"errors"
	"net/netip"
	"runtime"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/version"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	handshakeTimeout  = 10 * time.Second
	handshakeFrameMax = 8 << 10
	serverFrameMax    = 128 << 10
	serverChannelMax  = 2047
)

var errWrongProtocol = errors.New("the client does not speak AMQP 0-9-1")

func startMethod() *wire.ConnectionStart {
	return &wire.ConnectionStart{
		VersionMinor: 9, Mechanisms: "PLAIN AMQPLAIN", Locales: "en_US",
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

func (c *connection) handshake() error {
	deadline := time.Now().Add(handshakeTimeout)
	if err := c.awaitProtocolHeader(deadline); err != nil {
		return err
	}
	c.out.send(0, startMethod(), nil)
	startOk, err := awaitMethod[*wire.ConnectionStartOk](c, deadline)
	if err != nil {
		return err
	}
	capabilities, _ := startOk.ClientProperties["capabilities"].(wire.Table)
	c.wantsCancelNotice, c.wantsBlockedNotice = capabilities["consumer_cancel_notify"] == true, capabilities["connection.blocked"] == true
	if err := c.logIn(startOk); err != nil {
		return err
	}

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

	open, err := awaitMethod[*wire.ConnectionOpen](c, deadline)
	if err != nil {
		return err
	}
	// Clients take an earlier refusal for a wrong password.
	if c.refusal != nil {
		return c.refusal
	}
	if open.VirtualHost != c.vhost.Name() {
		return wire.Errorf(wire.NotAllowed, "vhost %s not found", open.VirtualHost)
	}
	c.publisher = c.vhost.NewPublisher(&c.owner)
	c.out.send(0, &wire.ConnectionOpenOk{}, nil)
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

func (c *connection) logIn(startOk *wire.ConnectionStartOk) error {
	var user, password string
	switch startOk.Mechanism {
	case "PLAIN":
		if parts := strings.SplitN(startOk.Response, "\x00", 3); len(parts) == 3 {
			user, password = parts[1], parts[2]
		}
	case "AMQPLAIN":
		if raw := wire.RawTable(startOk.Response); raw.Validate() == nil {
			fields := raw.Decode()
			user, _ = fields["LOGIN"].(string)
			password, _ = fields["PASSWORD"].(string)
		}
	default:
		return wire.Errorf(wire.CommandInvalid, "unknown authentication mechanism '%s'", startOk.Mechanism)
	}
	// An address that does not parse is not loopback.
	from, _ := netip.ParseAddrPort(c.socket.RemoteAddr().String())
	if err := auth.Check(user, password, from.Addr()); err != nil {
		return wire.Errorf(wire.AccessRefused, "Login was refused using authentication mechanism %s: %v", startOk.Mechanism, err)
	}
	everything, err := auth.NewPermission(".*", ".*", ".*")
	if err != nil {
		return err
	}
	c.user, c.owner.Account = user, auth.NewAccount(user, auth.Profile{Permissions: map[string]auth.Permission{c.vhost.Name(): everything}})
	return nil
}

// tune takes a zero limit to mean that the client has none of its own.
func (c *connection) tune(tuneOk *wire.ConnectionTuneOk) error {
	frameMax := cmp.Or(tuneOk.FrameMax, serverFrameMax)
	if frameMax < wire.MinFrameMax || frameMax > serverFrameMax {
		return wire.Errorf(wire.NotAllowed, "negotiated frame_max = %d is not between %d and %d", frameMax, wire.MinFrameMax, serverFrameMax)
	}
	if c.channelMax = cmp.Or(tuneOk.ChannelMax, serverChannelMax); c.channelMax > serverChannelMax {
		return wire.Errorf(wire.NotAllowed, "negotiated channel_max = %d is higher than the maximum allowed value (%d)", c.channelMax, serverChannelMax)
	}
	c.in.frameMax, c.in.mostBytes, c.out.frameMax = int(frameMax), maxReadBytes, int(frameMax)
	if c.heartbeat = time.Duration(tuneOk.HeartbeatSeconds) * time.Second; c.heartbeat > 0 {
		c.out.startHeartbeat(c.heartbeat)
	}
	return nil
}
