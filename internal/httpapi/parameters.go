package httpapi

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"

	"github.com/sluicemq/sluice/internal/definitions"
)

func (r *request) listParameters() error {
	return r.listAll(slices.DeleteFunc(r.catalog.Parameters(), func(p definitions.Parameter) bool {
		visible := r.isAdministrator() || r.account.MayEnter(p.VHost)
		return !visible || !r.pathAllows("component", p.Component) || !r.pathAllows("vhost", p.VHost)
	}), func(p definitions.Parameter) string { return p.Name })
}

func (r *request) getParameter() error {
	return r.found(r.catalog.Parameter(r.path["vhost"], r.path["component"], r.path["name"]))
}

// reservedFor keeps a policymaker from changing as a parameter what has a route for
// administrators only.
func (r *request) reservedFor(wildcard string, values ...string) error {
	if slices.Contains(values, r.path[wildcard]) && !r.isAdministrator() {
		return errNotAdministrator
	}
	return nil
}

func (r *request) checkComponent() error {
	return r.reservedFor("component", definitions.LimitsComponent, definitions.OperatorPolicyComponent)
}

func (r *request) checkGlobalName() error {
	return r.reservedFor("name", definitions.ClusterNameParameter)
}

func (r *request) parameterValue() (jsontext.Value, error) {
	var body struct {
		Value jsontext.Value `json:"value"`
	}
	err := cmp.Or(r.decode(&body, "value"), checkName("name", r.path["name"]))
	return body.Value, err
}

func (r *request) putParameter() error {
	value, err := r.parameterValue()
	if err := cmp.Or(r.checkComponent(), err); err != nil {
		return err
	}
	return r.stored(r.catalog.PutParameter(definitions.Parameter{
		VHost: r.path["vhost"], Component: r.path["component"], Name: r.path["name"], Value: value,
	}))
}

func (r *request) deleteParameter() error {
	if err := r.checkComponent(); err != nil {
		return err
	}
	return r.deleted(r.catalog.DeleteParameter(r.path["vhost"], r.path["component"], r.path["name"]))
}

func (r *request) listGlobalParameters() error {
	return r.listAll(r.catalog.GlobalParameters(), func(p definitions.GlobalParameter) string { return p.Name })
}

func (r *request) getGlobalParameter() error {
	return r.found(r.catalog.GlobalParameter(r.path["name"]))
}

func (r *request) putGlobalParameter() error {
	value, err := r.parameterValue()
	if err := cmp.Or(r.checkGlobalName(), err); err != nil {
		return err
	}
	return r.stored(r.catalog.PutGlobalParameter(definitions.GlobalParameter{Name: r.path["name"], Value: value}))
}

func (r *request) deleteGlobalParameter() error {
	if err := r.checkGlobalName(); err != nil {
		return err
	}
	return r.deleted(r.catalog.DeleteGlobalParameter(r.path["name"]))
}
