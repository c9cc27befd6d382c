package controller

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// namespaceStates adds to the scope what only a controller knows: which namespaces are in its caches, and which were
// dropped from a member roll that has yet to prove that they have left.
//
//	Outside -> Joining -> Member -> Frozen -> Outside
type namespaceStates struct {
	scope      *scope.Set
	departures *departures

	mu sync.Mutex
	// watched has the namespaces of the informers, or metav1.NamespaceAll. Each is true once it has been admitted.
	watched map[string]bool
	changes int
}

// State returns the state of a namespace.
func (n *namespaceStates) State(namespace string) scope.State {
	state := n.scope.State(namespace)
	if state == scope.Outside && n.departures.isUnproven(namespace) {
		return scope.Frozen
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if state == scope.Member && !n.watched[namespace] && !n.watched[metav1.NamespaceAll] {
		return scope.Joining
	}
	return state
}

// Generation changes whenever a namespace becomes a Member or stops being one. Its objects are in the caches for as
// long as it is, so what was read from them between two equal generations is complete.
func (n *namespaceStates) Generation() int {
	version := n.scope.Version()
	n.mu.Lock()
	defer n.mu.Unlock()
	return version + n.changes
}

// watch replaces the watched namespaces, and admits those of them that are among synced.
func (n *namespaceStates) watch(namespaces []string, synced sets.Set[string]) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if sets.New(namespaces...).Has(metav1.NamespaceAll) {
		namespaces = []string{metav1.NamespaceAll}
	}
	watched := make(map[string]bool, len(namespaces))
	for _, namespace := range namespaces {
		watched[namespace] = n.watched[namespace] || synced.Has(namespace)
	}
	n.watched = watched
	n.changes++
}

// list returns the watched namespaces, and those of them that have yet to be admitted.
func (n *namespaceStates) list() (all, joining []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	all = sets.List(sets.KeySet(n.watched))
	return all, kube.Filter(all, func(namespace string) bool { return !n.watched[namespace] })
}

// meshOf returns the settings for the Gateways in a namespace.
func (c *Controller) meshOf(namespace string) planner.Mesh { return c.mesh.scope.Settings(namespace) }

// setNamespaces is called before the informers are pointed at namespaces. It has the member roll read again at once,
// even if the list is the same.
func (c *Controller) setNamespaces(namespaces []string) {
	c.listing.Lock()
	defer c.listing.Unlock()
	c.mesh.scope.SetNamespaces(namespaces)
	c.mesh.watch(namespaces, nil)
	wake(c.joined)
	wake(c.dropped)
}

// scopeChanged queues the Gateways whose plans may differ now, and no other.
func (c *Controller) scopeChanged(changes map[string]scope.Change) {
	c.endDepartures()
	if len(changes) == 0 {
		return
	}
	_, all := changes[metav1.NamespaceAll]
	inUse := sets.New[string]()
	c.engine.EnqueueBacklog(kube.Filter(append(c.config.Kind.Gateways(), c.engine.Routes.Owners()...), func(name key) bool {
		_, changed := changes[name.Namespace]
		if changed {
			inUse.Insert(name.Namespace)
		}
		return changed || all
	})...)

	dropped, unserved := map[string]scope.Place{}, sets.New[string]()
	for namespace, change := range changes {
		// With a roll of its own, the controller stops watching a dropped namespace, which matters even if it holds only backends.
		roll := change.Before.Roll
		switch {
		case roll != nil && !c.mesh.scope.Keeps(namespace, *roll) && (inUse.Has(namespace) || !c.mesh.scope.Finds()):
			dropped[namespace] = change.Before
		case inUse.Has(namespace) && change.Before.State == scope.Member && change.After.State != scope.Member:
			unserved.Insert(namespace)
		}
		if change.After.Settings.Trusted.Has(namespace) {
			c.engine.EnqueueRoutesIn(namespace) // they may be those of a deleted Gateway outside every mesh
		}
	}
	if len(dropped) > 0 {
		c.beginDepartures(dropped)
	}
	if unserved.Len() > 0 {
		c.engine.Log.Info("Namespaces are no longer in a mesh; their Routes stay as they are", "namespaces", sets.List(unserved))
	}
}

func wake(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

// admit lets each namespace in once its objects are in every cache.
func (c *Controller) admit(ctx context.Context) {
	const firstReport, reportEvery = 10 * time.Second, 5 * time.Minute
	reportAt := time.Now().Add(firstReport)
	togetherUntil := reportAt
	for {
		var poll <-chan time.Time
		if waiting := c.admitSynced(time.Now().Before(togetherUntil)); len(waiting) > 0 {
			if poll = time.After(5 * kube.PollInterval); time.Now().After(reportAt) {
				reportAt = time.Now().Add(reportEvery)
				c.engine.Log.Error(nil, "These namespaces are left out until they can be listed; check the controller's rights there", "namespaces", waiting)
			}
		}
		select {
		case <-poll:
		case <-c.joined:
			reportAt = time.Now().Add(firstReport)
			togetherUntil = reportAt
		case <-ctx.Done():
			return
		}
	}
}

// admitSynced returns the namespaces that are still waiting. With together, it admits none while any list is under
// way, because the Routes of one namespace's Gateways may be in another.
func (c *Controller) admitSynced(together bool) (waiting []string) {
	c.listing.Lock()
	defer c.listing.Unlock()
	watched, joining := c.mesh.list()
	if together && !c.HasSynced() {
		return joining
	}
	synced := sets.New(kube.Filter(joining, c.engine.Caches.HasSyncedIn)...)
	if synced.Len() > 0 {
		c.mesh.watch(watched, synced)
		// Any of them may hold the backend of any Gateway.
		c.engine.EnqueueAll()
	}
	return sets.List(sets.New(joining...).Difference(synced))
}
