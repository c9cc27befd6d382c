package report

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// findDeleted lets a host be followed to its new Route when a change renames its Gateway.
func (b *builder) findDeleted() {
	if b.Base == nil {
		return
	}
	b.deletedAt = map[string]*route.Route{}
	for _, plan := range b.Plans {
		for _, change := range plan.Changes {
			if change.Action == route.Delete {
				b.deletedAt[route.SpecOf(change.Before).Host] = b.Before.Routes[change.Before.Key()]
			}
		}
	}
	delete(b.deletedAt, "")
}

// predecessor returns the Route that was there before, which a new one takes over from. It may be nil.
func (b *builder) predecessor(change route.Change) *route.Route {
	switch {
	case change.Replaces != nil:
		return b.Before.Routes[change.Replaces.Key()]
	case change.Before != nil:
		return b.Before.Routes[change.Before.Key()]
	case len(b.deletedAt) > 0:
		return b.deletedAt[route.SpecOf(change.After).Host]
	}
	return nil
}

// setRouters goes by labels, since a Route's status keeps a router that it has left.
func (b *builder) setRouters(r *Route, change route.Change) {
	if b.After.RoutersAssumed() {
		return
	}
	r.Routers = &Routers{
		Before: sets.List(b.Before.Routers.Selecting(b.predecessor(change))), After: sets.List(b.After.Routers.Selecting(change.After)),
		Admission: map[string]simulate.Outcome{},
	}
	if change.After != nil {
		for _, verdict := range b.After.Verdicts()[change.After.Key()] {
			r.Routers.Admission[verdict.Router] = verdict.Outcome()
		}
	}
}

// describeMove returns "" if the routers stay the same, or if there was no Route before.
func (b *builder) describeMove(before, after *route.Route) string {
	if before == nil {
		return ""
	}
	return routers.DescribeMove(b.Before.Routers.Selecting(before), b.After.Routers.Selecting(after))
}

func (b *builder) checkRouters(plan *simulate.Plan, change route.Change) {
	r := change.After
	b.checkMove(&plan.Ref, b.predecessor(change), r)
	verdicts := b.After.Verdicts()[r.Key()]
	if len(verdicts) == 0 {
		b.findFor(plan, r, NoRouter, "no router selects it; compare its labels, and its namespace's, with the IngressControllers' selectors")
	}
	var rejections []string
	for _, v := range verdicts {
		if v.Outcome() != simulate.Admitted {
			rejections = append(rejections, fmt.Sprintf("router %s would reject %s (%s): %s", v.Router, v.Address, v.Outcome(), v.Why()))
		}
	}
	if len(rejections) > 0 {
		b.findFor(plan, r, NotAdmitted, strings.Join(rejections, "; "))
	}
}

// checkUnplanned finds the moves of the Routes that no controller looks after, such as those that Git holds.
func (b *builder) checkUnplanned() {
	if b.Base == nil {
		return
	}
	for _, name := range simulate.Sorted(b.After.Routes) {
		if b.sources[name] == nil {
			b.checkMove(nil, b.Before.Routes[name], b.After.Routes[name])
		}
	}
}

func list(names sets.Set[string]) string { return strings.Join(sets.List(names), ", ") }
