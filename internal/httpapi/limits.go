package httpapi

type vhostLimits struct {
	VHost string           `json:"vhost"`
	Value map[string]int64 `json:"value"`
}

type userLimits struct {
	User  string           `json:"user"`
	Value map[string]int64 `json:"value"`
}

func (r *request) listVHostLimits() error {
	var all []vhostLimits
	for _, v := range r.watchedVHosts() {
		if limits := v.Metadata().Limits; len(limits) > 0 {
			all = append(all, vhostLimits{v.Name(), limits})
		}
	}
	return r.listAll(all, func(l vhostLimits) string { return l.VHost })
}

func (r *request) listUserLimits() error {
	name, named := r.path["user"]
	if named {
		if err := r.checkOwner(name); err != nil {
			return err
		}
		if err := r.checkUserExists(); err != nil {
			return err
		}
	}
	var all []userLimits
	for _, user := range r.catalog.Users() {
		if len(user.Limits) > 0 && r.pathAllows("user", user.Name) && r.checkOwner(user.Name) == nil {
			all = append(all, userLimits{user.Name, user.Limits})
		}
	}
	return r.listAll(all, func(l userLimits) string { return l.User })
}

func (r *request) putVHostLimit() error { return r.putLimit(r.path["vhost"], r.catalog.SetVHostLimit) }
func (r *request) putUserLimit() error  { return r.putLimit(r.path["user"], r.catalog.SetUserLimit) }

func (r *request) putLimit(subject string, set func(subject, limit string, value int64) error) error {
	var body struct {
		Value integer `json:"value"`
	}
	if err := r.decode(&body, "value"); err != nil {
		return err
	}
	return r.done(set(subject, r.path["limit"], int64(body.Value)))
}

func (r *request) deleteVHostLimit() error {
	return r.done(r.catalog.ClearVHostLimit(r.path["vhost"], r.path["limit"]))
}

func (r *request) deleteUserLimit() error {
	return r.done(r.catalog.ClearUserLimit(r.path["user"], r.path["limit"]))
}
