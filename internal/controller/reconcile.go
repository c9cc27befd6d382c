package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// Owners implements engine.Reconciler.
func (c *Controller) Owners() []kube.Key {
	owners := c.kind.Gateways()
	for _, d := range c.departures.all() {
		owners = append(owners, d.gateways()...)
	}
	return owners
}

// Reconcile implements engine.Reconciler.
func (c *Controller) Reconcile(ctx context.Context, request engine.Request) (engine.Result, error) {
	name, generation := request.Owner, c.generation()
	state := c.state(name.Namespace)
	settled, hosts := c.narrow(&request)
	if d := c.departures.get(name.Namespace); d != nil {
		d.add(name, request.Created) // these were in flight when the namespace was dropped
	}
	cluster := caches{c: c, reader: name, rules: c.wiring.rules.current.Load(), hosts: hosts}
	if cluster.rules == nil {
		return engine.Result{}, nil // the deleted Routes are remembered until the rules are known
	}
	if plan, err := c.planDeparture(ctx, name, cluster); plan != nil || err != nil {
		return engine.Result{Plan: plan}, err
	}

	in := planner.Gather(cluster, c.kind.Traits(), name, request.Routes, request.Deleted)
	c.noteDependencies(in, state, request.Routes)
	switch {
	case c.generation() != generation:
		return engine.Result{}, kube.ErrStale // the input may lack a part of a namespace that came or went
	case in.Paused != "", state == scope.Joining, in.Source != nil && (state != scope.Member || !in.Source.InRevision(in.Revision)):
		return c.forget(name), nil
	case in.Source == nil && len(request.Routes) == 0:
		c.store.Update(name, nil, planner.Plan(in).Lost)
		c.deletedGateways.Delete(name)
		return c.forget(name), nil
	}

	grace := c.newGrace(request)
	in.Grace, in.Vacated = grace, request.Vacated
	plan, ours, err := c.confirm(ctx, in, planner.Plan(in))
	grace.finish()
	if !ours {
		return engine.Result{Forget: true}, nil
	}
	if plan.Exposes {
		if err := c.confirmRules(ctx, in.Rules); err != nil {
			return engine.Result{}, err
		}
	}
	if err := c.confirmNewRoutes(ctx, name, plan); err != nil {
		// Labels still follow on the other Routes.
		plan.Changes = kube.Filter(plan.Changes, func(change route.Change) bool { return change.Before != nil && !isDeletion(change) })
		return engine.Result{Plan: &plan.Plan, Returning: kube.Map(request.Deleted, (*route.Route).Key)}, err
	}
	c.store.Update(name, plan.Memories, plan.Lost)

	result := engine.Result{Plan: &plan.Plan, RequeueAfter: grace.next, Returning: plan.Returning, Routers: in.Routers}
	if in.Source == nil {
		return result, err
	}
	if in.Source.OptedOut == "" {
		plan.Warnings = append(plan.Warnings, planner.SideDoors(in, plan.Serving())...)
	}
	if cause := c.store.Failure(name); cause != "" {
		plan.Warnings = append(plan.Warnings, route.Warning{
			Reason: route.ReasonStoreFailed, Remedy: "ask an administrator to remove the cause, or to declare the guards in a host rule",
			Message: "what others have added to its Routes cannot be saved, and could be lost with a Route: " + cause,
		})
	}
	result.Object, result.Status = in.Source.Reference(), c.followCondition(in, &plan.Plan, len(settled.byHost))
	if statusErr := routers.FollowStatus(ctx, c.routers, &plan.Plan); err == nil {
		err = statusErr
	}
	if _, narrows := c.kind.(HostDescriber); narrows && err == nil {
		c.keepSettled(settled, in, &plan.Plan, grace.current)
	}
	return result, err
}

// forget is the result for a Gateway that is not the controller's.
func (c *Controller) forget(name key) engine.Result {
	c.waits.Delete(name)
	c.claim(name, nil)
	return engine.Result{Forget: true}
}

// caches is the planner.Cluster of one reconcile. A change to a Route that it has looked up has reader planned again.
type caches struct {
	c      *Controller
	reader key
	rules  *policy.HostRules
	// hosts, if set, are the only ones of the reader to plan.
	hosts sets.Set[string]
}

func (x caches) MeshOf(namespace string) planner.Mesh { return x.c.scope.Settings(namespace) }
func (x caches) Routers() *routers.Set                { return routers.Cached(x.c.routers) }
func (x caches) Rules() *policy.HostRules             { return x.rules }
func (x caches) Route(name key) *route.Route          { return x.c.engine.Routes.GetFor(name, x.reader) }
func (x caches) Memories(host string) []route.Memory  { return x.c.store.Memories(host) }

// Gateways also has reader planned again when the namespace of one of them joins or leaves a mesh.
func (x caches) Gateways(topic route.Topic) []*gateway.Source {
	x.c.mu.Lock()
	found := x.c.asked.Find(topic)
	x.c.mu.Unlock()
	x.c.dependOn(x.reader, sets.New(kube.Map(found, (*gateway.Source).GetNamespace)...))
	return found
}

func (x caches) Routes(topic route.Topic) (existing, deleted []*route.Route) {
	return x.c.engine.Routes.Find(topic, x.reader)
}

func (x caches) MemoriesOf(kind route.Kind, name key) []route.Memory {
	return x.c.store.OfGateway(kind.Generator, name)
}

func (x caches) Damaged(routeNamespace, gatewayNamespace, host string) bool {
	return x.c.store.Damaged(routeNamespace, gatewayNamespace, host)
}

func (x caches) Sight(namespace string) planner.Sight {
	switch x.c.state(namespace) {
	case scope.Member:
		return planner.Seen
	case scope.Joining, scope.Frozen:
		return planner.Unseen
	}
	return planner.Outside
}

// Gateway takes a Gateway that a member's cache lacks for gone. Nothing is written on that alone: see confirm.
func (x caches) Gateway(name key) (*gateway.Source, bool) {
	source, _ := x.c.kind.Describe(name)
	return source, x.Sight(name.Namespace) == planner.Seen
}

func (x caches) Describe(name key, routes []*route.Route) (*gateway.Source, gateway.Backends) {
	kind := x.c.kind
	if x.hosts != nil {
		return kind.(HostDescriber).DescribeHosts(name, x.hosts)
	}
	kind.Track(name, route.ServicesOf(routes))
	source, services := kind.Describe(name)
	if source == nil {
		kind.Track(name, nil)
	}
	// Every mesh's ingress gateway may have the same labels. Those elsewhere matter only if there is none at home.
	trusted := x.MeshOf(name.Namespace).Trusted
	atHome := kube.Filter(services.Candidates, func(s *corev1.Service) bool {
		return (s.Namespace == name.Namespace || trusted.Has(s.Namespace)) && x.Sight(s.Namespace) == planner.Seen
	})
	if len(atHome) > 0 {
		services.Candidates = atHome
	}
	return source, services
}
