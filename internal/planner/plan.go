// Package planner works out what a Gateway's Routes need. Gather collects the input, from a controller's caches or from
// manifests, and Plan takes five steps, each in a file of its own:
//
//  1. desire gives one row for each host and scheme, with its Service and the Route that it has.
//  2. own keeps the Gateway from the hosts that are another team's.
//  3. guard works out each row's Route with its keys, or holds it for a reason.
//  4. diff compares those with the Routes that there are, and gives the writes.
//  5. report gives the warnings.
//
// Every plan keeps these invariants:
//
//  1. A Route is in its Gateway's namespace or a trusted one. No other is read or written.
//  2. An addition stays with its host, its team and its namespace of Routes. Where a guard would be left behind, no new Route is made.
//  3. Neither a policy nor the loss of a rule takes a guard away, and no rule deletes a Route.
//  4. A Route that is replaced goes only after its successor has been made.
//  5. Labels follow on every Route that stays, unless that would break a rule or open another's host.
package planner

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Result is a plan, and what a controller must know to carry it out.
type Result struct {
	route.Plan
	// Abandoned holds the Services that the plan takes a Route away from.
	Abandoned []key
	// TakenOver holds the Routes that pass to this Gateway from another, as they are now.
	TakenOver []*route.Route
	// Consulted holds the existing Routes whose additions decide what a new Route starts with, and whether it is
	// made at all. One may appear twice.
	Consulted []*route.Route
	// Claims are the new Routes for hosts that have no owner yet.
	Claims []*route.Route
	// Exposes is set if the plan gives a host its first Route, or changes a Route's guards. A rule that the input lacks could forbid that.
	Exposes bool
	// Returning names those of Input.Deleted whose host is still waiting for a Route.
	Returning []key
	// Memories has an entry for each Route that the Gateway has or gets, and Lost for each that it has just lost.
	Memories, Lost []route.Memory
}

// Plan works out the changes that a Gateway's Routes need. It does not modify
// its input, and the order of the input's lists does not matter.
func Plan(in Input) Result {
	v := newView(in)
	rows := desire(v)
	rows = own(v, rows)
	rows = guard(v, rows)
	result := diff(v, rows)
	result.Warnings = report(v, rows)
	result.Memories, result.Lost = remember(v, result.Changes)
	result.Withheld, result.WithheldAnnotations = v.copier.labels.withheld, v.copier.annotations.withheld
	return result
}

// view is the input, with what every step derives from it. No step changes it.
type view struct {
	Input
	names     names
	placement *placement
	copier    copier
	// serverIndex is nil until servers is called.
	serverIndex gateway.ServerIndex
}

func newView(in Input) *view {
	return &view{Input: in, names: names{gateway: in.Gateway, kind: in.Kind}, placement: newPlacement(in), copier: newCopier(in)}
}
