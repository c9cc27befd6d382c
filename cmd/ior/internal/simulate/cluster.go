package simulate

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// cluster is the planner.Cluster of a Run, for one kind of Gateway.
type cluster struct {
	run  *Run
	kind gatewayKind
	// owned and byHost hold the Routes that the plans start from.
	owned  map[key][]*route.Route
	byHost map[string][]*route.Route
}

func newCluster(r *Run, kind gatewayKind) *cluster {
	c := &cluster{run: r, kind: kind, owned: map[key][]*route.Route{}, byHost: map[string][]*route.Route{}}
	if len(kind.gateways) > 0 {
		for _, existing := range r.routes {
			if route.Generator(existing) != "" {
				host := route.HostOf(existing)
				c.byHost[host] = append(c.byHost[host], existing)
			}
		}
	}
	for name, existing := range r.routes {
		if owner, named := route.GatewayOf(existing, kind.generator); named && c.Sight(name.Namespace) == planner.Seen {
			c.owned[owner] = append(c.owned[owner], existing)
		}
	}
	return c
}

func (c *cluster) gather(name key) planner.Input {
	return planner.Gather(c, gateway.KindOf(c.kind.generator), name, c.owned[name], nil)
}

func (c *cluster) MeshOf(namespace string) planner.Mesh { return c.kind.meshes.Settings(namespace) }
func (c *cluster) Routers() *routers.Set                { return c.run.watchedRouters() }
func (c *cluster) Route(name key) *route.Route          { return c.run.After.Routes[name] }
func (c *cluster) RoutesFor(host string) []*route.Route { return c.byHost[host] }

func (c *cluster) Memories(host string) []route.Memory {
	if c.run.Store == nil {
		return nil
	}
	return c.run.Store.Memories(host)
}

func (c *cluster) Current(kind gateway.Kind, name key) []route.Memory {
	if c.run.Store == nil {
		return nil
	}
	return c.run.Store.Current(kind.Generator, name)
}

// Gateway takes a Gateway for gone on the same proof as the controller: a live read. Files prove it for the mesh alone.
func (c *cluster) Gateway(name key) (*gateway.Source, bool) {
	if source := c.kind.gateways[name]; source != nil {
		return source, false
	}
	if c.run.Live {
		return nil, c.run.Gone.Has(input.Owner{Generator: c.kind.generator, Gateway: name})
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
