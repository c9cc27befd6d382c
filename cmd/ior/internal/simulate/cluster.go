package simulate

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// cluster is the planner.Cluster of a Run, for one kind of Gateway.
type cluster struct {
	run  *Run
	kind gatewayKind
	// owned holds the Routes that each Gateway's plan starts from.
	owned map[key][]*route.Route
	hosts gateway.HostIndex
}

func newCluster(r *Run, kind gatewayKind) *cluster {
	c := &cluster{run: r, kind: kind, owned: map[key][]*route.Route{}}
	for name, existing := range r.routes {
		if owner, named := route.GatewayOf(existing, kind.Generator); named && c.Sight(name.Namespace) == planner.Seen {
			c.owned[owner] = append(c.owned[owner], existing)
		}
	}
	for name, source := range kind.gateways {
		if !kind.Dedicated {
			c.hosts.Put(name, source)
		}
	}
	return c
}

// gather leaves out the Routes that another Gateway's plan has taken over.
func (c *cluster) gather(name key) planner.Input {
	routes := kube.Filter(c.owned[name], func(r *route.Route) bool { return c.run.index.Get(r.Key()) == r })
	return planner.Gather(c, c.kind.Kind, name, routes, nil)
}

func (c *cluster) MeshOf(namespace string) planner.Mesh         { return c.kind.meshes.Settings(namespace) }
func (c *cluster) Routers() *routers.Set                        { return c.run.watchedRouters() }
func (c *cluster) Rules() *policy.HostRules                     { return c.run.Rules }
func (c *cluster) Route(name key) *route.Route                  { return c.run.index.Get(name) }
func (c *cluster) Gateways(topic route.Topic) []*gateway.Source { return c.hosts.Find(topic) }

func (c *cluster) Routes(topic route.Topic) (existing, deleted []*route.Route) {
	return c.run.index.Find(topic), nil
}

func (c *cluster) Damaged(routeNamespace, gatewayNamespace, host string) bool {
	return c.run.Store != nil && c.run.Store.Damaged(routeNamespace, gatewayNamespace, host)
}

func (c *cluster) Memories(host string) []route.Memory {
	if c.run.Store == nil {
		return nil
	}
	return c.run.Store.Memories(host)
}

func (c *cluster) MemoriesOf(kind route.Kind, name key) []route.Memory {
	if c.run.Store == nil {
		return nil
	}
	return c.run.Store.OfGateway(kind.Generator, name)
}

// Gateway takes a Gateway for gone on the same proof as the controller: a live read. Files prove it for the mesh alone.
func (c *cluster) Gateway(name key) (*gateway.Source, bool) {
	if source := c.kind.gateways[name]; source != nil {
		return source, false
	}
	if c.run.Live {
		return nil, c.run.Gone.Has(input.Owner{Generator: c.kind.Generator, Gateway: name})
	}
	return nil, c.Sight(name.Namespace) == planner.Seen
}

func (c *cluster) Describe(name key, routes []*route.Route) (*gateway.Source, gateway.Backends) {
	source := c.kind.gateways[name]
	if source == nil {
		return nil, gateway.Backends{}
	}
	return source, c.kind.services(source, routes)
}
