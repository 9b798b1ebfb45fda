package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func walk(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		if !child.Hidden {
			walk(child, visit)
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	walk(newRootCommand(), func(command *cobra.Command) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example of itself", command.CommandPath())
		}
		checkScript(t, command.Example)
	})
}

func TestManualCoversEveryCommandAndItsExamplesParse(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(manual, -1) {
		checkScript(t, string(block[1]))
	}
	walk(newRootCommand(), func(command *cobra.Command) {
		if !regexp.MustCompile("[` ]" + command.Name() + "[` ]").Match(manual) {
			t.Errorf("docs/cli.md does not mention %s", command.CommandPath())
		}
	})
}

// checkScript parses each call of sluice in a shell script, and runs none.
func checkScript(t *testing.T, script string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in\n%s", err, script)
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "sluice" {
			continue
		}
		args, err := expand.Fields(nil, call.Args[1:]...)
		if err == nil {
			err = parseOnly(args)
		}
		if err != nil {
			t.Errorf("sluice %q: %v", args, err)
		}
	}
}

func parseOnly(args []string) error {
	root := newRootCommand()
	walk(root, func(command *cobra.Command) {
		if !command.HasSubCommands() {
			command.RunE = func(*cobra.Command, []string) error { return nil }
		}
	})
	root.SetOut(io.Discard)
	root.SetArgs(args)
	return root.Execute()
}
