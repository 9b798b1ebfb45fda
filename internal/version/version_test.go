package version

import (
	"runtime/debug"
	"testing"
)

func TestFromBuild(t *testing.T) {
	host := debug.Module{Path: "example.com/shop", Version: "v9.9.9"}
	for name, tc := range map[string]struct {
		info debug.BuildInfo
		want string
	}{
		"installed":   {debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "v1.2.0"}}, "1.2.0"},
		"not stamped": {debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "(devel)"}}, "devel"},
		"embedded": {
			debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: modulePath, Version: "v0.3.1"}}},
			"0.3.1",
		},
		"replaced by a directory": {
			debug.BuildInfo{Main: host, Deps: []*debug.Module{
				{Path: modulePath, Version: "v0.3.1", Replace: &debug.Module{Path: "../sluice"}},
			}},
			"devel",
		},
	} {
		if got := fromBuild(&tc.info); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
