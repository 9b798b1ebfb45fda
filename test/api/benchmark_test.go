package api

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// BenchmarkTenThousandQueues times whole requests over loopback. Each queue holds messages.
func BenchmarkTenThousandQueues(b *testing.B) {
	server := must(broker.Start(config.Ephemeral()))
	defer func() { _ = server.Close() }()
	conn := must(amqp.Dial(server.URL()))
	defer func() { _ = conn.Close() }()
	ch := must(conn.Channel())
	for i := range 10_000 {
		name := must(ch.QueueDeclare(fmt.Sprintf("orders.%d", i), true, false, false, false, nil)).Name
		for range 1 + i%7 {
			must(ch.PublishWithDeferredConfirm("", name, false, false, amqp.Publishing{}))
		}
	}
	defer http.DefaultClient.CloseIdleConnections()
	for _, target := range []string{
		"queues?page=50", "queues?page=1&page_size=500", "queues?page=1&sort=messages&sort_reverse=true",
		"queues?page=1&sort=message_stats.publish_details.rate", "queues?page=1&name=99", "queues?page=1&name=s.*9$&use_regex=true",
		"queues", "queues?columns=name,messages", "overview",
	} {
		b.Run(strings.ReplaceAll(target, "&", ","), func(b *testing.B) {
			for b.Loop() {
				response, err := http.Get("http://guest:guest@" + server.HTTPAddr().String() + "/api/" + target)
				if err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response, err)
				}
				must(io.Copy(io.Discard, response.Body))
				_ = response.Body.Close()
			}
		})
	}
}
