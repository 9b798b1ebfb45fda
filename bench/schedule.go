package bench

import (
	"context"
	"fmt"
	"slices"
)

const (
	sluiceProduct  = "Sluice"
	sluiceFeatures = "Sluice's consumer groups, exact filters or delayed exchange"
)

// schedule returns the workloads to run, and the names of those that the broker
// lacks the features for.
func (p Plan) schedule(ctx context.Context, dial dialFunc) (workloads []Workload, skipped []string, err error) {
	first := slices.IndexFunc(p.Workloads, Workload.needsSluice)
	if first < 0 {
		return p.Workloads, nil, nil
	}
	// Asking for the features would prove nothing: brokers ignore arguments they do not know.
	var product string
	err = p.newRun(p.Broker, dial).administer(ctx, func(a *admin) error {
		product = a.conn.product()
		return nil
	})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("identify %s: %w", p.Broker, err)
	case product == sluiceProduct:
		return withBaselines(p.Workloads), nil, nil
	case !p.SkipUnsupported:
		return nil, nil, fmt.Errorf("%s needs %s, but %s is %q", p.Workloads[first].Name, sluiceFeatures, p.Broker, product)
	}
	for _, workload := range p.Workloads {
		if workload.needsSluice() {
			skipped = append(skipped, workload.Name)
		} else {
			workloads = append(workloads, workload)
		}
	}
	return workloads, skipped, nil
}

// withBaselines lists each workload once, and after its baseline.
func withBaselines(chosen []Workload) (scheduled []Workload) {
	add := func(workload Workload) {
		if _, present := find(scheduled, workload.Name); !present {
			scheduled = append(scheduled, workload)
		}
	}
	all := Workloads()
	for _, workload := range chosen {
		if baseline, ok := find(all, workload.Baseline); ok {
			add(baseline)
		}
		add(workload)
	}
	return scheduled
}

// sides returns the brokers that take turns at a workload.
func (p Plan) sides(workload Workload) []*Address {
	if p.Peer == nil || workload.needsSluice() {
		return []*Address{p.Broker}
	}
	return []*Address{p.Broker, p.Peer}
}
