package wire

// MoveExchange is the name that an administrator publishes to in order to put a
// message from another broker into the one queue that the routing key names.
// The message's origin goes ahead of its body, so its properties stay untouched:
//
//	exchange shortstr | routing key shortstr | body
const MoveExchange = "amq.sluice.move"

// MaxOriginBytes is the most that goes ahead of a moved message's body.
const MaxOriginBytes = 2 * (1 + 255)

// AppendOrigin appends what goes ahead of a moved message's body.
func AppendOrigin(dst, exchange, routingKey []byte) []byte {
	return appendShortString(appendShortString(dst, exchange), routingKey)
}

// CutOrigin splits what was published to MoveExchange.
func CutOrigin(published []byte) (exchange, routingKey, body []byte, ok bool) {
	exchange, rest, _ := cutShortString(published)
	routingKey, body, ok = cutShortString(rest)
	return exchange, routingKey, body, ok
}
