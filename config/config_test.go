package config_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/config"
)

func TestValidate(t *testing.T) {
	for _, c := range []config.Config{config.Default(), config.Ephemeral()} {
		if err := c.Validate(); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
	requireError(t, config.Config{}.Validate(), "data-dir")

	c := config.Ephemeral()
	c.Heartbeat = 60 * time.Nanosecond // what `Heartbeat: 60` means in Go
	requireError(t, c.Validate(), "invalid heartbeat")
}

func TestReferenceListsEverySetting(t *testing.T) {
	page, err := os.ReadFile("../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	newFlags().VisitAll(func(f *pflag.Flag) {
		row := "| `" + f.Name + "` | `" + f.DefValue + "` |"
		if f.DefValue == "" {
			row = "| `" + f.Name + "` | none |"
		}
		if f.Name != "config" && !strings.Contains(string(page), row) {
			t.Errorf("docs/settings.md has no row that starts %s", row)
		}
	})
}
