package cli

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const transferBufferBytes = 1 << 20

func backupCommand() *cobra.Command {
	return addForceFlag(command{
		use: "backup FILE", short: "Copy all of a running broker's data into a tar archive",
		long: `The copy is consistent, and holds everything that was confirmed before it began. It needs an
administrator. FILE appears only once it is whole, and only its owner can read it. With - the archive
goes to standard output. To start a broker from it, see sluice restore.`,
		examples: []string{"sluice backup sluice.tar", "sluice backup - | zstd > sluice.tar.zst"},
		complete: []completer{nil},
		run:      backUp,
	}.build())
}

type backupResult struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func backUp(s *session, args []string) error {
	result := backupResult{File: args[0]}
	progress := terminal.ShowProgress(s.stderr, "Backing up", terminal.Bytes)
	err := s.writeFile(result.File, func(file io.Writer) (err error) {
		if terminal.Is(file) {
			return errors.New("a backup is not for a terminal: give a file's name, or a pipe")
		}
		result.Bytes, err = download(s.patient(), io.MultiWriter(file, progress))
		return err
	})
	if progress.Stop(); err != nil || result.File == standardStream {
		return err
	}
	return s.report(result, "Wrote %s (%s).", result.File, humanize.IBytes(uint64(result.Bytes)))
}

func download(s *session, file io.Writer) (int64, error) {
	response, err := s.client.Open(s.ctx, apiclient.Request{Method: http.MethodGet, Path: apiclient.API("backup")})
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	output := bufio.NewWriterSize(file, transferBufferBytes)
	archive := &countingReader{source: io.TeeReader(bufio.NewReaderSize(response.Body, transferBufferBytes), output)}
	err = archive.readToEnd()
	// A write that failed has failed the read too, and is the better explanation.
	switch writeErr := output.Flush(); {
	case s.ctx.Err() != nil:
		return 0, context.Cause(s.ctx)
	case writeErr != nil:
		return 0, writeErr
	case err != nil:
		return 0, fmt.Errorf("the backup from %s is not whole (%w): see the broker's log", s.client, err)
	}
	return archive.bytes, nil
}

// countingReader reads a tar archive, and knows how far it has come.
type countingReader struct {
	source io.Reader
	bytes  int64
}

func (r *countingReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	r.bytes += int64(n)
	return n, err
}

// readToEnd fails unless the archive has its end mark. A proxy can make a cut transfer end cleanly.
func (r *countingReader) readToEnd() error {
	const endMarkBytes = 1024
	for archive := tar.NewReader(r); ; {
		before := r.bytes
		_, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && (before == 0 || r.bytes-before < endMarkBytes):
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, r)
			return err
		case err != nil:
			return err
		}
		if _, err := io.Copy(io.Discard, archive); err != nil {
			return err
		}
	}
}
