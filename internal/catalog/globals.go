package catalog

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"os"
	"strings"

	"github.com/sluicemq/sluice/internal/definitions"
)

const maxClusterNameBytes = 255

type globalParameter struct{ definitions.GlobalParameter }

func (g *globalParameter) key() key                                { return globalKey(g.Name) }
func (g *globalParameter) definition() definitions.GlobalParameter { return g.GlobalParameter }

func (g *globalParameter) compile() error {
	if g.Name == definitions.ClusterNameParameter {
		if name := g.text(); name == "" || len(name) > maxClusterNameBytes {
			return errors.New("it must be a string of 1 to 255 bytes")
		}
	}
	return compact(g.Name, &g.Value)
}

// text returns the value if it is a string.
func (g *globalParameter) text() (text string) {
	if json.Unmarshal(g.Value, &text) != nil {
		return ""
	}
	return text
}

// GlobalParameters returns all global parameters by name.
func (c *Catalog) GlobalParameters() []definitions.GlobalParameter {
	return list(c, &c.globals, (*globalParameter).definition)
}

// GlobalParameter returns one global parameter.
func (c *Catalog) GlobalParameter(name string) (definitions.GlobalParameter, error) {
	return find(c, &c.globals, globalKey(name), (*globalParameter).definition)
}

// PutGlobalParameter stores any JSON value under a name.
func (c *Catalog) PutGlobalParameter(g definitions.GlobalParameter) (created bool, err error) {
	return c.put(func() (bool, error) { return c.globals.put(&globalParameter{g}) })
}

// DeleteGlobalParameter deletes a global parameter.
func (c *Catalog) DeleteGlobalParameter(name string) error {
	return c.change(func() error { return c.globals.remove(globalKey(name)) })
}

// ClusterName returns the name that was set, or else the node's.
func (c *Catalog) ClusterName() string {
	if name, err := find(c, &c.globals, globalKey(definitions.ClusterNameParameter), (*globalParameter).text); err == nil {
		return name
	}
	return NodeName()
}

// NodeName returns a name made of the host's.
func NodeName() string {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	return "sluice@" + cmp.Or(host, "localhost")
}

// SetClusterName sets the global parameter that holds the name.
func (c *Catalog) SetClusterName(name string) error {
	_, err := c.PutGlobalParameter(definitions.GlobalParameter{Name: definitions.ClusterNameParameter, Value: encode(name)})
	return err
}
