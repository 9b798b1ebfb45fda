package httpapi

import (
	"errors"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
)

// access says who may use a route. Each value is an x-access of openapi.yaml. The
// rights to an exchange or a queue are checked by the vhost, as over AMQP.
type access string

const (
	anyone            access = "anyone"
	managers          access = "management"
	members           access = "vhost"
	membersOrMonitors access = "vhost-or-monitoring"
	owners            access = "owner" // the handler calls checkOwner
	policymakers      access = "policymaker"
	monitors          access = "monitoring"
	administrators    access = "administrator"
)

var (
	errNotYours         = notAuthorised("User not authorised to access object")
	errNotAdministrator = notAuthorised("Not administrator user")
)

func (r *request) hasAnyTag(tags ...string) bool { return slices.ContainsFunc(tags, r.account.HasTag) }
func (r *request) isAdministrator() bool         { return r.account.HasTag(auth.Administrator) }
func (r *request) isMonitor() bool               { return r.hasAnyTag(auth.Administrator, auth.Monitoring) }

func (r *request) authorize() error {
	if r.route.access == anyone {
		return nil
	}
	if err := r.logIn(); err != nil {
		return err
	}
	name, named := r.path["vhost"]
	if named {
		r.vhost, _ = r.vhosts.Get(name)
	}
	if err := r.checkAccess(r.vhost == nil || r.account.MayEnter(name) || r.isAdministrator()); err != nil {
		return err
	}
	if r.ownMemory = r.clients.protect(r.in.Context(), r.account); r.ownMemory == nil {
		return unavailable("too many requests are in progress: try again")
	}
	if named && r.vhost == nil {
		return r.missingVHost()
	}
	return nil
}

func (r *request) logIn() (err error) {
	user, password, given := r.in.BasicAuth()
	if !given {
		return errNoLogin
	}
	r.account, err = r.catalog.Login(r.in.Context(), user, password, peerOf(r.in), isLocal(r.in))
	if err == nil {
		return nil
	}
	// People type passwords where the name belongs, so it is left out too.
	r.refusals.Warn("refused an HTTP login", zap.Stringer("from", peerOf(r.in)), zap.Error(err))
	switch {
	case errors.Is(err, auth.ErrBusy):
		return unavailable(err.Error())
	case errors.Is(err, auth.ErrRemoteGuest):
		return notAuthorised("User can only log in via localhost")
	}
	return errNoLogin
}

// RabbitMQ spells this one with a z.
var errNoLogin = &refusal{http.StatusUnauthorized, "not_authorized", "Not_Authorized"}

func (r *request) checkAccess(isMember bool) error {
	switch access := r.route.access; {
	case !r.hasAnyTag(auth.Administrator, auth.Monitoring, auth.PolicyMaker, auth.Management):
		return notAuthorised("Not management user")
	case access == administrators && !r.isAdministrator():
		return errNotAdministrator
	case access == monitors && !r.isMonitor():
		return notAuthorised("Not monitor user")
	case access == policymakers && (!isMember || !r.hasAnyTag(auth.Administrator, auth.PolicyMaker)):
		return errNotYours
	case !isMember && (access == members || access == membersOrMonitors && !r.isMonitor()):
		return notAuthorised("User not authorised to access virtual host")
	}
	return nil
}

// missingVHost has RabbitMQ's answers, which differ from route to route.
func (r *request) missingVHost() error {
	switch method := r.route.method; {
	case method == http.MethodPut && len(r.path) == 1:
		return nil // it is about to be created
	case method == http.MethodGet || method == http.MethodDelete:
		return errNoObject
	case r.path["user"] != "":
		return errNoVHostOrUser
	}
	return notFound("vhost_not_found")
}

// checkOwner is for what belongs to a user: a connection, or a channel.
func (r *request) checkOwner(user string) error {
	if user == r.account.Name() || r.isAdministrator() || r.route.method == http.MethodGet && r.isMonitor() {
		return nil
	}
	return errNotYours
}

// sees reports whether a list of connections, channels or consumers includes one.
func (r *request) sees(vhost, user string) bool {
	return (r.vhost == nil || r.vhost.Name() == vhost) && (user == r.account.Name() || r.isMonitor())
}

// enteredVHosts returns those whose contents the request is about.
func (r *request) enteredVHosts() []*vhost.VHost { return r.vhostsInScope(r.isAdministrator()) }

// watchedVHosts returns those whose totals the request is about.
func (r *request) watchedVHosts() []*vhost.VHost { return r.vhostsInScope(r.isMonitor()) }

func (r *request) vhostsInScope(all bool) (found []*vhost.VHost) {
	if r.vhost != nil {
		return []*vhost.VHost{r.vhost}
	}
	for _, v := range r.vhosts.All() {
		if all || r.account.MayEnter(v.Name()) {
			found = append(found, v)
		}
	}
	return found
}
