package bench

import "context"

// declaring declares a durable queue and binds it, over and over, waiting for
// each answer.
type declaring struct{}

func (declaring) play(ctx context.Context, r *run) (result outcome, err error) {
	err = r.administer(ctx, func(a *admin) error {
		exchange, err := a.addExchange("direct", true)
		if err != nil {
			return err
		}
		for start := r.now(); result.elapsed < r.duration; result.completed++ {
			queue, err := a.addQueue(classicQueue, nil)
			if err != nil {
				return err
			}
			if err := a.bind(queue, exchange, queue); err != nil {
				return err
			}
			elapsed := r.now() - start
			result.declare.record(elapsed - result.elapsed)
			result.elapsed = elapsed
		}
		return nil
	})
	return result, err
}
