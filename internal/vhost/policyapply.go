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
		// A stream's own retention is no consent to a limit that is meant for queues.
		return p.Definition[key.name] != nil && slices.Contains(key.foreignTo, queueType) &&
			(queueType == streamType || spec.Arguments[key.argument()] == nil)
	})
	return !foreign || p.Pattern == "^"+regexp.QuoteMeta(spec.Name)+"$" || p.Pattern == "^"+spec.Name+"$"
}

// withPolicies returns the settings of a queue that follows f, given those of its
// arguments alone. A key that the queue would refuse as an argument is left out.
func (spec *QueueSpec) withPolicies(own *queueSettings, f followed) *queueSettings {
	if f == (followed{}) {
		return own
	}
	var given []wire.Table
	all := withEntries(spec.Arguments, nil)
	for i := range policyKeys {
		key := &policyKeys[i]
		if byPolicy, byOperator := f.policy.value(key.name), f.operator.value(key.name); !key.inert && (byPolicy != nil || byOperator != nil) {
			name := key.argument()
			all[name] = key.resolve(spec.queueType(), spec.Arguments[name], byPolicy, byOperator)
			given = append(given, wire.Table{name: all[name]})
		}
	}
	settings := parseSettings(all)
	if arguments := spec.Arguments; settings == nil {
		settings = own
		for _, entry := range given {
			tried := withEntries(arguments, entry)
			if parsed := parseSettings(tried); parsed != nil {
				settings, arguments = parsed, tried
			}
		}
	}
	settings.followed = f
	return settings
}

// parseSettings returns nil if the arguments are not valid.
func parseSettings(arguments wire.Table) *queueSettings {
	if settings := new(queueSettings); settings.parse(&argumentReader{Table: arguments}) == nil {
		return settings
	}
	return nil
}

// applyPolicies needs v.mu, which holds up routing, so it looks only at what the
// policies that came or went can affect. It cannot fail, so it comes last in a change.
func (v *VHost) applyPolicies() {
	added, removed := missingFrom(v.applied, v.policies), missingFrom(v.policies, v.applied)
	if len(added)+len(removed) == 0 {
		return
	}
	v.applied = v.policies
	affected := func(name string, f followed) bool {
		return slices.Contains(removed, f.policy) || slices.Contains(removed, f.operator) ||
			slices.ContainsFunc(added, func(p *policy) bool { return p.pattern.Matches(name) })
	}
	for _, x := range v.exchanges {
		if affected(x.name, x.followed) {
			v.configureExchange(x)
		}
	}
	for _, q := range v.queues {
		if old := q.settings.Load().followed; affected(q.name, old) {
			if f := v.follow(q.name, q.spec.suitsPolicy); f != old {
				v.reconfigure(q, q.spec.withPolicies(parseSettings(q.spec.Arguments), f))
			}
		}
	}
	v.generation.Add(1)
}

// missingFrom takes both lists by precedence.
func missingFrom(these, all []*policy) []*policy {
	return slices.DeleteFunc(slices.Clone(all), func(p *policy) bool {
		at, found := slices.BinarySearchFunc(these, p, byPrecedence)
		return found && these[at] == p
	})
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
