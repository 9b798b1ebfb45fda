package test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

func amqplain(user, password string) *wire.ConnectionStartOk {
	return startOk("AMQPLAIN", string(wire.Table{"LOGIN": user, "PASSWORD": password}.Encode()))
}

func TestGreeting(t *testing.T) {
	t.Parallel()
	start := dialRaw(t).greet()
	wantEqual(t, "version", [2]uint8{start.VersionMajor, start.VersionMinor}, [2]uint8{0, 9})
	wantEqual(t, "locales", start.Locales, "en_US")
	for _, mechanism := range []string{"PLAIN", "AMQPLAIN"} {
		wantEqual(t, mechanism+" offered", strings.Contains(" "+start.Mechanisms+" ", " "+mechanism+" "), true)
	}
	for _, property := range []string{"product", "version", "platform"} {
		if value, _ := start.ServerProperties[property].(string); value == "" {
			t.Errorf("server property %s is missing", property)
		}
	}
	capabilities, _ := start.ServerProperties["capabilities"].(wire.Table)
	for _, capability := range []string{
		"connection.blocked",
		"publisher_confirms", "exchange_exchange_bindings", "basic.nack",
		"consumer_cancel_notify", "authentication_failure_close", "per_consumer_qos",
		"consumer_priorities", "direct_reply_to",
	} {
		wantEqual(t, capability, capabilities[capability], true)
	}
}

func TestOtherProtocolsAreToldOurs(t *testing.T) {
	t.Parallel()
	for header, reason := range map[string]string{"AMQP\x00\x00\x09\x02": "", "GET / HT": "RabbitMQ offers AMQP 1.0"} {
		t.Run(header, func(t *testing.T) {
			t.Parallel()
			sluiceOnly(t, reason)
			r := dialRaw(t)
			r.send([]byte(header))
			wantEqual(t, "reply", string(r.wantHangUp()), wire.ProtocolHeader)
		})
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	user, password := server.uri.Username, server.uri.Password
	for name, login := range map[string]*wire.ConnectionStartOk{
		"PLAIN":                plain(user, password),
		"AMQPLAIN":             amqplain(user, password),
		"no client properties": {Mechanism: "PLAIN", Response: plain(user, password).Response},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := dialRaw(t)
			r.greet()
			tune := call[*wire.ConnectionTune](r, 0, login)
			r.open(wire.ConnectionTuneOk(*tune))
			r.roundTrip(1)
		})
	}
}

func TestHandshakeRefusals(t *testing.T) {
	t.Parallel()
	user := server.uri.Username
	greeted := func(reply wire.Method) func(*raw) {
		return func(r *raw) {
			r.greet()
			r.send(method(0, reply))
		}
	}
	loggedIn := func(frames ...[]byte) func(*raw) {
		return func(r *raw) {
			r.logIn()
			r.send(frames...)
		}
	}
	tuneOk := func(channelMax uint16, frameMax uint32) []byte {
		return method(0, &wire.ConnectionTuneOk{ChannelMax: channelMax, FrameMax: frameMax})
	}
	tuned, open := tuneOk(10, defaultFrameMax), &wire.ConnectionOpen{VirtualHost: server.uri.Vhost}
	const hangsUp = "RabbitMQ hangs up without a reason"
	for _, tc := range []struct {
		name    string
		want    closing
		provoke func(*raw)
	}{
		{"wrong password", connectionError(403), greeted(plain(user, "wrong"))},
		{"wrong AMQPLAIN password", connectionError(403), greeted(amqplain(user, "wrong"))},
		{"unknown user", connectionError(403), greeted(plain(uniqueName(), server.uri.Password))},
		{"garbled PLAIN", connectionError(403).unlikeRabbitMQ(hangsUp), greeted(startOk("PLAIN", user))},
		{"garbled AMQPLAIN", connectionError(403).unlikeRabbitMQ(hangsUp), greeted(startOk("AMQPLAIN", "\x05LOG"))},
		{"unknown mechanism", connectionError(503).unlikeRabbitMQ(hangsUp), greeted(startOk("RIDDLE", ""))},
		{"open before start-ok", connectionError(503).unlikeRabbitMQ(hangsUp), greeted(open)},
		{"open before tune-ok", connectionError(503).unlikeRabbitMQ(hangsUp), loggedIn(method(0, open))},
		{"channel before open", connectionError(505), loggedIn(tuned, method(1, &wire.ChannelOpen{}))},
		{"frame-max too small", connectionError(530).unlikeRabbitMQ(hangsUp), loggedIn(tuneOk(10, wire.MinFrameMax-1))},
		{"frame-max above the offer", connectionError(530).unlikeRabbitMQ(hangsUp), loggedIn(tuneOk(10, 1<<31))},
		{"channel-max above the offer", connectionError(530).unlikeRabbitMQ(hangsUp), loggedIn(tuneOk(65535, defaultFrameMax))},
		{"unknown virtual host", connectionError(530), loggedIn(tuned, method(0, &wire.ConnectionOpen{VirtualHost: uniqueName()}))},
		{"huge frame before login", connectionError(501).unlikeRabbitMQ(hangsUp), func(r *raw) {
			r.greet()
			r.send(wire.AppendFramePrefix(nil, wire.FrameMethod, 0, 1<<30))
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			sluiceOnly(t, tc.want.sluiceOnly)
			r := dialRaw(t)
			tc.provoke(r)
			r.wantRefused(tc.want)
		})
	}
}

func TestChannelMaxIsTheHighestChannel(t *testing.T) {
	t.Parallel()
	r := connectTuned(t, wire.ConnectionTuneOk{ChannelMax: 2, FrameMax: defaultFrameMax})
	call[*wire.ChannelOpenOk](r, 2, &wire.ChannelOpen{})
	r.send(method(3, &wire.ChannelOpen{}))
	r.wantRefused(connectionError(530))
}

func TestClientClosesConnection(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	call[*wire.ConnectionCloseOk](r, 0, &wire.ConnectionClose{Code: wire.ReplySuccess})
}

func TestHeartbeats(t *testing.T) {
	t.Parallel()
	everySecond := wire.ConnectionTuneOk{ChannelMax: 1, FrameMax: defaultFrameMax, HeartbeatSeconds: 1}

	// The answering client connects first, so by the time that the broker gives up
	// on the silent one it has outlived the same timeout.
	answering, disabled := connectTuned(t, everySecond), connectRaw(t)
	silent, since := connectTuned(t, everySecond), time.Now()
	for beats := 0; ; beats++ {
		frame, err := silent.readFrame()
		if err != nil || frame.Type != wire.FrameHeartbeat {
			if lasted := time.Since(since); beats == 0 || lasted < time.Second || lasted >= patience {
				t.Fatalf("the silent client was dropped after %v and %d heartbeats (%v)", lasted, beats, err)
			}
			break
		}
		if time.Since(since) > patience {
			t.Fatal("the silent client was never dropped")
		}
		answering.send(wire.AppendHeartbeat(nil))
	}
	answering.roundTrip(1)

	disabled.send(method(1, &wire.BasicQos{}))
	first, err := disabled.readFrame()
	must(t, err)
	wantEqual(t, "first frame with heartbeats off", first.Type, wire.FrameMethod)
}

func TestUpdateSecret(t *testing.T) {
	t.Parallel()
	c := connect(t)
	must(t, c.conn.UpdateSecret(server.uri.Password, "renewed"))
	c.roundTrip()
}
