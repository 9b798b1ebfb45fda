// Package access checks who may do what, over AMQP and HTTP, from outside.
//
// Each test starts an embedded broker. The tables also run against a RabbitMQ
// that holds nothing of value, on which they skip what Sluice does differently:
//
//	AMQP_URL=amqp://guest:guest@127.0.0.1:5672/ MANAGEMENT_URL=http://127.0.0.1:15672 go test ./test/access
package access
