package planner

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// A guard is a label that some router selects by, or an IP allowlist. A policy
// may withhold one, but must never be why a host is easier to reach.

// isGuardOf returns a test of whether a label is a guard on the Routes of host.
func (p *planner) isGuardOf(host string) func(key string) bool {
	return func(key string) bool { return p.Routers.IsGuard(key) || p.wasGuard(host, key) }
}

// wasGuard reports whether a label has been held for host because a router
// selected by it. The loss of that router does not end the hold, as it may return.
func (p *planner) wasGuard(host, key string) bool {
	for _, m := range p.memories(host) {
		if p.Routers != nil && m.Gateway.Namespace == p.Gateway.Namespace && sets.New(m.Guards...).Has(key) {
			return true
		}
	}
	return false
}

// warnHeld says which withheld guards stay on r.
func (p *planner) warnHeld(h *host, r *route.Route, heldLabels, heldAnnotations sets.Set[string]) {
	const remedy = "to let it go, remove it from the Gateway or from the Route"
	if heldLabels.Len() > 0 {
		p.warn(h, route.ReasonExposureHeld, remedy, "label %s is withheld but stays on Route %s, because %s", some(heldLabels), r.Key(), p.whyGuards(heldLabels))
	}
	if heldAnnotations.Len() > 0 {
		p.warn(h, route.ReasonExposureHeld, remedy, "annotation %s is withheld but stays on Route %s, because it limits who may connect", some(heldAnnotations), r.Key())
	}
}

func (p *planner) whyGuards(keys sets.Set[string]) string {
	names := sets.New[string]()
	for key := range keys {
		names.Insert(p.Routers.LookingAt(key)...)
	}
	switch {
	case p.Routers.Incomplete:
		return "a router may select by it: " + p.Routers.Unreadable
	case names.Len() == 0:
		return "a router that may return has selected by it"
	case names.Len() > 1:
		return "routers " + some(names) + " select by it"
	}
	return "router " + some(names) + " selects by it"
}

// wouldExpose reports, with a warning, whether the new Route r lacks a guard that its Gateway has.
func (p *planner) wouldExpose(h *host, r *route.Route) bool {
	const remedy = "let it be copied, by the policy or the Gateway's exclude annotations, or remove it from the Gateway"
	if route.HasAllowlist(p.Source.Annotations) && !route.HasAllowlist(r.Annotations) && p.copier.annotations.withholds(route.AllowlistAnnotation) {
		p.warn(h, route.ReasonExposureHeld, remedy, "host %q gets no Route: the Gateway's IP allowlist is withheld, so anyone could connect", h.Name)
		return true
	}

	missing := route.Foreign(p.Source.Labels, nil, func(key string) bool {
		_, present := r.Labels[key]
		return !present && p.copier.labels.withholds(key) && p.Routers.IsGuard(key)
	})
	if len(missing) == 0 {
		return false
	}
	why := p.whyGuards(sets.KeySet(missing))
	if !p.Routers.Incomplete {
		whole := *r
		whole.Labels = labels.Merge(r.Labels, missing)
		entered := p.Routers.Selecting(r).Difference(p.Routers.Selecting(&whole))
		if entered.Len() == 0 {
			return false
		}
		why = "without it the Route would be on router " + some(entered)
	}
	p.warn(h, route.ReasonExposureHeld, remedy, "host %q gets no Route: label %s is withheld, and %s", h.Name, some(sets.KeySet(missing)), why)
	return true
}

// rivalAllowlist returns the name under which the Gateway offers an allowlist
// that differs from someone else's under the other name, or "". A copy under the
// older name stays, as routers that know both prefer the newer, and the others need it.
func rivalAllowlist(offered, have map[string]string, copies labelsync.Record) string {
	for _, name := range []string{route.AllowlistAnnotation, route.WhitelistAnnotation} {
		ours, isOffered := offered[name]
		theirs, isSet := have[otherAllowlist(name)]
		if !isOffered || !isSet || ours == theirs || copies.Has(otherAllowlist(name)) {
			continue
		}
		if name == route.AllowlistAnnotation || !copies.Has(name) {
			return name
		}
	}
	return ""
}

func otherAllowlist(name string) string {
	if name == route.AllowlistAnnotation {
		return route.WhitelistAnnotation
	}
	return route.AllowlistAnnotation
}
