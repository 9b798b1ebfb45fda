package wire

// ConnectionStart is connection.start.
type ConnectionStart struct {
	VersionMajor     uint8
	VersionMinor     uint8
	ServerProperties Table
	Mechanisms       string
	Locales          string
}

func (*ConnectionStart) id() MethodID { return ConnectionStartID }
func (m *ConnectionStart) fields(c *codec) {
	c.octet(&m.VersionMajor)
	c.octet(&m.VersionMinor)
	c.table(&m.ServerProperties)
	c.longString(&m.Mechanisms)
	c.longString(&m.Locales)
}

// ConnectionStartOk is connection.start-ok.
type ConnectionStartOk struct {
	ClientProperties Table
	Mechanism        string
	Response         string
	Locale           string
}

func (*ConnectionStartOk) id() MethodID { return ConnectionStartOkID }
func (m *ConnectionStartOk) fields(c *codec) {
	c.table(&m.ClientProperties)
	c.shortString(&m.Mechanism)
	c.longString(&m.Response)
	c.shortString(&m.Locale)
}

// ConnectionTune is connection.tune.
type ConnectionTune struct {
	ChannelMax       uint16
	FrameMax         uint32
	HeartbeatSeconds uint16
}

func (*ConnectionTune) id() MethodID { return ConnectionTuneID }
func (m *ConnectionTune) fields(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.HeartbeatSeconds)
}

// ConnectionTuneOk is connection.tune-ok.
type ConnectionTuneOk struct {
	ChannelMax       uint16
	FrameMax         uint32
	HeartbeatSeconds uint16
}

func (*ConnectionTuneOk) id() MethodID { return ConnectionTuneOkID }
func (m *ConnectionTuneOk) fields(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.HeartbeatSeconds)
}

// ConnectionOpen is connection.open.
type ConnectionOpen struct {
	VirtualHost string
}

func (*ConnectionOpen) id() MethodID { return ConnectionOpenID }
func (m *ConnectionOpen) fields(c *codec) {
	c.shortString(&m.VirtualHost)
	c.shortString(new(string))
	c.bits()
}

// ConnectionOpenOk is connection.open-ok.
type ConnectionOpenOk struct{}

func (*ConnectionOpenOk) id() MethodID    { return ConnectionOpenOkID }
func (*ConnectionOpenOk) fields(c *codec) { c.shortString(new(string)) }

// ConnectionClose is connection.close.
type ConnectionClose struct {
	Code  ReplyCode
	Text  string
	Cause MethodID
}

func (*ConnectionClose) id() MethodID { return ConnectionCloseID }
func (m *ConnectionClose) fields(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.long((*uint32)(&m.Cause))
}

// ConnectionCloseOk is connection.close-ok.
type ConnectionCloseOk struct{}

func (*ConnectionCloseOk) id() MethodID  { return ConnectionCloseOkID }
func (*ConnectionCloseOk) fields(*codec) {}

// ConnectionBlocked is connection.blocked.
type ConnectionBlocked struct {
	Reason string
}

func (*ConnectionBlocked) id() MethodID      { return ConnectionBlockedID }
func (m *ConnectionBlocked) fields(c *codec) { c.shortString(&m.Reason) }

// ConnectionUnblocked is connection.unblocked.
type ConnectionUnblocked struct{}

func (*ConnectionUnblocked) id() MethodID  { return ConnectionUnblockedID }
func (*ConnectionUnblocked) fields(*codec) {}

// ConnectionUpdateSecret is connection.update-secret.
type ConnectionUpdateSecret struct {
	Secret string
	Reason string
}

func (*ConnectionUpdateSecret) id() MethodID { return ConnectionUpdateSecretID }
func (m *ConnectionUpdateSecret) fields(c *codec) {
	c.longString(&m.Secret)
	c.shortString(&m.Reason)
}

// ConnectionUpdateSecretOk is connection.update-secret-ok.
type ConnectionUpdateSecretOk struct{}

func (*ConnectionUpdateSecretOk) id() MethodID  { return ConnectionUpdateSecretOkID }
func (*ConnectionUpdateSecretOk) fields(*codec) {}
