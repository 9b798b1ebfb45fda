package httpapi

import (
	"math"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// request is one request on its way through a handler.
type request struct {
	*Server
	in    *http.Request
	out   *answer
	query url.Values

	wantsSamples bool

	route   *route
	path    map[string]string // the route's wildcards
	account *auth.Account     // nil on a route that anyone may use
	vhost   *vhost.VHost      // nil unless the path names one that exists

	ownMemory *budget // the user's part of Server.memory
	heldBytes int64   // of both
}

func (r *request) handle() error {
	if err := refuseOtherSites(r.in); err != nil {
		return err
	}
	var err error
	if r.query, err = url.ParseQuery(r.in.URL.RawQuery); err != nil {
		return badRequest("the query is not valid: %v", err) // passing over it could drop an if-empty
	}
	r.wantsSamples = asksForSamples(r.query)
	var allowed []string
	if r.route, r.path, allowed = r.router.find(r.in.Method, r.in.URL); len(allowed) > 0 {
		r.out.Header().Set("Allow", strings.Join(allowed, ", "))
		return &refusal{http.StatusMethodNotAllowed, "method_not_allowed", "this path takes " + strings.Join(allowed, ", ")}
	} else if r.route == nil {
		return errNoObject
	}
	if err := r.authorize(); err != nil {
		return err
	}
	err = r.route.handle(r)
	if err == nil && r.isAdministrativeChange() {
		r.logAction("changed over HTTP")
	}
	return err
}

func (r *request) logAction(what string) {
	r.options.Logger.Info(what, zap.String("user", r.account.Name()), zap.Stringer("from", peerOf(r.in)),
		zap.String("method", r.in.Method), zap.String("path", r.in.URL.EscapedPath()))
}

func (r *request) isAdministrativeChange() bool {
	method, access := r.route.method, r.route.access
	return method == http.MethodDelete || method != http.MethodGet && (access == administrators || access == policymakers)
}

func (r *request) client() *vhost.Client { return &vhost.Client{Account: r.account} }

func (r *request) exchangeNamed(wildcard string) string {
	if r.path[wildcard] == wire.DefaultExchangeAlias {
		return ""
	}
	return r.path[wildcard]
}

// switchedOn reads a flag in the query. One that guards a deletion must not be
// taken for false because it is misspelt.
func (r *request) switchedOn(name string) (bool, error) {
	var on flag
	if r.query.Has(name) && on.parse(r.query.Get(name)) != nil {
		return false, badRequest("%s must be true or false", name)
	}
	return bool(on), nil
}

// checkName refuses what AMQP could not carry, or JSON could not give back.
func checkName(what, name string) error {
	switch {
	case len(name) > math.MaxUint8:
		return badRequest("the %s is longer than 255 bytes", what)
	case !utf8.ValidString(name):
		return badRequest("the %s is not UTF-8", what)
	}
	return nil
}
