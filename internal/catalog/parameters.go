package catalog

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
)

// parameter is of a component that Sluice lacks. It is kept only to be exported
// again. Limits and operator policies are their vhost's, and only look like parameters.
type parameter struct{ definitions.Parameter }

func (p *parameter) key() key                          { return keyOfParameter(p.Parameter) }
func (p *parameter) definition() definitions.Parameter { return p.Parameter }
func (p *parameter) compile() error                    { return compact(p.Name, &p.Value) }

func keyOfParameter(p definitions.Parameter) key { return parameterKey(p.VHost, p.Component, p.Name) }

// compact checks a named value, and replaces it by a copy without white space.
func compact(name string, value *jsontext.Value) error {
	if name == "" {
		return errNoName
	}
	if *value = value.Clone(); value.Compact() != nil {
		return errors.New("it has no value")
	}
	return nil
}

// Parameters returns all parameters, by vhost, component and name.
func (c *Catalog) Parameters() []definitions.Parameter {
	all := list(c, &c.parameters, (*parameter).definition)
	for _, v := range c.vhosts.All() {
		all = append(all, builtInParameters(v)...)
	}
	slices.SortFunc(all, func(a, b definitions.Parameter) int { return keyOfParameter(a).compare(keyOfParameter(b)) })
	return all
}

func builtInParameters(v *vhost.VHost) (all []definitions.Parameter) {
	add := func(component, name string, value jsontext.Value) {
		all = append(all, definitions.Parameter{VHost: v.Name(), Component: component, Name: name, Value: value})
	}
	if limits := v.Metadata().Limits; len(limits) > 0 {
		add(definitions.LimitsComponent, definitions.LimitsParameter, encode(definitions.Limits(limits)))
	}
	for _, p := range v.Policies(true) {
		add(definitions.OperatorPolicyComponent, p.Name, encode(ruleOf(p)))
	}
	return all
}

func encode[T definitions.Limits | definitions.Rule | string](value T) jsontext.Value {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // these types cannot fail
	return text
}

// Parameter returns one parameter.
func (c *Catalog) Parameter(vhostName, component, name string) (definitions.Parameter, error) {
	v, err := c.vhosts.Get(vhostName)
	if err != nil {
		return definitions.Parameter{}, err
	}
	for _, p := range builtInParameters(v) {
		if p.Component == component && p.Name == name {
			return p, nil
		}
	}
	return find(c, &c.parameters, parameterKey(vhostName, component, name), (*parameter).definition)
}

// PutParameter sets a vhost's limits or an operator policy. It refuses any other
// component, which would have no effect.
func (c *Catalog) PutParameter(p definitions.Parameter) (created bool, err error) {
	v, err := c.vhosts.Get(p.VHost)
	if err != nil {
		return false, err
	}
	switch p.Component {
	case definitions.LimitsComponent:
		limits, err := limitsIn(p)
		if err == nil {
			err = c.editVHostLimits(p.VHost, func(old map[string]int64) map[string]int64 {
				created = len(old) == 0
				return limits
			})
		}
		return created, err
	case definitions.OperatorPolicyComponent:
		policy, err := operatorPolicyIn(p)
		if err != nil {
			return false, err
		}
		return v.PutPolicy(policy)
	}
	return false, invalid(keyOfParameter(p), errors.New("the component is not supported"))
}

func limitsIn(p definitions.Parameter) (definitions.Limits, error) {
	limits, err := p.Limits()
	if err != nil {
		return nil, invalid(keyOfParameter(p), err)
	}
	return limits, nil
}

func operatorPolicyIn(p definitions.Parameter) (vhost.Policy, error) {
	rule, err := p.Rule()
	if err != nil {
		return vhost.Policy{}, invalid(keyOfParameter(p), err)
	}
	policy := policyOf(p.Name, rule)
	policy.Operator = true
	return policy, nil
}

// DeleteParameter deletes a parameter of any component.
func (c *Catalog) DeleteParameter(vhostName, component, name string) error {
	if _, err := c.Parameter(vhostName, component, name); err != nil {
		return err
	}
	switch component {
	case definitions.LimitsComponent:
		return c.ClearVHostLimit(vhostName, "")
	case definitions.OperatorPolicyComponent:
		v, err := c.vhosts.Get(vhostName)
		if err != nil {
			return err
		}
		return v.DeletePolicy(name, true)
	}
	return c.change(func() error { return c.parameters.remove(parameterKey(vhostName, component, name)) })
}
