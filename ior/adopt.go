package ior

import (
	"sort"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// assign says which existing Routes serve each host, oldest first, and which serve none.
func assign(gateway types.NamespacedName, hosts []*host, routes []*route.Route) (map[*host][]*route.Route, []*route.Route) {
	byName, byOriginal := map[string]*host{}, map[string]*host{}
	for _, h := range hosts {
		byName[nameFrom(gateway, h.original)], byOriginal[h.original] = h, h
	}

	assigned := map[*host][]*route.Route{}
	var rest []*route.Route
	for _, r := range oldestFirst(routes) {
		// Today's name is the better witness: stock let a Gateway forge the annotation.
		h := byName[r.Name]
		if h == nil {
			h = byOriginal[r.Annotations[originalHostAnnotation]]
		}
		if h == nil {
			rest = append(rest, r)
		} else {
			assigned[h] = append(assigned[h], r)
		}
	}

	// A host without a Route takes a spare one that already answers for it, as
	// when only its namespace prefix or letter case changed. The oldest Route
	// wins a host, so a new one could lose it.
	for _, h := range hosts {
		for i := 0; i < len(rest) && len(assigned[h]) == 0; i++ {
			if h.fits(gateway, rest[i]) {
				assigned[h], rest = []*route.Route{rest[i]}, append(rest[:i:i], rest[i+1:]...)
			}
		}
	}
	return assigned, rest
}

func (h *host) fits(gateway types.NamespacedName, r *route.Route) bool {
	if r.Name == h.legacyName(gateway) || r.Name == h.routeName(gateway, r.Namespace) {
		return true
	}
	original := r.Annotations[originalHostAnnotation]
	if h.name == "" {
		return original != "" && newHost(original, nil).name == ""
	}
	s := specOf(r)
	return s.get("host") == h.routeHost() && s.wildcard() == h.wildcard
}

func oldestFirst(routes []*route.Route) []*route.Route {
	sorted := append([]*route.Route(nil), routes...)
	sort.Slice(sorted, func(i, j int) bool {
		a, b := sorted[i], sorted[j]
		if !a.CreationTimestamp.Equal(&b.CreationTimestamp) {
			return a.CreationTimestamp.Before(&b.CreationTimestamp)
		}
		return a.Key().String() < b.Key().String()
	})
	return sorted
}
