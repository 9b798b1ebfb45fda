package metrics

import (
	"cmp"
	"slices"

	dto "github.com/prometheus/client_model/go"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

type vhostCounts struct {
	vhost.Traffic
	queues, exchanges int
	atRisk            uint64
}

var vhostFamilies = []family[vhostCounts]{
	{"messages_published_total", "Messages that clients published.", func(v *vhostCounts) float64 { return float64(v.Published) }},
	{"messages_confirmed_total", "Publishes that were confirmed.", func(v *vhostCounts) float64 { return float64(v.Confirmed) }},
	{"messages_delivered_total", "Deliveries, to consumers and by basic.get.", func(v *vhostCounts) float64 { return float64(v.Deliveries()) }},
	{"messages_redelivered_total", "Deliveries that were marked redelivered.", func(v *vhostCounts) float64 { return float64(v.Redelivered) }},
	{"messages_acked_total", "Deliveries that were acknowledged.", func(v *vhostCounts) float64 { return float64(v.Acked) }},
	{"messages_skipped_total", "Messages that readers of streams missed, to retention or a purge.", func(v *vhostCounts) float64 { return float64(v.Skipped) }},
	{"messages_at_risk", "Messages that a restart would lose.", func(v *vhostCounts) float64 { return float64(v.atRisk) }},
	{"exchanges", "Exchanges.", func(v *vhostCounts) float64 { return float64(v.exchanges) }},
	{"queues", "Queues, streams and groups.", func(v *vhostCounts) float64 { return float64(v.queues) }},
	{"queues_created_total", "Queues, streams and groups that were created.", func(v *vhostCounts) float64 { return float64(v.QueuesCreated) }},
	{"queues_deleted_total", "Queues, streams and groups that were deleted.", func(v *vhostCounts) float64 { return float64(v.QueuesDeleted) }},
}

type queueCounts struct {
	queue.Depth
	queue.Counts
	consumers int
}

var queueFamilies = []family[queueCounts]{
	{"queue_messages_ready", "Messages that wait in a queue, or that a stream keeps.", func(q *queueCounts) float64 { return float64(q.Ready) }},
	{"queue_messages_unacked", "Messages that are with consumers.", func(q *queueCounts) float64 { return float64(q.Unacked) }},
	{"queue_messages_at_risk", "Messages that a restart would lose.", func(q *queueCounts) float64 { return float64(q.AtRisk) }},
	{"queue_body_bytes", "Bytes in the bodies of ready and unacknowledged messages.", func(q *queueCounts) float64 { return float64(q.ReadyBytes + q.UnackedBytes) }},
	{"queue_consumers", "Consumers.", func(q *queueCounts) float64 { return float64(q.consumers) }},
	{"queue_published_total", "Messages that entered.", func(q *queueCounts) float64 { return float64(q.Published) }},
	{"queue_delivered_total", "Deliveries, to consumers and by basic.get.", func(q *queueCounts) float64 { return float64(q.Deliveries()) }},
	{"queue_redelivered_total", "Deliveries that were marked redelivered.", func(q *queueCounts) float64 { return float64(q.Redelivered) }},
	{"queue_acked_total", "Deliveries that were acknowledged.", func(q *queueCounts) float64 { return float64(q.Acked) }},
	{"queue_dead_total", "Messages that expired, overflowed, were rejected or passed the delivery limit.", func(q *queueCounts) float64 {
		return float64(q.Expired + q.Overflowed + q.Rejected + q.OverLimit)
	}},
}

var streamFamilies = []family[vhost.StreamReport]{
	{"stream_first_offset", "The oldest offset that a stream keeps.", func(s *vhost.StreamReport) float64 { return float64(s.First) }},
	{"stream_next_offset", "The offset of a stream's next message.", func(s *vhost.StreamReport) float64 { return float64(s.Next) }},
	{"stream_starts_too_early_total", "Readers that asked for an offset that was already dropped.", func(s *vhost.StreamReport) float64 { return float64(s.StartsTooEarly) }},
}

var readerFamilies = []family[stream.ReaderStatus]{
	{"stream_lag_messages", "Messages from a position's or group's lowest unsettled one to the end.", func(r *stream.ReaderStatus) float64 { return float64(r.Lag) }},
	{"stream_lag_seconds", "Age of that message, or 0 if there is none.", func(r *stream.ReaderStatus) float64 { return r.Behind.Seconds() }},
}

var exchangeFamilies = []family[vhost.ExchangeReport]{
	{"exchange_published_total", "Messages published to an exchange.", func(e *vhost.ExchangeReport) float64 { return float64(e.In) }},
	{"exchange_routed_total", "Queues that those reached.", func(e *vhost.ExchangeReport) float64 { return float64(e.Out) }},
}

// survey is the rows of one scrape.
type survey struct {
	vhosts           []row[vhostCounts]
	queues           []row[queueCounts]
	streams          []row[vhost.StreamReport]
	readers          []row[stream.ReaderStatus]
	exchanges        []row[vhost.ExchangeReport]
	unroutable, dead []tally
}

func appendVHosts(dst []*dto.MetricFamily, set *vhost.Set) []*dto.MetricFamily {
	var s survey
	for _, v := range set.All() {
		s.addVHost(v)
	}
	dst = appendFamilies(dst, vhostFamilies, s.vhosts)
	dst = appendTallies(dst, "messages_unroutable_total", "Publishes that reached no queue.", s.unroutable)
	dst = appendTallies(dst, "messages_dead_total", "Messages that died in a queue, whether or not they were dead-lettered.", s.dead)
	dst = appendFamilies(dst, exchangeFamilies, s.exchanges)
	dst = appendFamilies(dst, queueFamilies, s.queues)
	dst = appendFamilies(dst, streamFamilies, s.streams)
	return appendFamilies(dst, readerFamilies, s.readers)
}

func (s *survey) addVHost(v *vhost.VHost) {
	in := label("vhost", v.Name())
	with := func(name, value string) []*dto.LabelPair { return []*dto.LabelPair{label(name, value), in} }
	queues, exchanges := v.Queues(), v.Exchanges()
	counts := vhostCounts{Traffic: v.Traffic(), queues: len(queues), exchanges: len(exchanges)}

	s.queues = slices.Grow(s.queues, len(queues))
	for _, q := range queues {
		report := q.Report()
		counts.atRisk += report.AtRisk
		s.queues = append(s.queues, row[queueCounts]{with("queue", q.Name()), queueCounts{report.Depth, q.Counts(), report.Consumers}})
		if report.Stream != nil {
			s.addStream(q, report.Stream, in)
		}
	}
	for _, e := range exchanges {
		s.exchanges = append(s.exchanges, row[vhost.ExchangeReport]{with("exchange", cmp.Or(e.Name, wire.DefaultExchangeAlias)), e})
	}
	s.vhosts = append(s.vhosts, row[vhostCounts]{[]*dto.LabelPair{in}, counts})
	s.unroutable = append(s.unroutable, tally{with("outcome", "dropped"), counts.Dropped}, tally{with("outcome", "returned"), counts.Returned})
	s.dead = append(s.dead,
		tally{with("reason", "delivery_limit"), counts.OverLimit}, tally{with("reason", "expired"), counts.Expired},
		tally{with("reason", "maxlen"), counts.Overflowed}, tally{with("reason", "rejected"), counts.Rejected})
}

func (s *survey) addStream(q vhost.QueueView, report *vhost.StreamReport, in *dto.LabelPair) {
	name := label("stream", q.Name())
	s.streams = append(s.streams, row[vhost.StreamReport]{[]*dto.LabelPair{name, in}, *report})
	add := func(kind *dto.LabelPair, readers []stream.ReaderStatus) {
		for _, reader := range readers {
			s.readers = append(s.readers, row[stream.ReaderStatus]{[]*dto.LabelPair{kind, label("reader", reader.Name), name, in}, reader})
		}
	}
	positions, groups := q.Readers()
	add(label("kind", "position"), positions)
	add(label("kind", "group"), groups)
}
