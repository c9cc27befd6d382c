package ingress

import (
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// origin is what events have shown of how a label came to be on a Route. managedFields cannot show it: they
// name only the last writer of a value, and merge the oldest writers once there are ten.
type origin int

const (
	// added means that someone put it on the Route.
	added origin = iota + 1
	// dropped means that the Ingress had it.
	dropped
)

// origins has an entry for a label only while the Route has the label. It is made from events alone, so a replica that
// does not lead has it too. Nothing modifies one that the index holds.
type origins map[string]origin

// index holds the Ingresses, and watches the labels of their Routes. Hold mu to call its handlers.
type index struct {
	mu        sync.Mutex
	ingresses map[kube.Key]*kube.Document
	routes    map[kube.Key]watchedRoute
	byIngress kube.MultiMap[kube.Key, kube.Key]
}

type watchedRoute struct {
	*route.Route
	origins origins
}

func newIndex() *index {
	return &index{ingresses: map[kube.Key]*kube.Document{}, routes: map[kube.Key]watchedRoute{}}
}

func (x *index) setIngress(now *kube.Document, _ bool) []kube.Key {
	name := kube.KeyOf(now)
	before := x.ingresses[name]
	x.ingresses[name] = now
	if before == nil || before.UID != now.UID || labels.Equals(before.Labels, now.Labels) {
		return []kube.Key{name}
	}
	wasIn, _ := optedIn(before)
	isIn, _ := optedIn(now)
	if !wasIn && !isIn {
		return []kube.Key{name}
	}
	for routeName := range x.byIngress.Get(name) {
		r := x.routes[routeName]
		r.origins = r.originsAfter(func(key string) origin {
			if labels.Set(before.Labels).Has(key) && !labels.Set(now.Labels).Has(key) {
				return dropped
			}
			return r.origins[key]
		})
		x.routes[routeName] = r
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
		now.origins = now.originsAfter(func(key string) origin {
			if !labels.Set(before.Labels).Has(key) {
				return added
			}
			return before.origins[key]
		})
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

// originsAfter returns what originOf says of each of the Route's labels.
func (r watchedRoute) originsAfter(originOf func(key string) origin) (known origins) {
	for key := range r.Labels {
		if found := originOf(key); found != 0 {
			if known == nil {
				known = origins{}
			}
			known[key] = found
		}
	}
	return known
}

func (x *index) names() []kube.Key {
	x.mu.Lock()
	defer x.mu.Unlock()
	return sets.KeySet(x.ingresses).UnsortedList()
}

// get returns an Ingress, or nil, and the origins of the labels of routes. It reports false if the index holds other
// versions of those Routes, which can happen because the engine and the index get each event one after the other.
func (x *index) get(name kube.Key, routes []*route.Route) (*kube.Document, map[string]origins, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	seen := make(map[string]origins, len(routes))
	for _, r := range routes {
		watched, held := x.routes[r.Key()]
		if !held || watched.ResourceVersion != r.ResourceVersion {
			return nil, nil, false
		}
		seen[r.Name] = watched.origins
	}
	return x.ingresses[name], seen, true
}
