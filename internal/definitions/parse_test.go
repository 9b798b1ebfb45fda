package definitions

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluicemq/sluice/internal/wire"
)

const sample = `{
  "users": [{"name": "zoë", "password_hash": null, "tags": "management, monitoring,", "limits": []}],
  "vhosts": [{"name": "shop", "metadata": {"tags": ["a"]}, "limits": {"max-queues": 5, "max-connections": null}}],
  "policies": null,
  "queues": [{"name": "q", "vhost": "shop", "durable": null, "arguments": {"x-max-length": 10}}, {"name": "r", "durable": false, "arguments": []}, {"name": "s"}]
}
`

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := &File{
		Users:  []User{{Name: "zoë", Tags: Tags{"management", "monitoring"}, Limits: Limits{}}},
		VHosts: []VHost{{Name: "shop", Metadata: &VHostMetadata{Tags: Tags{"a"}}, Limits: Limits{"max-queues": 5}}},
		Queues: []Queue{
			{Name: "q", VHost: "shop", Durable: true, Arguments: wire.Table{"x-max-length": int64(10)}},
			{Name: "r", Arguments: wire.Table{}},
			{Name: "s", Durable: true},
		},
	}
	saved := map[string]string{"clean": sample, "BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n")}
	saved["UTF-16LE"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved["CRLF"])
	saved["UTF-16BE"], _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range saved {
		got, ignored, err := Parse([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || len(ignored) > 0 || diff != "" {
			t.Errorf("%s: %v, %q\n%s", name, err, ignored, diff)
		}
	}
}

func TestAFaultIsNamedWithItsPlaceAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                        "the file is empty",
		"[]":                         "line 1, column 1: a definitions file must be a JSON object",
		`{"users": [`:                "line 1, column 12: the file ends before",
		"{}\n{}":                     "line 2, column 1: there is more",
		"{\n  // note\n}":            "line 2, column 3: JSON has no comments",
		`{"users": [],}`:             "line 1, column 13: JSON takes no comma",
		`{“users”: []}`:              "line 1, column 2: JSON takes only straight",
		"{\"a\": \"zo\xeb\"}":        "line 1, column 10: this is not UTF-8",
		"{\x00}\x00":                 "line 1, column 2: this is not UTF-8",
		`{"a": "^amq\.gen"}`:         "line 1, column 12: this is not an escape",
		`{"users":[], "users":[]}`:   `"users" is given twice`,
		`{"users": {}}`:              "line 1, column 11: users must be an array",
		`{"users": ["54321"]}`:       "line 1, column 12: users/0 must be an object",
		`{"users": [null]}`:          `users/0 has no "name"`,
		`{"limits": {"a": "54321"}}`: "line 1, column 18: limits/a must be a whole number",

		"{\"users\": [\n{\"name\": \"é\", \"password\": 54321}]}": "line 2, column 27: users/0/password must be a string",
		`{"users": [{"name": "a", "password": x54321}]}`:          "line 1, column 38: this is not valid JSON",
		`{"users": [{"name": "a", "tags": [1]}]}`:                 "line 1, column 35: users/0/tags/0 must be a string",
		`{"queues": [{"name": "q", "durable": "true"}]}`:          "line 1, column 38: queues/0/durable must be true or false",
		`{"queues": [{"name": "q", "arguments": "54321"}]}`:       "line 1, column 40: queues/0/arguments must be an object",
		`{"queues": [{"name": "q", "arguments": {"a": 1e999}}]}`:  "numbers that fit in 64 bits",
		`{"policies": [{"name": "p", "definition": {}}]}`:         `line 1, column 15: policies/0 has no "pattern"`,
	} {
		if _, _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "54321") {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestMisspeltNamesAreReported(t *testing.T) {
	const body = `"queus": [], "queues": [{"name": "a", "durabel": false}, {"name": "b", "durabel": false}]}`
	want := []string{`the section "queus" is unknown, and was not read`, `the member "durabel" in queues is unknown, and was not read`}
	for start, want := range map[string][]string{"{": want, `{"lavinmq_version": "2.9.0",`: want[:1]} {
		if _, ignored, err := Parse([]byte(start + body)); err != nil || !cmp.Equal(ignored, want) {
			t.Errorf("%s: got %q, %v", start, ignored, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		if file, _, err := Parse(text); (file == nil) == (err == nil) {
			t.Errorf("got %v and %v", file, err)
		}
	})
}
