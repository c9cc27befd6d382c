package controller

import (
	"strings"

	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// A shared Gateway can have thousands of hosts, and one more must not cost a plan of them all. So when only some hosts
// or Routes have changed, the settled hosts are left out of the plan. Any other event has the whole Gateway planned.

// HostDescriber is a Kind that can describe a Gateway as if it had only some of its hosts. It reports a change to a
// few hosts with kube.Queue.EnqueueHosts.
type HostDescriber interface {
	DescribeHosts(gateway key, hosts sets.Set[string]) (*gateway.Source, gateway.Backends)
}

// settledHosts divides the hosts of one Gateway, as its last plan found them.
type settledHosts struct {
	// byHost has the Route of each settled host, and routes has the same Routes.
	byHost map[string]*route.Route
	routes sets.Set[*route.Route]
	// unsettled hosts are in every plan. So are the listed ones, which come first and may have a line in the condition.
	unsettled, listed sets.Set[string]
}

// narrow takes the settled Routes out of a request, and returns the hosts to plan, or nil for all. It forgets the
// Gateway until keepSettled is called, so a reconcile that ends early leaves the next one to plan it whole.
func (c *Controller) narrow(request *engine.Request) (*settledHosts, sets.Set[string]) {
	whole := &settledHosts{byHost: map[string]*route.Route{}, routes: sets.New[*route.Route](), listed: sets.New[string]()}
	s := c.settled.get(request.Owner)
	c.settled.Delete(request.Owner)
	// If a listed host has changed, a settled one may have to take its line in the condition.
	if s == nil || request.Whole || s.listed.Intersection(request.Hosts).Len() > 0 {
		return whole, nil
	}

	hosts := s.unsettled.Union(s.listed).Union(request.Hosts)
	isUnsettled := func(r *route.Route) bool { return !s.routes.Has(r) }
	for _, r := range append(kube.Filter(request.Routes, isUnsettled), request.Deleted...) {
		hosts.Insert(route.HostOf(r), r.Annotations[route.OriginalHostAnnotation])
	}
	for host := range hosts {
		s.routes.Delete(s.byHost[host])
		delete(s.byHost, host)
	}
	routes := kube.Filter(request.Routes, isUnsettled)
	if len(routes)+s.routes.Len() != len(request.Routes) {
		return whole, nil // a settled Route no longer names the Gateway, or its host
	}
	request.Routes = routes
	return s, hosts
}

// keepSettled adds to s the hosts that a finished plan has found settled, and remembers it for the next.
func (c *Controller) keepSettled(s *settledHosts, in planner.Input, plan *route.Plan, waits map[waitID]graceWait) {
	s.unsettled = sets.New(kube.Map(plan.Warnings, func(w route.Warning) string { return w.Host })...)
	inGrace := sets.New(kube.Map(maps.Keys(waits), func(id waitID) types.UID { return id.uid })...)
	changes := map[string][]route.Change{}
	for _, change := range plan.Changes {
		if changes[change.Host] = append(changes[change.Host], change); inGrace.Has(change.Route().UID) {
			s.unsettled.Insert(change.Host)
		}
	}
	room := gateway.MaxConditionBytes
	for _, host := range in.Source.Hosts {
		switch name := host.Name; {
		case room > 0:
			s.listed.Insert(name)
			room -= len(gateway.HostReadiness{Host: name, NoRoute: true}.String()) // no line for it is shorter
		case !s.unsettled.Has(name) && len(changes[name]) == 1 && isSettled(in, changes[name][0]):
			s.byHost[name] = changes[name][0].Before
			s.routes.Insert(s.byHost[name])
		default:
			s.unsettled.Insert(name)
		}
	}
	if len(s.byHost) > 0 {
		c.settled.Store(in.Gateway, s)
	}
}

// isSettled reports whether a host's only Route is served as it should be, and bears on no other host. A guard does,
// because another host could be a side door to it, or its successor.
func isSettled(in planner.Input, change route.Change) bool {
	host := change.Host
	if change.Action != route.Unchanged || change.Cause != route.CauseSync || strings.HasPrefix(host, "*") {
		return false
	}
	rule, verdict := in.Rules.For(host, in.Gateway.Namespace), in.Routers.VerdictOn(change.Before)
	guarded := len(change.Guards)+len(rule.Labels)+len(rule.Allowlist) > 0 || rule.Routers != nil || len(in.Cluster.Memories(host)) > 0
	return !guarded && len(in.Peers[host]) == 0 && len(verdict.Admitted) > 0 && !verdict.Awaited
}
