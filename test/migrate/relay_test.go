package migrate

import (
	"io"
	"net"
	"net/url"
	"sync"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// relay carries one AMQP connection until a number of bytes have passed in either
// direction. Then it passes nothing more that way, until it is cut.
type relay struct {
	url     *url.URL
	stalled chan struct{}
	cut     func()
}

func (s *side) newRelay(bytes int64) *relay {
	s.channel()
	server, err := net.Dial("tcp", s.conn.RemoteAddr().String())
	noError(s.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(s.t, err)
	r := &relay{url: &url.URL{Scheme: "amqp", Host: listener.Addr().String()}, stalled: make(chan struct{}, 2)}
	over := make(chan struct{})
	r.cut = sync.OnceFunc(func() {
		_, _ = listener.Close(), server.Close()
		close(over)
	})
	s.t.Cleanup(r.cut)
	pass := func(to, from net.Conn) {
		if _, err := io.CopyN(to, from, bytes); err == nil {
			r.stalled <- struct{}{}
		}
	}
	go func() {
		if client, err := listener.Accept(); err == nil {
			go pass(client, server)
			go pass(server, client)
			<-over
			_ = client.Close()
		}
	}()
	return r
}

func (r *relay) client(broker apiclient.Options) *apiclient.Client {
	broker.AMQPURL = r.url
	return apiclient.New(broker)
}
