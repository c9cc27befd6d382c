package planner

import (
	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/route"
)

// A Gateway API Gateway gets its hosts from other objects and their status, either of which
// can be missing for a while. What is missing proves nothing, so it changes no Route.

// inDoubt reports whether r's spec has to stay as it is, because h may yet be served as r serves it.
func (p *planner) inDoubt(r *route.Route, spec routev1.RouteSpec, h *host) bool {
	if h.mayBeAs(spec) {
		return true
	}
	losesTLS := carriesTLS(spec) && !h.Protocol.NeedsTLS()
	losesRedirect := redirects(spec) && spec.TLS.Termination == routev1.TLSTerminationPassthrough &&
		!h.Redirect && !h.Doubt.Redirect
	return h.MayRegain && (losesTLS || losesRedirect) && p.holds(r, route.CauseRejected)
}

// mayBeAs reports whether a server that is in doubt is of the sort that spec leads to.
func (h *host) mayBeAs(spec routev1.RouteSpec) bool {
	if carriesTLS(spec) {
		return h.Doubt.TLS
	}
	return h.Doubt.Plain
}

// wouldLoseTLS reports whether h's Route was deleted, and a doubt would bring it back without its TLS.
func (h *host) wouldLoseTLS() bool {
	_, secure := byScheme(h.deleted)
	return len(secure) > 0 && h.Doubt.TLS && !h.Protocol.NeedsTLS()
}

// carriesTLS reports whether a Route speaks TLS to the gateway.
func carriesTLS(spec routev1.RouteSpec) bool {
	return spec.TLS != nil && spec.TLS.Termination != routev1.TLSTerminationEdge
}

func redirects(spec routev1.RouteSpec) bool {
	return spec.TLS != nil && spec.TLS.InsecureEdgeTerminationPolicy == routev1.InsecureEdgeTerminationPolicyRedirect
}

// withoutUnread plans those of spare whose host may come from an object that cannot be read, and returns the others.
func (p *planner) withoutUnread(spare []*route.Route) (gone []*route.Route) {
	unread := p.Source.Unread
	for _, r := range spare {
		h := recordedHost(r)
		if route.IsReleased(r) || !unread.MayHave(h.Name) {
			gone = append(gone, r)
			continue
		}
		p.followLabels(r, route.CauseInvalidSource, "its host may come from an object that cannot be listed")
		p.warn(h, route.ReasonHostsUnknown, "grant the right to list and watch them, or delete the Route",
			"Route %s stays, because host %.300q may come from %s, which cannot be listed", r.Key(), h.Name, unread.Why)
	}
	return gone
}

// checkHosts warns if a Gateway that asked for Routes ends with none, for lack of a host.
func (p *planner) checkHosts() {
	if !p.Source.OptedIn {
		return
	}
	for _, h := range p.Source.Hosts {
		if !h.Unconfirmed {
			return
		}
	}
	for _, change := range p.result.Changes {
		if change.After != nil {
			return
		}
	}
	remedy := "add a server with a host"
	if p.Kind.Dedicated {
		remedy = "set a hostname on an HTTP, HTTPS or TLS listener, or on a route that one has accepted"
	}
	p.warn(nil, route.ReasonNoHosts, remedy, "the Gateway asks for Routes, but serves no host that a Route could name")
}
