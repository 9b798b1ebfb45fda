package catalog

import (
	"slices"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/version"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// Export describes the whole broker, or the named vhost, but for exclusive queues.
func (c *Catalog) Export(vhostName string) (*definitions.File, error) {
	// No permission in the file may refer to a user or a vhost that is not in it.
	c.changing.Lock()
	defer c.changing.Unlock()
	f := &definitions.File{SluiceVersion: version.String(), Parameters: c.Parameters()}
	if vhostName != "" {
		return f, c.exportOne(f, vhostName)
	}
	f.Users, f.Permissions, f.TopicPermissions = c.Users(), c.Permissions(), c.TopicPermissions()
	f.GlobalParameters, f.VHosts = c.GlobalParameters(), []definitions.VHost{}
	for _, v := range c.vhosts.All() {
		metadata := metadataOf(v)
		f.VHosts = append(f.VHosts, definitions.VHost{Name: v.Name(), VHostMetadata: *metadata, Metadata: metadata})
		exportTopology(f, v.Export(), v.Name())
	}
	return f, nil
}

func (c *Catalog) exportOne(f *definitions.File, name string) error {
	v, err := c.vhosts.Get(name)
	if err != nil {
		return err
	}
	f.OriginalVHost, f.Metadata = name, metadataOf(v)
	f.Parameters = slices.DeleteFunc(f.Parameters, func(p definitions.Parameter) bool { return p.VHost != name })
	for i := range f.Parameters {
		f.Parameters[i].VHost = ""
	}
	exportTopology(f, v.Export(), "")
	return nil
}

func metadataOf(v *vhost.VHost) *definitions.VHostMetadata {
	m := v.Metadata()
	return &definitions.VHostMetadata{Description: m.Description, Tags: m.Tags, DefaultQueueType: m.DefaultQueueType, Protected: m.Protected}
}

func exportTopology(f *definitions.File, from vhost.Definitions, label string) {
	for _, p := range from.Policies {
		if !p.Operator {
			f.Policies = append(f.Policies, definitions.Policy{VHost: label, Name: p.Name, Rule: ruleOf(p)})
		}
	}
	for _, q := range from.Queues {
		f.Queues = append(f.Queues, definitions.Queue{
			Name: wire.Text(q.Name), VHost: label, Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: q.Arguments,
		})
	}
	for _, x := range from.Exchanges {
		f.Exchanges = append(f.Exchanges, definitions.Exchange{
			Name: wire.Text(x.Name), VHost: label, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: x.Arguments,
		})
	}
	for _, b := range from.Bindings {
		to := definitions.ToQueue
		if b.ToExchange {
			to = definitions.ToExchange
		}
		f.Bindings = append(f.Bindings, definitions.Binding{
			Source: wire.Text(b.Source), VHost: label, Destination: wire.Text(b.Destination), DestinationType: to,
			RoutingKey: wire.Text(b.Key), Arguments: b.Arguments,
		})
	}
}

func ruleOf(p vhost.Policy) definitions.Rule {
	return definitions.Rule{Pattern: p.Pattern, ApplyTo: p.ApplyTo, Definition: p.Definition, Priority: p.Priority}
}

func policyOf(name string, r definitions.Rule) vhost.Policy {
	return vhost.Policy{Name: name, Pattern: r.Pattern, ApplyTo: r.ApplyTo, Priority: r.Priority, Definition: r.Definition}
}
