package controller

import (
	"context"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// confirmGone reports whether the plan for a Gateway that is not in the cache may
// go ahead. If the Gateway exists, it is another mesh's or its event is on the way.
func (c *Controller) confirmGone(ctx context.Context, gateway key, plan route.Plan) (bool, error) {
	if deletions(plan).Len() == 0 {
		return true, nil
	}
	current, err := c.config.Kind.Read(ctx, gateway)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return current == nil && err == nil, err
}

// confirm checks against the API server what a lagging cache must not cause: a
// deletion, a change of backend, or the undoing of a later write. It returns the
// part of plan that may go ahead, and an error if the rest should be tried again.
func (c *Controller) confirm(ctx context.Context, in planner.Input, plan planner.Result) (planner.Result, error) {
	doomed, behind := deletions(plan.Plan), looksBehind(in, plan.Plan)
	if doomed.Len()+len(plan.Abandoned) == 0 && !behind {
		return plan, nil
	}
	current, err := c.config.Kind.Read(ctx, in.Gateway)
	switch {
	case err != nil:
	case current == nil || current.ResourceVersion != in.Source.ResourceVersion && behind:
		err = kube.ErrStale
	case !current.InRevision(c.config.Revision) || !labels.Equals(current.Selector, in.Source.Selector):
		err = kube.ErrStale
	case doomed.Len() > 0:
		again := in
		if again.Source = current; !deletions(planner.Plan(again).Plan).IsSuperset(doomed) {
			err = kube.ErrStale
		}
	}
	if err != nil && behind {
		plan.Changes = nil
		return plan, err
	}
	for service := range sets.New(plan.Abandoned...) {
		if err == nil {
			err = c.confirmAbandoned(ctx, in, service)
		}
	}
	if err == nil {
		return plan, nil
	}

	if len(plan.Abandoned) > 0 {
		// Labels follow in any case, as they do with no backend.
		warnings := plan.Warnings
		in.Services = gateway.Backends{}
		plan = planner.Plan(in)
		plan.Warnings, doomed = warnings, deletions(plan.Plan)
	}
	// A create can depend on the delete that frees its name.
	plan.Changes = keep(plan.Changes, func(change route.Change) bool {
		return change.Action == route.Update || !doomed.Has(change.Route().Key())
	})
	return plan, err
}

// looksBehind reports whether plan updates a Route that was written from a later
// version of the Gateway than the cache has, as another leader may have done.
// Versions need not compare, after a restore for one, so this only asks for a check.
func looksBehind(in planner.Input, plan route.Plan) bool {
	cached, err := strconv.ParseUint(in.Source.ResourceVersion, 10, 64)
	for _, change := range plan.Changes {
		if err != nil || change.Action != route.Update {
			continue
		}
		if written, err := strconv.ParseUint(change.Before.Labels[route.GatewayVersionLabel], 10, 64); err == nil && written > cached {
			return true
		}
	}
	return false
}

func deletions(plan route.Plan) sets.Set[key] {
	names := sets.New[key]()
	for _, change := range plan.Changes {
		if isDeletion(change) {
			names.Insert(change.Before.Key())
		}
	}
	return names
}

// confirmAbandoned checks the evidence on which a Route is to leave a Service.
func (c *Controller) confirmAbandoned(ctx context.Context, in planner.Input, name key) error {
	if len(validation.IsDNS1123Label(name.Name)) > 0 {
		return nil // no Service has such a name
	}
	u, err := kube.Get(ctx, c.config.Client, kube.Services, name)
	if err != nil {
		return err
	}
	if u == nil {
		if in.Services.Has(name) {
			return kube.ErrStale // a Route has fewer places to go when its Service is gone
		}
		return nil
	}
	service, err := gateway.ServiceFromUnstructured(u)
	if err != nil {
		return err
	}
	disproved, err := c.config.Kind.Disproves(ctx, in.Source, service)
	if err == nil && !disproved {
		return kube.ErrStale
	}
	return err
}
