package cli

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
)

func TestOnlyAWholeBackupReplacesAFile(t *testing.T) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	err := writer.WriteHeader(&tar.Header{Name: "zeros", Size: 2048})
	_, writeErr := writer.Write(make([]byte, 2048))
	if err := errors.Join(err, writeErr, writer.Close()); err != nil {
		t.Fatal(err)
	}
	archive, old := buffer.Bytes(), []byte("the last good backup")

	for name, c := range map[string]struct {
		sent, want []byte
		cut        bool
	}{
		"whole":                  {sent: archive, want: archive},
		"connection cut":         {sent: archive, want: old, cut: true},
		"ended within a file":    {sent: archive[:1000], want: old},
		"ended between files":    {sent: archive[:len(archive)-1024], want: old},
		"ended in the end mark":  {sent: archive[:len(archive)-512], want: old},
		"empty":                  {want: old},
		"a proxy's page instead": {sent: bytes.Repeat([]byte("<html>"), 500), want: old},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if _, _ = w.Write(c.sent); c.cut {
					panic(http.ErrAbortHandler)
				}
			}))
			defer server.Close()
			path := filepath.Join(t.TempDir(), "b.tar")
			if err := os.WriteFile(path, old, 0o600); err != nil {
				t.Fatal(err)
			}
			root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
			AddCommands(root)
			root.SetOut(io.Discard)
			root.SetArgs([]string{"backup", path, "--force", "--url", server.URL})
			err := root.ExecuteContext(t.Context())

			got, _ := os.ReadFile(path)
			files, _ := os.ReadDir(filepath.Dir(path))
			if (err != nil) != bytes.Equal(c.want, old) || !bytes.Equal(got, c.want) || len(files) != 1 {
				t.Errorf("error %v, %d files, and %d bytes where %d were wanted", err, len(files), len(got), len(c.want))
			}
		})
	}
}
