package metrics

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/store"
)

type broker struct {
	amqp.Totals
	store       store.Stats
	memoryLimit int64
}

var brokerFamilies = []family[broker]{
	{"connections", "Open AMQP connections.", func(b *broker) float64 { return float64(b.Connections) }},
	{"connections_blocked", "Connections whose publishes wait for disk or memory.", func(b *broker) float64 { return float64(b.Blocked) }},
	{"connections_opened_total", "AMQP connections that finished their handshake.", func(b *broker) float64 { return float64(b.ConnectionsOpened) }},
	{"connections_closed_total", "Those of them that have ended.", func(b *broker) float64 { return float64(b.ConnectionsClosed) }},
	{"logins_refused_total", "AMQP logins that were refused.", func(b *broker) float64 { return float64(b.LoginsRefused) }},
	{"channels", "Open channels.", func(b *broker) float64 { return float64(b.Channels) }},
	{"channels_opened_total", "Channels that were opened.", func(b *broker) float64 { return float64(b.ChannelsOpened) }},
	{"consumers", "Consumers.", func(b *broker) float64 { return float64(b.Consumers) }},
	{"received_bytes_total", "Bytes read from AMQP connections.", func(b *broker) float64 { return float64(b.ReceivedBytes) }},
	{"sent_bytes_total", "Bytes written to AMQP connections.", func(b *broker) float64 { return float64(b.SentBytes) }},

	{"store_written_bytes_total", "Bytes of messages given to the disk, before compression.", func(b *broker) float64 { return float64(b.store.WrittenBytes) }},
	{"store_spilled_messages_total", "Non-persistent messages that went to disk for lack of memory.", func(b *broker) float64 { return float64(b.store.Spilled) }},
	{"store_backlog_bytes", "Bytes that were accepted and wait for the disk.", func(b *broker) float64 { return float64(b.store.BacklogBytes) }},

	{"disk_used_bytes", "Size of the store on disk.", func(b *broker) float64 { return float64(b.store.DiskBytes) }},
	{"disk_free_bytes", "Free space on the data directory's filesystem.", func(b *broker) float64 { return float64(b.store.FreeBytes) }},
	{"disk_size_bytes", "Size of that filesystem.", func(b *broker) float64 { return float64(b.store.TotalBytes) }},
	{"disk_free_limit_bytes", "Free space below which publishers are blocked.", func(b *broker) float64 { return float64(b.store.FreeLimitBytes) }},

	{"memory_limit_bytes", "The broker's memory budget.", func(b *broker) float64 { return float64(b.memoryLimit) }},
	{"memory_transient_bytes", "Bytes of messages that are only in memory.", func(b *broker) float64 { return float64(b.store.TransientBytes) }},
}

func appendBroker(dst []*dto.MetricFamily, s Sources) []*dto.MetricFamily {
	stats := s.Store.Stats()
	dst = appendFamilies(dst, brokerFamilies, []row[broker]{{of: broker{s.AMQP.Totals(), stats, s.MemoryLimit}}})
	dst = appendTallies(dst, "alarm", "1 while damage is known, the disk is short of space, or the store has failed.",
		[]tally{alarm("damage", stats.Damaged > 0), alarm("disk", stats.ShortOfDisk), alarm("failed", stats.Failed)})
	return append(dst,
		histogram("store_sync_duration_seconds", "Time from handing a commit to the disk until it is synced.", stats.SyncSeconds),
		histogram("store_sync_messages", "Messages in each sync that has any, once for each queue or stream.", stats.MessagesPerSync))
}

func alarm(kind string, raised bool) tally {
	t := tally{labels: []*dto.LabelPair{label("kind", kind)}}
	if raised {
		t.of = 1
	}
	return t
}
