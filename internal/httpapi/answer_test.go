package httpapi

import (
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// pipeListener accepts one end of a pipe, which has no buffer to hide a slow reader.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestAnAnswerLastsWhileItProgresses(t *testing.T) {
	const pieces = 10
	for pause, whole := range map[time.Duration]bool{writeTimeout / 3: true, 2 * writeTimeout: false} {
		synctest.Test(t, func(t *testing.T) {
			server := &http.Server{ReadTimeout: readTimeout, WriteTimeout: writeTimeout}
			server.Handler = http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
				r := &request{in: in, out: newAnswer(w)}
				_, err := r.readBody(maxTableBytes)
				time.Sleep(time.Hour) // a long redrive
				if err == nil && in.Context().Err() == nil {
					_, _ = r.out.Write(make([]byte, pieces*pieceBytes))
				}
			})
			listener := make(pipeListener)
			go func() { _ = server.Serve(listener) }()
			defer func() { _ = server.Close() }()
			client, accepted := net.Pipe()
			listener <- accepted
			_, err := io.WriteString(client, "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}")
			for i := 0; i < pieces && err == nil; i++ {
				_, err = io.CopyN(io.Discard, client, pieceBytes)
				time.Sleep(pause)
			}
			if (err == nil) != whole {
				t.Errorf("with pauses of %v: %v", pause, err)
			}
		})
	}
}
