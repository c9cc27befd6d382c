package planner

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// hold puts back on r those of the withheld labels of old without which r would
// enter a router, so that a policy never exposes a Route. They stay in the
// record that it returns, and so go when the Gateway drops them.
func (p *planner) hold(r, old *route.Route, withheld []string, copies labelsync.Record) labelsync.Record {
	held := sets.New[string]()
	for _, key := range withheld {
		if !route.IsOwnLabel(key) {
			held.Insert(key)
		}
	}
	if p.Routers == nil || held.Len() == 0 {
		return copies
	}
	with := func(keys sets.Set[string]) *route.Route {
		trial := *r
		trial.Labels = labels.Merge(r.Labels, nil)
		for key := range keys {
			trial.Labels[key] = old.Labels[key]
		}
		return &trial
	}

	why := "the routers cannot all be read"
	if !p.Routers.Incomplete {
		// The Route may be on the routers that it is on, and those that its Gateway's own edits put it on.
		allowed := p.Routers.Selecting(old).Union(p.Routers.Selecting(with(held)))
		entered := p.Routers.Selecting(r).Difference(allowed)
		if entered.Len() == 0 {
			return copies
		}
		for _, key := range sets.List(held.Intersection(p.Routers.RouteLabelKeys())) {
			if fewer := held.Clone().Delete(key); allowed.IsSuperset(p.Routers.Selecting(with(fewer))) {
				held = fewer
			}
		}
		held, why = held.Intersection(p.Routers.RouteLabelKeys()), "the Route would otherwise enter router "+some(entered)
	}
	r.Labels = with(held).Labels
	p.warn(route.ReasonExposureHeld, "label %s is withheld but stays on Route %s, because %s; to let it go, remove it from the Gateway or from the Route",
		some(held), old.Key(), why)
	return labelsync.NewRecord(append(copies.Keys(), held.UnsortedList()...)...)
}
