package migrate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	sluice = "Sluice"

	streamType = "stream"
	quorumType = "quorum"

	unlimited = math.MaxInt64
)

// identify returns the broker's product name. It insists on an administrator, as
// any other user would be shown only some of the queues, with no sign of the rest.
func identify(ctx context.Context, broker *apiclient.Client) (product string, err error) {
	user, err := apiclient.Get[struct{ Tags definitions.Tags }](ctx, broker, apiclient.API("whoami"))
	if err != nil {
		return "", err
	}
	if !slices.Contains(user.Tags, auth.Administrator) {
		return "", fmt.Errorf("user %q is not an administrator at %s", broker.User(), broker)
	}
	overview, err := apiclient.Get[struct {
		Product string `json:"product_name"`
	}](ctx, broker, apiclient.API("overview"))
	return overview.Product, err
}

// queueInfo is a queue as the management API shows it.
type queueInfo struct {
	apiclient.Queue
	ReadyBytes  int64      `json:"message_bytes_ready"`
	DeadLetters int64      `json:"messages_dlx"` // that a quorum queue keeps until another queue has confirmed them
	Effective   wire.Table `json:"effective_policy_definition"`
}

const listedColumns = "vhost,name,type,exclusive,auto_delete,arguments,effective_policy_definition," +
	"messages,messages_ready,messages_unacknowledged,messages_dlx,message_bytes_ready"

// listQueues returns the source's queues in the wanted vhosts, in order.
func (m *migration) listQueues(ctx context.Context) ([]queueInfo, error) {
	queues, err := apiclient.Get[[]queueInfo](ctx, m.Source, apiclient.API("queues").With("columns", listedColumns))
	if err != nil {
		return nil, fmt.Errorf("list the source's queues: %w", err)
	}
	queues = slices.DeleteFunc(queues, func(q queueInfo) bool { return !m.wants(q.VHost) })
	for i := range queues {
		declared, _ := queues[i].Arguments["x-queue-type"].(string)
		queues[i].Type = cmp.Or(queues[i].Type, declared, "classic")
	}
	slices.SortFunc(queues, func(a, b queueInfo) int { return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name)) })
	return queues, nil
}

func describe(ctx context.Context, broker *apiclient.Client, vhost, name string) (queueInfo, error) {
	return apiclient.Get[queueInfo](ctx, broker, apiclient.API("queues", vhost, name))
}

// limit returns the lower of a policy key and the argument of that name, or unlimited.
func (q queueInfo) limit(key string) int64 {
	lowest := int64(unlimited)
	for _, value := range []any{q.Arguments["x-"+key], q.Effective[key]} {
		if n, given := value.(int64); given && n >= 0 {
			lowest = min(lowest, n)
		}
	}
	return lowest
}

// isGroup reports whether it is a consumer group of a Sluice source.
func (q queueInfo) isGroup() bool { return q.Arguments["x-source-stream"] != nil }
