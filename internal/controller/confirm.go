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

// confirm checks against the API server what a lagging cache must not cause: a deletion, a handover, a
// change of backend, or the undoing of a later write. It returns the plan that may go ahead, and an error if
// the rest should be tried again. ours is false for a Gateway that the cache lacks and that is not known to be gone.
func (c *Controller) confirm(ctx context.Context, in planner.Input, plan planner.Result) (_ planner.Result, ours bool, err error) {
	behind := in.Source != nil && looksBehind(in, plan.Plan)
	if deletions(plan.Plan).Len()+len(plan.Abandoned)+len(plan.TakenOver) == 0 && !behind {
		return plan, true, nil
	}
	current, err := c.config.Kind.Read(ctx, in.Gateway)
	if in.Source == nil && (current != nil || apierrors.IsForbidden(err)) {
		return plan, false, nil // it is another mesh's, or its event is on the way
	}
	if err == nil && in.Source != nil {
		err = c.confirmSource(ctx, in, plan, current, behind)
	}
	if err == nil {
		return plan, true, nil
	}

	in.Unproven = true
	plan = planner.Plan(in)
	if behind {
		plan.Changes = nil
	}
	return plan, true, err
}

// confirmSource checks a plan against current, the Gateway as the API server has it.
func (c *Controller) confirmSource(ctx context.Context, in planner.Input, plan planner.Result, current *gateway.Source, behind bool) error {
	switch {
	case current == nil, behind && current.ResourceVersion != in.Source.ResourceVersion:
		return kube.ErrStale
	case !current.InRevision(in.Revision), !labels.Equals(current.Selector, in.Source.Selector):
		return kube.ErrStale
	}
	if doomed := deletions(plan.Plan); doomed.Len() > 0 {
		again := in
		again.Source, again.Grace = current, nil // a wait must begin from the Gateway as the cache has it
		if !deletions(planner.Plan(again).Plan).IsSuperset(doomed) {
			return kube.ErrStale
		}
	}
	for service := range sets.New(plan.Abandoned...) {
		if err := c.confirmAbandoned(ctx, in, service); err != nil {
			return err
		}
	}
	return c.confirmGivenUp(ctx, plan.TakenOver)
}

// confirmGivenUp checks that the Gateways of routes no longer want them.
func (c *Controller) confirmGivenUp(ctx context.Context, routes []*route.Route) error {
	byGateway := map[key][]*route.Route{}
	for _, r := range routes {
		owner, _ := c.ownerOf(r)
		byGateway[owner] = append(byGateway[owner], r)
	}
	for name, routes := range byGateway {
		current, err := c.config.Kind.Read(ctx, name)
		if err != nil {
			return err
		}
		if !planner.HasGivenUp(current, routes) {
			return kube.ErrStale
		}
	}
	return nil
}

// maxConsulted bounds the reads of confirmConsulted, which are repeated at each pass over a large edit.
const maxConsulted = 100

// confirmConsulted checks that the cache has the latest edits of the Routes that a new one starts from or is held by. Routes
// have a watch of their own, so a guard may show there only after the later edit of a Gateway that calls for the new Route.
func (c *Controller) confirmConsulted(ctx context.Context, routes []*route.Route) error {
	confirmed := sets.New[key]()
	for _, r := range routes {
		if confirmed.Has(r.Key()) || confirmed.Len() == maxConsulted {
			continue
		}
		current, err := kube.Get(ctx, c.config.Client, route.Resource, r.Key())
		if err != nil {
			return err
		}
		if current == nil || current.GetResourceVersion() != r.ResourceVersion {
			return kube.ErrStale
		}
		confirmed.Insert(r.Key())
	}
	return nil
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
	if in.OwnPodsOnly && name.Namespace != in.Gateway.Namespace {
		return nil // whatever its Pods are, the Gateway cannot select them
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
