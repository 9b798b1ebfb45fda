package apiclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
)

const maxErrorBytes = 64 << 10

// Error is an answer with a status other than 2xx.
type Error struct {
	Status int
	Reason string // as the broker gave it; empty if the answer was not the API's

	url, user string
}

func (e *Error) Error() string {
	switch {
	case e.IsLoginFailure():
		return fmt.Sprintf("%s refused user %q: wrong name or password", e.url, e.user)
	case e.Status == http.StatusUnauthorized:
		return fmt.Sprintf("%s refused user %q: %s", e.url, e.user, e.Reason)
	case e.Reason != "":
		return e.Reason
	case e.Status == http.StatusBadRequest && strings.HasPrefix(e.url, "http:"):
		return fmt.Sprintf("%s answered 400 Bad Request: if it speaks TLS, write https://", e.url)
	}
	return fmt.Sprintf("%s answered %d %s", e.url, e.Status, http.StatusText(e.Status))
}

// IsLoginFailure reports whether it is the name or the password that was refused, and not a right that is lacking.
func (e *Error) IsLoginFailure() bool {
	return e.Status == http.StatusUnauthorized && (e.Reason == "" || e.Reason == "Not_Authorized" || e.Reason == "Login failed")
}

// IsNotFound reports whether the API said that there is no such object.
func IsNotFound(err error) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Status == http.StatusNotFound && refused.Reason != ""
}

func (c *Client) refusal(response *http.Response) error {
	var body struct{ Error, Reason string }
	// A proxy's page, say, gives no reason, and the status must do.
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&body)
	_ = response.Body.Close()
	reason := strings.TrimSpace(cmp.Or(body.Reason, body.Error))
	return &Error{Status: response.StatusCode, Reason: reason, url: c.String(), user: c.options.User}
}

// unreachable explains why nothing came back from address.
func unreachable(ctx context.Context, address string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("nothing answers at %s: is the broker running?", address)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate of %s is not trusted: %w", address, untrusted.Err)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("%s did not answer in time", address)
	}
	if strings.Contains(err.Error(), `"AMQP\x00`) {
		return fmt.Errorf("%s is an AMQP listener: give the HTTP one, which is usually on port 15672", address)
	}
	return fmt.Errorf("cannot talk to %s: %w", address, err)
}
