package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// race holds the runs of one piece of work, by the controller and by bare writers.
type race struct {
	controller, bare []time.Duration
	writes           []int
	// cpu is the controller's processor time over the API server's.
	cpu []float64
}

// throughput takes turns between the controller and the bare writers, and leaves the Routes without zone.
func (b *bench) throughput() error {
	var cold, policy race
	for range *runs {
		if err := b.deleteRoutes(); err != nil {
			return err
		}
		created, err := b.controllerWrites(&cold, "", added)
		if err != nil {
			return err
		}
		updated, err := b.controllerWrites(&policy, withoutZone, lostZone)
		if err != nil {
			return err
		}
		if err := b.deleteRoutes(); err != nil {
			return err
		}
		if err := b.bareWrites(&cold, &policy, created, updated); err != nil {
			return err
		}
	}
	cold.report("Routes from cold", 2*b.size)
	policy.report("Policy change", 2*b.size)
	return nil
}

func (b *bench) deleteRoutes() error {
	b.stopController()
	return b.routeMeta.DeleteCollection(b.ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// controllerWrites times the controller from the start of its process, and returns the Routes that it leaves.
func (b *bench) controllerWrites(r *race, policy string, want wanted) ([]unstructured.Unstructured, error) {
	var took time.Duration
	writes, err := b.countWrites(func() (err error) {
		const serverCPU = "process_cpu_seconds_total"
		start := b.start(policy)
		before, beforeErr := b.serverMetric(serverCPU)
		if took, err = b.time(2*b.size, want, start); err != nil {
			return err
		}
		ours, oursErr := b.controllerCPU()
		after, afterErr := b.serverMetric(serverCPU)
		r.cpu = append(r.cpu, ours/(after-before))
		return errors.Join(beforeErr, oursErr, afterErr)
	})
	if err != nil {
		return nil, err
	}
	r.controller, r.writes = append(r.controller, took), append(r.writes, writes)
	list, err := b.routes.List(b.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, route := range list.Items {
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(route.Object, "metadata", field)
		}
	}
	return list.Items, nil
}

// bareWrites sends the controller's Routes, ready-made, with nothing to read or decide.
func (b *bench) bareWrites(cold, policy *race, created, updated []unstructured.Unstructured) error {
	if len(created) != len(updated) {
		return errors.New("the policy change added or removed Routes")
	}
	creating, err := b.time(len(created), added, func() error {
		return inParallel(len(created), func(i int) error {
			route, err := b.routes.Create(b.ctx, &created[i], metav1.CreateOptions{})
			if err == nil {
				updated[i].SetResourceVersion(route.GetResourceVersion())
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // as the controller's runs have between them
	updating, err := b.time(len(updated), lostZone, func() error {
		return inParallel(len(updated), func(i int) error {
			_, err := b.routes.Update(b.ctx, &updated[i], metav1.UpdateOptions{})
			return err
		})
	})
	cold.bare, policy.bare = append(cold.bare, creating), append(policy.bare, updating)
	return err
}

func (r race) report(measure string, routes int) {
	// Each run is compared with the bare run next to it, as a machine's speed drifts.
	var ratios []float64
	for i, took := range r.controller {
		ratios = append(ratios, took.Seconds()/r.bare[i].Seconds())
	}
	ratio := quantile(ratios, 0.5)
	report(measure, fmt.Sprintf("%.2f s, bare %.2f s: %.2f times (%.2f to %.2f)", quantile(r.controller, 0.5).Seconds(),
		quantile(r.bare, 0.5).Seconds(), ratio, slices.Min(ratios), slices.Max(ratios)), "1.15 times", ratio <= 1.15)
	report(measure+", CPU", fmt.Sprintf("%.3f of the API server's (%.3f to %.3f)", quantile(r.cpu, 0.5), slices.Min(r.cpu), slices.Max(r.cpu)), "", true)
	report(measure+", writes", fmt.Sprint(slices.Min(r.writes), " to ", slices.Max(r.writes)), fmt.Sprint(routes), slices.Min(r.writes) == routes && slices.Max(r.writes) == routes)
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}
