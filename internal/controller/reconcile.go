package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/mesh"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// restoreGrace is how long a Route that appears without its Gateway is left
// alone, because a restore from backup may bring Routes first.
const restoreGrace = 5 * time.Minute

// reconciler is the side of a Controller that the engine sees.
type reconciler struct{ *Controller }

func (c reconciler) Owners() []key {
	return append(c.config.Kind.Gateways(), c.departures.gateways()...)
}

func (c reconciler) Reconcile(ctx context.Context, request engine.Request) (engine.Result, error) {
	gateway, generation := request.Owner, c.mesh.Generation()
	state := c.mesh.State(gateway.Namespace)
	if state == mesh.Frozen || state == mesh.Leaving {
		// These were in flight when the namespace was dropped.
		c.noteDeparture(gateway, request.Created)
	}
	if state == mesh.Leaving && len(c.departures.of(gateway)) > 0 {
		return c.planDeparture(ctx, gateway)
	}

	in := c.input(request)
	switch {
	case c.mesh.Generation() != generation:
		// The input may lack the real backend of a namespace that came or went, so that a look-alike has no rival.
		return engine.Result{}, kube.ErrStale
	case in.Source == nil && len(request.Routes) == 0:
		c.departures.setOtherRevision(gateway, false)
		return engine.Result{Forget: true}, nil
	case state == mesh.Joining, in.Source != nil && (state != mesh.Member || !in.Source.InRevision(c.config.Revision)):
		return engine.Result{Forget: true}, nil
	case in.Source == nil:
		return c.reconcileAbsent(ctx, in, request.Arrivals)
	}

	plan, err := c.confirm(ctx, in, planner.Plan(in))
	if statusErr := routers.FollowStatus(ctx, c.config.Routers, &plan.Plan); err == nil {
		err = statusErr
	}
	return engine.Result{Object: in.Source.Reference(), Plan: &plan.Plan, WaitFor: plan.Holders, Returning: plan.Returning, Routers: in.Routers}, err
}

// input gathers from the caches what lies in the mesh.
func (c reconciler) input(request engine.Request) planner.Input {
	isMember := func(namespace string) bool { return c.mesh.State(namespace) == mesh.Member }
	inMesh := func(r *route.Route) bool { return isMember(r.Namespace) }
	isUnseen := func(namespace string) bool {
		state := c.mesh.State(namespace)
		return state == mesh.Joining || state == mesh.Frozen
	}
	unseen := func(r *route.Route) bool { return isUnseen(r.Namespace) }
	in := planner.Input{
		Gateway: request.Owner, Generator: c.config.Kind.Generator(),
		Routes: keep(request.Routes, inMesh), Deleted: keep(request.Deleted, inMesh), Holder: c.engine.Routes.Get,
		// The cache reports the Routes of a dropped namespace as deleted.
		Unseen:  append(keep(request.Routes, unseen), keep(request.Deleted, unseen)...),
		Vacated: request.Vacated, Policy: c.config.Policy, Trust: c.config.Trust, Routers: routers.Cached(c.config.Routers),
	}
	c.config.Kind.Track(in.Gateway, servicesOf(in.Routes, in.Deleted))
	in.Source, in.Services = c.config.Kind.Describe(in.Gateway)
	if in.Source == nil {
		c.config.Kind.Track(in.Gateway, nil)
	}
	in.Services = in.Services.Filter(func(service *corev1.Service) bool { return isMember(service.Namespace) })

	// While a trusted namespace cannot be seen, a look-alike elsewhere would seem to have no rival.
	for namespace := range in.Trust.Namespaces {
		if isUnseen(namespace) {
			in.Trust.Exclusive = true
		}
	}
	return in
}

func servicesOf(lists ...[]*route.Route) (services []key) {
	seen := map[key]bool{}
	for _, routes := range lists {
		for _, r := range routes {
			if service := route.ServiceOf(r); !seen[service] {
				seen[service], services = true, append(services, service)
			}
		}
	}
	return services
}

// reconcileAbsent deals with the Routes of a Gateway that is not in the cache.
func (c reconciler) reconcileAbsent(ctx context.Context, in planner.Input, arrivals map[key]time.Time) (engine.Result, error) {
	var result engine.Result
	plan := planner.Plan(in)
	plan.Changes = keep(plan.Changes, func(change route.Change) bool {
		name := change.Route().Key()
		arrived, ok := arrivals[name]
		left := restoreGrace - c.engine.Clock.Since(arrived)
		if !ok || left <= 0 || !isDeletion(change) {
			return true
		}
		c.engine.Log.Info("A Route appeared without its Gateway, and is deleted unless that follows", "route", name.String(), "within", left.Round(time.Second).String())
		if result.RequeueAfter == 0 || left < result.RequeueAfter {
			result.RequeueAfter = left
		}
		return false
	})
	gone, err := c.confirmGone(ctx, in.Gateway, plan.Plan)
	if result.Forget = !gone && err == nil; gone {
		result.Plan = &plan.Plan
	}
	return result, err
}

func isDeletion(change route.Change) bool { return change.Action == route.Delete }

func keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
