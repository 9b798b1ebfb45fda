package httpapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"
	"time"
)

// A client chooses the names in a table, which need be neither text nor, once
// that is mended, distinct.
var lenientText = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// answer is a ResponseWriter that allows time for each piece, so a long answer
// goes on for as long as the client takes it.
type answer struct {
	http.ResponseWriter
	control *http.ResponseController
	begun   bool
}

func newAnswer(w http.ResponseWriter) *answer {
	for name, value := range protectiveHeaders {
		w.Header().Set(name, value)
	}
	return &answer{ResponseWriter: w, control: http.NewResponseController(w)}
}

func (a *answer) allowTime() {
	a.begun = true
	_ = a.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // the next write fails too
}

func (a *answer) WriteHeader(status int) {
	a.allowTime()
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		a.allowTime()
		n, err := a.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (a *answer) flush() error {
	a.allowTime()
	return a.control.Flush()
}

func (a *answer) beginJSON(status int) {
	a.Header().Set("Content-Type", "application/json")
	a.WriteHeader(status)
}

func (r *request) sendWith[T any](status int, body T) error {
	r.out.beginJSON(status)
	return json.MarshalWrite(r.out, body, lenientText)
}

// send answers with the columns that were asked for.
func (r *request) send[T any](body T) error {
	return r.sendWith(http.StatusOK, narrowed[T]{body, parseColumns(r.query.Get("columns"))})
}

// done answers a change that has nothing to report.
func (r *request) done(err error) error { return r.stored(false, err) }

func (r *request) stored(created bool, err error) error {
	switch {
	case err != nil:
		return err
	case created:
		r.out.WriteHeader(http.StatusCreated)
	default:
		r.out.WriteHeader(http.StatusNoContent)
	}
	return nil
}

// orNull is for the fields that RabbitMQ gives as null when they do not apply.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// found and deleted answer a GET and a DELETE of one object.
func (r *request) found[T any](object T, err error) error {
	if err != nil {
		return asMissing(err, errNoObject)
	}
	return r.send(object)
}

func (r *request) deleted(err error) error { return r.done(asMissing(err, errNoObject)) }
