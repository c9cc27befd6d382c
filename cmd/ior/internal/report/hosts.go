package report

import (
	"fmt"
	"sort"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/ingress"
)

// byRouter holds the Routes that each router serves for one host, in the order of their names.
type byRouter map[string][]key

// changedHost is a host that is not served as it was. wildcards are the Routes that will cover it.
type changedHost struct {
	name                     string
	before, after, wildcards byRouter
}

// changedHosts compares what each router serves before and after, and returns the hosts in order.
func changedHosts(was, is admitted) (changed []changedHost) {
	names := sets.New[string]()
	for _, hosts := range []admitted{was, is} {
		for name := range hosts {
			if !sameRoutes(was[name], is[name]) {
				names.Insert(name)
			}
		}
	}
	wildcards := map[string]byRouter{}
	for _, name := range sets.List(names) {
		over := simulate.WildcardOver(name)
		if wildcards[over] == nil {
			wildcards[over] = groupByRouter(is[over])
		}
		changed = append(changed, changedHost{name: name, before: groupByRouter(was[name]), after: groupByRouter(is[name]), wildcards: wildcards[over]})
	}
	return changed
}

// admittedByHost orders each host's verdicts by Route, and then by router.
func admittedByHost(state *simulate.State) admitted {
	verdicts := state.Verdicts()
	hosts := make(admitted, len(verdicts))
	for _, name := range simulate.Sorted(verdicts) {
		answers := verdicts[name]
		for i := range answers {
			if v := &answers[i]; v.Outcome() == simulate.Admitted {
				hosts[v.Address.Host] = append(hosts[v.Address.Host], v)
			}
		}
	}
	return hosts
}

func sameRoutes(a, b []*simulate.Verdict) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i++ {
		same = a[i].Router == b[i].Router && a[i].Route.Key() == b[i].Route.Key()
	}
	return same
}

func groupByRouter(verdicts []*simulate.Verdict) byRouter {
	routes := byRouter{}
	for _, v := range verdicts {
		routes[v.Router] = append(routes[v.Router], v.Route.Key())
	}
	return routes
}

// handover is one Route giving way to another. The zero key stands for no Route.
type handover struct{ from, to key }

func (b *builder) checkHosts(changed []changedHost) {
	for name, r := range b.Before.Routes {
		// An Ingress that is gone has no plan, since its Routes go with it.
		if owner, owned := ingress.OwnerOf(r); owned && b.sources[name] == nil {
			b.sources[name] = &simulate.Ref{Kind: "Ingress", Namespace: owner.Namespace, Name: owner.Name}
		}
	}
	for _, host := range changed {
		b.checkHost(host.name, host.before, host.after, host.wildcards)
	}
}

func (b *builder) checkHost(host string, before, after, wildcards byRouter) {
	var order []handover
	routersOf := map[handover][]string{}
	stillServed := len(after) > 0
	for _, router := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		serving := after[router]
		if len(serving) == 0 {
			serving = wildcards[router] // the router falls back on these
			stillServed = stillServed || len(serving) > 0
		}
		h := handover{from: firstNotIn(before[router], serving), to: firstNotIn(serving, before[router])}
		isNew := len(before[router]) == 0
		isTaken := h.from != key{} && h.to != key{} && !b.sameTeam(h.from, h.to)
		if isNew || isTaken {
			if routersOf[h] = append(routersOf[h], router); len(routersOf[h]) == 1 {
				order = append(order, h)
			}
		}
	}

	for _, h := range order {
		where := "router " + list(sets.New(routersOf[h]...))
		if h.from == (key{}) {
			b.findForHost(NewHost, h.to, key{}, fmt.Sprintf("%s would start to serve %s", where, host))
			continue
		}
		ours, other := h.from, h.to
		if b.sources[ours] == nil {
			ours, other = other, ours
		}
		b.findForHost(HostTakeover, ours, other, fmt.Sprintf("%s would serve %s from Route %s, in place of Route %s", where, host, h.to, h.from))
	}
	if !stillServed {
		routers := sets.List(sets.KeySet(before))
		// Any Route will do, but one with a source lets the finding be waived by that.
		sort.SliceStable(routers, func(i, j int) bool {
			return b.sources[before[routers[i]][0]] != nil && b.sources[before[routers[j]][0]] == nil
		})
		b.findForHost(HostRemoved, before[routers[0]][0], key{}, fmt.Sprintf("no router would serve %s any more", host))
	}
}

func (b *builder) findForHost(findingType string, name, rival key, message string) {
	b.find(Finding{Type: findingType, Source: b.sources[name], Route: name.String(), Message: message, rival: b.sources[rival]})
}

// sameTeam reports whether two Routes have one source, or Gateways of one namespace. Neither is a takeover.
func (b *builder) sameTeam(x, y key) bool {
	from, to := b.sources[x], b.sources[y]
	if from == nil || to == nil {
		return false
	}
	return *from == *to || from.Kind == "Gateway" && to.Kind == "Gateway" && from.Namespace == to.Namespace
}

// firstNotIn returns the zero key if all of names are among others.
func firstNotIn(names, others []key) key {
	excluded := sets.New(others...)
	for _, name := range names {
		if !excluded.Has(name) {
			return name
		}
	}
	return key{}
}
