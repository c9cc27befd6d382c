package controller

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// departures remembers the namespaces that were dropped from a mesh. It calls nothing under its lock.
type departures struct {
	mu          sync.Mutex
	byNamespace map[string]*departure
}

// departure is one namespace's.
type departure struct {
	// roll can prove that the namespace has left, and proven is set once it has.
	roll   key
	proven atomic.Bool
	// trusted is where its Routes could be.
	trusted sets.Set[string]
	began   time.Time
	// routes names those that each Gateway had then, since any that it has later may be another mesh's. Use it under
	// the lock.
	routes map[key]map[types.UID]key
}

func (d *departures) begin(namespace string, begun *departure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	begun.routes, d.byNamespace[namespace] = map[key]map[types.UID]key{}, begun
}

// cancel forgets a namespace, whose Routes then stay.
func (d *departures) cancel(namespace string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byNamespace, namespace)
}

// add does nothing unless the Gateway's namespace is departing.
func (d *departures) add(gateway key, routes []*route.Route) {
	d.mu.Lock()
	defer d.mu.Unlock()
	of := d.byNamespace[gateway.Namespace]
	for i := 0; of != nil && i < len(routes); i++ {
		if of.routes[gateway] == nil {
			of.routes[gateway] = map[types.UID]key{}
		}
		of.routes[gateway][routes[i].UID] = routes[i].Key()
	}
}

// due returns the Routes that a Gateway is to lose, by UID. There are none until its namespace is proven to have left.
func (d *departures) due(gateway key) (*departure, map[types.UID]key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	of := d.byNamespace[gateway.Namespace]
	if of == nil || !of.proven.Load() {
		return nil, nil
	}
	routes := map[types.UID]key{}
	for uid, name := range of.routes[gateway] {
		routes[uid] = name
	}
	return of, routes
}

func (d *departures) finish(of *departure, gateway key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(of.routes, gateway)
}

func (d *departures) isUnproven(namespace string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byNamespace[namespace] != nil && !d.byNamespace[namespace].proven.Load()
}

func (d *departures) all() map[string]*departure {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make(map[string]*departure, len(d.byNamespace))
	for namespace, of := range d.byNamespace {
		all[namespace] = of
	}
	return all
}

// gateways lists the Gateways that have Routes to lose.
func (d *departures) gateways() (all []key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, of := range d.byNamespace {
		all = append(all, sets.KeySet(of.routes).UnsortedList()...)
	}
	return all
}
