package httpapi

import (
	"encoding/base64"
	"encoding/json/jsontext"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// envelope is what routing looks at.
type envelope struct {
	RoutingKey string         `json:"routing_key"`
	Properties jsontext.Value `json:"properties"`
}

func (r *request) messageIn(e envelope) (*message.Message, error) {
	name := r.exchangeNamed("name")
	if _, err := r.vhost.Exchange(name); err != nil {
		return nil, asMissing(err, notFound("exchange_not_found"))
	}
	if err := checkName("routing key", e.RoutingKey); err != nil {
		return nil, err
	}
	encoded, err := parseProperties(e.Properties)
	return &message.Message{Exchange: []byte(name), RoutingKey: []byte(e.RoutingKey), Properties: encoded}, err
}

// refusedPublish is a 400, as RabbitMQ answers on this route alone.
func refusedPublish(err error) error { return badRequest("%d %v", wire.AccessRefused, err) }

func (r *request) publish() error {
	// Send checks this too, but only once the body has taken its memory.
	if name := r.path["name"]; !r.account.May(r.vhost.Name(), auth.Write, name) {
		return refusedPublish(wire.Errorf(wire.AccessRefused, "write access to exchange '%s' in vhost '%s' refused for user '%s'", name, r.vhost.Name(), r.account.Name()))
	}
	var body struct {
		envelope
		Payload  string `json:"payload"`
		Encoding string `json:"payload_encoding"`
	}
	if err := r.decodeUpTo(r.largeBodyLimit(), &body, "routing_key", "payload", "payload_encoding"); err != nil {
		return err
	}
	m, err := r.messageIn(body.envelope)
	if err != nil {
		return err
	}
	if m.Body, err = decodePayload(body.Payload, body.Encoding); err != nil {
		return err
	}
	if most := r.options.MaxMessageBytes; int64(len(m.Body)) > most {
		return badRequest("message size %d is larger than configured max size %d", len(m.Body), most)
	}
	routed, err := r.vhost.Send(r.client(), m)
	if hasCode(err, wire.AccessRefused) {
		return refusedPublish(err)
	} else if err != nil {
		return err
	}
	return r.send(struct {
		Routed bool `json:"routed"`
	}{routed})
}

func decodePayload(payload, encoding string) ([]byte, error) {
	switch encoding {
	case "string":
		return []byte(payload), nil
	case "base64":
		body, err := base64.StdEncoding.DecodeString(payload)
		if err != nil {
			return nil, badRequest("payload: %v", err)
		}
		return body, nil
	}
	return nil, badRequest("payload_encoding must be string or base64")
}

type explanation struct {
	Routed bool     `json:"routed"`
	Queues []string `json:"queues"`
	Steps  []step   `json:"steps"`
}

type step struct {
	Exchange      string        `json:"exchange"`
	Type          string        `json:"type"`
	Bindings      []bindingInfo `json:"bindings"`
	Alternate     *string       `json:"alternate_exchange,omitzero"`
	UsedAlternate bool          `json:"used_alternate"`
	Delays        bool          `json:"delays"`
}

func (r *request) explain() error {
	var body envelope
	if err := r.decode(&body); err != nil {
		return err
	}
	m, err := r.messageIn(body)
	if err != nil {
		return err
	}
	way, err := r.vhost.Explain(r.client(), m)
	if err != nil {
		return err
	}
	e := explanation{Routed: len(way.Queues) > 0}
	for _, name := range way.Queues {
		e.Queues = append(e.Queues, wire.Text(name))
	}
	for _, passed := range way.Steps {
		s := step{Exchange: wire.Text(passed.Exchange), Type: passed.Type, UsedAlternate: passed.UsedAlternate, Delays: passed.Delays}
		if passed.HasAlternate {
			s.Alternate = new(wire.Text(passed.Alternate))
		}
		for _, b := range passed.Bindings {
			s.Bindings = append(s.Bindings, describeBinding(bindingItem{r.vhost.Name(), b}))
		}
		e.Steps = append(e.Steps, s)
	}
	return r.send(e)
}
