package store

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/message"
)

func TestStartDeletesSpoolsAndNothingElse(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	spool := s.NewSpool()
	must(t, spool.Append(&message.Message{Body: []byte("half")}, false))
	other, err := fs.Create("data/SPOOL-notes", vfs.WriteCategoryUnspecified)
	must(t, err)
	must(t, other.Close())
	must(t, s.Close())
	must(t, open(t, fs).Close())
	names, err := fs.List("data")
	if must(t, err); slices.Contains(names, fs.PathBase(spool.path)) || !slices.Contains(names, "SPOOL-notes") {
		t.Errorf("the directory holds %v", names)
	}
}

func TestDamagedSpoolIsNotReadBack(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	defer func() { must(t, s.Close()) }()
	spool := s.NewSpool()
	must(t, spool.Append(&message.Message{RoutingKey: []byte("key"), Properties: persistent, Body: []byte("body")}, true))
	for at := range int(spool.bytes) {
		flip := func(data []byte) []byte {
			data[at] ^= 1
			return data
		}
		rewrite(t, fs, "data", fs.PathBase(spool.path), flip)
		wantError(t, spool.Each(func(*message.Message, bool) error { return nil }), "is damaged")
		rewrite(t, fs, "data", fs.PathBase(spool.path), flip)
	}
	must(t, spool.Each(func(*message.Message, bool) error { return nil }))
}
