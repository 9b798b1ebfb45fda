package migrate

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// entry is one item of a list in a definitions file. It is passed on as it came,
// so that it is the target that decides what it supports.
type entry struct {
	Name  string `json:"name"`
	VHost string `json:"vhost"`
	User  string `json:"user"`
	Type  string `json:"type"`
	text  jsontext.Value
}

// document is a definitions file, with the lists that get edited taken apart.
type document struct {
	rest  map[string]jsontext.Value
	lists map[string][]entry
}

var (
	permissionLists = []string{"permissions", "topic_permissions"}
	vhostLists      = append([]string{"parameters", "policies", "exchanges", "queues", "bindings"}, permissionLists...)
	// Names are bytes in AMQP, and one odd name must not hide the others.
	lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
)

func parseDefinitions(text []byte) (*document, error) {
	d := &document{lists: map[string][]entry{}}
	if err := json.Unmarshal(text, &d.rest, lenient); err != nil {
		return nil, err
	}
	for _, key := range append([]string{"users", "vhosts"}, vhostLists...) {
		var items []jsontext.Value
		if d.rest[key] == nil {
			continue
		}
		if err := json.Unmarshal(d.rest[key], &items, lenient); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		d.lists[key] = make([]entry, len(items))
		for i, item := range items {
			if err := json.Unmarshal(item, &d.lists[key][i], lenient); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			d.lists[key][i].text = item
		}
	}
	return d, nil
}

func (d *document) encode() ([]byte, error) {
	file := map[string]jsontext.Value{}
	maps.Copy(file, d.rest)
	for key, entries := range d.lists {
		items := make([]jsontext.Value, len(entries))
		for i, e := range entries {
			items[i] = e.text
		}
		var err error
		if file[key], err = json.Marshal(items, lenient); err != nil {
			return nil, err
		}
	}
	return json.Marshal(file, lenient)
}

// drop removes the unwanted entries from some lists, and reports whether there were any.
func (d *document) drop(unwanted func(entry) bool, keys ...string) (dropped bool) {
	for _, key := range keys {
		if slices.ContainsFunc(d.lists[key], unwanted) {
			d.lists[key], dropped = slices.DeleteFunc(d.lists[key], unwanted), true
		}
	}
	return dropped
}

// narrow keeps some vhosts, and the users who have permissions in them.
func (d *document) narrow(wants func(vhost string) bool) {
	d.drop(func(e entry) bool { return !wants(e.Name) }, "vhosts")
	d.drop(func(e entry) bool { return !wants(e.VHost) }, vhostLists...)
	permitted := map[string]bool{}
	for _, key := range permissionLists {
		for _, e := range d.lists[key] {
			permitted[e.User] = true
		}
	}
	d.drop(func(e entry) bool { return !permitted[e.Name] }, "users")
	delete(d.rest, "global_parameters")
}

func (m *migration) copyDefinitions(ctx context.Context) error {
	path := apiclient.API("definitions")
	exported, err := m.Source.WithoutTimeout().Do(ctx, apiclient.Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return fmt.Errorf("export the source's definitions: %w", err)
	}
	d, err := parseDefinitions(exported.Body)
	if err != nil {
		return fmt.Errorf("read the source's definitions: %w", err)
	}
	if len(m.VHosts) > 0 {
		d.narrow(m.wants)
	}
	granted, err := m.protectLogin(ctx, d)
	if err != nil {
		return err
	}
	text, err := d.encode()
	if err != nil {
		return err
	}
	imported, err := m.Target.WithoutTimeout().Do(ctx, apiclient.Request{Method: http.MethodPost, Path: path, Body: text})
	if err != nil {
		return fmt.Errorf("import the definitions: %w", err)
	}
	m.reportDefinitions(d, granted)
	if imported.Status == http.StatusNoContent {
		return nil
	}
	answer, err := apiclient.Decode[struct{ Unsupported []string }](imported.Body)
	m.report.Unsupported = append(m.report.Unsupported, answer.Unsupported...)
	return err
}

// protectLogin keeps the import from changing the user who is logged in at the
// target, and lets that user into the vhosts that it returns.
func (m *migration) protectLogin(ctx context.Context, d *document) (granted []string, err error) {
	user := m.Target.User()
	if d.drop(func(e entry) bool { return e.Name == user }, "users") {
		m.report.note("user %q was not imported: it is the login at the target, and keeps its password, tags and permissions there", user)
	}
	d.drop(func(e entry) bool { return e.User == user }, permissionLists...)
	held, err := apiclient.Get[[]entry](ctx, m.Target, apiclient.API("users", user, "permissions"))
	if err != nil {
		return nil, fmt.Errorf("list the permissions of %q at the target: %w", user, err)
	}
	for _, vhost := range d.lists["vhosts"] {
		if slices.ContainsFunc(held, func(e entry) bool { return e.VHost == vhost.Name }) {
			continue
		}
		text, err := json.Marshal(map[string]string{"user": user, "vhost": vhost.Name, "configure": ".*", "write": ".*", "read": ".*"}, lenient)
		if err != nil {
			return nil, err
		}
		d.lists["permissions"] = append(d.lists["permissions"], entry{text: text})
		granted = append(granted, vhost.Name)
	}
	return granted, nil
}

func (m *migration) reportDefinitions(d *document, granted []string) {
	m.report.Definitions = map[string]int{}
	for key, entries := range d.lists {
		m.report.Definitions[key] = len(entries)
	}
	if len(granted) > 0 {
		m.report.note("user %q was given full permissions at the target in %q", m.Target.User(), granted)
	}
	for _, exchange := range d.lists["exchanges"] {
		if exchange.Type == "x-delayed-message" {
			m.report.note("exchange %q in vhost %q may hold delayed messages, which can be moved only once they reach a queue", exchange.Name, exchange.VHost)
		}
	}
}
