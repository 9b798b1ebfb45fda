package httpapi

import (
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/wire"
)

// protectedTag marks a user that only a definitions file may change.
const protectedTag = "protected"

func (r *request) whoami() error {
	return r.send(struct {
		Name     string   `json:"name"`
		Tags     []string `json:"tags"`
		Internal bool     `json:"is_internal_user"`
	}{r.account.Name(), r.account.Tags(), true})
}

func nameOfUser(u definitions.User) string { return u.Name }

func (r *request) listUsers() error { return r.listAll(r.catalog.Users(), nameOfUser) }

func (r *request) listUsersWithoutPermissions() error {
	permitted := map[string]bool{}
	for _, permission := range r.catalog.Permissions() {
		permitted[permission.User] = true
	}
	return r.listAll(slices.DeleteFunc(r.catalog.Users(), func(u definitions.User) bool { return permitted[u.Name] }), nameOfUser)
}

func (r *request) getUser() error { return r.found(r.catalog.User(r.path["user"])) }

func (r *request) checkUserExists() error {
	_, err := r.catalog.User(r.path["user"])
	return asMissing(err, errNoObject)
}

func (r *request) checkUnprotected(name string) error {
	if user, err := r.catalog.User(name); err == nil && slices.Contains(user.Tags, protectedTag) {
		return badRequest("Protected users cannot be modified via the HTTP API")
	}
	return nil
}

func (r *request) putUser() error {
	var user definitions.User
	name := r.path["user"]
	if err := cmp.Or(r.decode(&user), checkName("name", name), r.checkUnprotected(name)); err != nil {
		return err
	}
	if user.Name = name; user.Tags == nil {
		return badRequest("tags_not_present")
	}
	if len(user.Limits) == 0 {
		user.Limits = nil // which keeps those that it has
	}
	return r.stored(r.catalog.PutUser(user))
}

func (r *request) deleteUser() error {
	if err := r.checkUnprotected(r.path["user"]); err != nil {
		return err
	}
	return r.deleted(r.catalog.DeleteUser(r.path["user"]))
}

// deleteUsers passes over those that do not exist.
func (r *request) deleteUsers() error {
	var body struct {
		Users []string `json:"users"`
	}
	err := r.decode(&body, "users")
	for _, name := range body.Users {
		err = cmp.Or(err, r.checkUnprotected(name))
	}
	for i := 0; i < len(body.Users) && err == nil; i++ {
		if err = r.catalog.DeleteUser(body.Users[i]); hasCode(err, wire.NotFound) {
			err = nil
		}
	}
	return r.done(err)
}
