package planner

import (
	"encoding/json"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// move is a Route that cannot be updated in place, because its Service is in
// another namespace or its wildcard policy must change.
type move struct {
	from *route.Route
	to   *corev1.Service
}

// needsOtherWildcardPolicy reports whether r has to be replaced for that immutable
// field. If r is such a replacement itself, the next one would come out no better.
func (p *planner) needsOtherWildcardPolicy(r *route.Route, spec routev1.RouteSpec, h *host) bool {
	if isWildcard(spec) == h.wildcard {
		return false
	}
	_, isReplacement := r.Annotations[route.ReplacesAnnotation]
	h.altered = isReplacement && recordedHost(r).wildcard == h.wildcard
	if h.altered {
		p.warn(h, route.ReasonContested, "exempt the Route from the webhook, and delete it",
			"the API server stored Route %s with another wildcardPolicy than was sent, as a mutating webhook can cause", r.Key())
	}
	return !h.altered
}

// planReplacement replaces a host's obsolete Routes. The new Route comes first, and is not needed if the host is served.
func (p *planner) planReplacement(h *host, obsolete []move, served bool) {
	var create *route.Change
	var deletes []route.Change
	for i, m := range obsolete {
		// Labels decide who can reach it, so they follow even if its replacement fails.
		update := p.update(m.from, h, nil)
		free := !p.Unproven && p.mayLeave(h, m, update.After)
		if i == 0 && free && !served {
			create = p.replacement(h, m)
		}
		replaced := free && m.from.DeletionTimestamp == nil && (served || create != nil)
		if !replaced || update.Action == route.Update {
			p.add(update)
		}
		if replaced {
			p.abandon(m.from, m.to)
			deletes = append(deletes, route.Change{
				Action: route.Delete, Cause: route.CauseReplacement, Before: m.from, Host: h.Name, Reason: "a new Route replaces it",
			})
		}
	}
	if create != nil {
		p.add(*create)
	}
	p.result.Changes = append(p.result.Changes, deletes...)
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
	p.startMetadata(&old, m.from, h)
	if m.to.Namespace != old.Namespace {
		p.arrive(&old, h, m)
	}
	create := p.create(h, m.to, &old, true)
	if create != nil {
		p.result.Inherited = append(p.result.Inherited, m.from)
		create.Cause, create.Replaces = route.CauseReplacement, m.from
		create.After.Annotations[route.ReplacesAnnotation] = m.from.Key().String()
	}
	return create
}

// arrive gives a Route that enters another namespace what its host had there, which goes before what it brings.
func (p *planner) arrive(r *route.Route, h *host, m move) {
	brought := p.memoryOf(m.from).Additions
	all := p.inheritIn(h, m.to.Namespace)
	all.add(p.crossing(brought))
	for key := range brought.Annotations {
		delete(r.Annotations, key)
	}
	r.Labels, r.Annotations = labels.Merge(r.Labels, all.Labels), labels.Merge(r.Annotations, all.Annotations)
	copies := p.copiesOn(r)
	for annotation, record := range map[string]labelsync.Record{route.CopiedLabelsAnnotation: copies.Labels, route.CopiedAnnotationsAnnotation: copies.Annotations} {
		r.Annotations[annotation] = labelsync.NewRecord(sets.New(record.Keys()...).Delete(all.Keys()...).UnsortedList()...).String()
	}
	if all.Termination != "" {
		route.Suspend(r, all.Termination, all.Insecure)
	}
	delete(r.Annotations, route.TenantKeysAnnotation)
	markTenantKeys(r, all.TenantKeys)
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
		p.warn(h, route.ReasonMoveBlocked, "remove that from the Route, and add it again to the new one",
			"Route %s should move to Service %s, but stays because it has %s, which cannot cross into another namespace", r.Key(), keyOf(m.to), some(stuck))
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
			if field == "path" && spec.Path == rootPath {
				continue
			}
			parts = append(parts, fmt.Sprintf("spec.%.64s", field))
		}
	}
	if have, foreign := terminationOf(r, spec); foreign {
		parts = append(parts, fmt.Sprintf("%.16s termination", have))
	}
	if weight := spec.To.Weight; weight != nil && *weight != defaultWeight {
		parts = append(parts, "spec.to.weight")
	}
	if h.generated && spec.Host != "" && !p.Trusted.Has(r.Namespace) && !p.names.generatedFor(h, r) {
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
	if gone, vacated := p.Vacated[r.Key()]; vacated && !changed {
		if marked {
			delete(r.Annotations, route.ReplacesAnnotation)
		} else {
			r.Annotations[route.ReplacesAnnotation] = gone
		}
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

// present reports whether the Route with this namespace/name exists.
func (p *planner) present(name string) bool {
	var k key
	k.Namespace, k.Name, _ = strings.Cut(name, "/")
	// A tenant can write the annotation, and must not learn from it which Routes others have.
	return p.isTaken(k) || p.placement.isHome(k.Namespace) && p.holder(k) != nil
}
