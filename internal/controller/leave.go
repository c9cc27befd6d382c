package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/mesh"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// rollInterval is how often the member roll is read while a namespace is frozen.
// istiod hears only of status.configuredMembers, so no event says that the rest has changed.
const rollInterval = 5 * time.Second

// noteDeparture marks a Gateway's Routes for deletion, should its namespace prove to have left.
func (c *Controller) noteDeparture(gateway key, routes []*route.Route) {
	if c.config.MemberRoll != nil {
		c.departures.add(gateway, routes)
	}
}

// confirmDepartures moves frozen namespaces on to Leaving, once the member roll omits them.
func (c *Controller) confirmDepartures(ctx context.Context) {
	logged := ""
	for c.config.MemberRoll != nil {
		var poll <-chan time.Time
		if why := c.confirmFrozen(ctx); why != "" {
			if poll = c.engine.Clock.After(rollInterval); why != logged && ctx.Err() == nil {
				c.engine.Log.Info("The Routes of these namespaces stay as they are", "namespaces", c.mesh.In(mesh.Frozen), "because", why)
			}
			logged = why
		} else {
			logged = ""
		}
		select {
		case <-poll:
		case <-c.dropped:
		case <-ctx.Done():
			return
		}
	}
}

// confirmFrozen returns why some namespace is still frozen, or "" if none is.
func (c *Controller) confirmFrozen(ctx context.Context) (why string) {
	frozen := c.mesh.In(mesh.Frozen)
	if len(frozen) == 0 {
		return ""
	}
	names, err := mesh.ReadRoll(ctx, c.config.Client, *c.config.MemberRoll)
	if err != nil {
		return err.Error()
	}
	left := sets.New[string]()
	for _, namespace := range frozen {
		if !names.Omits(namespace) {
			why = "the member roll still names them"
		} else if c.mesh.Move(namespace, mesh.Frozen, mesh.Leaving) {
			left.Insert(namespace)
		}
	}
	for _, gateway := range c.departures.gateways() {
		if left.Has(gateway.Namespace) {
			c.engine.Enqueue(gateway)
		}
	}
	if left.Len() > 0 {
		// Any Gateway may have been waiting for a Route or a backend there to come back.
		c.engine.EnqueueAll()
	}
	return why
}

// planDeparture plans the deletion of the Routes that a Gateway had when its
// namespace left. It reads each one, since it may have left the cache too, and
// then the member roll, so that the proof is as fresh as it can be.
func (c *Controller) planDeparture(ctx context.Context, gateway key) (engine.Result, error) {
	remaining, err := c.remaining(ctx, gateway)
	if err != nil {
		return engine.Result{}, err
	}
	plan := planner.Plan(planner.Input{Gateway: gateway, Kind: c.kind(), Mesh: c.meshOf(gateway.Namespace), Routes: remaining}).Plan
	if plan.Changes = keep(plan.Changes, isDeletion); len(plan.Changes) == 0 {
		c.departures.finish(gateway)
		return engine.Result{Forget: true}, nil
	}
	if names, err := mesh.ReadRoll(ctx, c.config.Client, *c.config.MemberRoll); err != nil || !names.Omits(gateway.Namespace) {
		c.mesh.Move(gateway.Namespace, mesh.Leaving, mesh.Frozen)
		wake(c.dropped)                                       // which logs why
		return engine.Result{RequeueAfter: rollInterval}, nil //nolint:nilerr // a roll that cannot be read is one more lack of proof
	}
	// No event comes from outside the mesh, so look again until they are gone.
	return engine.Result{Plan: &plan}, kube.ErrStale
}

func (c *Controller) remaining(ctx context.Context, gateway key) (remaining []*route.Route, _ error) {
	read := sets.New[string]()
	for _, old := range c.departures.of(gateway) {
		if read.Has(string(old.UID)) {
			continue
		}
		read.Insert(string(old.UID))
		u, err := kube.Get(ctx, c.config.Client, route.Resource, old.Key())
		if apierrors.IsForbidden(err) {
			c.engine.Log.Error(err, "A namespace left the mesh with a Route in it; delete the Route by hand", "route", old.Key().String())
			continue
		} else if err != nil {
			return nil, err
		}
		if u == nil || u.GetUID() != old.UID {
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
