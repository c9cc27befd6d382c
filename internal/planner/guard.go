package planner

import (
	"bytes"

	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// guard works out the Route that each row should have, with its keys, and then holds back whatever would expose a host.
func guard(v *view, rows []row) []row {
	if v.Source == nil {
		return rows
	}
	for i := range rows {
		if r := &rows[i]; !r.held && r.state != leftAlone && r.state != duplicate {
			// This is asked first. Otherwise a restore between the two would give a new Route neither its guards nor a hold.
			r.storeDamaged = r.isNew() && v.Cluster.Damaged(r.namespace(), v.Gateway.Namespace, r.id)
			r.inherits = v.inherited(r)
			v.build(r, false)
		}
	}
	g := &guarder{view: v, rows: rows}
	for i := range rows {
		r := &rows[i]
		if r.want == nil {
			continue
		}
		if before := r.before(); before != nil {
			g.restrain(r, before)
		}
		if r.isNew() {
			g.checkNew(r)
		}
	}
	return rows
}

// before returns the Gateway's Route that the row goes on from, which may have just been deleted. It is nil for a first Route.
func (r *row) before() *route.Route {
	if !r.isNew() {
		return r.have
	}
	return r.returning()
}

// build sets r.want. With pinned, no guard follows the Gateway to a value that could open the host.
func (v *view) build(r *row, pinned bool) {
	want := v.start(r)
	shared := v.agree(r)
	shared.apply(r, want, v.copiesOn(want))
	if r.service != nil && !v.followSpec(r, want) && r.isNew() {
		r.held, r.warnings[len(r.warnings)-1].NoRoute = true, true
		return
	}
	restoreSpec(r, want)
	route.Parse(want) // the spec is now final, and every check reads it
	if !v.copyKeys(r, want, pinned) {
		if r.isNew() {
			// An annotation can be what protects a Route, so none is made without them.
			r.hold(route.ReasonRefused, "shorten or withhold some", "its annotations would pass Kubernetes' limit of 256 KiB")
			return
		}
		r.warn(route.ReasonRefused, "shorten or withhold some",
			"the annotations of Route %s would pass Kubernetes' limit of 256 KiB, so the largest do not follow", want.Key())
	}
	shared.record(v, r, want)
	r.want = want
}

// restrain keeps an edit of the Gateway from opening a Route where it may not. The other keys still follow.
func (g *guarder) restrain(r *row, before *route.Route) {
	objection := g.objectionToEdit(r, before)
	if objection == nil {
		return
	}
	if objection.Reason == route.ReasonSideDoor && !r.isNew() {
		r.service = nil
	}
	g.build(r, true)
	if r.want != nil && !r.isNew() && g.objectionToEdit(r, before) != nil {
		r.want = nil // it is a rule's own label, or an addition, that would do the harm
	}
	if !r.notOwner {
		r.warnings = append(r.warnings, *objection)
	}
}

// objectionToEdit says why a Route may not change from before to r.want, or returns nil.
func (g *guarder) objectionToEdit(r *row, before *route.Route) *route.Warning {
	if !r.notOwner && r.rule.Routers == nil && !mayBeDoor(r.want) {
		return nil
	}
	entered, changed := sets.New[string](), g.guardLabelsDiffer(r, before)
	if g.Routers != nil {
		entered = g.Routers.Selecting(r.want).Difference(g.Routers.Selecting(before))
	}
	mayEnter := changed && !g.routersKnown()
	had, _ := route.AllowlistOf(before.Annotations)
	has, _ := route.AllowlistOf(r.want.Annotations)
	opens := entered.Len() > 0 || mayEnter || !had.Covers(has)
	object := func(reason, remedy, why string) *route.Warning {
		return &route.Warning{Reason: reason, Host: r.Name, Remedy: remedy, Message: "an edit is not applied to Route " + before.Key().String() + ": " + why}
	}

	switch {
	case r.notOwner && (changed || !had.Covers(has)):
		// The step own has given the warning. A rule's labels are an administrator's choice, so they may still move the Route.
		return &route.Warning{}
	case r.rule.Routers != nil && (mayEnter || !r.rule.Routers.IsSuperset(entered)):
		return object(route.ReasonRuleBroken, remedyForRouters, "it could put the host on a router that its host rule does not list")
	case !opens && bytes.Equal(before.Spec, r.want.Spec) || r.isNew():
		return nil
	}
	wasDoor := func() bool { return (!r.wildcard || g.knowsPodsOf(before)) && g.doorThrough(r, before) != nil }
	if door := g.doorThrough(r, r.want); door != nil && (opens || !wasDoor()) {
		return object(route.ReasonSideDoor, door.remedy, door.how)
	}
	return nil
}

// guardLabelsDiffer reports whether r.want lacks or changes a guard label of before, or has one more, other than a rule's.
func (v *view) guardLabelsDiffer(r *row, before *route.Route) bool {
	guardsOn := func(of *route.Route) labels.Set {
		return kube.Omit(kube.Pick(of.Labels, v.Routers.IsGuard), maps.Keys(r.rule.Labels)...)
	}
	return !labels.Equals(guardsOn(before), guardsOn(r.want))
}

// routersKnown reports whether it is certain which routers select a Route.
func (v *view) routersKnown() bool { return v.Routers != nil && !v.Routers.Incomplete }
