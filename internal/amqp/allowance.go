package amqp

import "math"

const (
	// freeDeliveries may be unacknowledged however short memory is.
	freeDeliveries = 256
	allowanceStep  = 1024
	// deliveryBytes is about what one costs, here and in its queue.
	deliveryBytes = 128
)

// allowance is how many unacknowledged deliveries, past the free ones, a consumer
// has memory for.
type allowance int

// coversAnother takes more memory if it has to. What no prefetch count could ask
// for gets only half of the share.
func (a *allowance) coversAnother(of *share, unacked int, w waker) bool {
	if unacked < freeDeliveries+int(*a) {
		return true
	}
	if (unacked > math.MaxUint16 && of.halfFull()) || !of.takeOrWait(allowanceStep*deliveryBytes, w) {
		return false
	}
	*a += allowanceStep
	return true
}

func (a *allowance) trim(of *share, unacked int) {
	if spare := (int(*a) - max(unacked-freeDeliveries, 0)) / allowanceStep * allowanceStep; spare > 0 {
		*a -= allowance(spare)
		of.add(-spare * deliveryBytes)
	}
}
