package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// departures remembers the namespaces that were dropped from a mesh, and names the Routes that their Gateways had then.
// Those that such a Gateway has later may be another mesh's. It calls nothing under its lock.
type departures struct {
	mu          sync.Mutex
	byNamespace map[string]*departure
	// routes holds no content, as a replica that stands by has no use for it.
	routes map[key]map[types.UID]key
}

// departure is a namespace's.
type departure struct {
	// roll can prove that it has left, and proven is set once it has.
	roll   key
	proven bool
	// trusted is where its Routes could be.
	trusted sets.Set[string]
	began   time.Time
}

func newDepartures() *departures {
	return &departures{byNamespace: map[string]*departure{}, routes: map[key]map[types.UID]key{}}
}

func (d *departures) begin(namespace string, begun departure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byNamespace[namespace] = &begun
}

// add does nothing unless the Gateway's namespace is departing.
func (d *departures) add(gateway key, routes []*route.Route) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byNamespace[gateway.Namespace] == nil {
		return
	}
	for _, r := range routes {
		if d.routes[gateway] == nil {
			d.routes[gateway] = map[types.UID]key{}
		}
		d.routes[gateway][r.UID] = r.Key()
	}
}

// due returns the Routes that a Gateway is to lose, by UID. There are none until its namespace is proven to have left.
func (d *departures) due(gateway key) (departure, map[types.UID]key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	of := d.byNamespace[gateway.Namespace]
	if of == nil || !of.proven {
		return departure{}, nil
	}
	routes := map[types.UID]key{}
	for uid, name := range d.routes[gateway] {
		routes[uid] = name
	}
	return *of, routes
}

func (d *departures) finish(gateway key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.routes, gateway)
}

// setProven does nothing if the namespace has come back, or has been dropped again, since all returned was.
func (d *departures) setProven(namespace string, was departure, proven bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	of := d.byNamespace[namespace]
	if of == nil || of.roll != was.roll || !of.began.Equal(was.began) {
		return false
	}
	of.proven = proven
	return true
}

func (d *departures) all() map[string]departure {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make(map[string]departure, len(d.byNamespace))
	for namespace, of := range d.byNamespace {
		all[namespace] = *of
	}
	return all
}

// cancel forgets namespaces, whose Routes then stay.
func (d *departures) cancel(namespaces sets.Set[string]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for namespace := range namespaces {
		delete(d.byNamespace, namespace)
	}
	for gateway := range d.routes {
		if namespaces.Has(gateway.Namespace) {
			delete(d.routes, gateway)
		}
	}
}

// gateways lists the Gateways that have Routes to lose.
func (d *departures) gateways() []key {
	d.mu.Lock()
	defer d.mu.Unlock()
	return sets.KeySet(d.routes).UnsortedList()
}
