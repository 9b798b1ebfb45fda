package vhost

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/wire"
)

const maxPolicyBytes = 64 << 10

// What a policy may apply to.
const (
	toAll       = "all"
	toQueues    = "queues"
	toExchanges = "exchanges"
)

var toQueueType = map[string]string{classicType: "classic_queues", quorumType: "quorum_queues", streamType: "streams"}

// Policy gives settings to the queues, streams or exchanges whose names match.
// Each of those follows one policy and one operator policy at most.
type Policy struct {
	Name, Pattern string
	ApplyTo       string // empty for all
	Priority      int64
	Definition    wire.Table
	Operator      bool
}

// policy never changes, so a new pointer means a new policy.
type policy struct {
	Policy
	pattern auth.Pattern
	bytes   int64 // its part of the footprint
}

func byPolicyName(a, b *policy) int { return strings.Compare(a.definitionName(), b.definitionName()) }

func byPrecedence(a, b *policy) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), byPolicyName(a, b))
}

// Unsupported lists the keys that have no effect.
func (p Policy) Unsupported() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Definition)), func(name string) bool {
		key := findPolicyKey(name)
		return key != nil && !key.inert
	})
}

func (v *VHost) refusePolicy(p *Policy, reason string) error {
	return wire.Errorf(wire.PreconditionFailed, "invalid %s: %s", v.describe("policy", p.Name), reason)
}

// compilePolicy lets unknown keys pass.
func (v *VHost) compilePolicy(p Policy) (*policy, error) {
	if err := checkName("policy", p.Name); err != nil {
		return nil, err
	}
	p.ApplyTo = cmp.Or(p.ApplyTo, toAll)
	targets := append([]string{toAll, toQueues, toExchanges}, slices.Sorted(maps.Values(toQueueType))...)
	pattern, err := auth.CompilePattern(p.Pattern)
	switch {
	case err != nil:
		return nil, v.refusePolicy(&p, err.Error())
	case !slices.Contains(targets, p.ApplyTo):
		return nil, v.refusePolicy(&p, "apply-to must be one of "+strings.Join(targets, ", "))
	case len(p.Definition) == 0:
		return nil, v.refusePolicy(&p, "no policy provided")
	case len(p.Definition.Encode()) > maxPolicyBytes:
		return nil, v.refusePolicy(&p, "its definition is longer than 64 KiB")
	}
	for i := range policyKeys {
		key := &policyKeys[i]
		if value, given := p.Definition[key.name]; given {
			if reason := key.objection(value, p.Operator); reason != "" {
				return nil, v.refusePolicy(&p, "key '"+key.name+"': "+reason)
			}
		}
	}
	return &policy{p, pattern, p.footprint()}, nil
}

// Policies lists the policies, or the operator policies, by name.
func (v *VHost) Policies(operator bool) (all []Policy) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for _, p := range slices.SortedFunc(slices.Values(v.policies), byPolicyName) {
		if p.Operator == operator {
			all = append(all, p.Policy)
		}
	}
	return all
}

// PutPolicy adds or replaces a policy, which takes effect at once.
func (v *VHost) PutPolicy(p Policy) (created bool, err error) {
	for _, name := range p.Unsupported() {
		if findPolicyKey(name) == nil {
			return false, v.refusePolicy(&p, "'"+name+"' is not a recognised policy setting")
		}
	}
	err = v.change(func() error {
		added, err := v.putPolicies([]Policy{p})
		if created = added > 0; err == nil {
			v.applyPolicies()
		}
		return err
	})
	return created, err
}

// putPolicies stages all or none, and leaves applying them to the caller.
func (v *VHost) putPolicies(all []Policy) (added int, err error) {
	if len(all) == 0 {
		return 0, nil
	}
	byName := map[string]*policy{}
	for _, p := range v.policies {
		byName[p.definitionName()] = p
	}
	for _, p := range all {
		compiled, err := v.compilePolicy(p)
		if err == nil {
			err = v.checkSpeed(compiled)
		}
		if byName[p.definitionName()] = compiled; err != nil {
			return 0, err
		}
	}
	if added = len(byName) - len(v.policies); added > 0 {
		if err := v.footprint.checkRoom("a policy"); err != nil {
			return 0, err
		}
	}
	for _, p := range all {
		v.stage(settingDefinition, p.definitionName(), byName[p.definitionName()].definition())
	}
	v.setPolicies(slices.SortedFunc(maps.Values(byName), byPrecedence))
	return added, nil
}

// DeletePolicy deletes a policy or an operator policy, with its effects.
func (v *VHost) DeletePolicy(name string, operator bool) error {
	return v.change(func() error {
		at := slices.IndexFunc(v.policies, func(p *policy) bool { return p.Name == name && p.Operator == operator })
		if at < 0 {
			return v.notFound("policy", name)
		}
		v.stage(settingDefinition, v.policies[at].definitionName(), nil)
		v.setPolicies(slices.Concat(v.policies[:at], v.policies[at+1:]))
		v.applyPolicies()
		return nil
	})
}

func (v *VHost) setPolicies(all []*policy) {
	v.footprint.add(policiesFootprint(all) - policiesFootprint(v.policies))
	v.policies = all
	v.backtracking.Store(new(slices.DeleteFunc(slices.Clone(all), func(p *policy) bool { return !p.pattern.Backtracks() })))
}

// Patterns are matched under v.mu, and at each start. So a pattern and a name that
// are slow together never meet: whichever comes second is refused.

func (v *VHost) checkSpeed(p *policy) error {
	if !p.pattern.Backtracks() {
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(v.queues)), maps.Keys(v.exchanges))
	deadline := time.Now().Add(time.Second + time.Duration(len(names))*100*time.Microsecond)
	for _, name := range names {
		if p.pattern.IsSlowOn(name) || time.Now().After(deadline) {
			return v.refusePolicy(&p.Policy, "its pattern takes too long to match names such as '"+name+"'")
		}
	}
	return nil
}

// checkSpeedOf needs no lock.
func (v *VHost) checkSpeedOf(kind, name string) error {
	for _, p := range *v.backtracking.Load() {
		if p.pattern.IsSlowOn(name) {
			return wire.Errorf(wire.PreconditionFailed, "the pattern of policy '%s' takes too long to match %s", p.Name, v.describe(kind, name))
		}
	}
	return nil
}
