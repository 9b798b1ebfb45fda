// Package apiclient is a client of the management API, Sluice's or RabbitMQ's.
// Its errors are written for people, and never hold a password.
package apiclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const connectTimeout = 10 * time.Second

// Options say where a broker is and who logs in.
type Options struct {
	URL            *url.URL // of the HTTP listener, without a login or /api
	AMQPURL        *url.URL // scheme and host of an AMQP listener; nil asks the API
	User, Password string
	External       bool          // over AMQP, log in by the client certificate
	TLS            *tls.Config   // nil trusts the system's authorities
	Timeout        time.Duration // for an answer to begin; 0 is no limit
}

// Client talks to one broker. It is safe for concurrent use.
type Client struct {
	options Options
	http    *http.Client
}

// New returns a client, without connecting.
func New(options Options) *Client {
	return &Client{options: options, http: &http.Client{
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:       options.TLS,
			TLSHandshakeTimeout:   connectTimeout,
			ResponseHeaderTimeout: options.Timeout,
		},
		// Following one would turn a change into a GET, which then seems to succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// WithoutTimeout returns a client for work that the broker answers only once it is done.
func (c *Client) WithoutTimeout() *Client {
	options := c.options
	options.Timeout = 0
	return New(options)
}

// String returns the broker's URL.
func (c *Client) String() string { return c.options.URL.String() }

// User returns who logs in.
func (c *Client) User() string { return c.options.User }

// Close drops the connections that are kept for further requests.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Request is one call of the API.
type Request struct {
	Method string
	Path   Path
	Body   []byte // JSON, or nil
	Header http.Header
}

// Open returns an answer with a status of 2xx, whose body the caller must close.
// Any other answer is an [*Error].
func (c *Client) Open(ctx context.Context, r Request) (*http.Response, error) {
	if r.Path.err != nil {
		return nil, r.Path.err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.String()+r.Path.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if r.Header != nil {
		request.Header = r.Header.Clone()
	}
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.SetBasicAuth(c.options.User, c.options.Password)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(ctx, c.String(), err)
	}
	if response.StatusCode/100 != 2 {
		return nil, c.refusal(response)
	}
	return response, nil
}

// Answer is a whole answer with a status of 2xx.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do makes a request, and reads all of the answer.
func (c *Client) Do(ctx context.Context, r Request) (Answer, error) {
	response, err := c.Open(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{}, fmt.Errorf("the answer from %s broke off: %w", c, err)
	}
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}, nil
}

// Delete deletes what is at path.
func (c *Client) Delete(ctx context.Context, path Path) error {
	_, err := c.Do(ctx, Request{Method: http.MethodDelete, Path: path})
	return err
}

// Get returns what is at path.
func Get[T any](ctx context.Context, c *Client, path Path) (value T, err error) {
	answer, err := c.Do(ctx, Request{Method: http.MethodGet, Path: path})
	if err != nil {
		return value, err
	}
	return Decode[T](answer.Body)
}

// Send makes a request with body as its JSON.
func Send[T any](ctx context.Context, c *Client, method string, path Path, body T) (Answer, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return Answer{}, err
	}
	return c.Do(ctx, Request{Method: method, Path: path, Body: encoded})
}

// Decode reads the body of an answer.
func Decode[T any](body []byte) (value T, err error) {
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the answer is not that of a management API: %w", err)
	}
	return value, nil
}
