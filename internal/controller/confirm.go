package controller

import (
	"context"
	"strconv"
	"sync"

	"golang.org/x/exp/slices"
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
	current, err := c.kind.Read(ctx, in.Gateway)
	if in.Source == nil && (current != nil || apierrors.IsForbidden(err)) {
		return plan, false, nil // it is another mesh's, or its event is on the way
	}
	if err == nil && in.Source != nil {
		err = c.confirmSource(ctx, in, plan, current, behind)
	}
	if err != nil {
		in.Unproven = true
		if plan = planner.Plan(in); behind {
			plan.Changes = nil
		}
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
		current, err := c.kind.Read(ctx, name)
		if err != nil {
			return err
		}
		if !planner.HasGivenUp(current, routes) {
			return kube.ErrStale
		}
	}
	return nil
}

// maxConsulted bounds the reads of confirmNewRoutes, which are repeated at each pass over a large edit.
const maxConsulted = 100

// confirmNewRoutes checks that the cache has the latest edits of the Routes that a new one starts from or is held by, and
// claims the new hosts. Routes have a watch of their own, so a guard may show there only after the later edit of a Gateway
// that calls for the new Route.
func (c *Controller) confirmNewRoutes(ctx context.Context, name key, plan planner.Result) error {
	confirmed := sets.New[key]()
	for _, r := range plan.Consulted {
		if confirmed.Has(r.Key()) || confirmed.Len() == maxConsulted {
			continue
		}
		current, err := kube.Get(ctx, c.Client, route.Resource, r.Key())
		if err != nil {
			return err
		}
		if current == nil || current.GetResourceVersion() != r.ResourceVersion {
			return kube.ErrStale
		}
		confirmed.Insert(r.Key())
	}
	if !c.claim(name, plan.Claims) {
		return kube.ErrStale
	}
	return nil
}

// looksBehind reports whether plan updates a Route that was written from a later
// version of the Gateway than the cache has, as another leader may have done.
// Versions need not compare, after a restore for one, so this only asks for a check.
func looksBehind(in planner.Input, plan route.Plan) bool {
	cached, err := strconv.ParseUint(in.Source.ResourceVersion, 10, 64)
	return err == nil && slices.ContainsFunc(plan.Changes, func(change route.Change) bool {
		if change.Action != route.Update {
			return false
		}
		written, err := strconv.ParseUint(change.Before.Labels[route.GatewayVersionLabel], 10, 64)
		return err == nil && written > cached
	})
}

func isDeletion(change route.Change) bool { return change.Action == route.Delete }

func deletions(plan route.Plan) sets.Set[key] {
	return sets.New(kube.Map(kube.Filter(plan.Changes, isDeletion), func(change route.Change) key { return change.Before.Key() })...)
}

// confirmAbandoned checks the evidence on which a Route is to leave a Service.
func (c *Controller) confirmAbandoned(ctx context.Context, in planner.Input, name key) error {
	if len(validation.IsDNS1123Label(name.Name)) > 0 {
		return nil // no Service has such a name
	}
	if in.OwnPodsOnly && name.Namespace != in.Gateway.Namespace {
		return nil // whatever its Pods are, the Gateway cannot select them
	}
	u, err := kube.Get(ctx, c.Client, kube.Services, name)
	if u == nil {
		if err == nil && in.Services.Has(name) {
			return kube.ErrStale // a Route has fewer places to go when its Service is gone
		}
		return err
	}
	service, err := gateway.ServiceFromUnstructured(u)
	if err != nil {
		return err
	}
	disproved, err := c.kind.Disproves(ctx, in.Source, service)
	if err == nil && !disproved {
		return kube.ErrStale
	}
	return err
}

// claims keeps two workers from giving one free host to two teams at the same moment, when the cache shows neither
// the other's Route. A claim lasts until its Gateway's next reconcile, which waits for the cache to show the write.
type claims struct {
	mu        sync.Mutex
	byHost    kube.MultiMap[hostIn, claimant]
	byGateway kube.MultiMap[claimant, hostIn]
}

type hostIn struct{ namespace, host string }

type claimant struct {
	controller *Controller
	gateway    key
}

// replace gives a Gateway hosts in place of its earlier claims. If another team has claimed any of them, it gives none
// and reports false.
func (c *claims) replace(by claimant, hosts []hostIn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(by)
	for _, host := range hosts {
		for other := range c.byHost.Get(host) {
			if other.gateway.Namespace != by.gateway.Namespace {
				return false
			}
		}
	}
	for _, host := range hosts {
		c.byHost.Insert(host, by)
		c.byGateway.Insert(by, host)
	}
	return true
}

// release ends a controller's term.
func (c *claims) release(controller *Controller) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, by := range c.byGateway.Keys() {
		if by.controller == controller {
			c.drop(by)
		}
	}
}

func (c *claims) drop(by claimant) {
	for host := range c.byGateway.Take(by) {
		c.byHost.Delete(host, by)
	}
}

// claim reports whether the hosts of routes are still free, and then holds them for a Gateway.
func (c *Controller) claim(name key, routes []*route.Route) bool {
	hosts := kube.Map(routes, func(r *route.Route) hostIn { return hostIn{r.Namespace, route.HostOf(r)} })
	free := c.wiring.claims.replace(claimant{c, name}, hosts)
	for _, r := range routes {
		// Another's claim may have come and gone since the plan was made.
		existing, _ := c.engine.Routes.Find(route.ForHost(route.HostOf(r)), name)
		for _, other := range existing {
			team := other.Labels[route.GatewayNamespaceLabel]
			whole := route.Generator(other) != "" && len(other.OwnerReferences) == 0 && route.LimitingPath(route.SpecOf(other)) == ""
			free = free && (other.Namespace != r.Namespace || !whole || team == "" || team == name.Namespace)
		}
	}
	return free
}
