package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/connect"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const (
	newPasswordFlag = "new-password-file"
	noPasswordFlag  = "no-password"
	passwordHelp    = `The password is asked for on a terminal. Otherwise it is the first line of standard input,
or of --new-password-file. (--password and --password-file are your own login.)`
)

var (
	users = &noun{
		command: "user", name: "user", plural: "users", route: "users", global: true, keys: byName, sample: "alice",
		columns: fields("name", "tags"),
		guard: func(s *session, keys []string) (plan deletion, _ error) {
			if keys[0] == s.client.User() {
				plan.loss = "locks you out"
			}
			return plan, nil
		},
	}
	knownTags = []string{"administrator", "monitoring", "policymaker", "management", "impersonator"}
	userTags  = words(knownTags...)
)

// joinUserTags warns of a tag such as "admin". Any is allowed, but few give a right.
func joinUserTags(s *session, tags []string) string {
	for _, tag := range tags {
		if !slices.Contains(knownTags, tag) {
			s.warn(fmt.Sprintf("The tag %q gives no rights. Those that do are %s.", tag, strings.Join(knownTags, ", ")))
		}
	}
	return strings.Join(tags, ",")
}

func userCommands() *cobra.Command {
	return users.family("Manage users, their passwords, tags and limits",
		users.listCommand(), users.showCommand(), addUserCommand(), passwordCommand(), tagsCommand(),
		users.deleteCommand("The user's connections are closed."),
		limitCommands(userLimits, users, "max-connections", "max-channels"))
}

func addUserCommand() *cobra.Command {
	var tags []string
	cmd := command{
		use: "add NAME", aliases: []string{"create"}, short: "Create a user",
		long: passwordHelp + "\nA new user may enter no vhost: see sluice permission set.",
		examples: []string{
			"sluice user add alice --tags administrator",
			"sluice user add billing --new-password-file /run/secrets/billing",
			"sluice user add CN=scanner --no-password",
		},
		run: func(s *session, args []string) error {
			switch _, err := s.get(users.path(s, args...)); {
			case err == nil:
				return fmt.Errorf("user %q exists: change it with sluice user set-password or set-tags", args[0])
			case !apiclient.IsNotFound(err):
				return err
			}
			return saveWithPassword(s, args[0], joinUserTags(s, splitTags(tags...)))
		},
	}.build()
	cmd.Flags().StringSliceVar(&tags, "tags", nil, "`tags` such as administrator, monitoring, policymaker or management")
	offer(cmd, "tags", userTags)
	return addPasswordFlags(cmd)
}

func passwordCommand() *cobra.Command {
	c := users.withKeys("set-password", "Change a user's password", func(s *session, keys []string) error {
		user, err := users.one(s, keys...)
		if err != nil {
			return err
		}
		return saveWithPassword(s, keys[0], user.text("tags"))
	})
	c.long, c.aliases = passwordHelp, []string{"passwd"}
	c.examples = append(c.examples, "sluice user set-password alice < password.txt")
	return addPasswordFlags(c.build())
}

func addPasswordFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String(newPasswordFlag, "", "take the user's password from the first line of a `file`")
	cmd.Flags().Bool(noPasswordFlag, false, "give the user no password, so that only a client certificate logs in")
	cmd.MarkFlagsMutuallyExclusive(newPasswordFlag, noPasswordFlag)
	return cmd
}

func saveWithPassword(s *session, name, tags string) error {
	body := map[string]string{"tags": tags}
	if s.isOn(noPasswordFlag) {
		body["password_hash"] = ""
	} else {
		password, err := readNewPassword(s, name)
		if err != nil {
			return fmt.Errorf("the password of %q: %w", name, err)
		}
		if !utf8.ValidString(password) { // JSON would change it
			return fmt.Errorf("the password of %q is not UTF-8", name)
		}
		body["password"] = password
	}
	return users.save(s, body, "updated", name)
}

func readNewPassword(s *session, name string) (string, error) {
	if flag := s.flags.Lookup(newPasswordFlag); flag.Changed {
		return connect.ReadPassword(s.ctx, flag.Value.String())
	}
	if !terminal.IsInput(s.stdin) {
		return connect.ReadPassword(s.ctx, "-")
	}
	password, err := terminal.AskSecret(s.ctx, fmt.Sprintf("New password of %s: ", name))
	if err != nil {
		return "", err
	}
	if password == "" {
		return "", errors.New("it is empty; for a user without one, give --" + noPasswordFlag)
	}
	again, err := terminal.AskSecret(s.ctx, "The same again: ")
	if err == nil && again != password {
		err = errors.New("the two differ")
	}
	return password, err
}

func tagsCommand() *cobra.Command {
	return addYesFlag(command{
		use: "set-tags NAME [TAG...]", short: "Replace a user's tags",
		long:     "The HTTP API needs one of management, policymaker, monitoring and administrator. With no TAG, all are removed.",
		examples: []string{"sluice user set-tags alice monitoring policymaker"},
		complete: []completer{users.names, userTags, userTags, userTags},
		run: func(s *session, args []string) error {
			name, tags := args[0], splitTags(args[1:]...)
			user, err := users.one(s, name)
			if err == nil && name == s.client.User() && !slices.Contains(tags, "administrator") {
				err = s.confirm("this takes away your own tag administrator")
			}
			if err != nil {
				return err
			}
			// A user that is put without a hash loses the password.
			body := object{"password_hash": user["password_hash"], "hashing_algorithm": user["hashing_algorithm"]}
			body.set("tags", joinUserTags(s, tags))
			return users.save(s, body, "updated", name)
		},
	}.build())
}
