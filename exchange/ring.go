package exchange

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// ringPlacement places destinations by name: a hash moves only to a destination
// that was added, or away from one that was removed, whatever the order.
//
// It is weighted rendezvous hashing, which acts as a ring with infinitely many
// points. For a given hash each destination draws an exponentially distributed
// distance, divided by its weight, and the nearest wins. Stored points would
// need thousands for each unit of weight to split as evenly. The price is that
// pick looks at every destination; jumpPlacement does not.
type ringPlacement[D Destination] struct {
	members bag[*claim[D], ringMember] // the claims with a share
}

type ringMember struct {
	nameHash      uint64
	inverseWeight float64
}

func (p *ringPlacement[D]) add(c *claim[D]) {
	if c.share() > 0 {
		p.members.add(c, ringMember{
			nameHash:      xxhash.Sum64String(c.destination.RingName()),
			inverseWeight: 1 / float64(c.weight),
		})
	}
}

func (p *ringPlacement[D]) promote(c *claim[D]) { p.add(c) }

func (p *ringPlacement[D]) remove(c *claim[D]) {
	if c.share() > 0 {
		p.members.remove(c)
	}
}

func (p *ringPlacement[D]) pick(hash uint64) *claim[D] {
	if p.members.isEmpty() {
		return nil
	}
	return p.members.keys[nearestMember(p.members.values, hash)]
}

func nearestMember(members []ringMember, hash uint64) (nearest int) {
	shortest := math.Inf(1)
	for i, member := range members {
		// The sum, unlike an exclusive or, is not 0 for a key equal to the name.
		draw := uniform(hash + member.nameHash)
		// -log(x) is at least 1-x, which rules out most members without it.
		if (1-draw)*member.inverseWeight >= shortest {
			continue
		}
		if distance := -math.Log(draw) * member.inverseWeight; distance < shortest {
			nearest, shortest = i, distance
		}
	}
	return nearest
}
