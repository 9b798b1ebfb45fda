package catalog

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
)

var errNoVHost = errors.New("there is no such vhost, in the file or in the broker")

// plan is what an import is to add to one vhost.
type plan struct {
	vhost.Definitions
	existing *vhost.VHost // nil if the import creates it
	edits    []func(*vhost.Metadata)
	taken    map[resource]bool        // all that the file has: false if it is left out
	exported map[exportedBinding]bool // the existing ones, once they are needed
}

// resource is an exchange or a queue.
type resource struct{ kind, name string }

func (p *plan) describe(kind, name string) string {
	return fmt.Sprintf("%s %.255q in vhost %.255q", kind, name, p.Name)
}

func (in *importer) plan(name string) *plan {
	p := in.plans[name]
	if p == nil {
		p = &plan{Name: name, taken: map[resource]bool{}}
		p.Edit = func(m *vhost.Metadata) {
			for _, edit := range p.edits {
				edit(m)
			}
		}
		p.existing, _ = in.catalog.vhosts.Get(name)
		in.plans[name] = p
	}
	return p
}

// planFor returns the plan that an entry belongs in, given the vhost that it names.
func (in *importer) planFor(named, kind, entry string) (*plan, error) {
	name := cmp.Or(in.into, named, in.file.OriginalVHost)
	if in.into != "" && named != "" {
		if in.origin = cmp.Or(in.origin, named); named != in.origin {
			return nil, refuse("the file describes vhosts %.255q and %.255q, so it cannot be imported into one", in.origin, named)
		}
	}
	switch {
	case name == "":
		return nil, refuse("%s %.255q names no vhost: import the file into one, or give each entry a \"vhost\"", kind, entry)
	case in.plans[name] == nil && !in.catalog.hasVHost(name):
		return nil, refuse("%s %.255q in vhost %.255q: %v", kind, entry, name, errNoVHost)
	}
	return in.plan(name), nil
}

func (in *importer) planVHosts() error {
	f := in.file
	if in.into != "" {
		if _, err := in.catalog.vhosts.Get(in.into); err != nil {
			return err
		}
	}
	if only := cmp.Or(in.into, f.OriginalVHost); only != "" {
		in.plan(only).setMetadata(f.Metadata)
		in.plan(only).setLimits(f.Limits)
	}
	if in.into != "" {
		return nil
	}
	for _, v := range f.VHosts {
		p := in.plan(v.Name)
		p.setMetadata(v.Metadata)
		p.setMetadata(&v.VHostMetadata)
		if p.setLimits(v.Limits); v.Tracing {
			in.note("tracing of vhost %.255q is not supported", v.Name)
		}
	}
	return nil
}

// setMetadata leaves alone what is not given.
func (p *plan) setMetadata(given *definitions.VHostMetadata) {
	if given == nil {
		return
	}
	p.edits = append(p.edits, func(m *vhost.Metadata) {
		m.Description, m.Protected = cmp.Or(given.Description, m.Description), given.Protected || m.Protected
		if given.DefaultQueueType != undefinedType {
			m.DefaultQueueType = cmp.Or(given.DefaultQueueType, m.DefaultQueueType)
		}
		if len(given.Tags) > 0 {
			m.Tags = given.Tags
		}
	})
}

func (p *plan) setLimits(limits definitions.Limits) {
	if len(limits) > 0 {
		p.edits = append(p.edits, func(m *vhost.Metadata) { m.Limits = limits })
	}
}
