package report

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// findPredecessors follows each Route back to the one that it is, that it replaces, or that had its address and has gone.
func (b *builder) findPredecessors() {
	gone := map[simulate.Address]*route.Route{}
	for _, name := range simulate.Sorted(b.Before.Routes) {
		if old := b.Before.Routes[name]; b.After.Routes[name] == nil {
			address := simulate.AddressOf(b.Before.Routers, old)
			if gone[address] = old; gone[simulate.Address{Host: address.Host}] == nil {
				gone[simulate.Address{Host: address.Host}] = old
			}
		}
	}
	b.predecessors = make(map[key]*route.Route, len(b.Before.Routes))
	for name, r := range b.After.Routes {
		if b.predecessors[name] = b.Before.Routes[name]; b.predecessors[name] == nil && len(gone) > 0 {
			address := simulate.AddressOf(b.After.Routers, r)
			if b.predecessors[name] = gone[address]; gone[address] == nil {
				b.predecessors[name] = gone[simulate.Address{Host: address.Host}]
			}
		}
	}
	for _, plan := range b.Plans {
		for _, change := range plan.Changes {
			if change.Replaces != nil {
				b.predecessors[change.After.Key()] = b.Before.Routes[change.Replaces.Key()]
			}
		}
	}
}

// routersOf goes by labels, since a Route's status keeps a router that it has left.
func (b *builder) routersOf(change route.Change) *Routers {
	if b.After.RoutersAssumed() {
		return nil
	}
	name := change.Route().Key()
	before := b.predecessors[name]
	if before == nil {
		before = b.Before.Routes[name]
	}
	described := &Routers{
		Before: sets.List(b.Before.Routers.Selecting(before)), After: sets.List(b.After.Routers.Selecting(change.After)),
		Admission: map[string]string{},
	}
	if change.After != nil {
		for _, verdict := range b.After.Verdicts()[name] {
			described.Admission[verdict.Router] = verdict.Reason
		}
	}
	return described
}

// describeMove returns "" if the routers stay the same.
func (b *builder) describeMove(before, after *route.Route) string {
	return routers.DescribeMove(b.Before.Routers.Selecting(before), b.After.Routers.Selecting(after))
}

// checkMove compares the routers of a Route with those of its predecessor.
func (b *builder) checkMove(r *route.Route) {
	before := b.predecessors[r.Key()]
	if before == nil {
		return
	}
	if move := b.describeMove(before, r); move != "" {
		b.findMove(r, b.After.Routers.Selecting(r).Difference(b.Before.Routers.Selecting(before)), move)
		return
	}
	// --routers=false says that no router selects by label.
	if !b.Scope.Routers || !b.After.RoutersAssumed() && !b.After.Routers.Incomplete {
		return
	}
	changed := differing(before.Labels, r.Labels)
	for key := range changed {
		if route.IsOwnLabel(key) || b.Trackers.OfLabel(key) != "" {
			changed.Delete(key)
		}
	}
	if changed.Len() > 0 {
		b.findFor(r, Unjudged, fmt.Sprintf("label %s would change, and no router is known, so it may move to another; %s",
			list(changed), b.howToKnowRouters()))
	}
}

func (b *builder) howToKnowRouters() string {
	switch {
	case b.UnreadableRouters != "":
		return b.UnreadableRouters
	case b.Live:
		return "set --routers=false if none selects by label"
	}
	return "add the IngressControllers to the input, or set --routers=false if none selects by label"
}

// findMove lets a move pass if a host rule names each router that the Route enters.
func (b *builder) findMove(r *route.Route, entered sets.Set[string], message string) {
	f := b.findFor(r, RouterMove, message)
	if named := b.rulesFor(r).Routers; named != nil && named.IsSuperset(entered) {
		f.declared, f.Message = true, message+", as a host rule allows"
	}
}

func (b *builder) rulesFor(r *route.Route) policy.HostSettings {
	return b.Rules.For(hostnameOf(r), b.ownerOf(r).Namespace)
}

// hostnameOf returns the name under which the rules know r's host, which is * for a generated one.
func hostnameOf(r *route.Route) string {
	if spec := route.SpecOf(r); spec.Host != "" && spec.Host == route.HostOf(r) {
		return strings.ToLower(route.ServedHost(spec))
	}
	return gateway.AnyHost
}

// checkAdmission judges each Route in scope, whoever made it.
func (b *builder) checkAdmission(r *route.Route) {
	if b.sources[r.Key()] == nil && !b.Scope.Contains(r.Namespace) {
		return
	}
	verdicts := b.After.Verdicts()[r.Key()]
	if len(verdicts) == 0 {
		b.findFor(r, NoRouter, "no router selects it; compare its labels, and its namespace's, with the IngressControllers' selectors")
	}
	var rejections []string
	for _, v := range verdicts {
		if !v.Admits() {
			rejections = append(rejections, fmt.Sprintf("router %s would reject %s (%s): %s", v.Router, v.Address, v.Reason, v.Cause))
		}
	}
	if len(rejections) > 0 {
		b.findFor(r, NotAdmitted, strings.Join(rejections, "; "))
	}
}

func list(names sets.Set[string]) string { return strings.Join(sets.List(names), ", ") }
