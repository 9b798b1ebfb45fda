// Package bench measures an AMQP 0-9-1 broker, alone or beside a peer, and
// checks that every message arrives once and in its publisher's order.
//
// # Method
//
// A run declares its own queues, opens a connection for each publisher and
// consumer, publishes for the given duration, and deletes what it declared. Its
// rate is the number of publishes over the time from the first of them until
// the last is confirmed and delivered, so a backlog earns a broker nothing. The
// figure reported is the median run, and the two brokers take turns.
//
// Publishers stay at most a quarter of a second of deliveries ahead of the
// slowest consumer (but may always be 2,000 messages ahead, and never 65,536
// messages or 16 MiB). A slow broker therefore finishes soon after the duration.
//
// A workload that reads a backlog first fills it, untimed, for twice the
// duration or up to five million messages, and then times reading all of it. So
// the backlog grows with the broker's speed. A workload with no consumer is
// read back afterwards, untimed, to check it.
//
// Stock RabbitMQ lacks consumer groups, exact filters and the delayed exchange.
// Their workloads never run on the peer, and are compared with a baseline
// workload on the same broker. A filter's rate counts every message scanned, and
// exactly those that match must arrive. A key-ordered group must keep each key's
// order, and hold a message back until the one before it is acknowledged. Its
// consumer therefore also acknowledges what it has whenever it is about to wait.
//
// A priority queue must keep the order within each priority. The delivery latency
// of a dead-lettered or delayed message includes the 10 ms that it has to wait.
//
// Latency is taken from every 16th message, or from each when publishers wait
// for every confirm, and is pooled over the runs. It is latency at full load,
// and includes the time spent in socket buffers at both ends.
//
// # Files
//
// workload.go lists the workloads. flow.go and declare.go are the two kinds of
// scenario, written over the interface in connection.go, which raw.go and
// library.go implement. envelope.go gives messages their keys and properties,
// and order.go says which may arrive when.
package bench
