package wire

// ExchangeDeclare is exchange.declare.
type ExchangeDeclare struct {
	Exchange                                       string
	Type                                           string
	Passive, Durable, AutoDelete, Internal, NoWait bool
	Arguments                                      Table
}

func (*ExchangeDeclare) id() MethodID { return ExchangeDeclareID }
func (m *ExchangeDeclare) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Exchange)
	c.shortString(&m.Type)
	c.bits(&m.Passive, &m.Durable, &m.AutoDelete, &m.Internal, &m.NoWait)
	c.table(&m.Arguments)
}

// ExchangeDeclareOk is exchange.declare-ok.
type ExchangeDeclareOk struct{}

func (*ExchangeDeclareOk) id() MethodID  { return ExchangeDeclareOkID }
func (*ExchangeDeclareOk) fields(*codec) {}

// ExchangeDelete is exchange.delete.
type ExchangeDelete struct {
	Exchange         string
	IfUnused, NoWait bool
}

func (*ExchangeDelete) id() MethodID { return ExchangeDeleteID }
func (m *ExchangeDelete) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Exchange)
	c.bits(&m.IfUnused, &m.NoWait)
}

// ExchangeDeleteOk is exchange.delete-ok.
type ExchangeDeleteOk struct{}

func (*ExchangeDeleteOk) id() MethodID  { return ExchangeDeleteOkID }
func (*ExchangeDeleteOk) fields(*codec) {}

// ExchangeBind is exchange.bind.
type ExchangeBind struct {
	Destination string
	Source      string
	RoutingKey  string
	NoWait      bool
	Arguments   Table
}

func (*ExchangeBind) id() MethodID { return ExchangeBindID }
func (m *ExchangeBind) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Destination)
	c.shortString(&m.Source)
	c.shortString(&m.RoutingKey)
	c.bits(&m.NoWait)
	c.table(&m.Arguments)
}

// ExchangeBindOk is exchange.bind-ok.
type ExchangeBindOk struct{}

func (*ExchangeBindOk) id() MethodID  { return ExchangeBindOkID }
func (*ExchangeBindOk) fields(*codec) {}

// ExchangeUnbind is exchange.unbind.
type ExchangeUnbind struct {
	Destination string
	Source      string
	RoutingKey  string
	NoWait      bool
	Arguments   Table
}

func (*ExchangeUnbind) id() MethodID { return ExchangeUnbindID }
func (m *ExchangeUnbind) fields(c *codec) {
	c.ticket()
	c.shortString(&m.Destination)
	c.shortString(&m.Source)
	c.shortString(&m.RoutingKey)
	c.bits(&m.NoWait)
	c.table(&m.Arguments)
}

// ExchangeUnbindOk is exchange.unbind-ok.
type ExchangeUnbindOk struct{}

func (*ExchangeUnbindOk) id() MethodID  { return ExchangeUnbindOkID }
func (*ExchangeUnbindOk) fields(*codec) {}
