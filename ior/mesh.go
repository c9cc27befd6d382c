package ior

import (
	"context"
	"fmt"
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// mesh says which namespaces the controller serves.
type mesh struct {
	// members holds metav1.NamespaceAll if there is no member roll.
	members sets.Set[string]
	// A namespace must match one of selectors, unless there are none.
	selectors []labels.Selector
	labels    map[string]labels.Set
	// syncing holds the members whose objects may still be missing from a
	// cache, each with the number of the SetNamespaces call that added it.
	syncing map[string]int
	calls   int
}

func newMesh(config Config) mesh {
	m := mesh{labels: map[string]labels.Set{}, syncing: map[string]int{}}
	// Until it is told its limits, a limited mesh is empty: no namespace can then seem to leave.
	if config.WatchNamespaces == nil {
		m.members = sets.New(metav1.NamespaceAll)
	}
	if config.Namespaces != nil {
		m.selectors = []labels.Selector{labels.Nothing()}
	}
	return m
}

func (m mesh) contains(namespace string) bool {
	if !m.members.Has(namespace) && !m.members.Has(metav1.NamespaceAll) {
		return false
	}
	set, known := m.labels[namespace]
	for _, selector := range m.selectors {
		if known && selector.Matches(set) {
			return true
		}
	}
	return len(m.selectors) == 0
}

func (m mesh) isSyncing(namespace string) bool {
	return m.syncing[namespace] > 0 || m.syncing[metav1.NamespaceAll] > 0
}

// SetNamespaces sets the mesh's member namespaces, and passes them to
// Config.WatchNamespaces. It makes the controller a member roll's listener.
//
// The Routes of Gateways in a namespace that leaves are deleted. A namespace
// that joins is ignored until every informer has synced.
func (c *Controller) SetNamespaces(namespaces []string) {
	members := sets.New(namespaces...)
	c.mu.Lock()
	before := c.mesh
	c.mesh.members = members
	c.noteDepartures(before.contains)
	for namespace := range members.Difference(before.members) {
		c.mesh.syncing[namespace] = unwatched
	}
	c.mu.Unlock()

	if c.config.WatchNamespaces != nil {
		c.config.WatchNamespaces(namespaces)
	}

	c.mu.Lock()
	c.mesh.calls++
	for namespace, call := range c.mesh.syncing {
		if call == unwatched {
			c.mesh.syncing[namespace] = c.mesh.calls
		}
	}
	c.mu.Unlock()
	select {
	case c.joined <- struct{}{}:
	default:
	}
	c.engine.EnqueueAll()
}

// unwatched stands in mesh.syncing until the informers know of the namespace.
const unwatched = math.MaxInt

// admit lets namespaces in once their objects are in every cache.
func (c *Controller) admit(ctx context.Context) {
	for {
		c.mu.Lock()
		calls, waiting := c.mesh.calls, len(c.mesh.syncing) > 0
		c.mu.Unlock()
		if waiting && c.engine.WaitForSync(ctx) {
			c.mu.Lock()
			for namespace, call := range c.mesh.syncing {
				if call <= calls {
					delete(c.mesh.syncing, namespace)
				}
			}
			c.mu.Unlock()
			c.engine.EnqueueAll()
		}
		select {
		case <-c.joined:
		case <-ctx.Done():
			return
		}
	}
}

// SetDiscoverySelectors limits the mesh to the namespaces that match any of
// selectors, or to all if there are none. It needs Config.Namespaces. On an
// error nothing changes.
func (c *Controller) SetDiscoverySelectors(selectors []*metav1.LabelSelector) error {
	var compiled []labels.Selector
	for i, selector := range selectors {
		one, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return fmt.Errorf("discoverySelectors[%d]: %w", i, err)
		}
		compiled = append(compiled, one)
	}
	c.mu.Lock()
	before := c.mesh
	c.mesh.selectors = compiled
	c.noteDepartures(before.contains)
	c.mu.Unlock()
	c.engine.EnqueueAll()
	return nil
}

func (c *Controller) mirrorNamespaces() error {
	if c.config.Namespaces == nil {
		return nil
	}
	return engine.Mirror(c.engine, "Namespaces", c.config.Namespaces, engine.Handler[metav1.Object]{
		Set: func(namespace metav1.Object) []engine.Key {
			return c.relabel(namespace.GetName(), labels.Merge(namespace.GetLabels(), nil))
		},
		Delete: func(key engine.Key) []engine.Key { return c.relabel(key.Name, nil) },
	}.Under(&c.mu))
}

// relabel records a namespace's labels, which are nil once it is deleted.
func (c *Controller) relabel(namespace string, set labels.Set) []engine.Key {
	was := c.mesh.contains(namespace)
	if c.mesh.labels[namespace] = set; set == nil {
		delete(c.mesh.labels, namespace)
	}
	if was == c.mesh.contains(namespace) {
		return nil
	}
	if was {
		c.noteDepartures(func(other string) bool { return other == namespace || c.mesh.contains(other) })
	}
	// The namespace may hold the backend of any Gateway.
	return sets.KeySet(c.gateways).Union(sets.KeySet(c.departed)).UnsortedList()
}

// noteDepartures marks for deletion the Routes that this mesh made for Gateways
// in namespaces that have just left it. It names the Routes now, because those
// that such a Gateway has later may be another mesh's.
func (c *Controller) noteDepartures(contained func(namespace string) bool) {
	left := func(gateway engine.Key) bool {
		return contained(gateway.Namespace) && !c.mesh.contains(gateway.Namespace) && !c.otherRevision.Has(gateway)
	}
	for gateway, routes := range c.engine.RoutesByOwner(left) {
		c.departed[gateway] = keep(routes, func(r *route.Route) bool { return contained(r.Namespace) })
	}
}

func keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
