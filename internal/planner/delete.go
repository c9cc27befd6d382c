package planner

import (
	"github.com/maistra/ior-labelsync/internal/route"
)

// deleteAll plans Routes that no host has. They go once the grace is over and the API server agrees.
func (p *planner) deleteAll(routes []*route.Route, cause route.Cause, reason string) {
	for _, r := range p.withoutReleased(routes) {
		switch {
		case r.DeletionTimestamp != nil:
			p.followLabels(r, route.CauseTerminating, "it is being deleted")
		case p.Grace != nil && p.Grace.Holds(r, cause, p.isContested(r)):
			p.awaitGrace(r, cause, reason)
		case p.Unproven:
			p.followLabels(r, cause, reason)
		default:
			p.add(route.Change{Action: route.Delete, Cause: cause, Before: r, Reason: reason})
		}
	}
}

// awaitGrace plans a Route that may yet pass to another Gateway. So it keeps
// the guards that this one has dropped along with the host.
func (p *planner) awaitGrace(r *route.Route, cause route.Cause, reason string) {
	p.copier.keepGuards = true
	p.followLabels(r, cause, reason)
	p.copier.keepGuards = false
}

// followLabels plans a Route that has no host to follow. Labels decide who can
// reach a Route, so they follow for as long as there is a Gateway.
func (p *planner) followLabels(r *route.Route, cause route.Cause, reason string) {
	if p.Source == nil {
		p.keep(r, cause, reason)
		return
	}
	change := labelsOnly(p.update(r, recordedHost(r), nil))
	if change.Action == route.Unchanged {
		change.Cause, change.Reason = cause, reason
	}
	p.add(change)
}

// keep plans a Route that is left as it is.
func (p *planner) keep(r *route.Route, cause route.Cause, reason string) {
	change := route.Change{
		Action: route.Unchanged, Cause: cause, Before: r, After: r, Host: r.Annotations[route.OriginalHostAnnotation], Reason: reason,
	}
	if route.IsReleased(r) {
		change.Cause, change.Reason = route.CauseReleased, "it has been released"
	}
	if owners := foreignOwners(r); len(owners) < len(r.OwnerReferences) {
		after := *r
		after.OwnerReferences = owners
		change.Action, change.After, change.Reason = route.Update, &after, "the garbage collector would delete it with its Gateway"
	}
	p.add(change)
}

// withoutReleased plans the released ones among routes, and returns the others.
func (p *planner) withoutReleased(routes []*route.Route) (managed []*route.Route) {
	for _, r := range routes {
		if route.IsReleased(r) {
			p.keep(r, route.CauseReleased, "")
		} else {
			managed = append(managed, r)
		}
	}
	return managed
}

func allReleased(routes []*route.Route) bool {
	for _, r := range routes {
		if !route.IsReleased(r) {
			return false
		}
	}
	return true
}
