package exchange

import "math/bits"

// jumpPlacement gives each claim one bucket per unit of its share, in the order
// of binding, and picks a bucket by jump consistent hashing (Lamping and Veach).
// A new claim takes only its share, but removing one renumbers the buckets
// after it and so moves most hashes.
type jumpPlacement[D Destination] struct {
	claims  []*claim[D] // oldest first; nil where one was removed
	removed int
	// sums is a Fenwick tree: sums[i] adds up the shares in the slots from
	// i&(i+1) to i, so changing a share and finding a bucket are logarithmic.
	sums    []int64
	buckets int64
}

func (p *jumpPlacement[D]) add(c *claim[D]) {
	c.slot = len(p.claims)
	sum := c.share()
	for i := c.slot - 1; i >= c.slot&(c.slot+1); i = i&(i+1) - 1 {
		sum += p.sums[i]
	}
	p.claims, p.sums = append(p.claims, c), append(p.sums, sum)
	p.buckets += c.share()
}

func (p *jumpPlacement[D]) promote(c *claim[D]) { p.resize(c.slot, c.share()) }

func (p *jumpPlacement[D]) remove(c *claim[D]) {
	p.resize(c.slot, -c.share())
	p.claims[c.slot] = nil
	p.removed++
	if (len(p.claims)-p.removed)*shrinkFactor < len(p.claims) {
		p.compact()
	}
}

func (p *jumpPlacement[D]) resize(slot int, change int64) {
	for i := slot; i < len(p.sums); i |= i + 1 {
		p.sums[i] += change
	}
	p.buckets += change
}

// compact drops the empty slots. They have no buckets, so no hash moves.
func (p *jumpPlacement[D]) compact() {
	claims := p.claims
	*p = jumpPlacement[D]{}
	for _, c := range claims {
		if c != nil {
			p.add(c)
		}
	}
}

func (p *jumpPlacement[D]) pick(hash uint64) *claim[D] {
	if p.buckets == 0 {
		return nil
	}
	bucket, slot := jumpBucket(hash, p.buckets), 0
	for span := 1 << (bits.Len(uint(len(p.sums))) - 1); span > 0; span /= 2 {
		if last := slot + span - 1; last < len(p.sums) && p.sums[last] <= bucket {
			bucket -= p.sums[last]
			slot += span
		}
	}
	return p.claims[slot]
}

// jumpBucket follows hash from bucket to bucket, as it would move if they were
// added one at a time, and returns the last one that exists.
func jumpBucket(hash uint64, buckets int64) (bucket int64) {
	const seedStep = 0x9E3779B97F4A7C15 // 2^64 divided by the golden ratio
	for {
		hash += seedStep
		next := float64(bucket+1) / uniform(hash)
		if next >= float64(buckets) {
			return bucket
		}
		bucket = int64(next)
	}
}
