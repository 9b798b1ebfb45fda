package httpapi

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// maxTableBytes is the largest frame, which a table has to fit in over AMQP.
	maxTableBytes = 128 << 10
	// maxLargeBodyBytes is for a message or for definitions.
	maxLargeBodyBytes = 64 << 20
	// bodyCopies counts a body, and what is decoded from it.
	bodyCopies = 4
)

func (r *request) largeBodyLimit() int64 { return min(maxLargeBodyBytes, r.ownMemory.bytes/bodyCopies) }

func tooLarge(limit int64) error {
	reason := "Exceeded HTTP request body size limit of " + humanize.IBytes(uint64(limit))
	return &refusal{http.StatusRequestEntityTooLarge, "bad_request", reason}
}

// readBody takes memory after the first piece: for the whole body, or piece by piece
// if its length is not known.
func (r *request) readBody(limit int64) ([]byte, error) {
	expected := r.in.ContentLength
	switch {
	case expected == 0:
		return nil, nil
	case expected > limit:
		return nil, tooLarge(limit)
	}
	var body bytes.Buffer
	for piece := int64(freeBytes / bodyCopies); ; piece = pieceBytes {
		_ = r.out.control.SetReadDeadline(time.Now().Add(readTimeout)) // the read fails too
		_, err := io.CopyN(&body, r.in.Body, piece)
		switch size := int64(body.Len()); {
		case size > limit:
			return nil, tooLarge(limit)
		// Past the end the server watches the connection, and a deadline would cancel the request.
		case errors.Is(err, io.EOF) || size == r.in.ContentLength:
			return body.Bytes(), r.out.control.SetReadDeadline(time.Time{})
		case err != nil:
			return nil, badRequest("the body did not arrive whole")
		}
		if r.in.ContentLength < 0 {
			expected = int64(body.Len()) + pieceBytes
		}
		if err := r.awaitMemory(expected * bodyCopies); err != nil {
			return nil, err
		}
		body.Grow(max(0, int(r.in.ContentLength)-body.Len()+bytes.MinRead))
	}
}

// decode reads a JSON object, whatever the Content-Type. No body is an empty one.
func (r *request) decode[T any](into *T, required ...string) error {
	return r.decodeUpTo(maxTableBytes, into, required...)
}

func (r *request) decodeUpTo[T any](limit int64, into *T, required ...string) error {
	body, err := r.readBody(limit)
	if err != nil {
		return err
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err := unmarshal(body, into); err != nil {
		return err
	}
	return checkPresent(body, required)
}

// checkPresent takes a null for absent. The object is known to be valid.
func checkPresent(object []byte, required []string) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	for _, err := decoder.ReadToken(); err == nil && len(required) > 0 && decoder.PeekKind() == '"'; err = decoder.SkipValue() {
		token, _ := decoder.ReadToken()
		if name := token.String(); decoder.PeekKind() != 'n' {
			required = slices.DeleteFunc(required, func(key string) bool { return key == name })
		}
	}
	if len(required) > 0 {
		return badRequest("[{key_missing,%s}]", strings.Join(required, "},{key_missing,"))
	}
	return nil
}

// unmarshal says where the text is wrong without quoting it, as it may hold a password.
func unmarshal[T any](text []byte, into *T) error {
	if len(text) == 0 {
		return nil
	}
	err := json.Unmarshal(text, into)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return badRequest("'%s' is given twice", fieldAt(syntax.JSONPointer))
	}
	_, isTypeError := errors.AsType[*jsonv1.UnmarshalTypeError](err) // from a wire.Table
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || !jsontext.Value(text).IsValid():
		return badRequest("not_json")
	case wrong.JSONPointer == "":
		return badRequest("the body must be a JSON object")
	case wrong.Err != nil && !isTypeError:
		return badRequest("invalid '%s': %v", fieldAt(wrong.JSONPointer), wrong.Err)
	}
	return badRequest("'%s' has the wrong type", fieldAt(wrong.JSONPointer))
}

func fieldAt(pointer jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(pointer), "/"), "/", ".")
}

// flag, integer and natural may be written as strings, as rabbitmqadmin does.
type (
	flag    bool
	integer int64
	natural uint64
)

func (f *flag) parse(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return errors.New("it must be true or false")
	}
	*f = flag(on)
	return nil
}

func (n *integer) parse(text string) error {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errors.New("it must be a whole number")
	}
	*n = integer(value)
	return nil
}

func (n *natural) parse(text string) error {
	value, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New("it must be a whole number, and not negative")
	}
	*n = natural(value)
	return nil
}

func (f *flag) UnmarshalJSON(text []byte) error    { return parseScalar(text, f.parse) }
func (n *integer) UnmarshalJSON(text []byte) error { return parseScalar(text, n.parse) }
func (n *natural) UnmarshalJSON(text []byte) error { return parseScalar(text, n.parse) }

func parseScalar(text []byte, parse func(string) error) error {
	if string(text) == "null" {
		return nil
	}
	return parse(strings.Trim(string(text), `"`))
}

func atMost(name string, value, most natural) error {
	if value > most {
		return badRequest("%s must be at most %d", name, most)
	}
	return nil
}
