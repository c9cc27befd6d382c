package planner

import (
	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// serviceForNew returns the Service for a new Route, or nil. A host whose Route had
// additions stays in that namespace if it can, since not all of them could cross into another.
func (p *planner) serviceForNew(h *host) *corev1.Service {
	for _, a := range p.ancestors(h) {
		if a.Gateway == p.Gateway && (a.exists || !a.IsZero()) {
			if service := p.placement.best(a.Route.Namespace, h); service != nil {
				return service
			}
		}
	}
	if service, away := p.ownServiceIsAway(h); away {
		return service
	}
	return p.placement.best(anyHome, h)
}

// ownServiceIsAway reports whether the Gateway's Routes lead to an ingress gateway in its
// own namespace that has no Pod or no Service just now. A new Route then must not go to a
// shared one, which may be public. It gets that Service if there is one, and otherwise waits.
func (p *planner) ownServiceIsAway(h *host) (_ *corev1.Service, away bool) {
	pl := p.placement
	if pl.bestLeading(p.Gateway.Namespace, h) != nil {
		return nil, false
	}
	witnesses := h.deleted
	if len(witnesses) == 0 {
		witnesses = p.oldestAtOwn()
	}
	for _, r := range witnesses {
		name := route.ServiceOf(r)
		switch v := pl.verdicts[name]; {
		case r.Namespace != p.Gateway.Namespace:
		case v == idle && gateway.Selects(pl.services[name]):
			return pl.services[name], true
		case v == gone && (len(h.deleted) == 0 || p.holds(r, route.CauseServiceGone)):
			// Deleting a Route whose Service has long been gone is how to move it.
			if len(h.deleted) == 0 && len(pl.candidates) > 0 {
				p.warn(h, route.ReasonNoBackend, "restore the Service, or delete the Gateway's Routes to have them made anew",
					"host %q gets no Route while the Gateway's own Service %.64q is gone, since a shared one may be public", h.Name, name.Name)
			}
			return nil, true
		}
	}
	return nil, false
}

// oldestAtOwn returns the oldest of the Gateway's Routes in its own namespace, if it has one there.
func (p *planner) oldestAtOwn() []*route.Route {
	if p.atOwn == nil {
		p.atOwn = []*route.Route{}
		for _, r := range oldestFirst(p.Routes) {
			if r.Namespace == p.Gateway.Namespace && !route.IsReleased(r) && isGenerated(r) {
				p.atOwn = append(p.atOwn, r)
				break
			}
		}
	}
	return p.atOwn
}

// serviceFor returns the Service that an existing Route should lead to, or nil
// if its spec is to stay as it is. A Route leaves its Service only on evidence.
func (p *planner) serviceFor(r *route.Route, spec routev1.RouteSpec, h *host) *corev1.Service {
	pl := p.placement
	name := key{Namespace: r.Namespace, Name: spec.To.Name}
	present := pl.services[name]
	switch v := pl.verdicts[name]; {
	case p.inDoubt(r, spec, h):
		return nil
	case v == gone:
		if p.holds(r, route.CauseServiceGone) || p.Unproven {
			return nil
		}
		return p.standIn(r, h)
	case v == disproved && p.Unproven, v == idle && !gateway.Selects(present):
		return nil
	case v == disproved:
		if service := pl.best(r.Namespace, h); service != nil {
			return service
		}
		return pl.best(anyHome, h)
	case pl.portsOf(present, h).chosen() != nil:
		return present
	}
	// The Service has no port for the host, so another is better.
	service := p.standIn(r, h)
	if service == nil || service.Namespace != r.Namespace && (p.holds(r, route.CauseServiceGone) || p.Unproven) {
		return present
	}
	return service
}

// standIn returns a Service that can serve h in place of r's, or nil. The lack of
// a Service never takes a Route out of its Gateway's namespace, nor to other routers.
func (p *planner) standIn(r *route.Route, h *host) *corev1.Service {
	pl := p.placement
	namespaces := []string{r.Namespace}
	if r.Namespace != p.Gateway.Namespace {
		namespaces = append(append(namespaces, p.Gateway.Namespace), sets.List(pl.trusted)...)
	}
	for _, namespace := range namespaces {
		service := pl.bestLeading(namespace, h)
		if service != nil && (namespace == r.Namespace || p.Routers.TreatsAlike(r, namespace)) {
			return service
		}
	}
	if pl.verdicts[route.ServiceOf(r)] == gone && len(pl.candidates) > 0 {
		p.warn(h, route.ReasonNoBackend, "restore the Service, or delete the Route to have it made anew",
			"Route %s leads to Service %.64q, which is gone, and no other can take its place", r.Key(), route.ServiceOf(r).Name)
	}
	return nil
}
