package apiclient

import (
	"bufio"
	"net"
	"sync"
	"time"
)

const (
	batchBytes = 64 << 10
	batchDelay = time.Millisecond
)

// batchingConn gathers writes, as the client library flushes after every message.
type batchingConn struct {
	net.Conn

	mu       sync.Mutex // guards the rest
	buffered *bufio.Writer
	flushDue bool
}

func newBatchingConn(socket net.Conn) net.Conn {
	return &batchingConn{Conn: socket, buffered: bufio.NewWriterSize(socket, batchBytes)}
}

func (c *batchingConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.flushDue {
		c.flushDue = true
		time.AfterFunc(batchDelay, c.flush)
	}
	return c.buffered.Write(data)
}

func (c *batchingConn) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flushDue = false
	_ = c.buffered.Flush() // the next write fails too, and so does the library's reader
}
