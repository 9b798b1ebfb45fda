package amqp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	pool "github.com/libp2p/go-buffer-pool"
)

const (
	// maxUnsentBytes is far above a step of writing. Only a client that asks for new
	// keys and reads nothing comes near it.
	maxUnsentBytes = 4 * writeStepBytes
	// goodbyeTimeout is for the closing alert, which a client can do without.
	goodbyeTimeout = 100 * time.Millisecond
)

var (
	errNothingArrived = &net.OpError{Op: "read", Net: "tls", Err: os.ErrDeadlineExceeded} // tls.Conn survives only a timeout
	errTLSEnded       = errors.New("TLS has ended")
	errUnsentRecords  = errors.New("the client does not read its TLS records")
)

// tlsSocket makes as few system calls as a plain socket. By itself tls.Conn reads
// and writes a record at a time, and most clients send a record for each message,
// so each message would be a batch of its own.
type tlsSocket struct {
	*tls.Conn
	records records
}

// records is the socket as tls.Conn sees it. After the handshake that is two
// buffers, so it never blocks.
type records struct {
	net.Conn
	buffered bool

	arrived, unread []byte // the reader only; unread is the end of arrived

	mu     sync.Mutex // guards unsent, to which reading adds too
	unsent *pool.Buffer
	spare  *pool.Buffer // empty, unless flush is writing it
}

func newTLSSocket(socket net.Conn, config *tls.Config) *tlsSocket {
	s := new(tlsSocket)
	s.records.Conn, s.records.unsent, s.records.spare = socket, new(pool.Buffer), new(pool.Buffer)
	s.Conn = tls.Server(&s.records, config)
	return s
}

func (s *tlsSocket) handshake(ctx context.Context) error {
	err := s.HandshakeContext(ctx)
	s.records.buffered = true
	return err
}

// abandon follows a failed handshake. Closing with bytes unread would reset the
// connection, and could lose the alert that tells the client why.
func (s *tlsSocket) abandon(deadline time.Time) {
	socket, ok := s.records.Conn.(*net.TCPConn)
	if ok && socket.CloseWrite() == nil && socket.SetReadDeadline(deadline) == nil {
		_, _ = io.Copy(io.Discard, socket)
	}
}

// Read decrypts all that has arrived, and waits only if that is nothing.
func (s *tlsSocket) Read(into []byte) (n int, err error) {
	for {
		for more := 0; n < len(into) && err == nil; n += more {
			more, err = s.Conn.Read(into[n:])
		}
		if n > 0 {
			return n, nil // tls.Conn repeats an error that lasts
		}
		if !errors.Is(err, errNothingArrived) {
			return 0, fmt.Errorf("%w: %w", errTLSEnded, err)
		}
		if err = s.records.await(len(into)); err != nil {
			return 0, err
		}
	}
}

// tlsReadBytes is enough records to fill a buffer, which is what makes that grow.
func tlsReadBytes(bufferBytes int) int { return min(2*max(bufferBytes, minReadBytes), maxReadBytes) }

func (r *records) await(bufferBytes int) error {
	r.arrived = pool.Get(tlsReadBytes(bufferBytes))
	n, err := r.Conn.Read(r.arrived)
	if r.unread = r.arrived[:n]; n > 0 {
		return nil
	}
	r.releaseArrived()
	return err
}

func (r *records) releaseArrived() {
	pool.Put(r.arrived)
	r.arrived, r.unread = nil, nil
}

func (r *records) Read(into []byte) (int, error) {
	if !r.buffered {
		return r.Conn.Read(into)
	}
	if len(r.unread) == 0 {
		return 0, errNothingArrived
	}
	n := copy(into, r.unread)
	if r.unread = r.unread[n:]; len(r.unread) == 0 {
		r.releaseArrived()
	}
	return n, nil
}

func (r *records) Write(record []byte) (int, error) {
	if !r.buffered {
		return r.Conn.Write(record)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unsent.Len() > maxUnsentBytes {
		return 0, errUnsentRecords
	}
	return r.unsent.Write(record)
}

// flush is for one goroutine at a time.
func (r *records) flush() error {
	r.mu.Lock()
	r.unsent, r.spare = r.spare, r.unsent
	r.mu.Unlock()
	defer r.spare.Reset()
	_, err := r.spare.WriteTo(r.Conn)
	return err
}

func (s *tlsSocket) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	if err != nil {
		return 0, err
	}
	return n, s.records.flush()
}

func (s *tlsSocket) writeParts(parts net.Buffers) error {
	if _, err := parts.WriteTo(s.Conn); err != nil {
		return err
	}
	return s.records.flush()
}

func (s *tlsSocket) CloseWrite() error {
	err := s.Conn.CloseWrite()
	return errors.Join(err, s.SetWriteDeadline(time.Now().Add(goodbyeTimeout)), s.records.flush())
}

func (s *tlsSocket) Close() error {
	_ = s.CloseWrite() // the client may have gone
	return s.records.Close()
}
