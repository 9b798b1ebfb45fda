package httpapi

import (
	"cmp"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// policyKind has the routes that policies and operator policies share.
type policyKind struct{ operator bool }

var userPolicies, operatorPolicies = policyKind{operator: false}, policyKind{operator: true}

func (k policyKind) inScope(r *request) (all []definitions.Policy) {
	for _, v := range r.enteredVHosts() {
		for _, p := range v.Policies(k.operator) {
			all = append(all, definitions.Policy{
				VHost: v.Name(), Name: p.Name, Pattern: p.Pattern, ApplyTo: p.ApplyTo, Definition: p.Definition, Priority: p.Priority,
			})
		}
	}
	return all
}

func (k policyKind) list(r *request) error {
	return r.listAll(k.inScope(r), func(p definitions.Policy) string { return p.Name })
}

func (k policyKind) get(r *request) error {
	for _, policy := range k.inScope(r) {
		if policy.Name == r.path["name"] {
			return r.send(policy)
		}
	}
	return errNoObject
}

func (k policyKind) put(r *request) error {
	var body struct {
		Pattern    string     `json:"pattern"`
		ApplyTo    string     `json:"apply-to,case:ignore"`
		Priority   integer    `json:"priority"`
		Definition wire.Table `json:"definition"`
	}
	if err := cmp.Or(r.decode(&body, "pattern", "definition"), checkName("name", r.path["name"])); err != nil {
		return err
	}
	return r.stored(r.vhost.PutPolicy(vhost.Policy{
		Name: r.path["name"], Pattern: body.Pattern, ApplyTo: cmp.Or(body.ApplyTo, "all"),
		Priority: int64(body.Priority), Definition: body.Definition, Operator: k.operator,
	}))
}

func (k policyKind) delete(r *request) error {
	return r.deleted(r.vhost.DeletePolicy(r.path["name"], k.operator))
}
