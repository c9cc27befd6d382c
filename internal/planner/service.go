package planner

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// serviceForNew returns the Service for a new Route, or nil. A host whose Route had
// additions stays in that namespace if it can, since they do not follow into another.
func (v *view) serviceForNew(r *row) *corev1.Service {
	for _, f := range v.predecessors(r.host) {
		exists := f.route != nil && r.hasRouteIn(f.Route.Namespace)
		if f.Gateway == v.Gateway && (exists || !f.IsZero()) {
			if service := v.placement.best(f.Route.Namespace, r.host); service != nil {
				return service
			}
		}
	}
	if service, away := v.ownServiceIsAway(r); away {
		return service
	}
	return v.placement.best(anyHome, r.host)
}

// ownServiceIsAway reports whether the Gateway's Routes lead to an ingress gateway in its
// own namespace that has no Pod or no Service just now. A new Route then must not go to a
// shared one, which may be public. It gets that Service if there is one, and otherwise waits.
func (v *view) ownServiceIsAway(r *row) (_ *corev1.Service, away bool) {
	pl := v.placement
	if pl.bestLeading(v.Gateway.Namespace, r.host) != nil {
		return nil, false
	}
	earlier := r.returns
	if len(earlier) == 0 {
		earlier = present(pl.oldestAtOwn)
	}
	for _, old := range earlier {
		name := route.ServiceOf(old)
		switch verdict := pl.verdicts[name]; {
		case old.Namespace != v.Gateway.Namespace:
		case verdict == idle && gateway.Selects(pl.services[name]):
			return pl.services[name], true
		case verdict == gone && (len(r.returns) == 0 || v.waits(old, route.CauseServiceGone)):
			// Deleting a Route whose Service has long been gone is how to move it.
			if len(r.returns) == 0 && len(pl.candidates) > 0 {
				r.hold(route.ReasonNoBackend, "restore the Service, or delete the Gateway's Routes to have them made anew",
					"the Gateway's own Service %.64q is gone, and a shared one may be public", name.Name)
			}
			return nil, true
		}
	}
	return nil, false
}

// serviceFor returns the Service that an existing Route should lead to, or nil
// if its spec is to stay as it is. A Route leaves its Service only on evidence.
func (v *view) serviceFor(r *row) *corev1.Service {
	pl, name := v.placement, route.ServiceOf(r.have)
	current := pl.services[name]
	switch verdict := pl.verdicts[name]; {
	case v.inDoubt(r):
		return nil
	case verdict == gone:
		if v.waits(r.have, route.CauseServiceGone) || v.Unproven {
			return nil
		}
		return v.standIn(r)
	case verdict == disproved && v.Unproven, verdict == idle && !gateway.Selects(current):
		return nil
	case verdict == disproved:
		if service := pl.best(name.Namespace, r.host); service != nil {
			return service
		}
		return pl.best(anyHome, r.host)
	case pl.portsOf(current, r.host).chosen() != nil:
		return current
	}
	// The Service has no port for the host, so another is better.
	service := v.standIn(r)
	if service == nil || service.Namespace != name.Namespace && (v.waits(r.have, route.CauseServiceGone) || v.Unproven) {
		return current
	}
	return service
}

// standIn returns a Service that can take the place of the one that r's Route has, or nil. The lack of
// a Service never takes a Route out of its Gateway's namespace, nor to other routers.
func (v *view) standIn(r *row) *corev1.Service {
	pl, name := v.placement, route.ServiceOf(r.have)
	namespaces := []string{name.Namespace}
	if name.Namespace != v.Gateway.Namespace {
		namespaces = append(append(namespaces, v.Gateway.Namespace), sets.List(pl.trusted)...)
	}
	for _, namespace := range namespaces {
		service := pl.bestLeading(namespace, r.host)
		if service != nil && (namespace == name.Namespace || v.Routers.TreatsAlike(r.have, namespace)) {
			return service
		}
	}
	if pl.verdicts[name] == gone && len(pl.candidates) > 0 {
		r.warn(route.ReasonNoBackend, "restore the Service, or delete the Route to have it made anew",
			"Route %s leads to Service %.64q, which is gone, and no other can take its place", r.have.Key(), name.Name)
	}
	return nil
}

// inDoubt reports whether a Route's spec has to stay as it is, because its host may yet be served as it says. A Gateway
// API Gateway gets its hosts from other objects and their status, either of which can be missing for a while.
func (v *view) inDoubt(r *row) bool {
	spec := route.SpecOf(r.have)
	if carriesTLS(spec) && r.Doubt.TLS || !carriesTLS(spec) && r.Doubt.Plain {
		return true
	}
	losesTLS := carriesTLS(spec) && !r.Protocol.NeedsTLS()
	losesRedirect := redirects(spec) && isPassthrough(spec) && !r.Redirect && !r.Doubt.Redirect
	return r.MayRegain && (losesTLS || losesRedirect) && v.waits(r.have, route.CauseRejected)
}
