package simulation

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// patience is how long a life may take. It should take milliseconds.
const patience = 30 * time.Second

// errBroken marks a broken promise. Unlike a lost connection, no crash excuses it.
var errBroken = errors.New("broken promise")

// life is the clients' side of one broker, from its start to its crash.
type life struct {
	url, httpAddress string
	began            time.Time
	frameBytes       int        // 0 leaves it to the broker
	random           *rand.Rand // the world's goroutine only

	steps   atomic.Int64  // that the clients have finished
	stepped chan struct{} // capacity 1
	doomed  atomic.Bool   // set before the crash, which explains errors from then on
	failed  chan struct{} // closed with the first error
	running sync.WaitGroup

	mu    sync.Mutex // guards the rest
	lines []line
	err   error
}

func newLife(url, httpAddress string, random *rand.Rand) *life {
	return &life{
		url: url, httpAddress: httpAddress, began: time.Now(), random: random,
		stepped: make(chan struct{}, 1), failed: make(chan struct{}),
	}
}

// line is a connection on which writes vanish once the broker has gone. A failed
// write would make the client drop answers that it has yet to read.
type line struct{ *net.TCPConn }

func (l line) Write(data []byte) (int, error) {
	_, _ = l.TCPConn.Write(data)
	return len(data), nil
}

func (l *life) connect() (*client, error) {
	conn, err := amqp.DialConfig(l.url, amqp.Config{FrameSize: l.frameBytes, Dial: func(network, address string) (net.Conn, error) {
		socket, err := net.DialTimeout(network, address, patience)
		if err != nil {
			return nil, err
		}
		added := line{socket.(*net.TCPConn)}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lines = append(l.lines, added)
		// A long run would otherwise use up the ports.
		return added, added.SetLinger(0)
	}})
	if err != nil {
		return nil, err
	}
	c, err := (&client{conn: conn, random: rand.New(rand.NewPCG(l.random.Uint64(), 0))}).fork()
	if err != nil {
		return nil, err
	}
	return c, c.Confirm(false)
}

// step is what one client does over and over.
type step func(*client) error

func (l *life) run(c *client, next step) {
	l.running.Go(func() {
		for {
			if err := next(c); err != nil {
				if !l.doomed.Load() || errors.Is(err, errBroken) {
					l.fail(err)
				}
				return
			}
			l.steps.Add(1)
			select {
			case l.stepped <- struct{}{}:
			default:
			}
		}
	})
}

func (l *life) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
		close(l.failed)
	}
}

// await returns early if the life fails.
func (l *life) await(event <-chan struct{}) (happened bool) {
	select {
	case <-event:
		return true
	case <-l.failed:
		return false
	}
}

func (l *life) awaitSteps(steps int) {
	for going := true; going && l.steps.Load() < int64(steps); {
		going = l.await(l.stepped)
	}
}

// idleUntilUpkeep returns just before a broker first notes its synced commit and
// reclaims space, so that the load meets those.
func (l *life) idleUntilUpkeep() { time.Sleep(time.Until(l.began.Add(990 * time.Millisecond))) }

// hangUp lets each client read all that has reached it, and then the end.
func (l *life) hangUp() {
	l.doomed.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, open := range l.lines {
		// These fail only on a line that is closed already.
		_, _ = open.SetWriteDeadline(time.Now()), open.CloseRead()
	}
}

// end returns once the models hold all that the clients were told.
func (l *life) end() error {
	l.hangUp()
	l.running.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func checkHealth(httpAddress string) error {
	monitor := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := monitor.Get("http://" + httpAddress + "/healthz")
	if err != nil {
		return err
	}
	report, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%w: the broker is not healthy: %s", errBroken, report)
	}
	return errors.Join(err, response.Body.Close())
}
