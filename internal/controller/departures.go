package controller

import (
	"context"
	"sync"
	"sync/atomic"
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

// departure is a namespace that was dropped from a mesh.
type departure struct {
	// Place is the one that it had. Its Roll can prove that the namespace has left, and proven is set once it has.
	scope.Place
	proven atomic.Bool
	began  time.Time

	mu sync.Mutex
	// routes names those that each Gateway had then, since any that it has later may be another mesh's.
	routes kube.MultiMap[key, formerRoute]
}

type formerRoute struct {
	name key
	uid  types.UID
}

func (d *departure) add(gateway key, routes []*route.Route) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range routes {
		d.routes.Insert(gateway, formerRoute{r.Key(), r.UID})
	}
}

func (d *departure) routesOf(gateway key) []formerRoute {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.routes.List(gateway)
}

func (d *departure) finish(gateway key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.routes.Take(gateway)
}

// gateways lists those that have Routes to lose.
func (d *departure) gateways() []key {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.routes.Keys()
}

// beginDepartures marks the Routes of each namespace's Gateways for deletion, should its roll prove that it has left.
// Call it before the caches lose those namespaces.
func (c *Controller) beginDepartures(namespaces sets.Set[string], before map[string]scope.Place) {
	c.Log.Info("Namespaces were dropped from the mesh; their Routes stay unless the member roll proves that they have left",
		"namespaces", sets.List(namespaces))
	for namespace := range namespaces {
		c.departures.Store(namespace, &departure{Place: before[namespace], began: time.Now()})
	}
	for name, routes := range c.engine.Routes.OwnedFrom(namespaces) {
		d := c.departures.get(name.Namespace)
		if source, _ := c.kind.Describe(name); source == nil || source.InRevision(d.Settings.Revision) {
			d.add(name, routes)
		}
	}
	wake(c.dropped)
}

// endDepartures forgets those whose namespace is back, and old ones. A replica that stands by never learns that the
// leader has finished, and a leader keeps a finished departure for the Routes whose creation was in flight.
func (c *Controller) endDepartures() {
	for namespace, d := range c.departures.all() {
		if c.scope.Keeps(namespace, *d.Roll) || time.Since(d.began) >= departureLifetime && !c.isBusyWith(namespace, d) {
			c.departures.Delete(namespace)
		}
	}
}

func (c *Controller) isBusyWith(namespace string, d *departure) bool {
	// A roll may name a deleted namespace for good. Where meshes are found, the cache has every Route, and so shows that.
	if !c.leading.Load() || c.scope.Finds() && len(c.engine.Routes.OwnedFrom(sets.New(namespace))) == 0 {
		return false
	}
	return !d.proven.Load() || len(d.gateways()) > 0
}

// confirmDepartures looks for the proof of each departure, until there is one or the namespace is back.
func (c *Controller) confirmDepartures(ctx context.Context) {
	var logged map[key]string
	repeat(ctx, c.dropped, rollInterval, func() bool {
		all, unproven, causes := c.departures.all(), map[key][]string{}, map[key]string{}
		for _, namespace := range kube.SortedKeys(all) {
			if d := all[namespace]; !d.proven.Load() {
				unproven[*d.Roll] = append(unproven[*d.Roll], namespace)
			}
		}
		for roll, namespaces := range unproven {
			left, err := c.haveLeft(ctx, roll, namespaces)
			for _, namespace := range left {
				all[namespace].proven.Store(true)
				c.engine.Enqueue(all[namespace].gateways()...)
			}
			if len(left) > 0 {
				c.engine.EnqueueAll() // any Gateway may have been waiting for a Route or a backend there to come back
			}
			if len(left) == len(namespaces) || ctx.Err() != nil {
				continue
			}
			if causes[roll] = "the member roll still names them, or they are still in a mesh"; err != nil {
				causes[roll] = err.Error()
			}
			if causes[roll] != logged[roll] {
				c.Log.Info("The Routes of these namespaces stay as they are",
					"namespaces", sets.List(sets.New(namespaces...).Delete(left...)), "because", causes[roll])
			}
		}
		logged = causes
		return len(causes) > 0
	})
}

// haveLeft returns those of namespaces that the API server shows to have left a roll's mesh.
func (c *Controller) haveLeft(ctx context.Context, roll key, namespaces []string) ([]string, error) {
	omitted, err := scope.RollOmits(ctx, c.Client, roll, namespaces...)
	if len(omitted) == 0 || !c.scope.Finds() {
		return omitted, err
	}
	// The roll's event may have overtaken the one that puts a namespace in its next mesh, and so ends the departure.
	current, err := c.scope.Read(ctx)
	if err != nil {
		return nil, err
	}
	return kube.Filter(omitted, func(namespace string) bool { return !current.Keeps(namespace, roll) }), nil
}

// planDeparture plans the deletion of the Routes that a Gateway had when its namespace left. It reads each one, since
// it may have left the cache too, and then the member roll, so that the proof is as fresh as it can be. It returns no
// plan once there is nothing left to delete.
func (c *Controller) planDeparture(ctx context.Context, name key, cluster planner.Cluster) (*route.Plan, error) {
	d := c.departures.get(name.Namespace)
	if d == nil || !d.proven.Load() || len(d.routesOf(name)) == 0 || cluster.MeshOf(name.Namespace).Paused != "" {
		return nil, nil
	}
	remaining, err := c.remaining(ctx, name, d.routesOf(name))
	if err != nil {
		return nil, err
	}
	settings, moved := cluster.MeshOf(name.Namespace), c.state(name.Namespace) == scope.Member
	if moved {
		// Its new mesh takes over the Routes that it can use.
		remaining = kube.Filter(remaining, func(r *route.Route) bool {
			return r.Namespace != name.Namespace && !settings.Trusted.Has(r.Namespace)
		})
	}
	settings.Trusted = d.Settings.Trusted
	plan := planner.Plan(planner.Input{
		Gateway: name, Kind: c.kind.Traits(), Mesh: settings, Routes: remaining,
		Routers: cluster.Routers(), Rules: cluster.Rules(), Cluster: cluster,
	})
	c.store.Update(name, plan.Memories, nil) // the namespace may return, and its hosts with their guards
	if plan.Changes = kube.Filter(plan.Changes, isDeletion); len(plan.Changes) == 0 {
		if d.finish(name); !moved {
			c.withdrawCondition(ctx, name)
		}
		return nil, nil
	}
	// A roll that cannot be read is one more lack of proof, whose cause confirmDepartures logs.
	if omitted, _ := scope.RollOmits(ctx, c.Client, *d.Roll, name.Namespace); len(omitted) == 0 {
		d.proven.Store(false)
		wake(c.dropped)
		return nil, nil
	}
	// No event comes from outside the mesh, so look again until they are gone.
	return &plan.Plan, kube.ErrStale
}

// remaining reads those of a Gateway's former Routes that are still its own.
func (c *Controller) remaining(ctx context.Context, gateway key, formers []formerRoute) (remaining []*route.Route, _ error) {
	for _, former := range formers {
		switch u, err := kube.Get(ctx, c.Client, route.Resource, former.name); {
		case apierrors.IsForbidden(err):
			c.Log.Error(err, "A namespace left the mesh with a Route in it; delete the Route by hand", "route", former.name.String())
		case err != nil:
			return nil, err
		case u != nil && u.GetUID() == former.uid:
			r, err := route.FromUnstructured(u)
			if err != nil {
				return nil, err
			}
			if now, ours := c.ownerOf(r); ours && now == gateway {
				remaining = append(remaining, r)
			}
		}
	}
	return remaining, nil
}
