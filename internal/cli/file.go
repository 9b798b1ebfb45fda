package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

const (
	// standardStream, as a file's name, is standard input or output.
	standardStream = "-"
	forceFlag      = "force"
)

func addForceFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool(forceFlag, false, "replace FILE if it exists, once the new one is whole")
	return cmd
}

// writeFile gives a file its name only when it is whole and on disk. Only its owner can read it.
func (s *session) writeFile(path string, write func(io.Writer) error) error {
	if path == standardStream {
		return write(s.stdout)
	}
	info, err := os.Stat(path)
	switch {
	case path == "":
		return errors.New("FILE is empty: give a file's name, or - for standard output")
	case errors.Is(err, fs.ErrNotExist):
		return replaceFile(path, write)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory: give a file's name", path)
	case !info.Mode().IsRegular(): // a device or a pipe must not be replaced
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(device), device.Close())
	case !s.isOn(forceFlag):
		return fmt.Errorf("%s exists: give another name, or --force to replace it", path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replaceFile(path, write)
}

func replaceFile(path string, write func(io.Writer) error) error {
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }()
	partial, err := os.CreateTemp(directory.Name(), ".sluice-*.partial")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", directory.Name(), failure.Err)
	} else if err != nil {
		return err
	}
	if err = write(partial); err == nil {
		err = partial.Sync()
	}
	if err = errors.Join(err, partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w; %s was not written", err, path), os.Remove(partial.Name()))
	}
	return directory.Sync()
}

// OpenFile opens a file to read, or standard input for "-", which the caller must close.
func OpenFile(path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == standardStream {
		return io.NopCloser(stdin), nil
	}
	return os.Open(path)
}
