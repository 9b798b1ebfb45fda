package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluicemq/sluice/config"
)

func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SLUICE_") {
			if err := os.Unsetenv(name); err != nil {
				panic(err)
			}
		}
	}
	m.Run()
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	return flags
}

func load(t *testing.T, args ...string) (config.Config, error) {
	t.Helper()
	flags := newFlags()
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return config.Load(flags)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func requireLoads(t *testing.T, want config.Config, args ...string) {
	t.Helper()
	got, err := load(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("settings differ (-want +got):\n%s", diff)
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("SLUICE_PORT", "tcp://10.0.0.1:5672") // as Kubernetes sets for a service named sluice
	t.Setenv("SLUICE_IN_MEMORY", "true")
	requireLoads(t, config.Default())
	requireLoads(t, config.Default(), "--config", writeFile(t, "blank.yaml", "---\n# nothing yet\n---\n"))

	var asShownInHelp []string
	newFlags().VisitAll(func(f *pflag.Flag) {
		if f.DefValue != "" {
			asShownInHelp = append(asShownInHelp, "--"+f.Name+"="+f.DefValue)
		}
	})
	requireLoads(t, config.Default(), asShownInHelp...)
}

func TestPrecedence(t *testing.T) {
	t.Setenv("SLUICE_CONFIG", writeFile(t, "sluice.yaml", "data-dir: file\nheartbeat: 1\nlog-level: debug\n"))
	t.Setenv("SLUICE_DATA_DIR", "variable")
	t.Setenv("SLUICE_HEARTBEAT", "2")

	want := config.Default()
	want.Heartbeat = 2 * time.Second
	want.LogLevel = config.LogDebug
	requireLoads(t, want, "--data-dir", want.DataDir) // a flag wins even when it repeats the default
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := config.Default()
	want.DataDir = "/srv/bücher"
	want.AMQPListen = "[::1]:5000"
	want.LogLevel = config.LogWarn
	want.Heartbeat = 30 * time.Second
	want.MaxMessageSize = 10 * config.MiB
	want.TransientMemory = 10_000_000_000

	for name, clean := range map[string]string{
		"sluice.yaml": "data-dir: /srv/bücher\namqp-listen: '[::1]:5000'\nlog-level: WARN\n" +
			"heartbeat: 30\nmax-message-size: 10 MiB\ntransient-memory: 10GB\n",
		"SLUICE.TOML": "data-dir = '/srv/bücher'\namqp-listen = '[::1]:5000'\nlog-level = 'warn'\n" +
			"heartbeat = '30s'\nmax-message-size = 10_485_760\ntransient-memory = '10 gb'\n",
		"sluice.json": `{"data-dir": "/srv/bücher", "amqp-listen": "[::1]:5000", "log-level": "warn",` + "\n" +
			`"heartbeat": 30, "max-message-size": "10Mi", "transient-memory": 10000000000}`,
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		for form, content := range map[string]string{
			"clean":  clean,
			"BOM":    "\ufeff" + clean,
			"CRLF":   strings.ReplaceAll(clean, "\n", "\r\n"),
			"UTF-16": utf16,
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				requireLoads(t, want, "--config", writeFile(t, name, content))
			})
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, tc := range []struct{ name, content, want string }{
		{"s.yaml", "data_dir: x", `unknown setting "data_dir"`},
		{"s.yaml", "in-memory: true", `unknown setting "in-memory"`},
		{"s.toml", "[server]", `unknown setting "server"`},
		{"s.yaml", "data-dir: true", "invalid data-dir: it is not a switch"},
		{"s.yaml", "data-dir:", "invalid data-dir: it has no value"},
		{"s.yaml", `data-dir: ""`, `invalid data-dir ""`},
		{"s.yaml", "data-dir: [a, b]", "invalid data-dir: want one value, not a list"},
		{"s.yaml", "data-dir: {}", "invalid data-dir: want one value, not a table"},
		{"s.yaml", "data-dir: 007", "invalid data-dir: want a string"},
		{"s.yaml", "data-dir: 2030-01-02", "invalid data-dir: want a string"},
		{"s.yaml", "data-dir: ~/sluice", "not expanded"},
		{"s.toml", `data-dir = "C:\temp"`, "backslash"},
		{"s.yaml", "amqp-listen: 5672", "invalid amqp-listen: want a string"},
		{"s.json", `{"heartbeat": 0.5}`, `invalid heartbeat "0.5"`},
		{"s.yaml", "heartbeat: 1\nheartbeat: 2", "already defined"},
		{"s.yaml", "heartbeat: 1\n---\ndata-dir: x", "second YAML document"},
		{"s.json", "{\"data-dir\": \"b\xfccher\"}", "UTF-8"},
		{"s.json", "{\n\"heartbeat\": 1,\n}", "line 3"},
		{"s.toml", "\nheartbeat = 30s", "line 2"},
		{"s.conf", "heartbeat = 30", "must end in .yaml"},
	} {
		t.Run(tc.content, func(t *testing.T) {
			_, err := load(t, "--config", writeFile(t, tc.name, tc.content))
			requireError(t, err, tc.name, tc.want)
		})
	}

	_, err := load(t, "--config", filepath.Join(t.TempDir(), "absent.yaml"))
	requireError(t, err, "absent.yaml")
}

func TestBadValues(t *testing.T) {
	for name, values := range map[string][]string{
		"data-dir":         {"", " ", "$HOME/sluice"},
		"amqp-listen":      {"", "5672", "localhost", "localhost:", ":65536", "amqp://localhost:5672"},
		"log-level":        {"", "verbose"},
		"heartbeat":        {"", "-1", "65536", "1500ms", "NaN", "1 month"},
		"consumer-timeout": {"", "-1", "500ms", "8761h", "366d", "1M", "1,5h", "1 0s", "never"},
		"tls-cert":         {"", "~/cert.pem"},
		"tls-min-version":  {"1.1"},
		"admin-user":       {""},
		"admin-password":   {"", "\r\n"},

		"amqps-require-client-cert": {"", "maybe"},
		"max-message-size":          {"", "0", "-1", "129 MiB", "1,5 MB", "1.5", "lots"},
		"transient-memory":          {"32", "1 MB", "9 EiB"},
	} {
		variable := "SLUICE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		for _, value := range values {
			t.Run(name+"="+value, func(t *testing.T) {
				t.Setenv(variable, value)
				_, err := load(t)
				requireError(t, err, "variable "+variable, "invalid "+name)
				_, err = load(t, "--"+name+"="+value)
				requireError(t, err, "flag --"+name, "invalid "+name)
			})
		}
	}
}

func TestConsumerTimeout(t *testing.T) {
	const week = 168 * time.Hour
	for text, timeout := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "8760h": 8760 * time.Hour,
		"7d": week, "168h": week, "7D": week, "168H": week, "7\u00a0Days": week, "7 d": week, "7 days": week, "1 hour 30 min": 90 * time.Minute, "1w": week, "6d 24h": week, "0.5d": 12 * time.Hour, "30m\r": 30 * time.Minute,
	} {
		want := config.Default()
		want.ConsumerTimeout = timeout
		requireLoads(t, want, "--consumer-timeout", text)
	}
}

func TestLimitsAreInclusive(t *testing.T) {
	want := config.Default()
	want.Heartbeat = 65535 * time.Second
	want.TransientMemory = config.MiB
	requireLoads(t, want, "--heartbeat=65535", "--transient-memory=1MiB", "--max-message-size=128MiB")
	want.Heartbeat = 0
	requireLoads(t, want, "--heartbeat=0", "--transient-memory=1048576")
}
