package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

// noun is a kind of object that a broker has.
type noun struct {
	command      string // what follows "sluice"
	name, plural string // in a sentence
	route        string // under /api
	global       bool   // it belongs to no vhost
	keys         []key  // what names one, after its vhost
	columns      []column
	sample       string // keys for examples

	// The rest is for nouns that stray from /api/ROUTE/VHOST/KEY..., and may be nil.

	fetch  func(s *session, keys []string) ([]object, error) // all, or at least those whose keys start so
	locate func(s *session, keys []string) apiclient.Path    // where one is
	only   func(object) bool                                 // which objects of the route are of this kind
	guard  func(s *session, keys []string) (deletion, error) // looks before a deletion
}

// key is an argument that names an object, and the member that holds it.
type key struct{ argument, member string }

var byName = []key{{"NAME", "name"}}

// deletion is what deleting an object entails.
type deletion struct {
	loss       string   // a clause for the user to confirm; empty if nothing is lost
	conditions []string // for the broker to check, such as if-empty
}

func (n *noun) family(short string, commands ...*cobra.Command) *cobra.Command {
	words := strings.Fields(n.command)
	parent := family(words[len(words)-1], short, commands...)
	if !strings.HasSuffix(n.command, "y") {
		parent.Aliases = []string{parent.Name() + "s"}
	} else {
		parent.Aliases = []string{strings.TrimSuffix(parent.Name(), "y") + "ies"}
	}
	return parent
}

func (n *noun) path(s *session, keys ...string) apiclient.Path {
	switch {
	case n.locate != nil:
		return n.locate(s, keys)
	case n.global:
		return apiclient.API(n.route).Join(keys...)
	}
	return apiclient.API(n.route, s.vhost).Join(keys...)
}

// all returns the objects whose keys start with those given. If members are
// named, the broker may leave out the others.
func (n *noun) all(s *session, keys []string, members ...string) (objects []object, err error) {
	if n.fetch != nil {
		objects, err = n.fetch(s, keys)
	} else {
		objects, err = s.list(n.listPath(s, members))
	}
	if apiclient.IsNotFound(err) && !n.global && !s.everyVHost {
		err = vhosts.notFound(s, s.vhost)
	}
	return slices.DeleteFunc(objects, func(o object) bool { return !n.matches(s, o, keys) }), err
}

func (n *noun) listPath(s *session, members []string) apiclient.Path {
	path := apiclient.API(n.route)
	if !n.global && !s.everyVHost {
		path = path.Join(s.vhost)
	}
	if len(members) == 0 {
		return path
	}
	members = append(members, "vhost", "type")
	for _, key := range n.keys {
		members = append(members, key.member)
	}
	return path.With("columns", strings.Join(slices.Compact(slices.Sorted(slices.Values(members))), ","))
}

func (n *noun) matches(s *session, o object, keys []string) bool {
	for i, key := range keys {
		if o.text(n.keys[i].member) != key {
			return false
		}
	}
	return (n.global || s.everyVHost || o.text("vhost") == s.vhost) && (n.only == nil || n.only(o))
}

// one returns the object with these keys.
func (n *noun) one(s *session, keys ...string) (object, error) {
	found, err := s.get(n.path(s, keys...))
	if err == nil && n.only != nil && !n.only(found) {
		return nil, fmt.Errorf("%q is not a %s: see sluice %s list", keys[0], n.name, n.command)
	}
	return found, n.explain(s, err, keys...)
}

// explain replaces the API's bare "Not Found".
func (n *noun) explain(s *session, err error, keys ...string) error {
	if !apiclient.IsNotFound(err) {
		return err
	}
	return n.notFound(s, keys...)
}

func (n *noun) notFound(s *session, keys ...string) error {
	return fmt.Errorf("there is no %s: see sluice %s list", n.describe(s, keys), n.command)
}

var keyPrepositions = map[string]string{
	"STREAM": " of stream", "USER": " of user", "VHOST": " of vhost", "COMPONENT": " of component",
	"EXCHANGE": " on exchange", "DESTINATION": " to",
}

// describe names an object in a sentence: position "billing" of stream "orders" in vhost "/".
func (n *noun) describe(s *session, keys []string) string {
	text := n.name
	for i, key := range slices.Backward(keys) {
		text += fmt.Sprintf("%s %q", keyPrepositions[n.keys[i].argument], key)
	}
	if !n.global {
		text += fmt.Sprintf(" in vhost %q", s.vhost)
	}
	return text
}

// done reports a change to an object. The result is a past participle.
func (n *noun) done(s *session, result string, keys ...string) error {
	outcome := map[string]string{"result": result}
	if !n.global {
		outcome["vhost"] = s.vhost
	}
	for i, key := range keys {
		outcome[n.keys[i].member] = key
	}
	return s.report(outcome, "%s %s.", capitalize(result), n.describe(s, keys))
}

// save puts an object, and reports it as created or else as `otherwise`.
func (n *noun) save[Body any](s *session, body Body, otherwise string, keys ...string) error {
	created, err := s.put(n.path(s, keys...), body)
	switch {
	case apiclient.IsNotFound(err) && !n.global:
		return vhosts.notFound(s, s.vhost)
	case err != nil:
		return err
	case created:
		return n.done(s, "created", keys...)
	}
	return n.done(s, otherwise, keys...)
}

// withKeys returns a command that takes an object's keys.
func (n *noun) withKeys(verb, short string, run func(*session, []string) error) command {
	c := command{use: verb, short: short, examples: []string{n.example(verb + " " + n.sample)}, run: run}
	for _, key := range n.keys {
		c.use += " " + key.argument
		c.complete = append(c.complete, n.names)
	}
	return c
}

func (n *noun) example(rest string) string { return "sluice " + n.command + " " + rest }

func (n *noun) showCommand() *cobra.Command {
	c := n.withKeys("show", "Show all that is known of one "+n.name, func(s *session, keys []string) error {
		found, err := n.one(s, keys...)
		if err != nil {
			return err
		}
		return s.printObject(found)
	})
	c.examples = append(c.examples, c.examples[0]+" --json")
	return c.build()
}

func (s *session) printObject(o object) error {
	if s.json {
		return terminal.JSON(s.stdout, o)
	}
	return terminal.Table(s.stdout, nil, o.rows(""))
}

const (
	ifExistsFlag = "if-exists"
	ifEmptyFlag  = "if-empty"
	ifUnusedFlag = "if-unused"
)

// deleteCommand takes a paragraph of help, which may be empty.
func (n *noun) deleteCommand(long string) *cobra.Command {
	c := n.withKeys("delete", "Delete one "+n.name, n.delete)
	c.long, c.aliases = long, []string{"rm"}
	cmd := c.build()
	cmd.Flags().Bool(ifExistsFlag, false, "succeed if there is none")
	addYesFlag(cmd).Flag(yesFlag).Hidden = n.guard == nil
	return cmd
}

func (n *noun) delete(s *session, keys []string) error {
	path, err := n.clearToDelete(s, keys)
	if err == nil {
		err = s.client.Delete(s.ctx, path)
	}
	switch {
	case apiclient.IsNotFound(err) && s.isOn(ifExistsFlag):
		return n.done(s, "skipped", keys...)
	case err != nil:
		return n.explain(s, err, keys...)
	}
	return n.done(s, "deleted", keys...)
}

// clearToDelete returns the path to delete, once the user has accepted any loss.
func (n *noun) clearToDelete(s *session, keys []string) (apiclient.Path, error) {
	path := n.path(s, keys...)
	if n.guard == nil {
		return path, nil
	}
	plan, err := n.guard(s, keys)
	if err == nil && plan.loss != "" {
		err = s.confirm(fmt.Sprintf("deleting %s %s", n.describe(s, keys), plan.loss))
	}
	for _, condition := range plan.conditions {
		path = path.With(condition, "true")
	}
	return path, err
}
