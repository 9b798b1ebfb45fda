// Package version tells which build of Sluice is running.
package version

import (
	"runtime/debug"
	"strings"
	"sync"
)

const (
	modulePath = "github.com/sluicemq/sluice"
	unknown    = "devel"
)

// String returns the module version that the Go toolchain recorded, without its
// "v": a release such as "1.2.0", a pseudo-version that names a commit, or
// "devel" if it recorded none.
func String() string { return current() }

var current = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	return fromBuild(info)
})

func fromBuild(info *debug.BuildInfo) string {
	// In a program that embeds the broker, Sluice is a dependency.
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if module.Path != modulePath {
			continue
		}
		if module.Replace != nil {
			module = module.Replace
		}
		if number, ok := strings.CutPrefix(module.Version, "v"); ok {
			return number
		}
	}
	return unknown
}
