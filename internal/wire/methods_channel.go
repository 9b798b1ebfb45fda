package wire

// ChannelOpen is channel.open.
type ChannelOpen struct{}

func (*ChannelOpen) id() MethodID    { return ChannelOpenID }
func (*ChannelOpen) fields(c *codec) { c.shortString(new(string)) }

// ChannelOpenOk is channel.open-ok.
type ChannelOpenOk struct{}

func (*ChannelOpenOk) id() MethodID    { return ChannelOpenOkID }
func (*ChannelOpenOk) fields(c *codec) { c.longString(new(string)) }

// ChannelFlow is channel.flow.
type ChannelFlow struct {
	Active bool
}

func (*ChannelFlow) id() MethodID      { return ChannelFlowID }
func (m *ChannelFlow) fields(c *codec) { c.bits(&m.Active) }

// ChannelFlowOk is channel.flow-ok.
type ChannelFlowOk struct {
	Active bool
}

func (*ChannelFlowOk) id() MethodID      { return ChannelFlowOkID }
func (m *ChannelFlowOk) fields(c *codec) { c.bits(&m.Active) }

// ChannelClose is channel.close.
type ChannelClose struct {
	Code  ReplyCode
	Text  string
	Cause MethodID
}

func (*ChannelClose) id() MethodID { return ChannelCloseID }
func (m *ChannelClose) fields(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.long((*uint32)(&m.Cause))
}

// ChannelCloseOk is channel.close-ok.
type ChannelCloseOk struct{}

func (*ChannelCloseOk) id() MethodID  { return ChannelCloseOkID }
func (*ChannelCloseOk) fields(*codec) {}

// AccessRequest is access.request.
type AccessRequest struct {
	Realm string
}

func (*AccessRequest) id() MethodID { return AccessRequestID }
func (m *AccessRequest) fields(c *codec) {
	c.shortString(&m.Realm)
	c.bits()
}

// AccessRequestOk is access.request-ok.
type AccessRequestOk struct {
	Ticket uint16
}

func (*AccessRequestOk) id() MethodID      { return AccessRequestOkID }
func (m *AccessRequestOk) fields(c *codec) { c.short(&m.Ticket) }

// ConfirmSelect is confirm.select.
type ConfirmSelect struct {
	NoWait bool
}

func (*ConfirmSelect) id() MethodID      { return ConfirmSelectID }
func (m *ConfirmSelect) fields(c *codec) { c.bits(&m.NoWait) }

// ConfirmSelectOk is confirm.select-ok.
type ConfirmSelectOk struct{}

func (*ConfirmSelectOk) id() MethodID  { return ConfirmSelectOkID }
func (*ConfirmSelectOk) fields(*codec) {}
