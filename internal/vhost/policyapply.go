package vhost

import (
	"maps"
	"regexp"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
)

// followed is the policies of one queue or exchange. Either may be nil.
type followed struct{ policy, operator *policy }

// Applied names the policies that a queue or an exchange follows.
type Applied struct {
	Policy, OperatorPolicy string
	Definition             wire.Table // the two merged; nil without either
}

func (p *policy) value(key string) any {
	if p == nil {
		return nil
	}
	return p.Definition[key]
}

func (f followed) applied() (a Applied) {
	if f.policy != nil {
		a.Policy, a.Definition = f.policy.Name, f.policy.Definition
	}
	if f.operator != nil {
		a.OperatorPolicy, a.Definition = f.operator.Name, withEntries(a.Definition, f.operator.Definition)
		for name, value := range f.operator.Definition {
			if key := findPolicyKey(name); key != nil {
				a.Definition[name] = key.resolve(classicType, nil, f.policy.value(name), value)
			}
		}
	}
	return a
}

func withEntries(table, more wire.Table) wire.Table {
	merged := make(wire.Table, len(table)+len(more))
	maps.Copy(merged, table)
	maps.Copy(merged, more)
	return merged
}

// follow needs v.mu.
func (v *VHost) follow(name string, suits func(*policy) bool) (f followed) {
	for _, p := range v.policies {
		place := &f.policy
		if p.Operator {
			place = &f.operator
		}
		if *place == nil && p.pattern.Matches(name) && suits(p) {
			*place = p
		}
	}
	return f
}

func (p *policy) suitsExchanges() bool {
	return !p.Operator && (p.ApplyTo == toAll || p.ApplyTo == toExchanges)
}

// suitsPolicy passes over what RabbitMQ would, so that a catch-all max-length does
// not start to cut streams. A policy that is plainly meant for this queue counts.
func (spec *QueueSpec) suitsPolicy(p *policy) bool {
	queueType := spec.queueType()
	switch {
	case isReplyQueue(spec.Name):
		return false
	case p.ApplyTo != toAll && p.ApplyTo != toQueues:
		return p.ApplyTo == toQueueType[queueType]
	}
	foreign := slices.ContainsFunc(policyKeys, func(key policyKey) bool {
		return slices.Contains(key.foreignTo, queueType) && p.Definition[key.name] != nil && spec.Arguments[key.argument()] == nil
	})
	return !foreign || p.Pattern == "^"+regexp.QuoteMeta(spec.Name)+"$" || p.Pattern == "^"+spec.Name+"$"
}

// withPolicies returns the settings of a queue that follows f, given those of its
// arguments alone. A key that the queue would refuse as an argument is left out.
func (spec *QueueSpec) withPolicies(own *queueSettings, f followed) *queueSettings {
	if f == (followed{}) {
		return own
	}
	settings, arguments := own, spec.Arguments
	for i := range policyKeys {
		key := &policyKeys[i]
		byPolicy, byOperator := f.policy.value(key.name), f.operator.value(key.name)
		if key.inert || (byPolicy == nil && byOperator == nil) {
			continue
		}
		tried := withEntries(arguments, wire.Table{key.argument(): key.resolve(spec.queueType(), arguments[key.argument()], byPolicy, byOperator)})
		if next := new(queueSettings); next.parse(&argumentReader{Table: tried}) == nil {
			settings, arguments = next, tried
		}
	}
	settings.followed = f
	return settings
}

// applyPolicies needs v.mu. It cannot fail, so it comes last in a change.
func (v *VHost) applyPolicies() {
	if !v.policiesChanged {
		return
	}
	v.policiesChanged = false
	for _, x := range v.exchanges {
		v.configureExchange(x)
	}
	for _, q := range v.queues {
		if f := v.follow(q.name, q.spec.suitsPolicy); f != q.settings.Load().followed {
			own, _ := v.parseQueueSpec(&q.spec) // it has passed once
			v.reconfigure(q, q.spec.withPolicies(own, f))
		}
	}
	v.generation.Add(1)
}

func (v *VHost) reconfigure(q *queueNode, settings *queueSettings) {
	old := q.settings.Load()
	settings.undertaker = old.undertaker
	if q.stream != nil {
		q.logs[0].SetLimits(settings.limits)
	} else {
		q.queue.Reconfigure(v.queueOptions(q, settings))
	}
	if q.settings.Store(settings); settings.expires != old.expires {
		v.watchExpiry(q)
	}
}

// configureExchange keeps a timeline once there is one, as it may hold messages.
func (v *VHost) configureExchange(x *exchangeNode) {
	x.followed = v.follow(x.name, (*policy).suitsExchanges)
	if x.alternate, x.hasAlternate = alternateOf(x.spec.Arguments); !x.hasAlternate {
		x.alternate, x.hasAlternate = x.followed.policy.value(alternateArgument).(string)
	}
	_, byArgument, _ := x.spec.routing()
	byPolicy, _, _ := wire.Table{"": x.followed.policy.value(delayedMessageKey)}.Bool("")
	if x.delays = byArgument || byPolicy; x.delays && x.delayer == nil {
		v.addDelayer(x, v.store.NewTimeline(x.durable))
		v.stageExchange(x)
	}
}
