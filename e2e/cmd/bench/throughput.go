package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// race holds the runs of one piece of work, by the controller and by bare writers.
type race struct {
	// controller and bare are in seconds.
	controller, bare []float64
	writes           []int
	// cpu is the controller's processor time over the API server's.
	cpu []float64
}

// bulk takes turns between the controller and the bare writers, and then counts the writes that nothing calls for.
func (b *bench) bulk() error {
	var cold, policy race
	for range *runs {
		if err := errors.Join(b.deleteRoutes(), b.setPolicy(withZone)()); err != nil {
			return err
		}
		created, err := b.controllerWrites(&cold, added, b.start)
		if err != nil {
			return err
		}
		if err := b.settle(); err != nil {
			return err
		}
		updated, err := b.controllerWrites(&policy, lostZone, b.setPolicy(withoutZone))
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
	cold.report("Routes from cold", 2*b.size, 1.15)
	policy.report("Policy edit", 2*b.size, 1.10)
	return b.idleWrites()
}

func (b *bench) deleteRoutes() error {
	b.stopController()
	return b.routeMeta.Namespace(edge).DeleteCollection(b.ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// processorTimes returns the seconds that the controller, if it is running, and the API server have used.
func (b *bench) processorTimes() (ours, server float64, err error) {
	if b.controller != nil {
		if ours, err = b.controllerCPU(); err != nil {
			return 0, 0, err
		}
	}
	server, err = b.serverMetric("process_cpu_seconds_total")
	return ours, server, err
}

// controllerWrites times the controller from act, and returns the Routes that it leaves, as a client would send them.
func (b *bench) controllerWrites(r *race, want wanted, act func() error) ([]unstructured.Unstructured, error) {
	writes, err := b.countWrites(func() error {
		oursBefore, serverBefore, beforeErr := b.processorTimes()
		took, err := b.time(2*b.size, want, act)
		ours, server, afterErr := b.processorTimes()
		r.controller, r.cpu = append(r.controller, took.Seconds()), append(r.cpu, (ours-oursBefore)/(server-serverBefore))
		time.Sleep(500 * time.Millisecond) // for a write too many to show
		return errors.Join(beforeErr, err, afterErr)
	})
	if err != nil {
		return nil, err
	}
	r.writes = append(r.writes, writes)
	list, err := b.routes.List(b.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, route := range list.Items {
		delete(route.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(route.Object, "metadata", field)
		}
	}
	return list.Items, nil
}

// bareWrites sends the controller's Routes, ready-made, with nothing to read or decide.
func (b *bench) bareWrites(cold, policy *race, created, updated []unstructured.Unstructured) error {
	routes := b.routes.Namespace(edge)
	creating, err := b.time(len(created), added, func() error {
		return inParallel(len(created), func(i int) error {
			_, err := routes.Create(b.ctx, &created[i], metav1.CreateOptions{FieldManager: "ior"})
			return err
		})
	})
	if err := errors.Join(err, b.admit()); err != nil {
		return err
	}
	admitted, err := b.routeMeta.List(b.ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if len(admitted.Items) != len(updated) {
		return errors.New("the policy edit added or removed Routes")
	}
	for i := range updated {
		updated[i].SetResourceVersion(admitted.Items[i].ResourceVersion) // both lists are in order of name
	}
	time.Sleep(time.Second) // as the controller has before its run
	updating, err := b.time(len(updated), lostZone, func() error {
		return inParallel(len(updated), func(i int) error {
			_, err := routes.Update(b.ctx, &updated[i], metav1.UpdateOptions{FieldManager: "ior"})
			return err
		})
	})
	cold.bare, policy.bare = append(cold.bare, creating.Seconds()), append(policy.bare, updating.Seconds())
	return err
}

func (r race) report(measure string, routes int, goal float64) {
	const cpuGoal = 0.15
	times := ratios(r.controller, r.bare)
	report(measure, fmt.Sprintf("%.2f s, bare %.2f s: %s times", median(r.controller), median(r.bare), spread("%.2f", times)),
		fmt.Sprintf("%.2f times", goal), median(times) <= goal)
	report(measure+", CPU", spread("%.3f", r.cpu)+" of the API server's", fmt.Sprint(cpuGoal), median(r.cpu) <= cpuGoal)
	least, most := slices.Min(r.writes), slices.Max(r.writes)
	report(measure+", writes", fmt.Sprint(least, " to ", most), fmt.Sprint(routes), least == routes && most == routes)
}

// ratios compares each run with the one next to it, as a machine's speed drifts.
func ratios(ours, theirs []float64) (each []float64) {
	for i := range ours {
		each = append(each, ours[i]/theirs[i])
	}
	return each
}
