package planner

import (
	"github.com/maistra/ior-labelsync/internal/route"
)

// Of two Routes for one host, a router serves the older, and any gap between a
// deletion and a creation costs seconds of failed requests. So when a host passes
// between the Gateways of one namespace, the Route that serves it passes too.

// offered returns the Routes for h that other Gateways of the namespace have given up.
func (p *planner) offered(h *host, hasRoute bool) (routes []*route.Route) {
	for _, peer := range p.Peers[h.id(p.Gateway)] {
		if !p.isSibling(peer.Route) {
			continue
		}
		if !hasRoute {
			// No Route of its own would tell of the Gateway's interest when this one is given up.
			p.result.Holders = append(p.result.Holders, peer.Route)
		}
		if peer.GivenUp && peer.DeletionTimestamp == nil && !h.Unconfirmed && !p.copier.noNewRoutes && addressOf(peer.Route) == h.address() {
			routes = append(routes, peer.Route)
		}
	}
	return routes
}

// isSibling reports whether r belongs to a Gateway of the same kind and namespace, and could be this one's.
func (p *planner) isSibling(r *route.Route) bool {
	owner, named := route.GatewayOf(r, p.Kind.Generator)
	return named && owner.Namespace == p.Gateway.Namespace && !route.IsReleased(r) && p.placement.isHome(r.Namespace) && isGenerated(r)
}

func (p *planner) isOwn(r *route.Route) bool {
	owner, named := route.GatewayOf(r, p.Kind.Generator)
	return named && owner == p.Gateway
}

// takeOver decides between the Gateway's own Routes for one scheme of a host and
// those on offer. It returns the Routes to keep, and the own ones that an older
// Route makes needless. proven is false if that has to wait for the API server.
func (p *planner) takeOver(all []*route.Route) (routes, duplicates []*route.Route, proven bool) {
	if len(all) == 1 && p.isOwn(all[0]) {
		return all, nil, true
	}
	var own []*route.Route
	var offer *route.Route
	for _, r := range oldestFirst(all) {
		switch {
		case p.isOwn(r):
			own = append(own, r)
		case offer == nil && !p.isTaken(r.Key()) && (len(own) == 0 || !servesBefore(own[0], r)):
			offer = r
		}
	}
	// Each Route with a generated host has another, so neither stands in the other's way.
	if offer == nil || len(own) > 0 && (recordedHost(offer).generated || !replaceable(own, offer)) {
		return p.withoutDuplicates(own)
	}
	if p.Unproven {
		return own, nil, false
	}
	p.taken.Insert(offer.Key())
	p.result.TakenOver = append(p.result.TakenOver, offer)
	return []*route.Route{offer}, own, true
}

// withoutDuplicates finishes a handover whose second write did not go through.
func (p *planner) withoutDuplicates(own []*route.Route) (routes, duplicates []*route.Route, proven bool) {
	if len(own) < 2 || p.Unproven || !replaceable(own[1:], own[0]) {
		return own, nil, true
	}
	for _, r := range own {
		// Stock IOR can leave a host two Routes under names of its own, and those stay.
		if !p.names.gaveTo(recordedHost(r), r) {
			return own[:1], own[1:], true
		}
	}
	return own, nil, true
}

// replaceable reports whether routes can all be deleted in favour of keeper.
func replaceable(routes []*route.Route, keeper *route.Route) bool {
	for _, r := range routes {
		if r.Namespace != keeper.Namespace || route.IsReleased(r) || r.DeletionTimestamp != nil || addressOf(r) != addressOf(keeper) {
			return false
		}
	}
	return !route.IsReleased(keeper) && keeper.DeletionTimestamp == nil
}

// isContested reports whether a router has rejected another Route for r's host,
// which will not be served until r goes. That is not so if r can be handed over.
func (p *planner) isContested(r *route.Route) bool {
	contested := false
	for _, peer := range p.Peers[route.HostOf(r)] {
		switch {
		case peer.GivenUp || recordedHost(r).generated:
		case p.isSibling(peer.Route) && peer.Namespace == r.Namespace && addressOf(peer.Route) == addressOf(r):
			return false
		case route.IsHostClaimed(peer.Route):
			contested = true
		}
	}
	return contested
}
