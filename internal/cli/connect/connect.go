// Package connect turns flags and SLUICE_* variables into a client of a broker.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const (
	defaultURL = "http://127.0.0.1:15672"
	guest      = "guest"
)

// Flags say where a broker is and who logs in.
type Flags struct {
	set    *pflag.FlagSet
	prefix string
}

// AddFlags defines the flags, each name after prefix: with "from-" they are
// --from-url or SLUICE_FROM_URL, and so on. Only those without a prefix have a default URL.
func AddFlags(set *pflag.FlagSet, prefix string) *Flags {
	// All are plain strings, as the errors of pflag would quote a password.
	add := func(name, short, fallback, usage string) {
		if prefix != "" {
			short = ""
		}
		set.StringP(prefix+name, short, fallback, usage)
	}
	address := defaultURL
	if prefix != "" {
		address = ""
	}
	add("url", "", address, "the `URL` of the broker's HTTP listener")
	add("user", "u", guest, "the `name` to log in with")
	add("password", "", "", "the `password` to log in with; asked for if it is needed and not given")
	add("password-file", "", "", "take that password from the first line of a `file`, or - for standard input")
	add("ca-cert", "", "", "trust the authorities in this PEM `file` instead of the system's")
	add("client-cert", "", "", "present the certificate in this PEM `file`")
	add("client-key", "", "", "the PEM `file` of its key, unless that is in the same file")
	add("amqp-url", "", "", "the `URL` of the broker's AMQP listener, if not the one that it lists")
	add("timeout", "", "30s", "the `time` to wait for an answer; 0 is no limit")
	return In(set, prefix)
}

// In returns the flags that [AddFlags] defined in set, or in one that it inherits.
func In(set *pflag.FlagSet, prefix string) *Flags { return &Flags{set: set, prefix: prefix} }

// Setting returns a flag's value, or else its variable's, or else its default,
// and where it came from, which is empty for the default.
func Setting(set *pflag.FlagSet, name string) (value, origin string) {
	flag := set.Lookup(name)
	if value, ok := os.LookupEnv(variable(name)); ok && !flag.Changed {
		return value, variable(name)
	}
	if flag.Changed {
		origin = "--" + name
	}
	return flag.Value.String(), origin
}

func variable(flag string) string {
	return "SLUICE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func (f *Flags) get(name string) (value, origin string) { return Setting(f.set, f.prefix+name) }

// Client returns a client, after asking for a password if one is needed.
func (f *Flags) Client(ctx context.Context) (*apiclient.Client, error) { return f.client(ctx, true) }

// ClientWithoutAsking is for shell completion, where nothing may read the terminal.
func (f *Flags) ClientWithoutAsking(ctx context.Context) (*apiclient.Client, error) {
	return f.client(ctx, false)
}

func (f *Flags) client(ctx context.Context, mayAsk bool) (*apiclient.Client, error) {
	var options apiclient.Options
	var err error
	text, origin := f.get("url")
	if options.URL, err = parseHTTPURL(text); err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(origin, "--"+f.prefix+"url"), err)
	}
	if text, origin = f.get("amqp-url"); origin != "" {
		if options.AMQPURL, err = parseAMQPURL(text); err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	text, origin = f.get("timeout")
	if options.Timeout, err = config.ParseDuration(text); err != nil || options.Timeout < 0 {
		return nil, fmt.Errorf("%s: want a time such as 30s or 2m, or 0 for no limit", origin)
	}
	if options.TLS, err = f.loadTLS(); err != nil {
		return nil, err
	}
	if err := f.logIn(ctx, &options, mayAsk); err != nil {
		return nil, err
	}
	options.URL.User = nil
	return apiclient.New(options), nil
}

// logIn fills in the user and the password.
func (f *Flags) logIn(ctx context.Context, options *apiclient.Options, mayAsk bool) (err error) {
	user, named := f.get("user")
	inURL := options.URL.User
	if inURL != nil && !f.set.Changed(f.prefix+"user") {
		user, named = inURL.Username(), "the URL"
	}
	options.User = user
	options.External = named == "" && options.AMQPURL != nil && options.AMQPURL.Scheme == "amqps" && len(options.TLS.Certificates) > 0

	password, passwordOrigin := f.get("password")
	file, fileOrigin := f.get("password-file")
	passwordInURL, hasPasswordInURL := inURL.Password()
	switch {
	case f.set.Changed(f.prefix + "password"):
		options.Password = password
	case hasPasswordInURL && user == inURL.Username() && !f.set.Changed(f.prefix+"password-file"):
		options.Password = passwordInURL
	case fileOrigin != "" && (mayAsk || file != "-"):
		if options.Password, err = ReadPassword(ctx, file); err != nil {
			return fmt.Errorf("%s: %w", fileOrigin, err)
		}
	case passwordOrigin != "":
		options.Password = password
	case user == guest:
		options.Password = guest
	case mayAsk:
		options.Password, err = terminal.AskSecret(ctx, fmt.Sprintf("Password of %s at %s: ", user, options.URL.Host))
	default:
		err = terminal.ErrNobodyToAsk
	}
	if errors.Is(err, terminal.ErrNobodyToAsk) {
		return fmt.Errorf("user %q needs a password: give --%spassword-file or %s", user, f.prefix, variable(f.prefix+"password"))
	}
	return err
}

// ReadPassword returns the first line of a file, or of standard input for "-".
func ReadPassword(ctx context.Context, path string) (string, error) {
	input := os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	line, err := terminal.ReadLine(ctx, input)
	if line = strings.TrimPrefix(line, "\ufeff"); line == "" && err == nil {
		err = errors.New("the first line holds no password")
	}
	return line, err
}
