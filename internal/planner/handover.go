package planner

import (
	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Of two Routes for one host, a router serves the older, and any gap between a deletion and a creation costs seconds
// of failed requests. So when a host passes between the Gateways of one team, the Route that serves it passes too.

// inTeam reports whether the Gateways of a namespace share h with this one.
func (v *view) inTeam(h *host, namespace string) bool {
	return namespace == v.Gateway.Namespace || h.rule.Owners.HasAll(namespace, v.Gateway.Namespace)
}

// isTeamsBeside reports whether peer is the Route of another of the team's Gateways, in the same namespace as r's.
func (v *view) isTeamsBeside(r *row, peer Peer) bool {
	return peer.Namespace == r.namespace() && isGenerated(peer.Route) && v.inTeam(r.host, teamOf(peer.Route))
}

// couldPass reports whether peer is a Route that the Gateway could use for h, were it given up.
func (v *view) couldPass(h *host, peer Peer) bool {
	return route.Generator(peer.Route) == v.Kind.Generator && isGenerated(peer.Route) && !route.IsReleased(peer.Route) &&
		!peer.Deleted && peer.DeletionTimestamp == nil && v.placement.isHome(peer.Namespace) && addressOf(peer.Route) == h.address()
}

// givenUpByTeam returns the Routes for h that the team's other Gateways have given up.
func (v *view) givenUpByTeam(h *host) (routes []*route.Route) {
	mayHave := !h.Unconfirmed && !v.copier.noNewRoutes && h.rule.Admits(v.Gateway.Namespace)
	for _, peer := range v.Peers[h.id] {
		if mayHave && peer.GivenUp && v.inTeam(h, teamOf(peer.Route)) && v.couldPass(h, peer) {
			routes = append(routes, peer.Route)
		}
	}
	return routes
}

// takeOver decides between the Gateway's own Routes for one scheme of a host and those that were given up. It returns
// the Routes to keep, and the own ones that an older Route makes needless. proven is false if a handover has to wait
// for the API server.
func (d *desirer) takeOver(all []*route.Route) (routes, duplicates []*route.Route, proven bool) {
	var own []*route.Route
	var offer *route.Route
	for _, r := range oldestFirst(all) {
		switch {
		case d.isOwn(r):
			own = append(own, r)
		case offer == nil && !d.taken.Has(r.Key()) && (len(own) == 0 || !servesBefore(own[0], r)):
			offer = r
		}
	}
	switch {
	// Each Route with a generated host has another, so neither stands in the other's way.
	case offer == nil || len(own) > 0 && (recordedHost(offer).generated || !replaceable(own, offer)):
		routes, duplicates = d.withoutDuplicates(own)
		return routes, duplicates, true
	case d.Unproven:
		return own, nil, false
	}
	d.taken.Insert(offer.Key())
	return []*route.Route{offer}, own, true
}

// withoutDuplicates finishes a handover whose second write did not go through.
func (v *view) withoutDuplicates(own []*route.Route) (routes, duplicates []*route.Route) {
	// Stock IOR can leave a host two Routes under names of its own, and those stay.
	wasHandedOver := func(r *route.Route) bool { return !v.names.gaveTo(recordedHost(r), r) }
	if len(own) < 2 || v.Unproven || !replaceable(own[1:], own[0]) || !slices.ContainsFunc(own, wasHandedOver) {
		return own, nil
	}
	return own[:1], own[1:]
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

// isContested reports whether a router has rejected another Route for the host of a dropped one, which will not be
// served until that goes. A Route that can be handed over is not contested. Nor may another team shorten the grace in
// which the owner can return.
func (v *view) isContested(r *row) (contested bool) {
	for _, peer := range v.Peers[route.HostOf(r.have)] {
		beside := peer.Namespace == r.have.Namespace && isGenerated(peer.Route)
		switch {
		case peer.GivenUp || peer.Deleted || r.generated:
		case v.isTeamsBeside(r, peer) && v.couldPass(r.host, peer):
			return false
		case route.IsHostClaimed(peer.Route) && (!beside || v.inTeam(r.host, teamOf(peer.Route)) || route.IsReleased(peer.Route)):
			contested = true
		}
	}
	return contested
}
