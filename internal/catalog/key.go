package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/sluicemq/sluice/internal/wire"
)

// Each entry is one store.Definition, named
//
//	KIND SIZE USER SIZE VHOST SIZE COMPONENT SIZE NAME
//
// KIND and SIZE are one octet, and the parts that a kind does not use are empty.
// The value is the entry's JSON, as in a definitions file:
//
//	g  NAME                  {name, value}
//	i                        {administrator}: the directory has had its first user
//	p  USER VHOST            {user, vhost, configure, write, read}
//	r  VHOST COMPONENT NAME  {vhost, component, name, value}
//	t  USER VHOST NAME       {user, vhost, exchange, write, read}
//	u  USER                  {name, password_hash, hashing_algorithm, tags, limits}
//
// Names that begin with v belong to package vhost. A change is one commit, so a
// crash leaves no entry without its user or vhost. A salvage may.
type kind byte

const (
	globalKind     kind = 'g'
	setupKind      kind = 'i'
	permissionKind kind = 'p'
	parameterKind  kind = 'r'
	topicKind      kind = 't'
	userKind       kind = 'u'
)

var kindNames = map[kind]string{
	globalKind: "global parameter", setupKind: "record of the first user", permissionKind: "permission",
	parameterKind: "parameter", topicKind: "topic permission", userKind: "user",
}

func (k kind) String() string { return kindNames[k] }

type key struct {
	kind                         kind
	user, vhost, component, name string
}

func userKey(name string) key { return key{kind: userKind, user: name} }

func permissionKey(user, vhost string) key {
	return key{kind: permissionKind, user: user, vhost: vhost}
}

func parameterKey(vhost, component, name string) key {
	return key{kind: parameterKind, vhost: vhost, component: component, name: name}
}

func globalKey(name string) key { return key{kind: globalKind, name: name} }

func (k *key) parts() []*string { return []*string{&k.user, &k.vhost, &k.component, &k.name} }

func (k key) check() error {
	for _, part := range k.parts() {
		if len(*part) > math.MaxUint8 || !utf8.ValidString(*part) {
			return errors.New("a name must be UTF-8 text of at most 255 bytes")
		}
	}
	return nil
}

func (k key) encode() []byte {
	name := []byte{byte(k.kind)}
	for _, part := range k.parts() {
		name = append(append(name, byte(len(*part))), *part...)
	}
	return name
}

func decodeKey(name []byte) (k key, ok bool) {
	if len(name) == 0 {
		return key{}, false
	}
	k.kind, name = kind(name[0]), name[1:]
	for _, part := range k.parts() {
		if len(name) == 0 || len(name) <= int(name[0]) {
			return key{}, false
		}
		end := 1 + int(name[0])
		*part, name = string(name[1:end]), name[end:]
	}
	return k, len(name) == 0 && kindNames[k.kind] != ""
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.user, other.user), cmp.Compare(k.vhost, other.vhost),
		cmp.Compare(k.component, other.component), cmp.Compare(k.name, other.name))
}

// String names the entry in a message.
func (k key) String() string {
	switch k.kind {
	case userKind:
		return fmt.Sprintf("user %.255q", k.user)
	case permissionKind:
		return fmt.Sprintf("permission of user %.255q in vhost %.255q", k.user, k.vhost)
	case topicKind:
		return fmt.Sprintf("topic permission of user %.255q on exchange %.255q in vhost %.255q", k.user, k.name, k.vhost)
	case parameterKind:
		return fmt.Sprintf("%.255q parameter %.255q in vhost %.255q", k.component, k.name, k.vhost)
	case globalKind:
		return fmt.Sprintf("global parameter %.255q", k.name)
	}
	return k.kind.String()
}

func notFound(k key) error { return wire.Errorf(wire.NotFound, "no %s", k) }

func invalid(k key, cause error) error {
	return wire.Errorf(wire.PreconditionFailed, "%s: %s", k, reason(cause))
}

// reason is an error's text without a reply code.
func reason(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Reason
	}
	return err.Error()
}

var errNoName = errors.New("the name is empty")
