package httpapi

import (
	"cmp"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

type exchangeInfo struct {
	Name       string        `json:"name"`
	VHost      string        `json:"vhost"`
	Type       string        `json:"type"`
	Durable    bool          `json:"durable"`
	AutoDelete bool          `json:"auto_delete"`
	Internal   bool          `json:"internal"`
	Arguments  wire.Table    `json:"arguments"`
	Policy     string        `json:"policy,omitzero"`
	Stats      exchangeStats `json:"message_stats"`
}

type exchangeStats struct {
	In      uint64 `json:"publish_in"`
	InRate  rate   `json:"publish_in_details"`
	Out     uint64 `json:"publish_out"`
	OutRate rate   `json:"publish_out_details"`
}

type exchangeItem = inVHost[vhost.ExchangeReport]

func (r *request) describeExchange(in exchangeItem) exchangeInfo {
	x := in.item
	before, window := r.since(func(then *sample) exchangeReading { return then.exchanges[x.ID] })
	return exchangeInfo{
		Name: wire.Text(x.Name), VHost: in.vhost, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete,
		Internal: x.Internal, Arguments: x.Arguments, Policy: x.Policy,
		Stats: exchangeStats{x.In, window.rate(x.In, before.in), x.Out, window.rate(x.Out, before.out)},
	}
}

func (r *request) listExchanges() error {
	return r.list(r.fromEachVHost((*vhost.VHost).Exchanges), func(x exchangeItem) string { return x.item.Name }, r.describeExchange)
}

func (r *request) getExchange() error {
	x, err := r.vhost.Exchange(r.exchangeNamed("name"))
	return r.found(r.describeExchange(exchangeItem{r.vhost.Name(), x}), err)
}

func (r *request) putExchange() error {
	var body struct {
		Type       string     `json:"type"`
		Durable    flag       `json:"durable"`
		AutoDelete flag       `json:"auto_delete"`
		Internal   flag       `json:"internal"`
		Arguments  wire.Table `json:"arguments"`
	}
	name := r.exchangeNamed("name")
	if err := cmp.Or(r.decode(&body), checkName("name", name)); err != nil {
		return err
	}
	_, absent := r.vhost.Exchange(name)
	return r.stored(absent != nil, r.vhost.DeclareExchange(r.client(), vhost.ExchangeSpec{
		Name: name, Type: cmp.Or(body.Type, exchange.Direct), Durable: bool(body.Durable),
		AutoDelete: bool(body.AutoDelete), Internal: bool(body.Internal), Arguments: body.Arguments,
	}))
}

func (r *request) deleteExchange() error {
	name := r.exchangeNamed("name")
	ifUnused, err := r.switchedOn("if-unused")
	if _, absent := r.vhost.Exchange(name); err != nil || absent != nil {
		return r.deleted(cmp.Or(err, absent))
	}
	return r.deleted(r.vhost.DeleteExchange(r.client(), name, ifUnused))
}
