package httpapi

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// refusal is an error with the status and the body that RabbitMQ gives it.
type refusal struct {
	Status int    `json:"-"`
	Kind   string `json:"error"`
	Reason string `json:"reason"`
}

func (r *refusal) Error() string { return r.Reason }

var errNoObject = &refusal{http.StatusNotFound, "Object Not Found", "Not Found"}

func badRequest(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func notFound(reason string) *refusal { return &refusal{http.StatusNotFound, "not_found", reason} }

func notAuthorised(reason string) *refusal {
	return &refusal{http.StatusUnauthorized, "not_authorised", reason}
}

func unavailable(reason string) *refusal {
	return &refusal{http.StatusServiceUnavailable, "service_unavailable", reason}
}

func hasCode(err error, code wire.ReplyCode) bool {
	refused, ok := errors.AsType[*wire.Error](err)
	return ok && refused.Code == code
}

// asMissing replaces the reason why something was not found by one of RabbitMQ's.
func asMissing(err error, missing *refusal) error {
	if hasCode(err, wire.NotFound) {
		return missing
	}
	return err
}

// refusalOf returns nil for an error that is the broker's own.
func refusalOf(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if errors.Is(err, vhost.ErrShortOfDisk) || errors.Is(err, store.ErrTooManyBackups) || errors.Is(err, store.ErrNoRoomForBackup) {
		return unavailable(err.Error())
	}
	if refused, ok := errors.AsType[*wire.Error](err); ok {
		switch refused.Code {
		case wire.NotFound:
			return notFound(refused.Reason)
		case wire.AccessRefused:
			return notAuthorised(refused.Reason)
		case wire.ResourceError, wire.ConnectionForced:
			return unavailable(refused.Reason)
		case wire.InternalError:
			return nil
		}
		return badRequest("%s", refused.Reason)
	}
	if _, ok := errors.AsType[*wire.ArgumentError](err); ok {
		return badRequest("%v", err)
	}
	return nil
}

func (r *request) fail(err error) {
	refused := refusalOf(err)
	if refused == nil {
		if r.in.Context().Err() == nil {
			r.options.Logger.Error("an HTTP request failed", zap.String("route", r.route.method+" "+r.route.path), zap.Error(err))
		}
		refused = &refusal{http.StatusInternalServerError, "internal_server_error", err.Error()}
	}
	if r.out.begun {
		// Only a cut connection tells the client that it has part of an answer.
		panic(http.ErrAbortHandler)
	}
	switch refused.Status {
	case http.StatusUnauthorized:
		if r.account == nil {
			r.out.Header().Set("WWW-Authenticate", `Basic realm="Sluice", charset="UTF-8"`)
		}
	case http.StatusServiceUnavailable:
		r.out.Header().Set("Retry-After", "1")
	}
	r.out.Header().Del("Content-Disposition")
	if refused.Status == http.StatusRequestEntityTooLarge && r.in.Header.Get("Expect") == "" {
		r.refuseUpload(refused)
		return
	}
	_ = r.sendWith(refused.Status, refused) // fails only when the client has gone
}

// refuseUpload answers at once, and then lets the rest of the body pass for a while.
// A client that reads only when it has sent everything would see a broken pipe.
func (r *request) refuseUpload(refused *refusal) {
	r.releaseMemory()
	text, _ := json.Marshal(refused)
	r.out.Header().Set("Content-Length", strconv.Itoa(len(text)))
	_ = r.out.control.EnableFullDuplex()
	r.out.beginJSON(refused.Status)
	_, _ = r.out.Write(text)
	if r.out.flush() != nil || r.out.control.SetReadDeadline(time.Now().Add(readTimeout)) != nil {
		return
	}
	if _, err := io.Copy(io.Discard, r.in.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
}
