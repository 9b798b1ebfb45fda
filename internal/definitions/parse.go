package definitions

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the size of the largest file that Parse reads.
const MaxFileBytes = 128 << 20

// maxValueBytes bounds one entry, which takes many times its size once it is read.
const maxValueBytes = 2 << 20

// remarks are the members by which a file describes itself.
var remarks = []string{
	"rabbitmq_version", "product_name", "product_version", "rabbitmq_definition_format",
	"original_cluster_name", "explanation", "description",
}

// parser reads a file entry by entry, so that it can say where a fault is.
type parser struct {
	text    []byte
	decoder *jsontext.Decoder

	unknownSections []string
	unknownMembers  map[string]bool // described
}

// Parse reads a file in UTF-8, or in UTF-16 with a byte-order mark. It also
// describes the members that mean nothing here. An error gives the line and the
// column, and never quotes a value, which might be a secret.
func Parse(saved []byte) (file *File, ignored []string, err error) {
	if len(saved) > MaxFileBytes {
		return nil, nil, fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, nil, fmt.Errorf("the file is not text: %w", err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil, errors.New("the file is empty")
	}
	p := &parser{text: text, decoder: jsontext.NewDecoder(bytes.NewBuffer(text)), unknownMembers: map[string]bool{}}
	file = &File{}
	if err := p.readFile(file); err != nil {
		return nil, nil, err
	}
	if len(p.unknownSections) > 0 && reflect.ValueOf(*file).IsZero() {
		return nil, nil, fmt.Errorf("the file holds no definitions: %s", p.unknownSections[0])
	}
	ignored = p.unknownSections
	// A broker adds statistics and the like to its entries. A person's are slips.
	if file.RabbitVersion == "" && file.LavinMQVersion == "" {
		ignored = append(ignored, slices.Sorted(maps.Keys(p.unknownMembers))...)
	}
	return file, ignored, nil
}

func (p *parser) readFile(f *File) error {
	if err := p.open('{', "a definitions file must be a JSON object"); err != nil {
		return err
	}
	for p.decoder.PeekKind() != '}' {
		name, err := p.decoder.ReadToken()
		if err != nil {
			return p.explain(err, 0, "")
		}
		if err := p.readSection(f, name.String()); err != nil {
			return err
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return p.explain(err, 0, "")
	}
	if rest := bytes.TrimSpace(p.text[p.decoder.InputOffset():]); len(rest) > 0 {
		return p.errorAt(int64(len(bytes.TrimRight(p.text, " \t\r\n"))-len(rest)), "there is more after the end of the definitions")
	}
	return nil
}

func (p *parser) readSection(f *File, name string) error {
	switch name {
	case "sluice_version":
		return readValue(p, name, &f.SluiceVersion)
	case "rabbit_version":
		return readValue(p, name, &f.RabbitVersion)
	case "lavinmq_version":
		return readValue(p, name, &f.LavinMQVersion)
	case "original_vhost_name":
		return readValue(p, name, &f.OriginalVHost)
	case "metadata":
		return readValue(p, name, &f.Metadata)
	case "limits":
		return readValue(p, name, &f.Limits)
	case "users":
		return readList(p, name, &f.Users, User{}, "name")
	case "vhosts":
		return readList(p, name, &f.VHosts, VHost{}, "name")
	case "permissions":
		return readList(p, name, &f.Permissions, Permission{}, "user", "vhost", "configure", "write", "read")
	case "topic_permissions":
		return readList(p, name, &f.TopicPermissions, TopicPermission{}, "user", "vhost", "exchange", "write", "read")
	case "global_parameters":
		return readList(p, name, &f.GlobalParameters, GlobalParameter{}, "name", "value")
	case "parameters":
		return readList(p, name, &f.Parameters, Parameter{}, "component", "name", "value")
	case "policies":
		return readList(p, name, &f.Policies, Policy{}, "name", "pattern", "definition")
	case "queues":
		return readList(p, name, &f.Queues, Queue{Durable: true}, "name")
	case "exchanges":
		return readList(p, name, &f.Exchanges, Exchange{Durable: true}, "name", "type")
	case "bindings":
		return readList(p, name, &f.Bindings, Binding{}, "source", "destination", "destination_type")
	}
	if !slices.Contains(remarks, name) {
		p.unknownSections = append(p.unknownSections, fmt.Sprintf("the section %.60q is unknown, and was not read", name))
	}
	return p.explain(p.decoder.SkipValue(), 0, "")
}

func (p *parser) open(kind jsontext.Kind, otherwise string) error {
	if found := p.decoder.PeekKind(); found == kind {
		_, err := p.decoder.ReadToken()
		return p.explain(err, 0, "")
	}
	_, start, err := p.next()
	if err != nil {
		return err
	}
	return p.errorAt(start, otherwise)
}

// next returns a value, which is valid until the next read, and its offset.
func (p *parser) next() (value jsontext.Value, start int64, err error) {
	value, err = p.decoder.ReadValue()
	if start = p.decoder.InputOffset() - int64(len(value)); len(value) > maxValueBytes {
		return nil, start, p.errorAt(start, fmt.Sprintf("this entry is larger than the limit of %d MiB", maxValueBytes>>20))
	}
	return value, start, p.explain(err, 0, "")
}

func readValue[T any](p *parser, name string, into *T) error {
	value, start, err := p.next()
	if err != nil {
		return err
	}
	return p.explain(json.Unmarshal(value, into), start, name)
}

// readList gives each entry the defaults for the members that it lacks.
func readList[T any](p *parser, section string, list *[]T, defaults T, required ...string) error {
	if p.decoder.PeekKind() == 'n' {
		return p.explain(p.decoder.SkipValue(), 0, "")
	}
	if err := p.open('[', section+" must be an array"); err != nil {
		return err
	}
	known, members := memberNames(reflect.TypeFor[T]()), map[string]kindOnly{}
	for *list = []T{}; p.decoder.PeekKind() != ']'; clear(members) {
		value, start, err := p.next()
		if err != nil {
			return err
		}
		entry, path := defaults, fmt.Sprintf("%s/%d", section, len(*list))
		if err := errors.Join(json.Unmarshal(value, &entry, nullKeepsDefault), json.Unmarshal(value, &members)); err != nil {
			return p.explain(err, start, path)
		}
		for _, name := range required {
			if kind := members[name]; kind == 0 || kind == 'n' && name != "value" {
				return p.errorAt(start, fmt.Sprintf("%s has no %q", path, name))
			}
		}
		for name := range members {
			if !slices.Contains(known, name) {
				p.unknownMembers[fmt.Sprintf("the member %.60q in %s is unknown, and was not read", name, section)] = true
			}
		}
		*list = append(*list, entry)
	}
	_, err := p.decoder.ReadToken()
	return p.explain(err, 0, "")
}

// nullKeepsDefault keeps "durable": null from meaning false.
var nullKeepsDefault = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *bool) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	return errors.ErrUnsupported
}))

// kindOnly is all that is kept of a value to see that it is there.
type kindOnly jsontext.Kind

func (k *kindOnly) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*k = kindOnly(decoder.PeekKind())
	return decoder.SkipValue()
}

func memberNames(entry reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(entry) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}
