package httpapi

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// sortKey is a column's value. What is absent sorts as 0, and numbers before text.
type sortKey struct {
	text   string
	number float64
}

// sortBy orders items by a column of their descriptions, such as
// "message_stats.publish_details.rate". It reads the column from the structs, as
// encoding every item would take ten times as long. Equal items keep their order.
func sortBy[S, J any](column string, items []S, describe func(S) J) []S {
	type keyed struct {
		sortKey
		index int
	}
	keys := make([]keyed, len(items))
	read := columnReader(reflect.TypeFor[J](), strings.Split(column, "."))
	var description J
	view := reflect.ValueOf(&description).Elem()
	for i, item := range items {
		description = describe(item)
		keys[i] = keyed{read(view), i}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.number, b.number), a.index-b.index)
	})
	sorted := make([]S, len(items))
	for i, key := range keys {
		sorted[i] = items[key.index]
	}
	return sorted
}

func columnReader(of reflect.Type, path []string) func(reflect.Value) sortKey {
	if of.Kind() == reflect.Struct && len(path) > 0 {
		for _, field := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == path[0] && name != "" {
				rest := columnReader(field.Type, path[1:])
				return func(v reflect.Value) sortKey {
					member, _ := v.FieldByIndexErr(field.Index) // invalid behind a nil pointer
					if !member.IsValid() {
						return sortKey{}
					}
					return rest(member)
				}
			}
		}
		return func(reflect.Value) sortKey { return sortKey{} }
	}
	return func(v reflect.Value) sortKey { return readColumn(v, path) }
}

// readColumn goes on where the types are not known beforehand.
func readColumn(v reflect.Value, path []string) sortKey {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return readColumn(v.Elem(), path)
	case kind == reflect.Struct && len(path) > 0:
		return columnReader(v.Type(), path)(v)
	case kind == reflect.Map && len(path) > 0:
		return readColumn(v.MapIndex(reflect.ValueOf(path[0])), path[1:])
	case kind == reflect.String:
		return sortKey{text: v.String()}
	case kind == reflect.Bool && v.Bool():
		return sortKey{number: 1}
	case v.CanInt():
		return sortKey{number: float64(v.Int())}
	case v.CanUint():
		return sortKey{number: float64(v.Uint())}
	case v.CanFloat():
		return sortKey{number: v.Float()}
	}
	return sortKey{}
}
