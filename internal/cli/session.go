package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/connect"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const (
	defaultVHost = "/"
	yesFlag      = "yes"
)

// session is one run of a command.
type session struct {
	ctx    context.Context
	client *apiclient.Client
	flags  *pflag.FlagSet

	vhost      string
	everyVHost bool // none was named, so a list covers them all
	json       bool

	stdin          io.Reader
	stdout, stderr io.Writer
}

type dialer func(*connect.Flags, context.Context) (*apiclient.Client, error)

func openSession(ctx context.Context, cmd *cobra.Command, dial dialer) (*session, error) {
	flags := cmd.Flags()
	vhost, origin := connect.Setting(flags, vhostFlag)
	if vhost == "" && origin != "" {
		// An unset shell variable must not send a deletion to the default vhost.
		return nil, fmt.Errorf("%s is empty: the default vhost is /", origin)
	}
	client, err := dial(connect.In(flags, ""), ctx)
	if err != nil {
		return nil, err
	}
	s := &session{
		ctx: ctx, client: client, flags: flags, vhost: cmp.Or(vhost, defaultVHost), everyVHost: vhost == "",
		stdin: cmd.InOrStdin(), stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(),
	}
	s.json = s.isOn(jsonFlag)
	return s, nil
}

// isOn reports whether the command has that switch, and it is on.
func (s *session) isOn(flag string) bool {
	on, _ := s.flags.GetBool(flag)
	return on
}

// inVHost returns a session whose lists cover only its vhost.
func (s *session) inVHost() *session {
	narrowed := *s
	narrowed.everyVHost = false
	return &narrowed
}

// patient returns a session for work that the broker answers once it is done.
func (s *session) patient() *session {
	if _, origin := connect.Setting(s.flags, "timeout"); origin != "" {
		return s
	}
	waiting := *s
	waiting.client = s.client.WithoutTimeout()
	return &waiting
}

func (s *session) get(path apiclient.Path) (object, error) {
	return apiclient.Get[object](s.ctx, s.client, path)
}

func (s *session) list(path apiclient.Path) ([]object, error) {
	return apiclient.Get[[]object](s.ctx, s.client, path)
}

// put reports whether it created the object.
func (s *session) put[Body any](path apiclient.Path, body Body) (created bool, err error) {
	answer, err := apiclient.Send(s.ctx, s.client, http.MethodPut, path, body)
	return answer.Status == http.StatusCreated, err
}

func (s *session) post[Answer, Body any](path apiclient.Path, body Body) (value Answer, err error) {
	answer, err := apiclient.Send(s.ctx, s.client, http.MethodPost, path, body)
	if err != nil {
		return value, err
	}
	return apiclient.Decode[Answer](answer.Body)
}

// report prints value for a script, or else a sentence.
func (s *session) report[T any](value T, format string, args ...any) error {
	if s.json {
		return terminal.JSON(s.stdout, value)
	}
	return s.say(format, args...)
}

func (s *session) say(format string, args ...any) error {
	_, err := fmt.Fprintln(s.stdout, terminal.Line(fmt.Sprintf(format, args...)))
	return err
}

// warn prints to standard error, where it spoils no script's input.
func (s *session) warn(text string) { _, _ = fmt.Fprintln(s.stderr, terminal.Line(text)) }

// hint is for a person at a terminal only.
func (s *session) hint(text string) {
	if terminal.Is(s.stdout) && !s.json {
		s.warn(text)
	}
}

func addYesFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolP(yesFlag, "y", false, "go on without asking")
	return cmd
}

// confirm returns nil if the user accepts a loss, which is a clause such as "this deletes 3 messages".
func (s *session) confirm(loss string) error {
	if s.isOn(yesFlag) {
		return nil
	}
	agreed, err := terminal.Confirm(s.ctx, capitalize(loss)+". Go on?")
	switch {
	case errors.Is(err, terminal.ErrNobodyToAsk):
		return fmt.Errorf("%s: add --yes if you mean it", loss)
	case err == nil && !agreed:
		return errors.New("nothing was changed")
	}
	return err
}

// showProgress draws nothing if the terminal is busy with messages, which it would garble.
func (s *session) showProgress(label string, unit terminal.Unit, busy bool) *terminal.Progress {
	if busy {
		return terminal.ShowProgress(io.Discard, label, unit)
	}
	return terminal.ShowProgress(s.stderr, label, unit)
}
