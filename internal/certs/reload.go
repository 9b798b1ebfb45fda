package certs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/text/encoding"

	"github.com/sluicemq/sluice/config"
)

const maxFileBytes = 16 << 20

type file struct{ setting, path string }

func (f file) String() string { return fmt.Sprintf("%s %q", f.setting, f.path) }

func (f file) read() (string, error) {
	// Reading a pipe could take for ever.
	if info, err := os.Stat(f.path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return "", errors.New("want an ordinary file of at most 16 MiB")
	}
	text, err := config.ReadText(f.path)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return "", errors.New("want PEM, which is text; openssl can convert DER and PKCS #12")
	}
	return string(text), err
}

// reloadable is what some files say together.
type reloadable[T any] struct {
	files   []file
	parse   func(texts []string) (*T, error)
	current atomic.Pointer[T]

	// Guarded by Source.reloading.
	texts  []string // that current was made of
	logged string   // the fault that lasts
}

func (r *reloadable[T]) load() (changed bool, err error) {
	texts := make([]string, len(r.files))
	for i, f := range r.files {
		if texts[i], err = f.read(); err != nil {
			return false, fmt.Errorf("%s: %w", f, err)
		}
	}
	if slices.Equal(texts, r.texts) {
		return false, nil
	}
	parsed, err := r.parse(texts)
	if err != nil {
		return false, fmt.Errorf("%s: %w", r.names(), err)
	}
	r.current.Store(parsed)
	r.texts = texts
	return true, nil
}

func (r *reloadable[T]) reload(logger *zap.Logger) error {
	changed, err := r.load()
	switch {
	case err == nil:
		if r.logged = ""; changed {
			logger.Info("certificates reloaded", zap.String("from", r.names()))
		}
	case err.Error() != r.logged:
		r.logged = err.Error()
		logger.Warn("certificates cannot be reloaded, so the old ones stay in use", zap.Error(err))
	}
	return err
}

func (r *reloadable[T]) names() string {
	names := make([]string, len(r.files))
	for i, f := range r.files {
		names[i] = f.String()
	}
	return strings.Join(names, " and ")
}
