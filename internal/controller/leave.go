package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const (
	// rollInterval is how often a member roll is read while it has yet to prove that a namespace has left.
	// istiod hears only of status.configuredMembers, so no event says that the rest has changed.
	rollInterval = 5 * time.Second
	// departureLifetime is how long a departure is remembered by a replica that has nothing to do about it.
	departureLifetime = time.Hour
)

// beginDepartures marks the Routes of each namespace's Gateways for deletion, should its roll prove that it has left.
// Call it before the caches lose those namespaces.
func (c *Controller) beginDepartures(before map[string]scope.Place) {
	c.engine.Log.Info("Namespaces were dropped from the mesh; their Routes stay unless the member roll proves that they have left",
		"namespaces", sets.List(sets.KeySet(before)))
	for namespace, place := range before {
		c.departures.begin(namespace, &departure{roll: *place.Roll, trusted: place.Settings.Trusted, began: c.engine.Clock.Now()})
	}
	for name, routes := range c.engine.Routes.OwnedFrom(sets.KeySet(before)) {
		if source, _ := c.config.Kind.Describe(name); source == nil || source.InRevision(before[name.Namespace].Settings.Revision) {
			c.departures.add(name, routes)
		}
	}
	wake(c.dropped)
}

// endDepartures forgets those whose namespace is back, and old ones. A replica that stands by never learns that the
// leader has finished, and a leader keeps a finished departure for the Routes whose creation was in flight.
func (c *Controller) endDepartures() {
	for namespace, d := range c.departures.all() {
		if c.mesh.scope.Keeps(namespace, d.roll) || c.engine.Clock.Since(d.began) >= departureLifetime && !c.isBusyWith(namespace, d) {
			c.departures.cancel(namespace)
		}
	}
}

func (c *Controller) isBusyWith(namespace string, d *departure) bool {
	// A roll may name a deleted namespace for good. Where meshes are found, the cache has every Route, and so shows that.
	if !c.leading.Load() || c.mesh.scope.Finds() && len(c.engine.Routes.OwnedFrom(sets.New(namespace))) == 0 {
		return false
	}
	return !d.proven.Load() || len(kube.Filter(c.departures.gateways(), func(name key) bool { return name.Namespace == namespace })) > 0
}

// confirmDepartures looks for the proof of each departure, until there is one or the namespace is back.
func (c *Controller) confirmDepartures(ctx context.Context) {
	logged := map[key]string{}
	for {
		unproven := map[key]map[string]*departure{}
		for namespace, d := range c.departures.all() {
			if d.proven.Load() {
				continue
			}
			if unproven[d.roll] == nil {
				unproven[d.roll] = map[string]*departure{}
			}
			unproven[d.roll][namespace] = d
		}
		var poll <-chan time.Time
		causes := map[key]string{}
		for roll, namespaces := range unproven {
			err := c.prove(ctx, roll, namespaces)
			if err == nil || ctx.Err() != nil {
				continue
			}
			if poll == nil {
				poll = c.engine.Clock.After(rollInterval)
			}
			if causes[roll] = err.Error(); causes[roll] != logged[roll] {
				c.engine.Log.Info("The Routes of these namespaces stay as they are",
					"namespaces", sets.List(sets.KeySet(namespaces)), "because", causes[roll])
			}
		}
		logged = causes
		select {
		case <-poll:
		case <-c.dropped:
		case <-ctx.Done():
			return
		}
	}
}

// prove reads a roll, and marks the namespaces that it omits as having left. It takes those out of the map, and if
// any remains, it returns why.
func (c *Controller) prove(ctx context.Context, roll key, namespaces map[string]*departure) error {
	names, err := scope.ReadRoll(ctx, c.config.Client, roll)
	if err != nil {
		return err
	}
	omitted := kube.Filter(sets.KeySet(namespaces).UnsortedList(), names.Omits)
	var current *scope.Set
	if len(omitted) > 0 && c.mesh.scope.Finds() {
		// The roll's event may have overtaken the one that puts a namespace in its next mesh.
		if current, err = c.mesh.scope.Read(ctx); err != nil {
			return err
		}
	}
	for _, namespace := range omitted {
		if current != nil && current.Keeps(namespace, roll) {
			continue // the scope cancels the departure once that event arrives
		}
		namespaces[namespace].proven.Store(true)
		delete(namespaces, namespace)
	}
	if len(omitted) > 0 {
		c.engine.Enqueue(c.departures.gateways()...)
		// Any Gateway may have been waiting for a Route or a backend there to come back.
		c.engine.EnqueueAll()
	}
	if len(namespaces) > 0 {
		return errors.New("the member roll still names them, or they are still in a mesh")
	}
	return nil
}

// planDeparture plans the deletion of the Routes that a Gateway had when its namespace left. It reads each one, since
// it may have left the cache too, and then the member roll, so that the proof is as fresh as it can be. It returns no
// plan once there is nothing left to delete.
func (c *Controller) planDeparture(ctx context.Context, name key, cluster planner.Cluster) (*route.Plan, error) {
	d, due := c.departures.due(name)
	if len(due) == 0 {
		return nil, nil
	}
	remaining, err := c.remaining(ctx, name, due)
	if err != nil {
		return nil, err
	}
	settings := c.meshOf(name.Namespace)
	if c.mesh.State(name.Namespace) == scope.Member {
		// It has moved to another mesh, which takes over the Routes that it can use.
		remaining = kube.Filter(remaining, func(r *route.Route) bool {
			return r.Namespace != name.Namespace && !settings.Trusted.Has(r.Namespace)
		})
	}
	settings.Trusted = d.trusted
	result := planner.Plan(planner.Input{
		Gateway: name, Kind: c.kind(), Mesh: settings, Routes: remaining, Routers: cluster.Routers(), Rules: cluster.Rules(), Cluster: cluster,
	})
	c.store.Update(name, result.Memories, nil) // the namespace may return, and its hosts with their guards
	plan := result.Plan
	if plan.Changes = kube.Filter(plan.Changes, isDeletion); len(plan.Changes) == 0 {
		c.departures.finish(d, name)
		if c.mesh.State(name.Namespace) != scope.Member {
			c.withdrawCondition(ctx, name)
		}
		return nil, nil
	}
	if names, err := scope.ReadRoll(ctx, c.config.Client, d.roll); err != nil || !names.Omits(name.Namespace) {
		d.proven.Store(false)
		wake(c.dropped) // which logs why
		return nil, nil //nolint:nilerr // a roll that cannot be read is one more lack of proof
	}
	// No event comes from outside the mesh, so look again until they are gone.
	return &plan, kube.ErrStale
}

func (c *Controller) remaining(ctx context.Context, gateway key, due map[types.UID]key) (remaining []*route.Route, _ error) {
	for uid, name := range due {
		u, err := kube.Get(ctx, c.config.Client, route.Resource, name)
		if apierrors.IsForbidden(err) {
			c.engine.Log.Error(err, "A namespace left the mesh with a Route in it; delete the Route by hand", "route", name.String())
			continue
		} else if err != nil {
			return nil, err
		}
		if u == nil || u.GetUID() != uid {
			continue
		}
		r, err := route.FromUnstructured(u)
		if err != nil {
			return nil, err
		}
		if now, ours := c.ownerOf(r); ours && now == gateway {
			remaining = append(remaining, r)
		}
	}
	return remaining, nil
}
