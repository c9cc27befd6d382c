package planner_test

import (
	"sort"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// cluster is a planner.Cluster in memory. Its mesh, routers, rules and Services are those of the world that is planned.
type cluster struct {
	in       planner.Input
	gateways map[types.NamespacedName]*gateway.Source
	routes   route.Index
	deleted  []*route.Route
	memories []route.Memory
	unseen   string
	damaged  bool
	// clock gives each new Route a later creationTimestamp.
	clock int64
}

func newCluster() *cluster { return &cluster{gateways: map[types.NamespacedName]*gateway.Source{}} }

// apply sets or deletes a world's Gateway.
func (c *cluster) apply(t testing.TB, w world) types.NamespacedName {
	t.Helper()
	c.in = w.input(t)
	c.gateways[c.in.Gateway] = c.in.Source
	return c.in.Gateway
}

// gather returns the input for a world's Gateway.
func (c *cluster) gather(t testing.TB, w world) planner.Input {
	t.Helper()
	name := c.apply(t, w)
	own := func(all []*route.Route) (routes []*route.Route) {
		for _, r := range all {
			if owner, named := route.GatewayOf(r, route.ByIstio); named && owner == name {
				routes = append(routes, r)
			}
		}
		return routes
	}
	return planner.Gather(c, route.Istio, name, own(c.all()), own(c.deleted))
}

// sync plans a world's Gateway and carries the plan out. It returns a line for each write, and then the reason of each warning.
func (c *cluster) sync(t testing.TB, w world) ([]string, planner.Result) {
	t.Helper()
	in := c.gather(t, w)
	result := planner.Plan(in)
	if in.Source != nil {
		result.Warnings = append(result.Warnings, planner.SideDoors(in, result.Serving())...)
	}
	for _, change := range result.Changes {
		if change.Action == route.Create {
			c.clock++
			change.After.CreationTimestamp = metav1.NewTime(time.Unix(c.clock, 0))
			c.deleted = nil
		}
		c.routes.Put(change.Route().Key(), change.After)
	}
	lines := writes(result.Plan)
	for _, warning := range result.Warnings {
		lines = append(lines, warning.Reason)
	}
	return lines, result
}

// all returns the Routes by name.
func (c *cluster) all() (routes []*route.Route) {
	for _, r := range c.routes.All() {
		routes = append(routes, r)
	}
	sort.Slice(routes, func(i, j int) bool { return routes[i].Key().String() < routes[j].Key().String() })
	return routes
}

// edit patches a Route, and returns it.
func (c *cluster) edit(t testing.TB, r *route.Route, patch string) *route.Route {
	edited := patched(t, r, patch)
	c.routes.Put(r.Key(), nil)
	c.routes.Put(edited.Key(), edited)
	return edited
}

func (c *cluster) MeshOf(string) planner.Mesh                   { return c.in.Mesh }
func (c *cluster) Routers() *routers.Set                        { return c.in.Routers }
func (c *cluster) Rules() *policy.HostRules                     { return c.in.Rules }
func (c *cluster) Route(name types.NamespacedName) *route.Route { return c.routes.Get(name) }
func (c *cluster) Damaged(_, _, _ string) bool                  { return c.damaged }

func (c *cluster) Sight(namespace string) planner.Sight {
	if namespace == c.unseen {
		return planner.Unseen
	}
	return planner.Seen
}

func (c *cluster) Gateway(name types.NamespacedName) (*gateway.Source, bool) {
	return c.gateways[name], true
}

func (c *cluster) Gateways(topic route.Topic) []*gateway.Source {
	var index gateway.HostIndex
	for name, source := range c.gateways {
		index.Put(name, source)
	}
	return index.Find(topic)
}

func (c *cluster) Describe(name types.NamespacedName, _ []*route.Route) (*gateway.Source, gateway.Backends) {
	return c.gateways[name], c.in.Services
}

func (c *cluster) Routes(topic route.Topic) (existing, deleted []*route.Route) {
	return c.routes.Find(topic), kube.Filter(c.deleted, func(r *route.Route) bool { return route.ForHost(route.HostOf(r)) == topic })
}

func (c *cluster) Memories(host string) []route.Memory {
	return kube.Filter(c.memories, func(m route.Memory) bool { return m.Host == host })
}

func (c *cluster) MemoriesOf(_ route.Kind, name types.NamespacedName) []route.Memory {
	return kube.Filter(c.memories, func(m route.Memory) bool { return m.Gateway == name })
}
