package definitions

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"strings"
)

// Tags is written as an array, and also read from a string with commas. It is nil
// only if it was not given.
type Tags []string

// UnmarshalJSONFrom drops spaces around tags, and empty and repeated ones.
func (t *Tags) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var tags []string
	if decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		tags = strings.Split(token.String(), ",")
	} else if err := json.UnmarshalDecode(decoder, &tags); err != nil {
		return err
	}
	seen := map[string]bool{"": true}
	*t = Tags{}
	for _, tag := range tags {
		if tag = strings.TrimSpace(tag); !seen[tag] {
			*t, seen[tag] = append(*t, tag), true
		}
	}
	return nil
}

// Limits holds the limits of a user or a vhost by name. A negative one is no limit.
type Limits map[string]int64

// UnmarshalJSONFrom also reads [], which is how Erlang writes none.
func (l *Limits) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*map[string]int64)(l))
	}
	var parts []map[string]int64
	err := json.UnmarshalDecode(decoder, &parts)
	*l = Limits{}
	for _, part := range parts {
		maps.Copy(*l, part)
	}
	return err
}
