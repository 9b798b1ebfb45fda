package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// applyFile sets everything that the file at path names.
func (c *Config) applyFile(path string) error {
	entries, err := readFile(path)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		s, err := settingNamed(key)
		if err != nil {
			return err
		}
		text, err := entryText(entries[key], s.value.kind())
		if err != nil {
			return fmt.Errorf("invalid %s: %w", key, err)
		}
		if err := s.value.set(c, text); err != nil {
			return s.invalid(text, err)
		}
	}
	return nil
}

// ReadText returns a file's text as UTF-8, without a byte-order mark. An error
// does not name the file.
func ReadText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil {
		return nil, fmt.Errorf("save it as UTF-8: %w", err)
	}
	return text, nil
}

// readFile returns the top-level entries as written. It uses viper's codecs
// directly because ReadConfig folds case and hides keys that hold nothing.
func readFile(path string) (map[string]any, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"yaml", "yml", "toml", "json"}, format) {
		return nil, errors.New("its name must end in .yaml, .yml, .toml or .json")
	}
	codec, err := viper.NewCodecRegistry().Decoder(format)
	if err != nil {
		return nil, err
	}

	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}

	entries := map[string]any{}
	if err := codec.Decode(text, entries); err != nil {
		return nil, syntaxError(err, text)
	}
	if (format == "yaml" || format == "yml") && hasLaterDocument(text) {
		return nil, errors.New("a --- line starts a second YAML document; remove it")
	}
	return entries, nil
}

// hasLaterDocument reports whether anything follows the first YAML document, where the codec stops reading.
func hasLaterDocument(text []byte) bool {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var entries map[string]yaml.Node
		if err := documents.Decode(&entries); err != nil {
			return !errors.Is(err, io.EOF)
		}
		if !first && len(entries) > 0 {
			return true
		}
	}
}

// syntaxError adds the line number that JSON and TOML errors know but do not
// print. The parsers quote what they stumble on, which must not be a password.
func syntaxError(err error, text []byte) error {
	var line int
	var syntax *json.SyntaxError
	var positioned interface{ Position() (line, column int) }
	switch {
	case errors.As(err, &syntax):
		line = 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
	case errors.As(err, &positioned):
		line, _ = positioned.Position()
	case strings.Contains(err.Error(), "line ") || !mentionsPassword(text):
		return err // YAML quotes a value only where it names no line
	default:
		return errors.New("the first line, or a value, starts with a character that YAML reserves, such as * or `; put such a value in quotes")
	}
	if lines := bytes.Split(text, []byte("\n")); line <= len(lines) && mentionsPassword(lines[line-1]) {
		return fmt.Errorf("line %d cannot be parsed, and is not shown as it may hold a password; check its quotes and commas", line)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func mentionsPassword(text []byte) bool { return bytes.Contains(text, []byte("password")) }

func settingNamed(key string) (setting, error) {
	names := make([]string, len(settings))
	for i, s := range settings {
		if s.name == key {
			return s, nil
		}
		names[i] = s.name
	}
	if before, _, hasValue := strings.Cut(key, ":"); hasValue {
		return setting{}, fmt.Errorf("there is no space after the colon of %q", before) // the rest may be a password
	}
	return setting{}, fmt.Errorf("unknown setting %q; the settings are %s", key, strings.Join(names, ", "))
}

// entryText turns a decoded entry into the text a flag would carry. It converts
// only what the setting takes, so `data-dir: true` is not a directory named "true".
func entryText(entry any, wanted kind) (string, error) {
	if _, isString := entry.(string); wanted == secretKind && !isString {
		return "", errors.New("want a string; put it in quotes")
	}
	var number string
	switch v := entry.(type) {
	case string:
		return v, nil
	case int, int64, uint64:
		number = fmt.Sprint(v)
	case float64:
		number = strconv.FormatFloat(v, 'f', -1, 64)
	case nil:
		return "", errors.New("it has no value; give one or remove the key")
	case []any:
		return "", errors.New("want one value, not a list")
	case map[string]any, map[any]any:
		return "", errors.New("want one value, not a table")
	case bool:
		if wanted == switchKind {
			return strconv.FormatBool(v), nil
		}
		return "", fmt.Errorf("it is not a switch, so it cannot be %t", v)
	default:
		return "", fmt.Errorf("want a string, not %v; put it in quotes", v)
	}
	if wanted == textKind {
		return "", fmt.Errorf("want a string, not the number %s", number)
	}
	return number, nil
}
