package amqp

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/certs"
	"github.com/sluicemq/sluice/internal/wire"
)

// maxKeptTableBytes is several times what the usual clients send as their properties.
const maxKeptTableBytes = 2 << 10

// factsOf begins what a connection's report says, which the handshake completes.
func factsOf(id uint64, socket net.Conn) ConnectionReport {
	peer, local := addressOf(socket.RemoteAddr()), addressOf(socket.LocalAddr())
	return ConnectionReport{ID: id, Name: peer.String() + " -> " + local.String(), Peer: peer, Local: local, ConnectedAt: time.Now()}
}

func addressOf(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String()) // one that does not parse is not loopback
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

func describeTLS(state tls.ConnectionState) *TLSReport {
	r := &TLSReport{
		Version:     strings.Replace(tls.VersionName(state.Version), "TLS ", "tlsv", 1),
		CipherSuite: tls.CipherSuiteName(state.CipherSuite), KeyExchange: state.CurveID.String(),
	}
	if len(state.PeerCertificates) > 0 {
		peer := state.PeerCertificates[0]
		r.PeerSubject, r.PeerIssuer = certs.DistinguishedName(peer.RawSubject), certs.DistinguishedName(peer.RawIssuer)
		r.PeerNotBefore, r.PeerNotAfter = peer.NotBefore, peer.NotAfter
	}
	return r
}

// smallestEntries drops the largest entries until the rest are worth keeping
// for reports.
func smallestEntries(table wire.Table) wire.Table {
	if encodedBytes(table) <= maxKeptTableBytes {
		return table
	}
	sizes := map[string]int{}
	for name, value := range table {
		sizes[name] = encodedBytes(wire.Table{name: value})
	}
	kept, room := wire.Table{}, maxKeptTableBytes
	for _, name := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) }) {
		if room -= sizes[name]; room >= 0 {
			kept[name] = table[name]
		}
	}
	return kept
}

func encodedBytes(table wire.Table) int { return len(table.Encode()) }
