package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// state adds to the scope what only a controller knows: which namespaces are in its caches, and which were dropped from
// a member roll that has yet to prove that they have left.
//
//	Outside -> Joining -> Member -> Frozen -> Outside
func (c *Controller) state(namespace string) scope.State {
	state := c.scope.State(namespace)
	if d := c.departures.get(namespace); state == scope.Outside && d != nil && !d.proven.Load() {
		return scope.Frozen
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == scope.Member && !c.admitted[namespace] && !c.admitted[metav1.NamespaceAll] {
		return scope.Joining
	}
	return state
}

// generation changes whenever a namespace becomes a Member or stops being one. Its objects are in the caches for as
// long as it is, so what was read from them between two equal generations is complete.
func (c *Controller) generation() int {
	version := c.scope.Version()
	c.mu.Lock()
	defer c.mu.Unlock()
	return version + c.admissions
}

// topicOf stands for what the scope and the routers say of a namespace. No Route has this topic.
func topicOf(namespace string) route.Topic { return route.Named(key{Name: namespace}) }

// noteDependencies has a Gateway planned again when one of these namespaces changes: its own, those that it has Routes
// in, and those where it may want one.
func (c *Controller) noteDependencies(in planner.Input, state scope.State, routes []*route.Route) {
	namespaces := sets.New(kube.Map(routes, (*route.Route).GetNamespace)...)
	if in.Source != nil && state == scope.Member {
		namespaces = namespaces.Union(in.Trusted)
	}
	if in.Source != nil || len(routes) > 0 {
		namespaces.Insert(in.Gateway.Namespace)
	}
	c.dependOn(in.Gateway, namespaces)
}

func (c *Controller) dependOn(gateway key, namespaces sets.Set[string]) {
	for namespace := range namespaces {
		c.engine.Routes.Find(topicOf(namespace), gateway)
	}
}

// enqueueDependents queues the Gateways whose last plans depended on a namespace, or all for metav1.NamespaceAll.
func (c *Controller) enqueueDependents(namespace string) {
	if namespace == metav1.NamespaceAll {
		c.engine.EnqueueAll()
	} else {
		c.engine.EnqueueBacklog(c.engine.Routes.Readers(topicOf(namespace))...)
	}
}

// scopeChanged is given the former Place of each namespace that has another now.
func (c *Controller) scopeChanged(before map[string]scope.Place) {
	c.endDepartures()
	dropped, unserved := sets.New[string](), sets.New[string]()
	for namespace, was := range before {
		c.enqueueDependents(namespace)
		if was.Roll != nil && !c.scope.Keeps(namespace, *was.Roll) {
			dropped.Insert(namespace)
		} else if was.State == scope.Member && c.scope.State(namespace) != scope.Member {
			unserved.Insert(namespace)
		}
	}
	if dropped.Len()+unserved.Len() == 0 {
		return
	}
	owners := append(c.kind.Gateways(), c.engine.Routes.Owners()...)
	inUse := sets.New(kube.Map(owners, func(name key) string { return name.Namespace })...)
	// With a roll of its own, the controller stops watching a dropped namespace, which matters even if it holds only backends.
	if c.scope.Finds() {
		dropped = dropped.Intersection(inUse)
	}
	if dropped.Len() > 0 {
		c.beginDepartures(dropped, before)
	}
	if unserved = unserved.Intersection(inUse); unserved.Len() > 0 {
		c.Log.Info("Namespaces are no longer in a mesh; their Routes stay as they are", "namespaces", sets.List(unserved))
	}
}

// setNamespaces is called before the informers are pointed at namespaces. It has the member roll read again at once,
// even if the list is the same.
func (c *Controller) setNamespaces(namespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	admitted := make(map[string]bool, len(namespaces))
	for _, namespace := range namespaces {
		admitted[namespace] = c.admitted[namespace]
	}
	c.admitted, c.listedAt = admitted, time.Now()
	wake(c.joined)
	wake(c.dropped)
}

// patience is how long the namespaces that join together wait for each other, since the Routes of one's Gateways may be
// in another. After that, those that still cannot be listed are reported.
const patience = 10 * time.Second

// admit lets each namespace in once its objects are in every cache.
func (c *Controller) admit(ctx context.Context) {
	var reported time.Time
	repeat(ctx, c.joined, 50*time.Millisecond, func() bool {
		waiting, listedAt := c.admitSynced()
		if len(waiting) > 0 && time.Since(listedAt) > patience && (reported.Before(listedAt) || time.Since(reported) > 5*time.Minute) {
			reported = time.Now()
			c.Log.Error(nil, "These namespaces are left out until they can be listed; check the controller's rights there",
				"namespaces", waiting)
		}
		return len(waiting) > 0
	})
}

// admitSynced returns the namespaces that are still waiting, and when the list last changed.
func (c *Controller) admitSynced() (waiting []string, listedAt time.Time) {
	c.mu.Lock()
	before, listedAt := c.admissions, c.listedAt
	due := time.Since(listedAt) > patience || c.HasSynced()
	for _, namespace := range kube.SortedKeys(c.admitted) {
		switch {
		case c.admitted[namespace]:
		case due && c.engine.Caches.HasSyncedIn(namespace):
			c.admitted[namespace] = true
			c.admissions++
		default:
			waiting = append(waiting, namespace)
		}
	}
	some := c.admissions != before
	c.mu.Unlock()
	if some {
		c.engine.EnqueueAll() // any of them may hold the backend of any Gateway
	}
	return waiting, listedAt
}
