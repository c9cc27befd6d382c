package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// departures holds the Routes that Gateways had when their namespace was dropped
// from the mesh. It calls nothing under its lock.
type departures struct {
	mu     sync.Mutex
	routes map[key][]*route.Route
	// otherRevision outlives a Gateway's deletion from the cache, which can come
	// first when its namespace is dropped.
	otherRevision sets.Set[key]
}

func newDepartures() *departures {
	return &departures{routes: map[key][]*route.Route{}, otherRevision: sets.New[key]()}
}

func (d *departures) setOtherRevision(gateway key, other bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.otherRevision.Delete(gateway); other {
		d.otherRevision.Insert(gateway)
	}
}

// add ignores a Gateway whose Routes are another revision's.
func (d *departures) add(gateway key, routes []*route.Route) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(routes) > 0 && !d.otherRevision.Has(gateway) {
		d.routes[gateway] = append(d.routes[gateway], routes...)
	}
}

func (d *departures) of(gateway key) []*route.Route {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.routes[gateway]
}

func (d *departures) finish(gateway key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.routes, gateway)
}

// cancel forgets the Gateways in namespaces that have come back.
func (d *departures) cancel(namespaces sets.Set[string]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for gateway := range d.routes {
		if namespaces.Has(gateway.Namespace) {
			delete(d.routes, gateway)
		}
	}
}

// gateways lists the Gateways that anything is held for.
func (d *departures) gateways() []key {
	d.mu.Lock()
	defer d.mu.Unlock()
	return sets.KeySet(d.routes).Union(d.otherRevision).UnsortedList()
}
