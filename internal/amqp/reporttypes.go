package amqp

import (
	"net/netip"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

// ConnectionReport describes an open connection. Its counts only rise.
type ConnectionReport struct {
	ID          uint64 // never reused by the server
	Name        string // "127.0.0.1:50000 -> 127.0.0.1:5672", the client first
	VHost, User string
	Mechanism   string
	Peer, Local netip.AddrPort
	ConnectedAt time.Time

	ClientProperties wire.Table // the largest are left out if they are too many bytes in all
	ProvidedName     string     // connection_name among those
	TLS              *TLSReport // nil without TLS

	FrameMax, ChannelMax int
	Heartbeat            time.Duration

	BlockedBy string // "low on disk" or "low on memory"; empty while it runs
	Channels  int

	ReceivedBytes, SentBytes uint64
	Reads, Writes            uint64
	PendingBytes             int // waiting to be written
}

// TLSReport describes a connection's TLS session.
type TLSReport struct {
	Version     string // as RabbitMQ spells it: "tlsv1.3"
	CipherSuite string // "TLS_AES_128_GCM_SHA256"
	KeyExchange string // "X25519"

	// Of the client's certificate; empty without one.
	PeerSubject, PeerIssuer     string
	PeerNotBefore, PeerNotAfter time.Time
}

// ChannelIdentity says which channel something is, or belongs to.
type ChannelIdentity struct {
	ID             uint64 // never reused by the server
	Name           string // the connection's, and then " (1)"
	Number         uint16
	ConnectionID   uint64
	ConnectionName string
	VHost, User    string
	Peer           netip.AddrPort
}

// ChannelReport describes an open channel.
type ChannelReport struct {
	ChannelIdentity
	Confirming, Transactional bool
	Blocked                   bool // its connection is

	Prefetch, SharedPrefetch int // for each new consumer, and for all together; 0 is no limit
	Consumers                int

	Unacked, Unconfirmed                 int
	UncommittedMessages, UncommittedAcks int

	Counts ChannelCounts
}

// ChannelCounts is what has passed through a channel. Each only rises.
type ChannelCounts struct {
	Published, Confirmed uint64
	Returned, Dropped    uint64 // unroutable, with the mandatory flag and without

	Delivered, DeliveredNoAck uint64
	Got, GotNoAck, GotEmpty   uint64
	Redelivered               uint64
	Acked                     uint64
}

// ConsumerReport describes a consumer.
type ConsumerReport struct {
	Channel    ChannelIdentity
	Queue, Tag string
	Arguments  wire.Table // without the largest, as ClientProperties

	AckRequired, Exclusive bool
	Active                 bool // false while it waits to be a single active consumer
	Prefetch, Unacked      int
	AckTimeout             time.Duration // 0 is none
}

// Totals counts over the whole server. Only connections that have finished their
// handshake count as opened.
type Totals struct {
	Connections, Channels, Consumers int
	Blocked                          int // connections

	ConnectionsOpened, ConnectionsClosed uint64
	ChannelsOpened, ChannelsClosed       uint64
	LoginsRefused                        uint64
	ReceivedBytes, SentBytes             uint64 // by connections that were opened, before TLS
}
