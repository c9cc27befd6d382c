package ingress

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// index holds the Ingresses, and watches the labels of their Routes. It is made from events alone, so a replica that
// does not lead has it too. Hold mu to call its handlers.
type index struct {
	mu        sync.Mutex
	ingresses map[kube.Key]*kube.Document
	routes    map[kube.Key]watchedRoute
	byIngress kube.MultiMap[kube.Key, kube.Key]
}

// watchedRoute has what events have shown of how a Route's present labels came to be there. managedFields cannot show
// it: they name only the last writer of a value, and merge the oldest writers once there are ten.
type watchedRoute struct {
	*route.Route
	// added holds the labels that someone put on the Route, and dropped those that the Ingress had. They are replaced,
	// and never modified.
	added, dropped sets.Set[string]
}

func (x *index) setIngress(now *kube.Document, _ bool) []kube.Key {
	name := kube.KeyOf(now)
	before := kube.Or(x.ingresses[name], now)
	x.ingresses[name] = now
	wasIn, _ := optedIn(before)
	isIn, _ := optedIn(now)
	lost := sets.KeySet(before.Labels).Difference(sets.KeySet(now.Labels))
	if lost.Len() > 0 && before.UID == now.UID && (wasIn || isIn) {
		for routeName := range x.byIngress.Get(name) {
			r := x.routes[routeName]
			r.dropped = r.dropped.Union(lost).Intersection(sets.KeySet(r.Labels))
			x.routes[routeName] = r
		}
	}
	return []kube.Key{name}
}

func (x *index) deleteIngress(name kube.Key) []kube.Key {
	delete(x.ingresses, name)
	return []kube.Key{name}
}

func (x *index) setRoute(r *route.Route, _ bool) []kube.Key {
	before := x.routes[r.Key()]
	x.deleteRoute(r.Key())
	ingress, owned := OwnerOf(r)
	if !owned {
		return nil
	}
	now := watchedRoute{Route: r}
	if before.Route != nil && before.UID == r.UID {
		keys := sets.KeySet(r.Labels)
		now.added = keys.Difference(sets.KeySet(before.Labels)).Union(before.added).Intersection(keys)
		now.dropped = before.dropped.Intersection(keys)
	}
	x.routes[r.Key()] = now
	x.byIngress.Insert(ingress, r.Key())
	return []kube.Key{ingress}
}

func (x *index) deleteRoute(name kube.Key) []kube.Key {
	r, held := x.routes[name]
	if !held {
		return nil
	}
	ingress, _ := OwnerOf(r.Route)
	x.byIngress.Delete(ingress, name)
	delete(x.routes, name)
	return []kube.Key{ingress}
}

// get returns an Ingress, or nil, and what has been seen of routes, by name. It reports false if the index holds other
// versions of those Routes, which can happen because the engine and the index get each event one after the other.
func (x *index) get(name kube.Key, routes []*route.Route) (*kube.Document, map[string]watchedRoute, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	seen := make(map[string]watchedRoute, len(routes))
	for _, r := range routes {
		watched, held := x.routes[r.Key()]
		if !held || watched.ResourceVersion != r.ResourceVersion {
			return nil, nil, false
		}
		seen[r.Name] = watched
	}
	return x.ingresses[name], seen, true
}
