package httpapi

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

// exportedEntryBytes is about what an entry holds while it waits to be sent.
const exportedEntryBytes = 128

func (r *request) exportDefinitions() error {
	file, err := r.catalog.Export(r.path["vhost"])
	if err != nil {
		return err
	}
	if !r.tryMemory(exportedEntryBytes * int64(len(file.Queues)+len(file.Exchanges)+len(file.Bindings)+len(file.Users)+len(file.Permissions))) {
		return errBusy
	}
	if name := r.query.Get("download"); name != "" {
		r.out.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	return r.send(file)
}

func (r *request) importDefinitions() error {
	text, err := r.readBody(r.largeBodyLimit())
	if err != nil {
		return err
	}
	if kind, parameters, _ := mime.ParseMediaType(r.in.Header.Get("Content-Type")); kind == "multipart/form-data" {
		if text, err = uploadedFile(multipart.NewReader(bytes.NewReader(text), parameters["boundary"])); err != nil {
			return badRequest("the form has no whole part named 'file'")
		}
	}
	unsupported, err := r.catalog.Import(text, r.path["vhost"])
	if err != nil || len(unsupported) == 0 {
		return r.done(err)
	}
	return r.sendWith(http.StatusOK, struct {
		Unsupported []string `json:"unsupported"`
	}{unsupported})
}

func uploadedFile(form *multipart.Reader) ([]byte, error) {
	for {
		part, err := form.NextPart()
		if err != nil {
			return nil, err
		}
		if part.FormName() == "file" {
			return io.ReadAll(part)
		}
	}
}
