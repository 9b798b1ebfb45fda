package wire

// BasicQos is basic.qos.
type BasicQos struct {
	PrefetchSize  uint32
	PrefetchCount uint16
	Global        bool
}

func (*BasicQos) id() MethodID { return BasicQosID }
func (m *BasicQos) fields(c *codec) {
	c.long(&m.PrefetchSize)
	c.short(&m.PrefetchCount)
	c.bits(&m.Global)
}

// BasicQosOk is basic.qos-ok.
type BasicQosOk struct{}

func (*BasicQosOk) id() MethodID  { return BasicQosOkID }
func (*BasicQosOk) fields(*codec) {}

// BasicConsume is basic.consume.
type BasicConsume struct {
	Queue                             string
	ConsumerTag                       string
	NoLocal, NoAck, Exclusive, NoWait bool
	Arguments                         Table
}

func (*BasicConsume) id() MethodID { return BasicConsumeID }
func (m *BasicConsume) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Queue)
	c.shortString(&m.ConsumerTag)
	c.bits(&m.NoLocal, &m.NoAck, &m.Exclusive, &m.NoWait)
	c.table(&m.Arguments)
}

// BasicConsumeOk is basic.consume-ok.
type BasicConsumeOk struct {
	ConsumerTag string
}

func (*BasicConsumeOk) id() MethodID      { return BasicConsumeOkID }
func (m *BasicConsumeOk) fields(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicCancel is basic.cancel.
type BasicCancel struct {
	ConsumerTag string
	NoWait      bool
}

func (*BasicCancel) id() MethodID { return BasicCancelID }
func (m *BasicCancel) fields(c *codec) {
	c.shortString(&m.ConsumerTag)
	c.bits(&m.NoWait)
}

// BasicCancelOk is basic.cancel-ok.
type BasicCancelOk struct {
	ConsumerTag string
}

func (*BasicCancelOk) id() MethodID      { return BasicCancelOkID }
func (m *BasicCancelOk) fields(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicReturn is basic.return.
type BasicReturn struct {
	Code       ReplyCode
	Text       string
	Exchange   string
	RoutingKey string
}

func (*BasicReturn) id() MethodID { return BasicReturnID }
func (m *BasicReturn) fields(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
}

// BasicGet is basic.get.
type BasicGet struct {
	Queue string
	NoAck bool
}

func (*BasicGet) id() MethodID { return BasicGetID }
func (m *BasicGet) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Queue)
	c.bits(&m.NoAck)
}

// BasicGetOk is basic.get-ok.
type BasicGetOk struct {
	DeliveryTag  uint64
	Redelivered  bool
	Exchange     string
	RoutingKey   string
	MessageCount uint32
}

func (*BasicGetOk) id() MethodID { return BasicGetOkID }
func (m *BasicGetOk) fields(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Redelivered)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
	c.long(&m.MessageCount)
}

// BasicGetEmpty is basic.get-empty.
type BasicGetEmpty struct{}

func (*BasicGetEmpty) id() MethodID    { return BasicGetEmptyID }
func (*BasicGetEmpty) fields(c *codec) { c.shortString(new(string)) }

// BasicRecoverAsync is basic.recover-async.
type BasicRecoverAsync struct {
	Requeue bool
}

func (*BasicRecoverAsync) id() MethodID      { return BasicRecoverAsyncID }
func (m *BasicRecoverAsync) fields(c *codec) { c.bits(&m.Requeue) }

// BasicRecover is basic.recover.
type BasicRecover struct {
	Requeue bool
}

func (*BasicRecover) id() MethodID      { return BasicRecoverID }
func (m *BasicRecover) fields(c *codec) { c.bits(&m.Requeue) }

// BasicRecoverOk is basic.recover-ok.
type BasicRecoverOk struct{}

func (*BasicRecoverOk) id() MethodID  { return BasicRecoverOkID }
func (*BasicRecoverOk) fields(*codec) {}
