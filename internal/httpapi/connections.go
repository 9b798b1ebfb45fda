package httpapi

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/wire"
)

type connectionInfo struct {
	Name         string `json:"name"`
	ProvidedName string `json:"user_provided_name,omitzero"`
	VHost        string `json:"vhost"`
	User         string `json:"user"`
	Node         string `json:"node"`
	Type         string `json:"type"`
	Protocol     string `json:"protocol"`
	State        string `json:"state"`
	BlockedBy    string `json:"blocked_by,omitzero"`
	Host         string `json:"host"`
	Port         uint16 `json:"port"`
	peer
	Mechanism        string     `json:"auth_mechanism"`
	ConnectedMillis  int64      `json:"connected_at"`
	ClientProperties wire.Table `json:"client_properties"`

	Channels         int   `json:"channels"`
	ChannelMax       int   `json:"channel_max"`
	FrameMax         int   `json:"frame_max"`
	HeartbeatSeconds int64 `json:"timeout"`

	Received     uint64 `json:"recv_oct"`
	ReceivedRate rate   `json:"recv_oct_details"`
	Sent         uint64 `json:"send_oct"`
	SentRate     rate   `json:"send_oct_details"`
	Reads        uint64 `json:"recv_cnt"`
	Writes       uint64 `json:"send_cnt"`
	Pending      int    `json:"send_pend"`
	session
}

type peer struct {
	PeerHost string `json:"peer_host"`
	PeerPort uint16 `json:"peer_port"`
}

func peerAt(address netip.AddrPort) peer { return peer{address.Addr().String(), address.Port()} }

type session struct {
	TLS         bool    `json:"ssl"`
	Version     *string `json:"ssl_protocol"`
	Cipher      *string `json:"ssl_cipher"`
	KeyExchange *string `json:"ssl_key_exchange"`
	Subject     *string `json:"peer_cert_subject"`
	Issuer      *string `json:"peer_cert_issuer"`
	Validity    *string `json:"peer_cert_validity"`
}

func describeSession(t *amqp.TLSReport) session {
	if t == nil {
		return session{}
	}
	s := session{true, &t.Version, &t.CipherSuite, orNull(t.KeyExchange), orNull(t.PeerSubject), orNull(t.PeerIssuer), nil}
	if !t.PeerNotAfter.IsZero() {
		s.Validity = new(t.PeerNotBefore.UTC().Format(time.RFC3339) + " - " + t.PeerNotAfter.UTC().Format(time.RFC3339))
	}
	return s
}

func stateOf(blocked bool) string {
	if blocked {
		return "blocked"
	}
	return "running"
}

func (r *request) describeConnection(c amqp.ConnectionReport) connectionInfo {
	before, window := r.since(func(then *sample) connectionReading { return then.connections[c.ID] })
	return connectionInfo{
		Name: c.Name, ProvidedName: wire.Text(c.ProvidedName), VHost: c.VHost, User: c.User, Node: r.node,
		Type: "network", Protocol: "AMQP 0-9-1", State: stateOf(c.BlockedBy != ""), BlockedBy: c.BlockedBy,
		Host: c.Local.Addr().String(), Port: c.Local.Port(), peer: peerAt(c.Peer),
		Mechanism: c.Mechanism, ConnectedMillis: c.ConnectedAt.UnixMilli(), ClientProperties: c.ClientProperties,
		Channels: c.Channels, ChannelMax: c.ChannelMax, FrameMax: c.FrameMax, HeartbeatSeconds: int64(c.Heartbeat.Seconds()),
		Received: c.ReceivedBytes, ReceivedRate: window.rate(c.ReceivedBytes, before.received),
		Sent: c.SentBytes, SentRate: window.rate(c.SentBytes, before.sent),
		Reads: c.Reads, Writes: c.Writes, Pending: c.PendingBytes, session: describeSession(c.TLS),
	}
}

func (r *request) visibleConnections() []amqp.ConnectionReport {
	return slices.DeleteFunc(r.amqp.Connections(), func(c amqp.ConnectionReport) bool {
		return !r.sees(c.VHost, c.User) || !r.pathAllows("user", c.User)
	})
}

func (r *request) listConnections() error {
	all := r.visibleConnections()
	slices.SortFunc(all, func(a, b amqp.ConnectionReport) int {
		return cmp.Or(strings.Compare(a.VHost, b.VHost), strings.Compare(a.Name, b.Name))
	})
	return r.list(all, func(c amqp.ConnectionReport) string { return c.Name }, r.describeConnection)
}

func (r *request) listUserConnections() error {
	if err := r.checkOwner(r.path["user"]); err != nil {
		return err
	}
	return r.listConnections()
}

func (r *request) connection() (amqp.ConnectionReport, error) {
	for _, c := range r.amqp.Connections() {
		if c.Name == r.path["name"] {
			return c, r.checkOwner(c.User)
		}
	}
	return amqp.ConnectionReport{}, errNoObject
}

func (r *request) getConnection() error {
	c, err := r.connection()
	return r.found(r.describeConnection(c), err)
}

func (r *request) closeConnection() error {
	c, err := r.connection()
	return r.closeAll([]amqp.ConnectionReport{c}, err)
}

func (r *request) closeUserConnections() error {
	return r.closeAll(r.visibleConnections(), r.checkOwner(r.path["user"]))
}

func (r *request) closeAll(connections []amqp.ConnectionReport, refused error) error {
	if refused != nil {
		return refused
	}
	for _, c := range connections {
		r.amqp.CloseConnection(c.ID, cmp.Or(r.in.Header.Get("X-Reason"), "Closed via management plugin"))
	}
	return r.done(nil)
}
