package httpapi

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

type vhostInfo struct {
	Name string `json:"name"`
	vhostMetadata
	Metadata     vhostMetadata     `json:"metadata"`
	Tracing      bool              `json:"tracing"`
	ClusterState map[string]string `json:"cluster_state"`
	depthStats
	Stats trafficStats `json:"message_stats"`
}

type vhostMetadata struct {
	Description      string   `json:"description"`
	Tags             []string `json:"tags"`
	DefaultQueueType string   `json:"default_queue_type"`
	Protected        bool     `json:"protected_from_deletion"`
}

func (r *request) describeVHost(v *vhost.VHost) vhostInfo {
	m := v.Metadata()
	metadata := vhostMetadata{m.Description, m.Tags, cmp.Or(m.DefaultQueueType, classicQueue), m.Protected}
	before, window := r.since(func(then *sample) vhostReading { return then.vhosts[v] })
	now := readVHost(v)
	return vhostInfo{
		Name: v.Name(), vhostMetadata: metadata, Metadata: metadata, ClusterState: map[string]string{r.node: "running"},
		depthStats: window.depthStats(now.backlog, before.backlog), Stats: window.trafficStats(now.Traffic, before.Traffic),
	}
}

func (r *request) listVHosts() error {
	return r.list(r.watchedVHosts(), (*vhost.VHost).Name, r.describeVHost)
}

func (r *request) getVHost() error { return r.send(r.describeVHost(r.vhost)) }

// queueTypeModules are the other names that RabbitMQ takes for the types.
var queueTypeModules = map[string]string{"rabbit_classic_queue": classicQueue, "rabbit_quorum_queue": "quorum", "rabbit_stream_queue": "stream"}

// putVHost leaves alone what the body does not mention.
func (r *request) putVHost() error {
	var body struct {
		Description      *string          `json:"description"`
		Tags             definitions.Tags `json:"tags"`
		DefaultQueueType string           `json:"default_queue_type,case:ignore"`
		Protected        *flag            `json:"protected_from_deletion"`
		Tracing          flag             `json:"tracing"`
	}
	if err := cmp.Or(r.decode(&body), checkName("name", r.path["vhost"])); err != nil {
		return err
	}
	if body.Tracing {
		return badRequest("tracing is not supported")
	}
	return r.stored(r.catalog.PutVHost(r.path["vhost"], func(m *vhost.Metadata) {
		if body.Description != nil {
			m.Description = *body.Description
		}
		if body.Tags != nil {
			m.Tags = body.Tags
		}
		if body.Protected != nil {
			m.Protected = bool(*body.Protected)
		}
		if body.DefaultQueueType != "undefined" { // RabbitMQ's word for none
			m.DefaultQueueType = cmp.Or(queueTypeModules[body.DefaultQueueType], body.DefaultQueueType, m.DefaultQueueType)
		}
	}, r.account.Name()))
}

func (r *request) deleteVHost() error {
	err := r.catalog.DeleteVHost(r.vhost.Name())
	if hasCode(err, wire.PreconditionFailed) {
		reason := fmt.Sprintf("Refusing to delete virtual host '%s' because it is protected from deletion", r.vhost.Name())
		return &refusal{http.StatusPreconditionFailed, "precondition_failed", reason}
	}
	return r.done(err)
}

func (r *request) protectVHost() error {
	_, err := r.catalog.PutVHost(r.vhost.Name(), func(m *vhost.Metadata) { m.Protected = r.route.method == http.MethodPost }, "")
	return r.done(err)
}
