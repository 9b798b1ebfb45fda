package httpapi

import (
	"slices"

	"github.com/sluicemq/sluice/internal/definitions"
)

var errNoVHostOrUser = badRequest("vhost_or_user_not_found")

// pathAllows reports whether the wildcard has that value, or is not in the path.
func (r *request) pathAllows(wildcard, value string) bool {
	wanted, named := r.path[wildcard]
	return !named || wanted == value
}

func (r *request) listOfUser[J any](all []J, user func(J) string) error {
	if _, named := r.path["user"]; named {
		if err := r.checkUserExists(); err != nil {
			return err
		}
	}
	return r.listAll(all, user)
}

func (r *request) listPermissions() error {
	return r.listOfUser(slices.DeleteFunc(r.catalog.Permissions(), func(p definitions.Permission) bool {
		return !r.pathAllows("user", p.User) || !r.pathAllows("vhost", p.VHost)
	}), func(p definitions.Permission) string { return p.User })
}

func (r *request) getPermission() error {
	return r.found(r.catalog.Permission(r.path["user"], r.path["vhost"]))
}

func (r *request) putPermission() error {
	var permission definitions.Permission
	if err := r.decode(&permission, "configure", "write", "read"); err != nil {
		return err
	}
	permission.User, permission.VHost = r.path["user"], r.path["vhost"]
	created, err := r.catalog.PutPermission(permission)
	return r.stored(created, asMissing(err, errNoVHostOrUser))
}

func (r *request) deletePermission() error {
	return r.deleted(r.catalog.DeletePermission(r.path["user"], r.path["vhost"]))
}

func (r *request) topicPermissions() []definitions.TopicPermission {
	return slices.DeleteFunc(r.catalog.TopicPermissions(), func(p definitions.TopicPermission) bool {
		return !r.pathAllows("user", p.User) || !r.pathAllows("vhost", p.VHost) || !r.pathAllows("exchange", p.Exchange)
	})
}

func (r *request) listTopicPermissions() error {
	return r.listOfUser(r.topicPermissions(), func(p definitions.TopicPermission) string { return p.User })
}

func (r *request) getTopicPermissions() error {
	all := r.topicPermissions()
	if len(all) == 0 {
		return errNoObject
	}
	return r.send(all)
}

func (r *request) putTopicPermission() error {
	var permission definitions.TopicPermission
	if err := r.decode(&permission, "exchange", "write", "read"); err != nil {
		return err
	}
	permission.User, permission.VHost = r.path["user"], r.path["vhost"]
	isFirst := len(r.topicPermissions()) == 0 // the path names all of them together
	_, err := r.catalog.PutTopicPermission(permission)
	return r.stored(isFirst, asMissing(err, errNoVHostOrUser))
}

func (r *request) deleteTopicPermissions() error {
	return r.deleted(r.catalog.DeleteTopicPermissions(r.path["user"], r.path["vhost"], r.path["exchange"]))
}
