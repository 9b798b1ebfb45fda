package definitions

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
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

// UnmarshalJSONFrom also reads a list of pairs. A limit of null is none, and not 0.
func (l *Limits) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var given map[string]*int64
	if decoder.PeekKind() != '[' {
		if err := json.UnmarshalDecode(decoder, &given); err != nil || given == nil {
			return err
		}
	} else if pairs, err := decoder.ReadValue(); err != nil {
		return err
	} else if json.Unmarshal(asObject(pairs), &given) != nil {
		return errors.New("limits must be an object of whole numbers")
	}
	*l = Limits{}
	for name, limit := range given {
		if limit != nil {
			(*l)[name] = *limit
		}
	}
	return nil
}

// asObject turns [[NAME, VALUE], ...], which is how rabbitmqctl writes some objects,
// into one. It returns anything else as it is.
func asObject(value jsontext.Value) jsontext.Value {
	var pairs [][2]jsontext.Value
	if value.Kind() != '[' || json.Unmarshal(value, &pairs) != nil {
		return value
	}
	members := make([]string, len(pairs))
	for i, pair := range pairs {
		members[i] = string(pair[0]) + ":" + string(pair[1])
	}
	return jsontext.Value("{" + strings.Join(members, ",") + "}")
}

// Limits reads the value of a parameter of LimitsComponent.
func (p Parameter) Limits() (limits Limits, err error) {
	if json.Unmarshal(p.Value, &limits) != nil {
		return nil, errors.New("its value must be an object of whole numbers")
	}
	return limits, nil
}

// Rule reads the value of a parameter of OperatorPolicyComponent.
func (p Parameter) Rule() (Rule, error) {
	var given struct {
		Rule
		Pattern    *string        `json:"pattern"` // an absent one must not match everything
		Definition jsontext.Value `json:"definition"`
	}
	if json.Unmarshal(asObject(p.Value), &given) != nil || given.Pattern == nil ||
		json.Unmarshal(asObject(given.Definition), &given.Rule.Definition) != nil {
		return Rule{}, errors.New("its value must have a pattern and a definition, and any priority must be a whole number")
	}
	given.Rule.Pattern = *given.Pattern
	return given.Rule, nil
}
