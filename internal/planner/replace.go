package planner

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// move is a Route that cannot be updated in place, because its Service is in
// another namespace or its wildcard policy must change.
type move struct {
	from *route.Route
	to   *corev1.Service
}

// planReplacement replaces a host's obsolete Routes. The new Route comes first
// unless it needs an old one's name, and is not needed if the host is served.
func (p *planner) planReplacement(h *host, obsolete []move, served bool) {
	var create *route.Change
	var deleteFirst, deleteLast []route.Change
	for i, m := range obsolete {
		// Labels decide who can reach it, so they follow even if its replacement fails.
		update := p.update(m.from, h, nil)
		free := p.mayLeave(h, m, update.After)
		terminating := m.from.DeletionTimestamp != nil
		if i == 0 && free && !served {
			create = p.replacement(h, m)
		}
		if create != nil && terminating && create.After.Key() == m.from.Key() {
			create = nil // the name is not free yet
		}
		replaced := free && !terminating && (served || create != nil)
		if !replaced || update.Action == route.Update {
			p.add(update)
		}
		if !replaced {
			continue
		}
		p.abandon(m.from, m.to)
		remove := route.Change{Action: route.Delete, Cause: route.CauseReplacement, Before: m.from, Host: h.Name, Reason: "a new Route replaces it"}
		if create != nil && create.After.Key() == m.from.Key() {
			deleteFirst = append(deleteFirst, remove)
		} else {
			deleteLast = append(deleteLast, remove)
		}
	}
	if create != nil {
		deleteFirst = append(deleteFirst, *create)
	}
	p.result.Changes = append(append(p.result.Changes, deleteFirst...), deleteLast...)
}

// replacement plans the Route that takes over from m.from. It inherits, so that
// foreign labels keep it on its router and a generated host stays.
func (p *planner) replacement(h *host, m move) *route.Change {
	old := *m.from
	if m.to.Namespace != old.Namespace {
		old.OwnerReferences, old.Spec = nil, nil
		if host := route.SpecOf(m.from).Host; h.generated && host != "" {
			old.Spec, _ = json.Marshal(map[string]string{"host": host}) // strings always encode
		}
	}
	create := p.create(h, m.to, &old, true)
	if create != nil {
		create.Cause, create.Replaces = route.CauseReplacement, m.from
	}
	return create
}

// mayLeave reports whether a Route, whose metadata in step is that of synced, may
// be replaced. Only what the policy would copy from a Gateway may cross into
// another namespace, or a tenant could write there through us. And nothing of
// someone else's may be left behind, as it may be what protects the Route.
func (p *planner) mayLeave(h *host, m move, synced *route.Route) bool {
	r := m.from
	if m.to.Namespace == r.Namespace {
		return true
	}
	stuck := sets.New(p.foreignSpec(h, r)...)
	for key := range synced.Labels {
		if !route.IsOwnLabel(key) && !p.Policy.Labels().Decide(key).Copy {
			stuck.Insert("label " + key)
		}
	}
	for key := range synced.Annotations {
		if !route.IsOwnAnnotation(key) && !p.Policy.Annotations().Decide(key).Copy {
			stuck.Insert("annotation " + key)
		}
	}
	if stuck.Len() > 0 {
		p.warn(route.ReasonMoveBlocked, "Route %s should move to Service %s, but stays because it has %s, which cannot cross into another namespace; "+
			"remove that from the Route, and add it again to the new one", r.Key(), keyOf(m.to), some(stuck))
	}
	return stuck.Len() == 0
}

// foreignSpec names the parts of r's spec that did not come from the Gateway.
func (p *planner) foreignSpec(h *host, r *route.Route) []string {
	spec, e := route.SpecOf(r), route.EditSpec(r.Spec)
	parts := tlsMaterial(e)
	for _, field := range e.Fields() {
		switch field {
		case "host", "to", "port", "tls", "wildcardPolicy":
		default:
			parts = append(parts, fmt.Sprintf("spec.%.64s", field))
		}
	}
	if have, foreign := termination(r, spec); foreign {
		parts = append(parts, fmt.Sprintf("%.16s termination", have))
	}
	if weight := spec.To.Weight; weight != nil && *weight != defaultWeight {
		parts = append(parts, "spec.to.weight")
	}
	if h.generated && spec.Host != "" && !p.Trust.Namespaces.Has(r.Namespace) && !p.names.generatedFor(h, r) {
		parts = append(parts, "a spec.host that OpenShift did not generate")
	}
	return parts
}

// finishReplacement removes from r the name of the Route that it replaced, once
// that is gone, and reports whether this alone calls for a write. It does if a
// router has rejected r for the old Route's sake: one that allows wildcards does
// not look again when the old Route goes, but only when r next changes. For the
// same reason, a rejected Route that has no such name to lose is given one.
func (p *planner) finishReplacement(r *route.Route, changed bool) bool {
	replaced, marked := r.Annotations[route.ReplacesAnnotation]
	if gone, vacated := p.Vacated[r.Key()]; vacated && !marked && !changed {
		r.Annotations[route.ReplacesAnnotation] = gone.String()
		return true
	}
	if !marked || p.present(replaced) {
		return false
	}
	rejected := route.IsHostClaimed(r)
	if rejected || changed {
		delete(r.Annotations, route.ReplacesAnnotation)
	}
	return rejected
}

// present reports whether Routes has one whose namespace/name is name.
func (p *planner) present(name string) bool {
	if p.routeNames == nil {
		p.routeNames = sets.New[string]()
		for _, r := range p.Routes {
			p.routeNames.Insert(r.Key().String())
		}
	}
	return p.routeNames.Has(name)
}
