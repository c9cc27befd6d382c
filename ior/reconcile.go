package ior

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// view is what the caches say of one Gateway.
type view struct {
	Input
	// ignored means that the Gateway is another revision's, or that what is
	// known of it is incomplete.
	ignored  bool
	departed []*route.Route
}

func (c *Controller) view(key engine.Key, routes []*route.Route) view {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := view{Input: Input{
		Gateway: c.gateways[key],
		Policy:  c.config.Policy,
		Routes:  keep(routes, func(r *route.Route) bool { return c.mesh.contains(r.Namespace) }),
		Services: keep(c.backends.Candidates(key), func(s *corev1.Service) bool {
			return c.mesh.contains(s.Namespace) && !c.mesh.isSyncing(s.Namespace)
		}),
		Holder: func(name engine.Key) *route.Route { return c.engine.Holder(key, name) },
	}}
	if v.Gateway == nil && len(routes) == 0 {
		c.otherRevision.Delete(key)
	}
	member := c.mesh.contains(key.Namespace)
	if member {
		delete(c.departed, key)
	}
	v.departed = c.departed[key]
	v.ignored = c.mesh.isSyncing(key.Namespace) || v.Gateway != nil && (!member || !c.inRevision(v.Gateway))
	for _, r := range v.Routes {
		v.ignored = v.ignored || c.mesh.isSyncing(r.Namespace)
	}
	return v
}

func (c *Controller) reconcile(ctx context.Context, key engine.Key, routes []*route.Route) error {
	v := c.view(key, routes)
	owner := corev1.ObjectReference{
		APIVersion: gateway.Resource.GroupVersion().String(), Kind: "Gateway", Namespace: key.Namespace, Name: key.Name,
	}
	if len(v.departed) > 0 {
		return c.deleteDeparted(ctx, owner, v.departed)
	}
	if v.ignored {
		return c.engine.Apply(ctx, owner, route.Plan{})
	}
	if v.Gateway != nil {
		owner.UID = v.Gateway.UID
	}
	plan, unproven := c.prove(ctx, key, v.Input, Plan(v.Input))
	return utilerrors.NewAggregate([]error{unproven, c.engine.Apply(ctx, owner, plan)})
}
