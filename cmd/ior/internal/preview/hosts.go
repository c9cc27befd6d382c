package preview

import (
	"fmt"
	"sort"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/admission"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/dryrun"
	"github.com/maistra/ior-labelsync/internal/ingresssync"
)

// served holds the admitted Routes, by host and then by router, in the order of their names.
type served map[string]map[string][]key

func servedIn(state *dryrun.State) served {
	hosts, verdicts := served{}, state.Verdicts()
	for _, name := range dryrun.Sorted(verdicts) {
		for _, v := range verdicts[name] {
			if v.Outcome() != admission.Admitted {
				continue
			}
			if hosts[v.Address.Host] == nil {
				hosts[v.Address.Host] = map[string][]key{}
			}
			hosts[v.Address.Host][v.Router] = append(hosts[v.Address.Host][v.Router], name)
		}
	}
	return hosts
}

// handover is one Route giving way to another. The zero key stands for no Route.
type handover struct{ from, to key }

// checkHosts compares what each router serves before and after.
func (b *builder) checkHosts(before, after served) {
	for name, r := range b.Before.Routes {
		// An Ingress that is gone has no plan, since its Routes go with it.
		if owner, owned := ingresssync.OwnerOf(r); owned && b.sources[name] == nil {
			b.sources[name] = &dryrun.Ref{Kind: "Ingress", Namespace: owner.Namespace, Name: owner.Name}
		}
	}
	for _, host := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if !sameRoutes(before[host], after[host]) {
			b.checkHost(host, before[host], after[host], after[admission.WildcardOver(host)])
		}
	}
}

func sameRoutes(a, b map[string][]key) bool {
	for router, names := range a {
		if len(names) != len(b[router]) {
			return false
		}
		for i := range names {
			if names[i] != b[router][i] {
				return false
			}
		}
	}
	return len(a) == len(b)
}

// checkHost is given the Routes that serve host on each router, and the wildcard Routes that will cover it.
func (b *builder) checkHost(host string, before, after, wildcards map[string][]key) {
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
		// A source that replaces its own Route takes nothing over.
		isTaken := h.from != key{} && h.to != key{} && !b.sameSource(h.from, h.to)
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

func (b *builder) sameSource(x, y key) bool {
	return b.sources[x] != nil && b.sources[y] != nil && *b.sources[x] == *b.sources[y]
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
