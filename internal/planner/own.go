package planner

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// own keeps the Gateway from the hosts that it may not have.
//
// OpenShift gives a host to the namespace of its oldest Route. That protects nobody where all teams' Routes are in one
// namespace, so there the host goes to the namespace of that Route's Gateway. A rule's owners decide instead, if it has any.
func own(v *view, rows []row) []row {
	for i := range rows {
		r := &rows[i]
		switch {
		case r.held || r.state == leftAlone || r.state == duplicate || v.Source == nil:
		case !r.rule.Admits(v.Gateway.Namespace):
			r.refuse(route.ReasonRuleBroken, "choose another host, or ask an administrator to add this namespace to the rule's owners",
				"a host rule does not list this namespace among the host's owners")
		case !r.generated:
			v.judgeClaim(r, rows[:i])
		}
	}
	return rows
}

// refuse holds a new Route. An existing one stays, but its spec stops following and it may not open any further.
func (r *row) refuse(reason, remedy, why string) {
	if r.have == nil {
		r.hold(reason, remedy, "%s", why)
		return
	}
	r.notOwner, r.service = true, nil
	if r.state != dropped {
		r.warn(reason, remedy, "Route %s stays, but may not enter a router or lose a guard: %s", r.have.Key(), why)
	}
}

// refuseOwned names neither the owner nor its keys, which the Gateway's team may have no right to see.
func (r *row) refuseOwned() {
	r.refuse(route.ReasonHostOwned, "choose another host, or ask an administrator to list this namespace under owners in a host rule",
		"the host belongs to another team")
}

// judgeClaim compares the Gateway's claim on a host with the other Routes in the same namespace.
func (v *view) judgeClaim(r *row, earlier []row) {
	var others, vacated []*route.Route
	var handWritten *route.Route
	leaving := true
	for _, peer := range v.Peers[r.id] {
		generated := isGenerated(peer.Route) && teamOf(peer.Route) != ""
		switch {
		case peer.Namespace != r.namespace() || peer.Deleted && peer.GivenUp:
		case !generated:
			if handWritten == nil && r.have == nil && isSameWayIn(peer.Route, r) {
				handWritten = peer.Route
			}
		case v.inTeam(r.host, teamOf(peer.Route)):
			others = append(others, peer.Route)
		case peer.GivenUp && (v.Grace == nil || r.rule.Owners != nil || v.Grace.IsOver(peer.Route)):
			if r.have == nil && v.mayPassInPlace(r, peer, earlier) {
				vacated = append(vacated, peer.Route)
			} else {
				r.awaitsOwner = r.awaitsOwner || r.have == nil && v.Grace != nil && r.rule.Owners == nil
			}
		default:
			others, leaving = append(others, peer.Route), leaving && peer.GivenUp
		}
	}

	inNamespace := func(other *route.Route) bool { return other.Namespace == r.namespace() }
	claims := oldestFirst(others, kube.Filter(r.routes, inNamespace), kube.Filter(r.deleted, inNamespace), present(r.have))
	switch {
	case r.rule.Owners != nil:
	case handWritten != nil && (len(claims) == 0 || !servesBefore(claims[0], handWritten)):
		r.hold(route.ReasonHostOwned, "delete that Route, or ask an administrator to list this namespace under owners in a host rule",
			"an older Route that no Gateway made already leads the host to the same Service")
	case len(claims) == 0 && v.hasOlderRival(r):
		r.refuseOwned()
	case len(claims) == 0 || claims[0] == r.have && !v.isOwn(r.have) || v.inTeam(r.host, teamOf(claims[0])):
	case leaving && r.have == nil:
		r.awaitsOwner = true
	default:
		r.refuseOwned()
	}
	if len(vacated) > 0 && !r.held && !r.awaitsOwner {
		v.passInPlace(r, vacated)
	}
}

// present returns a list of r, which is empty for nil.
func present(r *route.Route) []*route.Route {
	if r == nil {
		return nil
	}
	return []*route.Route{r}
}

// isSameWayIn reports whether other takes the whole of a new Route's host to the same Service.
func isSameWayIn(other *route.Route, r *row) bool {
	spec := route.SpecOf(other)
	return spec.Path == "" && spec.To.Name == r.service.Name && route.IsWildcard(spec) == r.wildcard
}

// hasOlderRival reports whether an older Gateway of another team asks for a host that has no Route yet, on the same
// ingress gateway. A Route for this Gateway would reach that one's application, even while it gets none itself.
func (v *view) hasOlderRival(r *row) bool {
	wasTheTeams := func(m route.Memory) bool {
		return m.Gateway.Namespace == v.Gateway.Namespace && m.Route.Namespace == r.namespace()
	}
	if slices.ContainsFunc(v.memoriesOf(r.id), wasTheTeams) {
		return false // the team is coming back to its own host, and the rival is held by its guards
	}
	withRoute := sets.New(kube.Map(v.Peers[r.id], func(peer Peer) string { return teamOf(peer.Route) })...)
	for _, rival := range v.Cluster.Gateways(route.ForHost(r.id)) {
		if rival.Namespace == v.Gateway.Namespace || withRoute.Has(rival.Namespace) || rival.OptedOut != "" || !isOlder(rival, v.Source) {
			continue
		}
		mesh := v.Cluster.MeshOf(rival.Namespace)
		served := v.mayHave(rival.Namespace, r.hostname()) && rival.InRevision(mesh.Revision)
		if served && (rival.Namespace == r.namespace() || mesh.Trusted.Has(r.namespace()) && !mesh.OwnPodsOnly) && v.sharesGateway(rival, r) {
			return true
		}
	}
	return false
}

// mayHave reports whether the Gateways of a namespace are served, and no rule keeps them from a host.
func (v *view) mayHave(namespace, hostname string) bool {
	return v.Cluster.Sight(namespace) == Seen && v.Rules.For(hostname, namespace).Admits(namespace)
}

// sharesGateway reports whether another Gateway configures the Pods that r leads to.
func (v *view) sharesGateway(other *gateway.Source, r *row) bool {
	return !v.Kind.Dedicated && (labels.Equals(other.Selector, v.Source.Selector) || r.service != nil && gateway.Includes(r.service, other.Selector))
}

// isOlder compares the Gateways of two namespaces. It takes one without a creationTimestamp, as in a manifest, to be the younger.
func isOlder(a, b *gateway.Source) bool {
	switch at, bt := a.CreationTimestamp, b.CreationTimestamp; {
	case at.Equal(&bt):
		return a.Namespace < b.Namespace
	case at.IsZero() || bt.IsZero():
		return bt.IsZero()
	default:
		return at.Before(&bt)
	}
}

// mayPassInPlace reports whether r may take another team's Route. That must have no additions, and the row before must not have taken it.
func (v *view) mayPassInPlace(r *row, peer Peer, earlier []row) bool {
	if last := len(earlier) - 1; last >= 0 && earlier[last].have == peer.Route {
		return false
	}
	return r.replaces == nil && v.couldPass(r.host, peer) && v.additionsOn(peer.Route).IsZero() && len(v.foreignSpec(r.host, peer.Route)) == 0
}

// passInPlace has r take one of the Routes that another team has left, so that no request fails.
func (v *view) passInPlace(r *row, vacated []*route.Route) {
	plain, secure := byScheme(vacated)
	fitting := plain
	if r.Protocol.NeedsTLS() {
		fitting = secure
	}
	if len(fitting) == 0 && !r.hasTwin && !r.isTwin {
		fitting = vacated
	}
	switch {
	case len(fitting) == 0:
	case v.Unproven:
		r.held = true
	default:
		r.have, r.passes = fitting[0], true
	}
}
