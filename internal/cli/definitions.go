package cli

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/definitions"
)

func definitionsCommands() *cobra.Command {
	return family("definitions", "Export and import users, permissions, policies and topology",
		addForceFlag(command{
			use: "export [FILE]", short: "Write all definitions, or one vhost's, as JSON",
			long:     "Without FILE they go to standard output. They hold password hashes, so only its owner can read the file.",
			examples: []string{"sluice definitions export definitions.json", "sluice definitions export --vhost shop"},
			complete: []completer{nil},
			run:      exportDefinitions,
		}.build()),
		command{
			use: "import FILE", short: "Import a file that Sluice, RabbitMQ or LavinMQ exported",
			long: "All of it is imported or none, and whatever has no effect in Sluice is named. Nothing is deleted.\n" +
				"A user in the file replaces the one of that name. If that changes your own login, it says so.\n" +
				"A FILE of - is standard input. One vhost's export goes into --vhost.",
			examples: []string{"sluice definitions import definitions.json", "sluice definitions export --vhost shop | sluice definitions import - --vhost staging"},
			complete: []completer{nil},
			run:      importDefinitions,
		}.build())
}

func definitionsPath(s *session) apiclient.Path {
	if s.everyVHost {
		return apiclient.API("definitions")
	}
	return apiclient.API("definitions", s.vhost)
}

func exportDefinitions(s *session, args []string) error {
	path := standardStream
	if len(args) > 0 {
		path = args[0]
	}
	err := s.writeFile(path, func(file io.Writer) error {
		exported, err := apiclient.Get[jsontext.Value](s.ctx, s.client, definitionsPath(s))
		if err != nil {
			return vhosts.explain(s, err, s.vhost)
		}
		return terminal.JSON(file, exported)
	})
	if err != nil || path == standardStream {
		return err
	}
	return s.report(map[string]string{"file": path}, "Wrote %s to %s.", scope(s), path)
}

// scope is spelled out, as SLUICE_VHOST can narrow it unseen.
func scope(s *session) string {
	if s.everyVHost {
		return "all definitions"
	}
	return fmt.Sprintf("the definitions of vhost %q", s.vhost)
}

type importResult struct {
	Unsupported []string `json:"unsupported"`
	LoginChange string   `json:"login_change,omitempty"`
}

func importDefinitions(s *session, args []string) error {
	text, err := readDefinitions(s, args[0])
	if err != nil {
		return err
	}
	before, err := s.get(apiclient.API("whoami"))
	if err != nil {
		return err
	}
	progress := terminal.ShowProgress(s.stderr, "Importing", terminal.Nothing)
	answer, err := s.patient().client.Do(s.ctx, apiclient.Request{Method: http.MethodPost, Path: definitionsPath(s), Body: text})
	progress.Stop()
	if err != nil {
		return fmt.Errorf("import %s: %w", args[0], vhosts.explain(s, err, s.vhost))
	}
	result := importResult{Unsupported: []string{}}
	if len(answer.Body) > 0 {
		if result, err = apiclient.Decode[importResult](answer.Body); err != nil {
			return err
		}
	}
	if result.LoginChange = loginChange(s, before); result.LoginChange != "" {
		s.warn(result.LoginChange)
	}
	if s.json || len(result.Unsupported) == 0 {
		return s.report(result, "Imported %s.", scope(s))
	}
	err = s.say("Imported. These have no effect in Sluice:")
	for i := 0; i < len(result.Unsupported) && err == nil; i++ {
		err = s.say("  %s", result.Unsupported[i])
	}
	return err
}

// loginChange says what an import did to the user who is logged in, or nothing.
// It tries the login, as the same password may come with another hash.
func loginChange(s *session, before object) string {
	after, err := s.get(apiclient.API("whoami"))
	refusal, refused := errors.AsType[*apiclient.Error](err)
	switch user := s.client.User(); {
	case refused && refusal.IsLoginFailure():
		return fmt.Sprintf("The file has replaced your own user, %q: its password is now the one in the file.", user)
	case refused && refusal.Status == http.StatusUnauthorized, err == nil && after.text("tags") != before.text("tags"):
		return fmt.Sprintf("The file has replaced your own user, %q: its tags are now those in the file.", user)
	}
	return ""
}

func readDefinitions(s *session, path string) ([]byte, error) {
	file, err := OpenFile(path, s.stdin)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(terminal.Interruptible(s.ctx, file), definitions.MaxFileBytes+1))
	if len(text) > definitions.MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than definitions may be (%s)", path, humanize.IBytes(definitions.MaxFileBytes))
	}
	return text, err
}
