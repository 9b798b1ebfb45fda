package amqp

import (
	"sync"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// census counts what is open, and holds users and vhosts to their limits. A limit
// that is lowered closes nothing.
type census struct {
	mu              sync.Mutex // guards the rest, and is taken last of all
	userConnections headcount[*auth.Account]
	userChannels    headcount[*auth.Account]
	vhostClients    headcount[*vhost.VHost]

	connectionsOpened, connectionsClosed uint64
	channelsOpened, channelsClosed       uint64
	loginsRefused                        uint64
}

// headcount keeps no key whose count is zero.
type headcount[K comparable] map[K]int

func (h *headcount[K]) add(key K, change int) {
	if *h == nil {
		*h = headcount[K]{}
	}
	if (*h)[key] += change; (*h)[key] == 0 {
		delete(*h, key)
	}
}

func (h headcount[K]) reached(key K, limit int) bool { return limit >= 0 && h[key] >= limit }

func (c *census) openConnection(user *auth.Account, v *vhost.VHost) error {
	userLimit, _ := user.Limits()
	vhostLimit, limited := v.Metadata().Limits[vhost.MaxConnections]
	c.mu.Lock()
	defer c.mu.Unlock()
	if limited && c.vhostClients.reached(v, int(vhostLimit)) {
		return wire.Errorf(wire.NotAllowed, "access to vhost '%s' refused for user '%s': connection limit (%d) is reached", v.Name(), user.Name(), vhostLimit)
	}
	if c.userConnections.reached(user, userLimit) {
		return wire.Errorf(wire.NotAllowed, "connection refused for user '%s': user connection limit (%d) is reached", user.Name(), userLimit)
	}
	c.userConnections.add(user, 1)
	c.vhostClients.add(v, 1)
	c.connectionsOpened++
	return nil
}

func (c *census) closeConnection(user *auth.Account, v *vhost.VHost) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.userConnections.add(user, -1)
	c.vhostClients.add(v, -1)
	c.connectionsClosed++
}

func (c *census) openChannel(user *auth.Account) error {
	_, limit := user.Limits()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.userChannels.reached(user, limit) {
		return wire.Errorf(wire.NotAllowed, "number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)", user.Name(), limit)
	}
	c.userChannels.add(user, 1)
	c.channelsOpened++
	return nil
}

func (c *census) closeChannel(user *auth.Account) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.userChannels.add(user, -1)
	c.channelsClosed++
}

func (c *census) refuseLogin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loginsRefused++
}

func (c *census) totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Totals{
		Connections: int(c.connectionsOpened - c.connectionsClosed), Channels: int(c.channelsOpened - c.channelsClosed),
		ConnectionsOpened: c.connectionsOpened, ConnectionsClosed: c.connectionsClosed,
		ChannelsOpened: c.channelsOpened, ChannelsClosed: c.channelsClosed, LoginsRefused: c.loginsRefused,
	}
}
