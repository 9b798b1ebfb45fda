package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
)

// columns is a tree of the members to keep. A nil one keeps them all.
type columns map[string]columns

// parseColumns reads a list such as "name,message_stats.publish".
func parseColumns(list string) columns {
	if list == "" {
		return nil
	}
	tree := columns{}
	for path := range strings.SplitSeq(list, ",") {
		tree.add(strings.TrimSpace(path))
	}
	return tree
}

func (c columns) add(path string) {
	name, rest, nested := strings.Cut(path, ".")
	below, known := c[name]
	switch {
	case !nested:
		c[name] = nil
	case !known:
		c[name] = columns{}
		c[name].add(rest)
	case below != nil:
		below.add(rest)
	}
}

// narrowed is written as its value, less the members that were not asked for.
type narrowed[T any] struct {
	value T
	keep  columns
}

func (n narrowed[T]) MarshalJSONTo(to *jsontext.Encoder) error {
	if n.keep == nil {
		return json.MarshalEncode(to, &n.value)
	}
	whole, err := json.Marshal(&n.value, lenientText)
	if err != nil {
		return err
	}
	return n.keep.copy(to, jsontext.NewDecoder(bytes.NewBuffer(whole), lenientText))
}

func (c columns) copy(to *jsontext.Encoder, from *jsontext.Decoder) error {
	kind := from.PeekKind()
	if c == nil || kind != '{' && kind != '[' {
		value, err := from.ReadValue()
		if err != nil {
			return err
		}
		return to.WriteValue(value)
	}
	err := copyToken(to, from)
	for err == nil && from.PeekKind() != '}' && from.PeekKind() != ']' {
		if kind == '[' {
			err = c.copy(to, from)
		} else {
			err = c.copyMember(to, from)
		}
	}
	if err != nil {
		return err
	}
	return copyToken(to, from)
}

func (c columns) copyMember(to *jsontext.Encoder, from *jsontext.Decoder) error {
	name, err := from.ReadToken()
	if err != nil {
		return err
	}
	below, wanted := c[name.String()]
	if !wanted {
		return from.SkipValue()
	}
	if err := to.WriteToken(name); err != nil {
		return err
	}
	return below.copy(to, from)
}

func copyToken(to *jsontext.Encoder, from *jsontext.Decoder) error {
	token, err := from.ReadToken()
	if err != nil {
		return err
	}
	return to.WriteToken(token)
}
