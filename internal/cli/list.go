package cli

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/cli/terminal"
)

// listing is a noun's list command.
type listing struct {
	*noun
	pattern, sortBy string
	members         []string
	noHeader        bool
}

// listCommand takes all keys but the last as arguments, which narrow the list.
func (n *noun) listCommand() *cobra.Command {
	l := &listing{noun: n}
	c := command{use: "list", aliases: []string{"ls"}, short: "List " + n.plural, run: l.run}
	for _, key := range n.keys[:len(n.keys)-1] {
		c.use += " [" + key.argument + "]"
		c.complete = append(c.complete, n.names)
	}
	c.examples = []string{n.example("list"), n.example("list --match '^orders' --json")}
	if !n.global {
		c.examples = append(c.examples, n.example("list --vhost shop"))
	}
	cmd := c.build()
	flags := cmd.Flags()
	flags.StringVar(&l.pattern, "match", "", "only those whose "+l.lastKey()+" matches this regular `expression`")
	flags.StringVar(&l.sortBy, "sort", "", "sort by this `member` of the JSON, the largest number first")
	flags.StringSliceVar(&l.members, "columns", nil, "show these `members` of the JSON, such as name,arguments.x-max-length")
	flags.BoolVar(&l.noHeader, "no-header", false, "leave out the table's first line")
	return cmd
}

func (l *listing) lastKey() string { return l.keys[len(l.keys)-1].member }

func (l *listing) run(s *session, keys []string) error {
	pattern, err := regexp.Compile(l.pattern)
	if err != nil {
		return fmt.Errorf("--match: %w", err)
	}
	if len(keys) > 0 {
		s = s.inVHost()
	}
	columns := l.chooseColumns(s)
	objects, err := l.all(s, keys, l.neededMembers(s, columns)...)
	if err != nil {
		return err
	}
	if err := l.checkMembers(objects); err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o object) bool { return !pattern.MatchString(o.text(l.lastKey())) })
	if l.sortBy != "" {
		slices.SortStableFunc(objects, func(a, b object) int { return compareValues(a.at(l.sortBy), b.at(l.sortBy)) })
	}
	if s.json {
		return terminal.JSON(s.stdout, l.forJSON(objects))
	}
	return l.printTable(s, columns, objects)
}

func (l *listing) chooseColumns(s *session) []column {
	switch {
	case l.members != nil:
		return fields(l.members...)
	case s.everyVHost && !l.global:
		return append(fields("vhost"), l.columns...)
	}
	return l.columns
}

// neededMembers returns nil for all of them. Asking for few makes a long list quick.
func (l *listing) neededMembers(s *session, columns []column) (members []string) {
	if s.json && l.members == nil {
		return nil
	}
	for _, column := range columns {
		members = append(members, column.path)
	}
	if l.sortBy != "" {
		members = append(members, l.sortBy)
	}
	return members
}

func (l *listing) checkMembers(objects []object) error {
	if l.sortBy == "" || len(objects) == 0 || slices.ContainsFunc(objects, func(o object) bool { return o.at(l.sortBy) != nil }) {
		return nil
	}
	return fmt.Errorf("--sort: no %s has the member %q; --json shows those there are", l.name, l.sortBy)
}

func (l *listing) forJSON(objects []object) []object {
	chosen := make([]object, 0, len(objects)) // an empty list is not null
	for _, o := range objects {
		if l.members != nil {
			whole := o
			o = object{}
			for _, member := range l.members {
				o[member] = whole.at(member)
			}
		}
		chosen = append(chosen, o)
	}
	return chosen
}

func (l *listing) printTable(s *session, columns []column, objects []object) error {
	var header []string
	rows := make([][]string, len(objects))
	for _, column := range columns {
		if !l.noHeader {
			header = append(header, column.title)
		}
		for i, o := range objects {
			rows[i] = append(rows[i], column.of(o))
		}
	}
	return terminal.Table(s.stdout, header, rows)
}
