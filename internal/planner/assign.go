package planner

import (
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// address is what a Route answers for. All generated hosts share one.
type address struct {
	host                string
	generated, wildcard bool
}

func (h *host) address() address {
	return address{host: strings.ToLower(h.routeHost), generated: h.generated, wildcard: h.wildcard}
}

func addressOf(r *route.Route) address {
	if recordedHost(r).generated {
		return address{generated: true}
	}
	spec := route.SpecOf(r)
	return address{host: spec.Host, wildcard: route.IsWildcard(spec)}
}

// assign says which Routes serve each host, oldest first, and which serve none.
// It leaves out the copies that other tools have made of them.
func (n names) assign(hosts []*host, routes []*route.Route) (map[*host][]*route.Route, []*route.Route) {
	if len(routes) == 0 {
		return nil, nil
	}
	byName, byOriginal := make(map[string]*host, len(hosts)), make(map[string]*host, len(hosts))
	for _, h := range hosts {
		byName[n.usual(h.Name)], byOriginal[h.Name] = h, h
		if h.AlsoTLS != nil && h.AlsoTLS.Name != h.Name {
			// Stock IOR gives each spelling a Route, which routers reject for as long as neither has a path.
			byName[n.usual(h.AlsoTLS.Name)] = h
		}
	}

	assigned := make(map[*host][]*route.Route, len(hosts))
	var rest []*route.Route
	for _, r := range n.withoutClones(hosts, byName, oldestFirst(routes)) {
		// The name decides before the annotation does, because stock IOR let a Gateway forge the annotation.
		h := byName[r.Name]
		if original, recorded := r.Annotations[route.OriginalHostAnnotation]; h == nil && recorded {
			// Under another name, a Route must answer for the host too.
			if h = byOriginal[original]; h != nil && addressOf(r) != h.address() && !n.couldGiveTo(h, r) {
				h = nil
			}
		}
		if h == nil {
			rest = append(rest, r)
		} else {
			assigned[h] = append(assigned[h], r)
		}
	}
	return assigned, n.adoptSpare(hosts, assigned, rest)
}

// adoptSpare gives a host without a Route a spare one that already answers for
// it, as when only its namespace prefix or letter case changed. The oldest Route
// wins a host, so a new one could lose it. It returns the Routes that are left.
func (n names) adoptSpare(hosts []*host, assigned map[*host][]*route.Route, spare []*route.Route) (left []*route.Route) {
	if len(spare) == 0 {
		return nil
	}
	byLegacyName, byAddress := map[string][]*host{}, map[address][]*host{}
	for _, h := range hosts {
		if len(assigned[h]) == 0 && (h.routeHost != "" || h.generated) {
			byLegacyName[n.legacy(h)] = append(byLegacyName[n.legacy(h)], h)
			byAddress[h.address()] = append(byAddress[h.address()], h)
		}
	}
	// A host with both schemes has two Routes, which are respelt together.
	adopted := map[*host]string{}
	adopt := func(r *route.Route, takers []*host) bool {
		for _, h := range takers {
			if len(assigned[h]) == 0 || adopted[h] == recordedHost(r).Name {
				assigned[h], adopted[h] = append(assigned[h], r), recordedHost(r).Name
				return true
			}
		}
		return false
	}
	for _, r := range spare {
		if !adopt(r, byLegacyName[r.Name]) && !adopt(r, byAddress[addressOf(r)]) {
			left = append(left, r)
		}
	}
	return left
}

// withoutClones drops the copies that other tools have made of our Routes, labels
// and all, as a certificate tool does to serve one path. A Route under a name
// that IOR would not give is ours only if it has no controlling owner and no
// path, answers for the host that it names, and that host has no other Route.
func (n names) withoutClones(hosts []*host, byName map[string]*host, routes []*route.Route) []*route.Route {
	named := sets.New(kube.Filter(routes, func(r *route.Route) bool {
		return byName[r.Name] != nil || n.gaveTo(recordedHost(r), r) || hasGeneratedName(r) && isGenerated(r)
	})...)
	if named.Len() == len(routes) {
		return routes
	}

	legacy, wanted := sets.New(kube.Map(hosts, n.legacy)...), sets.New(kube.Map(hosts, (*host).address)...)
	replaced, served := sets.New[string](), sets.New[address]()
	for r := range named {
		replaced.Insert(r.Annotations[route.ReplacesAnnotation])
	}
	for _, r := range routes {
		if legacy.Has(r.Name) || replaced.Has(r.Key().String()) && isGenerated(r) {
			named.Insert(r)
		}
		if named.Has(r) {
			served.Insert(addressOf(r))
		}
	}
	var ours []*route.Route
	for _, r := range routes {
		if named.Has(r) {
			ours = append(ours, r)
		} else if at := addressOf(r); !served.Has(at) && isGenerated(r) && (at == recordedHost(r).address() || wanted.Has(at)) {
			ours = append(ours, r)
			served.Insert(at)
		}
	}
	return ours
}

// servesBefore reports whether a is known to have a host before b does. A creationTimestamp
// has whole seconds, and within one only a router's verdict tells.
func servesBefore(a, b *route.Route) bool {
	if !a.CreationTimestamp.Equal(&b.CreationTimestamp) {
		return a.CreationTimestamp.Before(&b.CreationTimestamp)
	}
	return route.IsHostClaimed(b) && !route.IsHostClaimed(a)
}

// oldestFirst returns the Routes of all lists in a new one.
func oldestFirst(lists ...[]*route.Route) (sorted []*route.Route) {
	for _, routes := range lists {
		sorted = append(sorted, routes...)
	}
	sort.Slice(sorted, func(i, j int) bool {
		a, b := sorted[i], sorted[j]
		if first := servesBefore(a, b); first || servesBefore(b, a) {
			return first
		}
		return kube.IsBefore(a.Key(), b.Key())
	})
	return sorted
}
