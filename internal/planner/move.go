package planner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// A Route is replaced, and not updated, only to change its namespace or its wildcard policy, since neither can be edited.

// needsOtherWildcardPolicy reports whether r's Route has to be replaced for that field.
// If it is such a replacement itself, the next one would come out no better.
func needsOtherWildcardPolicy(r *row) bool {
	if route.IsWildcard(route.SpecOf(r.have)) == r.wildcard {
		return false
	}
	_, isReplacement := r.have.Annotations[route.ReplacesAnnotation]
	r.wasAltered = isReplacement && recordedHost(r.have).wildcard == r.wildcard
	if r.wasAltered {
		r.warn(route.ReasonContested, "exempt the Route from the webhook, and delete it",
			"the API server stored Route %s with another wildcardPolicy than was sent, as a mutating webhook can cause", r.have.Key())
	}
	return !r.wasAltered
}

// mayLeave reports whether r's Route may be replaced by one to r.service. Nothing that someone else put in its spec,
// such as a certificate, can follow it into another namespace, and the host may not work without.
func (v *view) mayLeave(r *row) bool {
	if r.service.Namespace == r.have.Namespace {
		return true
	}
	stuck := sets.New(v.foreignSpec(r.host, r.have)...)
	if stuck.Len() > 0 {
		r.warn(route.ReasonMoveBlocked, "delete the Route, and add that again to the new one",
			"Route %s should move to Service %s, but stays because it has %s, which cannot follow into another namespace", r.have.Key(), kube.KeyOf(r.service), some(stuck))
	}
	return stuck.Len() == 0
}

// foreignSpec names the parts of r's spec that did not come from the Gateway.
func (v *view) foreignSpec(h *host, r *route.Route) []string {
	spec, e := route.SpecOf(r), route.EditSpec(r.Spec)
	parts := tlsMaterial(e)
	for _, field := range e.Fields() {
		switch field {
		case "host", "to", "port", "tls", "wildcardPolicy":
		default:
			if field != "path" || spec.Path != route.RootPath {
				parts = append(parts, fmt.Sprintf("spec.%.64s", field))
			}
		}
	}
	if have, foreign := terminationOf(r, spec); foreign {
		parts = append(parts, fmt.Sprintf("%.16s termination", have))
	}
	if weight := spec.To.Weight; weight != nil && *weight != defaultWeight {
		parts = append(parts, "spec.to.weight")
	}
	if h.generated && spec.Host != "" && !v.Trusted.Has(r.Namespace) && !v.names.generatedFor(h, r) {
		parts = append(parts, "a spec.host that OpenShift did not generate")
	}
	return parts
}
