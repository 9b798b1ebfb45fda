package amqp

import (
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/queue"
)

// delivery is a message that awaits the client's answer.
type delivery struct {
	tag        uint64
	receipt    queue.Receipt
	sentMillis uint64
	consumer   *consumer // nil once answered
}

// unackedList is a channel's deliveries in tag order. An answered one leaves a
// hole until the holes are half of the list, so answers in any order are cheap.
type unackedList struct {
	deliveries []delivery
	first      int // all before it are holes
	holes      int
}

// maxIdleDeliveries bounds the memory that an empty list keeps.
const maxIdleDeliveries = 4096

func (u *unackedList) add(d delivery) { u.deliveries = append(u.deliveries, d) }

func (u *unackedList) len() int { return len(u.deliveries) - u.holes }

// find returns the delivery with that tag or, with multiple, all up to it, holes
// included.
func (u *unackedList) find(tag uint64, multiple bool) (deliveries []delivery, known bool) {
	live := u.deliveries[u.first:]
	if tag == 0 && multiple {
		return live, true
	}
	at := 0
	if len(live) == 0 || live[0].tag != tag {
		at, known = slices.BinarySearchFunc(live, tag, func(d delivery, tag uint64) int { return cmp.Compare(d.tag, tag) })
		if !known || live[at].consumer == nil {
			return nil, false
		}
	}
	if multiple {
		return live[:at+1], true
	}
	return live[at : at+1], true
}

func (u *unackedList) remove(d *delivery) {
	d.consumer = nil
	u.holes++
}

// tidy follows a run of removals.
func (u *unackedList) tidy() {
	for u.first < len(u.deliveries) && u.deliveries[u.first].consumer == nil {
		u.first++
	}
	if u.holes > len(u.deliveries)/2 {
		u.closeHoles()
	}
}

// restore puts back deliveries whose answers were rolled back.
func (u *unackedList) restore(answers []answer) {
	if len(answers) == 0 {
		return
	}
	u.closeHoles()
	for _, a := range answers {
		u.add(a.delivery)
	}
	slices.SortFunc(u.deliveries, func(a, b delivery) int { return cmp.Compare(a.tag, b.tag) })
}

func (u *unackedList) closeHoles() {
	u.deliveries = slices.DeleteFunc(u.deliveries, func(d delivery) bool { return d.consumer == nil })
	u.first, u.holes = 0, 0
	if len(u.deliveries) == 0 && cap(u.deliveries) > maxIdleDeliveries {
		u.deliveries = nil
	}
}
