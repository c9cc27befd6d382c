package planner

import (
	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/route"
)

// rootPath lets a plain Route share its host with a passthrough one: a router
// serves two Routes for one host only if their paths differ.
const rootPath = "/"

// planSchemes shares a host's Routes out between its plain server and its TLS one.
func (p *planner) planSchemes(h *host, routes []*route.Route) {
	if h.AlsoTLS == nil && len(routes) < 2 {
		p.planRoutes(h, routes)
		return
	}
	if h.AlsoTLS != nil && h.generated {
		p.warn(h, route.ReasonServerShadowed, "name the host, or put the TLS server first", "OpenShift makes up another host for each Route, so host %q is served on HTTP alone", h.Name)
	}
	plain, secure := byScheme(routes)
	switch {
	case h.AlsoTLS != nil && !h.generated && !p.endsTLS(h, plain):
		p.planBoth(h, plain, secure)
	case len(plain) == 0 || len(secure) == 0 || route.SpecOf(plain[0]).Path != rootPath:
		p.planRoutes(h, routes)
	case h.Protocol.NeedsTLS():
		p.planRoutes(h, secure)
		p.deleteAll(p.own(plain), route.CauseHostGone, "its host no longer has a plain server")
	default:
		p.planRoutes(h, plain)
		p.deleteAll(p.own(secure), route.CauseHostGone, "its host no longer needs a Route for TLS")
	}
}

// planBoth plans a host that is served on both schemes. The plain Route comes first, as its path makes room for the other.
func (p *planner) planBoth(h *host, plain, secure []*route.Route) {
	twin := h.tlsTwin()
	h.deleted, twin.deleted = byScheme(h.deleted)
	h.hasTwin, h.twins, twin.twins = true, p.own(secure), p.own(plain)

	// A host that was handed over to Git, or limited to one path, gets no further Route.
	if len(plain) > 0 || len(secure) == 0 || !allReleased(secure) {
		p.planRoutes(h, plain)
	}
	if len(secure) == 0 && len(plain) > 0 {
		if path := route.SpecOf(plain[0]).Path; path != "" && path != rootPath {
			p.warn(h, route.ReasonServerShadowed, "remove spec.path from the Route",
				"the TLS server of host %q gets no Route, because Route %s limits the host to one path", h.Name, plain[0].Key())
			return
		}
	}
	if len(secure) > 0 || len(plain) == 0 || !allReleased(plain) {
		p.planRoutes(twin, secure)
	}
}

// endsTLS reports whether the router ends TLS for h's plain Route. That Route then has both schemes.
func (p *planner) endsTLS(h *host, plain []*route.Route) bool {
	var termination routev1.TLSTerminationType
	if len(plain) > 0 {
		have, foreign := terminationOf(plain[0], route.SpecOf(plain[0]))
		if termination = p.wantedTermination(h, have, foreign); foreign {
			termination = have
		}
	} else if service := p.serviceForNew(h); service != nil {
		if termination = p.inherit(h, service.Namespace).Termination; termination != routev1.TLSTerminationEdge {
			termination = p.wantedTermination(h, "", false)
		}
	}
	return termination == routev1.TLSTerminationEdge
}

// byScheme tells the Routes that carry TLS to the gateway from the others.
func byScheme(routes []*route.Route) (plain, secure []*route.Route) {
	for _, r := range routes {
		if carriesTLS(route.SpecOf(r)) {
			secure = append(secure, r)
		} else {
			plain = append(plain, r)
		}
	}
	return plain, secure
}

// own leaves out the Routes that are only on offer.
func (p *planner) own(routes []*route.Route) (own []*route.Route) {
	for _, r := range routes {
		if p.isOwn(r) {
			own = append(own, r)
		}
	}
	return own
}
