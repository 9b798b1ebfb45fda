package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// Import adds what a definitions file describes, in one commit, or refuses it and
// changes nothing. With intoVHost all goes into that vhost. It returns a sentence for
// each thing that it left out, or that has no effect.
//
// Users, permissions, policies and parameters replace those of their names. A queue
// or an exchange that exists must be as described.
func (c *Catalog) Import(text []byte, intoVHost string) (unsupported []string, err error) {
	file, err := readSource(text)
	if err != nil {
		return nil, err
	}
	if intoVHost == "" {
		c.hashPasswords(file.Users)
	}
	in := c.newImport(file, intoVHost)
	if err := c.changeWith(in.stage, in.commit); err != nil {
		return nil, err
	}
	return in.unsupported, nil
}

// hashPasswords comes before the import takes its turn, which would keep a change
// such as deleting a user waiting for every hash. It leaves a fault to be refused.
func (c *Catalog) hashPasswords(users []definitions.User) {
	for i := range users {
		if u := &users[i]; u.Password != "" && u.PasswordHash == "" && len(u.Password) <= maxPasswordBytes {
			_, old := c.credentials(u.Name)
			hashed := old.Replace(u.Password)
			u.Password, u.PasswordHash, u.HashingAlgorithm = "", hashed.Hash(), hashed.Algorithm()
		}
	}
}

// source is a file that has been read.
type source struct {
	*definitions.File
	ignored []string
}

func readSource(text []byte) (source, error) {
	file, ignored, err := definitions.Parse(text)
	if err != nil {
		return source{}, refuse("%v", err)
	}
	return source{file, ignored}, nil
}

func refuse(format string, args ...any) error {
	return wire.Errorf(wire.PreconditionFailed, format, args...)
}

// importer stages a file's entries in the catalog, and plans the rest for each vhost.
type importer struct {
	catalog *Catalog
	file    source
	into    string // the vhost that takes all, if any
	origin  string // with into, the one vhost that the entries name

	// fromSettings is the user whose password a start-up file does not replace.
	fromSettings string

	plans          map[string]*plan
	leftOutUser    string
	notedArguments map[string]bool
	unsupported    []string
}

func (c *Catalog) newImport(file source, into string) *importer {
	return &importer{
		catalog: c, file: file, into: into,
		plans: map[string]*plan{}, notedArguments: map[string]bool{}, unsupported: file.ignored,
	}
}

func (in *importer) note(format string, args ...any) {
	in.unsupported = append(in.unsupported, fmt.Sprintf(format, args...))
}

func (in *importer) stage() error {
	f := in.file
	if err := in.planVHosts(); err != nil {
		return err
	}
	if in.into != "" {
		if len(f.Users)+len(f.Permissions)+len(f.TopicPermissions)+len(f.GlobalParameters) > 0 {
			in.note("users, permissions and global parameters were left out, as they are not part of a vhost")
		}
	} else if err := in.stageBroker(); err != nil {
		return err
	}
	return cmp.Or(each(f.Parameters, in.addParameter), each(f.Policies, in.addPolicy),
		each(f.Exchanges, in.addExchange), each(f.Queues, in.addQueue), each(f.Bindings, in.addBinding))
}

func (in *importer) stageBroker() error {
	f := in.file
	return cmp.Or(each(f.Users, in.addUser), each(f.GlobalParameters, in.addGlobalParameter),
		each(f.Permissions, func(p definitions.Permission) error {
			return addGrant(in, &in.catalog.permissions, &permission{Permission: p})
		}),
		each(f.TopicPermissions, func(t definitions.TopicPermission) error {
			return addGrant(in, &in.catalog.topics, &topicPermission{TopicPermission: t})
		}))
}

func each[T any](entries []T, add func(T) error) error {
	for _, entry := range entries {
		if err := add(entry); err != nil {
			return err
		}
	}
	return nil
}

func (in *importer) commit(also ...store.Change) error {
	var all []vhost.Definitions
	for _, name := range slices.Sorted(maps.Keys(in.plans)) {
		all = append(all, in.plans[name].Definitions)
	}
	err := in.catalog.vhosts.Import(all, also...)
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		return refuse("%s", refusal.Reason)
	}
	return err
}

func (in *importer) addUser(u definitions.User) error {
	c := in.catalog
	if done, used := c.setups.latest(setupKey); u.Name == auth.GuestUser && used && done.Administrator != "" && !c.hasUser(u.Name) {
		in.leftOutUser = u.Name
		in.note("user %q was left out, as the first administrator has taken its place", u.Name)
		return nil
	}
	if u.Name != "" && u.Name == in.fromSettings && c.hasUser(u.Name) {
		in.note("user %q keeps its password and tags, as it is the first administrator", u.Name)
		return nil
	}
	if _, err := auth.ParsePassword(u.HashingAlgorithm, u.PasswordHash); errors.Is(err, auth.ErrUnknownAlgorithm) {
		in.note("the password of user %.255q was left out: %v", u.Name, err)
		u.PasswordHash, u.HashingAlgorithm = "", ""
		if old, exists := c.users.latest(userKey(u.Name)); exists {
			u.PasswordHash, u.HashingAlgorithm = old.PasswordHash, old.HashingAlgorithm
		}
	}
	_, err := c.stageUser(u)
	return err
}

func addGrant[T entry](in *importer, t *table[T], grant T) error {
	k := grant.key()
	switch {
	case k.user != "" && k.user == in.leftOutUser:
		return nil
	case !in.catalog.hasUser(k.user):
		return invalid(k, errors.New("there is no such user, in the file or in the broker"))
	case in.plans[k.vhost] == nil && !in.catalog.hasVHost(k.vhost):
		return invalid(k, errNoVHost)
	}
	_, err := t.put(grant)
	return err
}

func (in *importer) addGlobalParameter(g definitions.GlobalParameter) error {
	// RabbitMQ's notes to itself would mislead another one that imports our export.
	if g.Name == "internal_cluster_id" || g.Name == "imported_definition_hash_value" {
		return nil
	}
	if strings.HasPrefix(g.Name, "mqtt_") {
		in.note("%s has no effect: Sluice has no MQTT", globalKey(g.Name))
	}
	_, err := in.catalog.globals.put(&globalParameter{g})
	return err
}

func (in *importer) addParameter(p definitions.Parameter) error {
	to, err := in.planFor(p.VHost, "parameter", p.Name)
	if err != nil {
		return err
	}
	switch p.VHost = to.Name; p.Component {
	case definitions.LimitsComponent:
		limits, err := limitsIn(p)
		to.setLimits(limits)
		return err
	case definitions.OperatorPolicyComponent:
		policy, err := operatorPolicyIn(p)
		in.planPolicy(to, "operator policy", policy)
		return err
	}
	in.note("%s has no effect: the component is not supported", keyOfParameter(p))
	_, err = in.catalog.parameters.put(&parameter{p})
	return err
}

func (in *importer) addPolicy(p definitions.Policy) error {
	to, err := in.planFor(p.VHost, "policy", p.Name)
	if err == nil {
		in.planPolicy(to, "policy", policyOf(p.Name, p.Rule))
	}
	return err
}

func (in *importer) planPolicy(to *plan, kind string, p vhost.Policy) {
	if keys := p.Unsupported(); len(keys) > 0 {
		in.note("%s has keys with no effect: %q", to.describe(kind, p.Name), keys)
	}
	to.Policies = append(to.Policies, p)
}
