package api

import (
	"net/url"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/test/internal/testkit"
)

func TestConnectionsChannelsAndConsumers(t *testing.T) {
	u := inOwnVHost(t)
	worker, stranger := u.colleague("management"), u.colleague("policymaker")
	u.declare("q", "{}")
	conn, ch := worker.dial()
	testkit.NoError(t, ch.Qos(7, 0, false))
	testkit.NoError(t, ch.Confirm(false))
	deliveries := must(ch.Consume("q", "tag", false, true, false, false, nil))
	must(ch.PublishWithDeferredConfirm("", "q", false, false, amqp.Publishing{Body: []byte("m")})).Wait()
	testkit.Next(t, patience, "the delivery", deliveries)

	name := conn.LocalAddr().String() + " -> " + conn.RemoteAddr().String()
	connection := must(worker.GetConnection(name))
	same(t, "connection", []any{connection.User, connection.Vhost, connection.Channels, connection.State, connection.ClientProperties["connection_name"]},
		[]any{worker.Username, u.vhost, 1, "running", t.Name()})
	channel := must(worker.GetChannel(name + " (1)"))
	same(t, "channel", []any{channel.PrefetchCount, channel.UnacknowledgedMessageCount, channel.ConsumerCount, channel.UsesPublisherConfirms}, []any{7, 1, 1, true})
	consumers := must(worker.ListConsumersIn(u.vhost))
	same(t, "consumers", each(consumers, func(c rabbithole.ConsumerInfo) string { return c.ConsumerTag + " " + c.Queue.Name }), []string{"tag q"})
	u.answers("GET", "/api/queues/$v/q?columns=consumers,exclusive_consumer_tag,messages_unacknowledged,consumer_details.prefetch_count", "",
		`{"consumers":1,"exclusive_consumer_tag":"tag","messages_unacknowledged":1,"consumer_details":[{"prefetch_count":7}]}`)
	same(t, "details", len(*must(u.GetQueue(u.vhost, "q")).ConsumerDetails), 1)
	worker.answers("GET", "/api/connections/"+url.PathEscape(name)+"/channels?columns=message_stats.publish,message_stats.deliver", "",
		`[{"message_stats":{"publish":1,"deliver":1}}]`)

	for who, n := range map[*user]int{worker: 1, stranger: 0} {
		totals := must(who.Overview()).ObjectTotals
		same(t, "what "+who.Username+" sees", []int{
			len(must(who.ListConnections())), len(must(who.ListVhostConnections(u.vhost))), len(must(who.ListConnectionsOfUser(who.Username))),
			len(must(who.ListChannels())), len(must(who.ListVhostChannels(u.vhost))), len(must(who.ListConsumers())),
			totals.Connections, totals.Channels, totals.Consumers, totals.Queues,
		}, []int{n, n, n, n, n, n, n, n, n, 1})
	}
	stranger.expect(401, "DELETE", "/api/connections/"+url.PathEscape(name), "")
	stranger.expect(401, "DELETE", "/api/connections/username/"+worker.Username, "")

	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	u.expect(204, "DELETE", "/api/connections/"+url.PathEscape(name), "", "X-Reason", "for lunch"+strings.Repeat(".", 300))
	if why := testkit.Next(t, patience, "the close", closed); why.Code != amqp.ConnectionForced || !strings.Contains(why.Reason, "for lunch") {
		t.Errorf("closed with %v", why)
	}
	second, _ := worker.dial()
	bystander, _ := stranger.dial()
	u.done(u.CloseAllConnectionsOfUser(worker.Username))
	eventually(t, "the user's connection closes", second.IsClosed)
	must(bystander.Channel())
}

func TestSingleActiveConsumer(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", `{"x-single-active-consumer":true}`)
	_, ch := u.dial()
	for _, tag := range []string{"b", "a"} {
		must(ch.Consume("q", tag, false, false, false, false, nil))
	}
	u.answers("GET", "/api/queues/$v/q?columns=single_active_consumer_tag,consumer_details.activity_status", "",
		`{"single_active_consumer_tag":"b","consumer_details":[{"activity_status":"waiting"},{"activity_status":"single_active"}]}`)
}
