package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// atSize measures latency and memory with size Gateways. A controller is running before and after.
func (p *probe) atSize(size int) error {
	if size > p.size {
		p.stopController()
		if err := p.grow(size); err != nil {
			return err
		}
	}
	hasZone := func(event watch.EventType, route metav1.Object) bool {
		return event != watch.Deleted && route.GetLabels()[zone] != ""
	}
	if _, err := p.time(2*size, hasZone, p.start("")); err != nil {
		return err
	}

	// This controller reads every Route and updates them all, which is also its peak of memory.
	l, took, err := p.during(2*size, lostZone, p.start(withoutZone))
	if err != nil {
		return err
	}
	l.report("in a backlog", 10)
	report("That backlog", fmt.Sprintf("%d writes in %.0f s", 2*size, took.Seconds()), "it finishes", true)

	if err := p.waitUntilIdle(); err != nil {
		return err
	}
	if l, err = p.sample(func(taken int) bool { return taken < *samples }); err != nil {
		return err
	}
	l.report("idle", 3)
	if err := p.podReconciles(); err != nil {
		return err
	}
	peak, err := p.peakMemory()
	if err == nil {
		report("Peak resident memory", fmt.Sprintf("%.0f MiB", peak), "200 MiB", peak <= 200)
	}
	return err
}
