// Package test checks the broker from outside, as its clients see it.
//
// The tests start an embedded broker. With AMQP_URL set they use that server
// instead, which is how they are checked against RabbitMQ:
//
//	AMQP_URL=amqp://guest:guest@127.0.0.1:5672/ go test ./test/
//
// Whatever Sluice does differently on purpose is marked with sluiceOnly, and is
// skipped on any other server. Everything else must pass on RabbitMQ 4.2 with
// its consistent-hash plugin.
package test
