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
		text, err := entryText(entries[key], s.value.takesNumber())
		if err != nil {
			return fmt.Errorf("invalid %s: %w", key, err)
		}
		if err := s.value.set(c, text); err != nil {
			return fmt.Errorf("invalid %s %q: %w", key, text, err)
		}
	}
	return nil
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

	raw, err := os.ReadFile(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, pathErr.Err // the caller names the file
		}
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil {
		return nil, fmt.Errorf("save it as UTF-8: %w", err)
	}

	entries := map[string]any{}
	if err := codec.Decode(text, entries); err != nil {
		return nil, withLine(err, text)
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

// withLine adds the line number that JSON and TOML errors know but do not print.
func withLine(err error, text []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("json: line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	var positioned interface{ Position() (line, column int) }
	if errors.As(err, &positioned) {
		line, _ := positioned.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func settingNamed(key string) (setting, error) {
	names := make([]string, len(settings))
	for i, s := range settings {
		if s.name == key {
			return s, nil
		}
		names[i] = s.name
	}
	return setting{}, fmt.Errorf("unknown setting %q; the settings are %s", key, strings.Join(names, ", "))
}

// entryText turns a decoded entry into the text a flag would carry. It converts
// nothing but numbers, so `data-dir: true` is not a directory named "true".
func entryText(entry any, takesNumber bool) (string, error) {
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
		return "", fmt.Errorf("it is not a switch, so it cannot be %t", v)
	default:
		return "", fmt.Errorf("want a string, not %v; put it in quotes", v)
	}
	if !takesNumber {
		return "", fmt.Errorf("want a string, not the number %s", number)
	}
	return number, nil
}
