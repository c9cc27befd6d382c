package planner

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// exposure says who can reach a host by its own Route.
type exposure struct {
	hostname string
	// routers is nil if no label keeps the host off a router. If the routers are not known, labels stands in for it.
	routers   sets.Set[string]
	labels    guardSet
	allowlist route.Allowlist
	path      string
	// routes are the host's own, which a router prefers to a wildcard.
	routes []*route.Route
}

// exposureOf returns the exposure that guards and a rule give a host whose Route is, or would be, like r.
func (v *view) exposureOf(hostname string, r *route.Route, guarded guardSet, rule policy.HostSettings) exposure {
	e := exposure{hostname: hostname, path: guarded[route.PathKey], allowlist: route.ReadAllowlist(guarded[route.AllowlistAnnotation])}
	if len(e.allowlist) == 0 {
		e.allowlist = rule.Allowlist
	}
	guardLabels := labels.Merge(rule.Labels, guarded.labels())
	switch {
	case len(guardLabels) == 0 && rule.Routers == nil:
	case !v.routersKnown():
		e.labels = guardSet(guardLabels)
	default:
		bare := route.Route{}
		bare.Namespace, bare.Labels = r.Namespace, kube.Pick(r.Labels, route.IsOwnLabel)
		usual := v.Routers.Selecting(&bare)
		bare.Labels = labels.Merge(bare.Labels, guardLabels)
		on := v.Routers.Selecting(&bare)
		if rule.Routers != nil {
			on = on.Intersection(rule.Routers)
		}
		// A label such as router=public, which leaves a host where a Route without labels would be, keeps nobody out.
		if usual.Len() == 0 || !on.IsSuperset(usual) {
			e.routers = on
		}
	}
	return e
}

func (e exposure) isGuarded() bool {
	return e.routers != nil || len(e.labels)+len(e.allowlist)+len(e.path) > 0
}

// signature is the same for two exposures that the same Routes open.
func (e exposure) signature() string {
	return fmt.Sprint(e.routers != nil, sets.List(e.routers), e.labels, e.allowlist, e.path)
}

// unknownRouter stands for the routers while they are not known.
const unknownRouter = ""

// routersOf returns the routers that could serve r.
func (v *view) routersOf(r *route.Route) sets.Set[string] {
	if !v.routersKnown() {
		return sets.New(unknownRouter)
	}
	on := v.Routers.Selecting(r)
	for name := range on {
		if route.IsWildcard(route.SpecOf(r)) && !v.Routers.Routers[name].AllowsWildcards {
			on.Delete(name)
		}
	}
	return on
}

// opens reports whether door, on any of these routers, admits a request that the host's own Route refuses.
func (e exposure) opens(door *route.Route, on sets.Set[string]) bool {
	list, _ := route.AllowlistOf(door.Annotations)
	return on.Len() > 0 && (e.routers != nil && !e.routers.IsSuperset(on) || !guardSet(door.Labels).includes(e.labels) ||
		!e.allowlist.Covers(list) || !strings.HasPrefix(route.SpecOf(door).Path, e.path))
}

// opensAsWildcard is opens for a wildcard Route, to which a router falls back only if it lacks the host's own Route.
func (v *view) opensAsWildcard(e exposure, door *route.Route) bool {
	on := v.routersOf(door)
	for _, own := range e.routes {
		spec := route.SpecOf(own)
		alike := v.routersKnown() || guardSet(door.Labels).includes(e.labels)
		if alike && route.LimitingPath(spec) == "" && takesSchemesOf(spec, route.SpecOf(door)) {
			on = on.Difference(v.routersOf(own))
		}
	}
	return e.opens(door, on)
}

// takesSchemesOf reports whether a Route answers on each scheme on which another passes requests on.
func takesSchemesOf(own, other routev1.RouteSpec) bool {
	insecure := func(spec routev1.RouteSpec) routev1.InsecureEdgeTerminationPolicyType {
		if spec.TLS == nil {
			return routev1.InsecureEdgeTerminationPolicyAllow
		}
		return spec.TLS.InsecureEdgeTerminationPolicy
	}
	takesPlain := insecure(own) == routev1.InsecureEdgeTerminationPolicyAllow || redirects(own)
	return (other.TLS == nil || own.TLS != nil) && (insecure(other) != routev1.InsecureEdgeTerminationPolicyAllow || takesPlain)
}
