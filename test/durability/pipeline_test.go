package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errNotOnce = errors.New("an input was not processed exactly once")

// pipeline is workers who turn each input from a group into a result in another
// stream, and who roll back or die at random.
type pipeline struct {
	acksApart bool // the planted fault: result and ack are two transactions

	promised map[int]bool // results that were committed or read
	results  int          // how many the stream held at the start of the round
}

// check expects each input to be either waiting or processed.
func (p *pipeline) check(c *client) error {
	c.declare("inputs", "", "", streamType)
	c.declare("workers", "", "", amqp.Table{"x-source-stream": "inputs"})
	c.declare("results", "", "", streamType)
	results, waiting := c.look("results", true), c.look("workers", false)
	processed, pending := map[int]int{}, map[int]int{}
	for _, d := range results {
		processed[numberOf(d)]++
	}
	for _, d := range waiting {
		pending[numberOf(d)]++
	}
	inputs := c.count("inputs")
	for n := range inputs {
		if processed[n]+pending[n] != 1 {
			return fmt.Errorf("%w: %d has %d results and is waiting %d times", errNotOnce, n, processed[n], pending[n])
		}
	}
	for n := range p.promised {
		if processed[n] == 0 {
			return fmt.Errorf("%w: the result of %d is lost", errNotOnce, n)
		}
	}
	if p.results = len(results); p.results+len(waiting) != inputs {
		return fmt.Errorf("%w: %d results and %d waiting, from %d inputs", errNotOnce, p.results, len(waiting), inputs)
	}
	return nil
}

func (p *pipeline) start(r *round) {
	r.run(func(c *client, _ *rand.Rand) error { return p.follow(r, c) })
	r.feed("inputs", func(int, *amqp.Publishing) {})
	for range 3 {
		r.run(func(c *client, random *rand.Rand) error { return p.work(r, c, random) })
	}
}

func (p *pipeline) follow(r *round, c *client) error {
	deliveries, err := c.consume("results", "", 2*inputsPerRound, amqp.Table{"x-stream-offset": p.results})
	if err != nil {
		return err
	}
	count := p.results
	for d := range deliveries {
		count++
		r.note(func() error {
			p.promised[numberOf(d)] = true
			r.reached(count)
			return nil
		})
	}
	return errConsumerEnded
}

// work goes on when the round is over, so that the crash finds commits under way.
func (p *pipeline) work(r *round, c *client, random *rand.Rand) error {
	deliveries, err := c.consume("workers", "", 5, nil)
	if err = errors.Join(err, c.Tx()); err != nil {
		return err
	}
	for d := range deliveries {
		err := c.Publish("", "results", false, false, numbered(numberOf(d)))
		if p.acksApart {
			err = errors.Join(err, c.TxCommit())
		}
		if err = errors.Join(err, d.Ack(false)); err != nil {
			return err
		}
		switch luck := random.IntN(100); {
		case luck < 1:
			return c.sock.Close()
		case luck < 3: // dies without hearing how the commit ends
			r.clients.Go(func() { _ = c.sock.Close() })
			_ = c.TxCommit()
			return nil
		case luck < 8:
			err = errors.Join(c.TxRollback(), d.Reject(true), c.TxCommit())
		default:
			if err = c.TxCommit(); err == nil {
				r.note(func() error {
					p.promised[numberOf(d)] = true
					return nil
				})
			}
		}
		if err != nil {
			return err
		}
	}
	return errConsumerEnded
}

func TestPipelineYieldsEachResultOnce(t *testing.T) {
	t.Parallel()
	underEachCrash(t, func(t *testing.T, random *rand.Rand, start starter) error {
		return playRounds(t, random, start, &pipeline{promised: map[int]bool{}})
	})
}

func TestPipelineRepeatsResultsIfItAcksApart(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	wantBroken(t, playRounds(t, random, powerCuts(t, random), &pipeline{acksApart: true, promised: map[int]bool{}}), errNotOnce)
}
