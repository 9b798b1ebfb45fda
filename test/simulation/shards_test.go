package simulation

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"
)

// shards expects consistent hash exchanges to send each key where they did before
// the crash. That rests on the weights, and on the order of the bindings.
type shards struct {
	outbox outbox
	homes  map[route]string
}

var (
	hashAlgorithms = []string{"ring", "jump"} // also the names of the exchanges
	shardQueues    = []string{"shard 0", "shard 1", "shard 2"}
)

const shardKeys = 12

func newShards(random *rand.Rand) *shards { return &shards{outbox: outbox{next: firstID(random, 0)}} }

func (s *shards) declare(c *client) (err error) {
	for _, name := range hashAlgorithms {
		err = errors.Join(err, c.declareExchange(name, "x-consistent-hash", amqp.Table{"x-algorithm": name}))
	}
	for _, queue := range shardQueues {
		err = errors.Join(err, renewShard(c, queue))
	}
	if err == nil {
		s.homes, err = s.locate(c)
	}
	return err
}

// renewShard makes a queue the last to be bound, with a new weight.
func renewShard(c *client, queue string) error {
	_, err := c.QueueDelete(queue, false, false, false)
	err = errors.Join(err, c.declare(queue, nil))
	for _, exchange := range hashAlgorithms {
		err = errors.Join(err, c.QueueBind(queue, strconv.Itoa(1+c.random.IntN(3)), exchange, false, nil))
	}
	return err
}

// audit skips most lives, as nothing changes between its turns.
func (s *shards) audit(c *client) error {
	if !oneIn(c.random, 8) {
		return nil
	}
	homes, err := s.locate(c)
	if err != nil {
		return err
	}
	if !maps.Equal(homes, s.homes) {
		return fmt.Errorf("%w: hashed keys have moved: they go to %v, want %v", errBroken, homes, s.homes)
	}
	if err := renewShard(c, pick(c.random, shardQueues...)); err != nil {
		return err
	}
	s.homes, err = s.locate(c)
	return err
}

func (s *shards) locate(c *client) (map[route]string, error) {
	probes, homes := shardKeys*len(hashAlgorithms), map[route]string{}
	s.outbox.sent = nil
	if err := s.outbox.send(c, probes, func(id messageID) route {
		n := int(uint32(id)) % probes
		return route{hashAlgorithms[n/shardKeys], strconv.Itoa(n % shardKeys)}
	}); err != nil {
		return nil, err
	}
	arrived := 0
	for _, queue := range shardQueues {
		taken, err := c.take(queue, math.MaxInt)
		for _, r := range taken {
			homes[route{r.Exchange, r.RoutingKey}], arrived, err = queue, arrived+1, errors.Join(err, r.Ack(false))
		}
		if err != nil {
			return nil, err
		}
	}
	if arrived != probes || len(homes) != probes {
		return nil, fmt.Errorf("%w: %d hashed keys gave %d messages, with %d keys", errBroken, probes, arrived, len(homes))
	}
	return homes, c.awaitCommit()
}

func (*shards) clients() []step { return nil }
