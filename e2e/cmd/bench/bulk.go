package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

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

// inPairs runs the two sides next to each other. They swap places each time, so that a machine that slows down or
// speeds up favours neither.
func inPairs(controller, bare func() error) error {
	for run := range *runs {
		sides := []func() error{controller, bare}
		if run%2 == 1 {
			slices.Reverse(sides)
		}
		for _, side := range sides {
			if err := side(); err != nil {
				return err
			}
		}
	}
	return nil
}

// bulk races the controller against bare writers, first with no host rules and then with one for each Gateway.
func (b *bench) bulk() error {
	if err := errors.Join(b.coldStarts(""), b.policyEdits("")); err != nil {
		return err
	}
	b.stopController()
	if err := b.addRules(b.size); err != nil {
		return err
	}
	withRules := fmt.Sprintf(", %d rules", b.size)
	return errors.Join(b.coldStarts(withRules), b.policyEdits(withRules))
}

func (b *bench) coldStarts(variant string) error {
	var r, warmUp race
	controller := func(r *race) error {
		if err := b.deleteRoutes(); err != nil {
			return err
		}
		return b.timeController(r, added, b.start)
	}
	if err := errors.Join(b.setPolicy(withZone)(), controller(&warmUp)); err != nil {
		return err
	}
	routes, err := b.readyMade()
	if err != nil {
		return err
	}
	err = inPairs(func() error { return controller(&r) }, func() error {
		if err := b.deleteRoutes(); err != nil {
			return err
		}
		return b.timeBare(&r, added, func(i int) error {
			_, err := b.routes.Namespace(edge).Create(b.ctx, &routes[i], metav1.CreateOptions{FieldManager: "ior"})
			return err
		})
	})
	if err == nil {
		r.report("Routes from cold"+variant, len(routes))
	}
	return err
}

// policyEdits needs the Routes to be there. Each run takes the label zone off all of them, or puts it back.
func (b *bench) policyEdits(variant string) error {
	hasZone := true
	next := func() (settings string, want wanted) {
		if hasZone = !hasZone; hasZone {
			return withZone, gainedZone
		}
		return withoutZone, lostZone
	}
	var r, warmUp race
	controller := func(r *race) error {
		if err := b.startAndRest(); err != nil {
			return err
		}
		settings, want := next()
		return b.timeController(r, want, b.setPolicy(settings))
	}

	if err := errors.Join(b.startAndRest(), b.settle()); err != nil {
		return err
	}
	with, withErr := b.readyMade()
	warmUpErr := controller(&warmUp)
	without, withoutErr := b.readyMade()
	if err := errors.Join(withErr, warmUpErr, withoutErr); err != nil {
		return err
	}
	err := inPairs(func() error { return controller(&r) }, func() error {
		b.stopController()
		settings, want := next()
		routes := map[string][]unstructured.Unstructured{withZone: with, withoutZone: without}[settings]
		stored, err := b.routeMeta.List(b.ctx, metav1.ListOptions{})
		if err := errors.Join(err, b.setPolicy(settings)()); err != nil {
			return err
		}
		return b.timeBare(&r, want, func(i int) error {
			routes[i].SetResourceVersion(stored.Items[i].ResourceVersion) // both lists are in order of name
			_, err := b.routes.Namespace(edge).Update(b.ctx, &routes[i], metav1.UpdateOptions{FieldManager: "ior"})
			return err
		})
	})
	if err == nil {
		r.report("Policy edit"+variant, len(with))
	}
	return err
}

func (b *bench) deleteRoutes() error {
	b.stopController()
	return b.routeMeta.Namespace(edge).DeleteCollection(b.ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// timeController times the controller from act until every Route has had a wanted event.
func (b *bench) timeController(r *race, want wanted, act func() error) error {
	before, beforeErr := b.usage()
	took, err := b.time(2*b.size, want, act)
	after, afterErr := b.usage()
	r.controller, r.writes = append(r.controller, took.Seconds()), append(r.writes, after.writes-before.writes)
	r.cpu = append(r.cpu, (after.controller-before.controller)/(after.server-before.server))
	return errors.Join(beforeErr, err, afterErr)
}

// timeBare is timeController for writers that have nothing to read or decide.
func (b *bench) timeBare(r *race, want wanted, write func(i int) error) error {
	_, usageErr := b.usage() // the API server is then in the same state as for the controller
	took, err := b.time(2*b.size, want, func() error { return inParallel(2*b.size, write) })
	r.bare = append(r.bare, took.Seconds())
	return errors.Join(usageErr, err)
}

// readyMade returns the Routes as a client would send them.
func (b *bench) readyMade() ([]unstructured.Unstructured, error) {
	list, err := b.routes.List(b.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	if len(list.Items) != 2*b.size {
		return nil, fmt.Errorf("there are %d Routes, want %d", len(list.Items), 2*b.size)
	}
	for _, route := range list.Items {
		delete(route.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(route.Object, "metadata", field)
		}
	}
	return list.Items, nil
}

func (r race) report(measure string, routes int) {
	times := ratios(r.controller, r.bare)
	mean, margin := geometricMean(times)
	figure := fmt.Sprintf("%.2f s, bare %.2f s: %.2f times (%.2f to %.2f)", median(r.controller), median(r.bare), mean, mean/margin, mean*margin)
	report(measure, figure, "1.10 times", mean <= 1.10)
	report("  each pair", fmt.Sprintf("%.2f", times), "", true)
	report("  CPU", spread("%.3f", r.cpu)+" of the API server's", "", true)
	least, most := slices.Min(r.writes), slices.Max(r.writes)
	report("  writes", fmt.Sprint(least, " to ", most), fmt.Sprint(routes), least == routes && most == routes)
}

// ratios compares each run with the one next to it.
func ratios(ours, theirs []float64) (each []float64) {
	for i := range ours {
		each = append(each, ours[i]/theirs[i])
	}
	return each
}

// geometricMean also returns the factor within which the true mean lies, by two standard errors. One pair of runs can
// be a fifth off, so it takes about 15 pairs to show a tenth.
func geometricMean(ratios []float64) (mean, margin float64) {
	var sum, squares float64
	for _, ratio := range ratios {
		sum += math.Log(ratio)
		squares += math.Log(ratio) * math.Log(ratio)
	}
	n := float64(len(ratios))
	variance := (squares - sum*sum/n) / (n - 1)
	return math.Exp(sum / n), math.Exp(2 * math.Sqrt(variance/n))
}
