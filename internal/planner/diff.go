package planner

import (
	"bytes"
	"strings"

	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// diff compares the rows with the Routes that there are. For each host, the writes that give it a Route come before
// those that take one away.
func diff(v *view, rows []row) (result Result) {
	var deletions []route.Change
	gainsHost := false
	for i := range rows {
		r := &rows[i]
		switch {
		case r.isNew():
			v.diffNew(r, &result)
			gainsHost = gainsHost || !r.held && len(r.routes)+len(r.deleted) == 0
		case r.state == dropped && v.mayDelete(r):
			result.Changes = append(result.Changes, route.Change{Action: route.Delete, Cause: r.cause, Before: r.have, Reason: r.reason})
		case r.state == duplicate:
			deletions = append(deletions, replaced(r, "the Route that served its host takes its place"))
		case r.state == obsolete && hasSuccessor(rows, i):
			// Its labels follow first, in case its successor cannot be made.
			if update := v.update(r); update.Action == route.Update {
				result.Changes = append(result.Changes, update)
			}
			deletions = append(deletions, replaced(r, "a new Route replaces it"))
			v.noteAbandoned(r.have, &result)
		default:
			update := v.update(r)
			result.Changes = append(result.Changes, update)
			result.Exposes = result.Exposes || update.Action == route.Update && !maps.Equal(v.guardsOf(r.have), v.guardsOf(update.After))
			if route.ServiceOf(update.After) != route.ServiceOf(r.have) {
				v.noteAbandoned(r.have, &result)
			}
			if _, named := route.GatewayOf(r.have, v.Kind.Generator); named && !v.isOwn(r.have) && v.isOwn(update.After) {
				result.TakenOver = append(result.TakenOver, r.have)
			}
		}
		if r.state == dropped && gainsHost {
			result.Consulted = append(result.Consulted, r.have) // a guard that was just added to it would hold the new host
		}
		if i+1 == len(rows) || rows[i+1].host != r.host {
			result.Changes, deletions = append(result.Changes, deletions...), nil
		}
	}
	return result
}

// diffNew makes a row's Route, unless it is held.
func (v *view) diffNew(r *row, result *Result) {
	result.Returning = append(result.Returning, kube.Map(r.returns, (*route.Route).Key)...)
	if r.held {
		return
	}
	change := v.change(r, route.Create, r.want)
	r.want.Labels[route.GatewayVersionLabel] = v.Source.ResourceVersion
	switch vacating := v.vacating(r); {
	case r.passes:
		change.Action, result.TakenOver = route.Update, append(result.TakenOver, r.have)
	case r.replaces != nil:
		change.Cause, change.Replaces = route.CauseReplacement, r.replaces
		r.want.Annotations[route.ReplacesAnnotation] = r.replaces.Key().String()
	case vacating != nil:
		r.want.Annotations[route.ReplacesAnnotation] = vacating.Key().String()
	}
	result.Changes, result.Exposes = append(result.Changes, change), result.Exposes || r.returning() == nil

	result.Consulted = append(result.Consulted, r.routes...)
	claimed := r.generated || r.rule.Owners != nil || r.hasRouteIn(r.namespace()) || r.returning() != nil
	for _, peer := range v.Peers[r.id] {
		if isGenerated(peer.Route) && !peer.Deleted && v.canTrust(peer.Namespace) {
			result.Consulted, claimed = append(result.Consulted, peer.Route), claimed || peer.Namespace == r.namespace()
		}
	}
	if !claimed {
		result.Claims = append(result.Claims, r.want)
	}
}

// vacating returns a Route of the team's for r's host that is about to go, or nil.
func (v *view) vacating(r *row) *route.Route {
	peer, _ := kube.Find(v.Peers[r.id], func(peer Peer) bool {
		return peer.GivenUp && !peer.Deleted && !r.generated && v.isTeamsBeside(r, peer)
	})
	return peer.Route
}

// mayDelete reports whether a dropped Route has had its grace, and the API server agrees that its host is gone.
func (v *view) mayDelete(r *row) bool {
	if r.have.DeletionTimestamp != nil {
		r.cause, r.reason = route.CauseTerminating, "it is being deleted"
		return false
	}
	return (v.Grace == nil || !v.Grace.Holds(r.have, r.cause, v.isContested(r))) && !v.Unproven
}

// hasSuccessor reports whether the host of rows[i] has another Route, or is about to get one.
func hasSuccessor(rows []row, i int) bool {
	h := rows[i].host
	for i > 0 && rows[i-1].host == h {
		i--
	}
	for ; i < len(rows) && rows[i].host == h; i++ {
		r := &rows[i]
		if r.state == following && !r.held && !r.misplaced && (r.have == nil || r.have.DeletionTimestamp == nil) {
			return true
		}
	}
	return false
}

func replaced(r *row, reason string) route.Change {
	return route.Change{Action: route.Delete, Cause: route.CauseReplacement, Before: r.have, Host: r.Name, Reason: reason}
}

// noteAbandoned notes the Service that a Route leaves, if that is because it no longer fits the Gateway.
func (v *view) noteAbandoned(r *route.Route, result *Result) {
	if verdict := v.placement.verdicts[route.ServiceOf(r)]; verdict == gone || verdict == disproved {
		result.Abandoned = append(result.Abandoned, route.ServiceOf(r))
	}
}

func (v *view) change(r *row, action route.Action, after *route.Route) route.Change {
	copies := v.copiesOn(after)
	return route.Change{
		Action: action, Cause: route.CauseSync, Before: r.have, After: after, Host: r.Name,
		Copied: copies.Labels, CopiedAnnotations: copies.Annotations, Guards: v.origins(after),
	}
}

// update plans a Route that stays.
func (v *view) update(r *row) route.Change {
	have, want := r.have, r.want
	if want != nil {
		differs := v.differs(r)
		if nudged := r.state == following && v.nudge(r, differs); nudged || differs {
			want.Labels[route.GatewayVersionLabel] = v.Source.ResourceVersion
			return v.change(r, route.Update, want)
		}
	}
	change := v.change(r, route.Unchanged, have)
	if r.cause != "" {
		change.Cause, change.Reason = r.cause, r.reason
	}
	if owners := foreignOwners(have); want == nil && len(owners) < len(have.OwnerReferences) {
		after := *have
		after.OwnerReferences = owners
		change.Action, change.After, change.Reason = route.Update, &after, "the garbage collector would delete it with its Gateway"
	}
	return change
}

// differs reports whether a Route has to be written. One without a host is written only for its labels and its allowlist.
func (v *view) differs(r *row) bool {
	have, want := r.have, r.want
	if r.state == dropped || r.state == stranded {
		lists := func(of *route.Route) labels.Set { return kube.Pick(of.Annotations, route.IsAllowlist) }
		return !labels.Equals(have.Labels, want.Labels) || !labels.Equals(lists(have), lists(want))
	}
	_, stamped := have.Labels[route.GatewayVersionLabel]
	return !stamped || !labels.Equals(have.Labels, want.Labels) || !labels.Equals(have.Annotations, want.Annotations) ||
		!bytes.Equal(have.Spec, want.Spec) || len(have.OwnerReferences) != len(want.OwnerReferences)
}

// nudge removes from r.want the name of the Route that it replaced, once that is gone, and reports whether this alone calls
// for a write. It does if a router has rejected the Route for the old one's sake: a router that allows wildcards looks
// again only when the Route changes. For the same reason, a rejected Route that has no such name to lose is given one.
func (v *view) nudge(r *row, differs bool) bool {
	old, marked := r.want.Annotations[route.ReplacesAnnotation]
	gone, vacated := v.Vacated[r.have.Key()]
	switch {
	case r.wasAltered:
		return false
	case vacated && !differs && !marked:
		r.want.Annotations[route.ReplacesAnnotation] = gone
		return true
	case !vacated && (!marked || v.exists(old)):
		return false
	}
	delete(r.want.Annotations, route.ReplacesAnnotation)
	return vacated || route.IsHostClaimed(r.have)
}

// exists reports whether the Route with this namespace/name does. A tenant can write the name, and must not learn from
// it which Routes others have.
func (v *view) exists(name string) bool {
	var k key
	k.Namespace, k.Name, _ = strings.Cut(name, "/")
	return v.placement.isHome(k.Namespace) && v.Cluster.Route(k) != nil
}
