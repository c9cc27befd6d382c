package simulate

import (
	"fmt"

	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
	"github.com/maistra/ior-labelsync/internal/store"
)

// kinds has, for each of route.Kinds, the function that gives a cluster its gateways, services and needs.
var kinds = map[route.Kind]func(*Run, *cluster){route.Istio: (*Run).findIstio, route.GatewayAPI: (*Run).findGatewayAPI}

// cluster is the planner.Cluster of a Run, for one kind of Gateway.
type cluster struct {
	gateways map[key]*gateway.Source
	services func(*gateway.Source, []*route.Route) gateway.Backends
	// needs lists what the controller must be able to list in a namespace.
	needs []input.Resource

	run    *Run
	kind   route.Kind
	meshes *scope.Set
	store  *store.Store
	hosts  gateway.HostIndex
	// owned holds the Routes that each Gateway's plan starts from, and heirs the plan that has taken a Route over.
	owned map[key][]*route.Route
	heirs map[key]*Plan
}

func newCluster(r *Run, kind route.Kind) *cluster {
	empty, _ := store.Read(nil)
	c := &cluster{run: r, kind: kind, meshes: r.Meshes.For(kind), store: kube.Or(r.Store, empty)}
	c.owned, c.heirs = map[key][]*route.Route{}, map[key]*Plan{}
	kinds[kind](r, c)
	for name, existing := range r.After.Routes {
		if owner, named := route.GatewayOf(existing, kind.Generator); named && c.Sight(name.Namespace) == planner.Seen {
			c.owned[owner] = append(c.owned[owner], existing)
		}
	}
	for name, source := range c.gateways {
		if !kind.Dedicated {
			c.hosts.Put(name, source)
		}
	}
	return c
}

func (c *cluster) MeshOf(namespace string) planner.Mesh         { return c.meshes.Settings(namespace) }
func (c *cluster) Routers() *routers.Set                        { return c.run.watchedRouters() }
func (c *cluster) Rules() *policy.HostRules                     { return c.run.Rules }
func (c *cluster) Route(name key) *route.Route                  { return c.run.index.Get(name) }
func (c *cluster) Gateways(topic route.Topic) []*gateway.Source { return c.hosts.Find(topic) }

func (c *cluster) Routes(topic route.Topic) (existing, deleted []*route.Route) {
	return c.run.index.Find(topic), nil
}

func (c *cluster) Damaged(routeNamespace, gatewayNamespace, host string) bool {
	return c.store.Damaged(routeNamespace, gatewayNamespace, host)
}

func (c *cluster) Memories(host string) []route.Memory { return c.store.Memories(host) }

func (c *cluster) MemoriesOf(kind route.Kind, name key) []route.Memory {
	return c.store.OfGateway(kind.Generator, name)
}

// Gateway takes a Gateway for gone on the same proof as the controller: a live read. Files prove it for the mesh alone.
func (c *cluster) Gateway(name key) (*gateway.Source, bool) {
	if source := c.gateways[name]; source != nil {
		return source, false
	}
	if c.run.Live {
		return nil, c.run.Gone[c.kind].Has(name)
	}
	return nil, c.Sight(name.Namespace) == planner.Seen
}

func (c *cluster) Describe(name key, routes []*route.Route) (*gateway.Source, gateway.Backends) {
	source := c.gateways[name]
	if source == nil {
		return nil, gateway.Backends{}
	}
	return source, c.services(source, routes)
}

// Sight adds to the scope what only the commands know: which namespaces they could read.
func (c *cluster) Sight(namespace string) planner.Sight {
	switch r, state := c.run, c.meshes.State(namespace); {
	case !r.Live && !r.Scope.Contains(namespace) && c.MeshOf(namespace).Trusted.Has(namespace):
		return planner.Seen // files are judged with their backend, even if --namespaces leaves it out
	case state == scope.Outside:
		return planner.Outside
	case state == scope.Member && (r.Diagnosis || r.WasRead(namespace, c.needs...)):
		return planner.Seen
	}
	return planner.Unseen
}

// whySkipped says why the controller would not plan a Gateway, or returns "".
func (c *cluster) whySkipped(gw *gateway.Source) string {
	why := c.meshes.WhyNotServed(gw.Namespace)
	switch settings := c.MeshOf(gw.Namespace); {
	case why != "":
		return why
	case c.Sight(gw.Namespace) == planner.Unseen:
		why = fmt.Sprintf("namespace %s may not be listed", gw.Namespace)
		c.run.Note("%s, so its Gateways are left out", why)
		return why
	case !gw.InRevision(settings.Revision):
		return "its label istio.io/rev names another revision"
	default:
		return settings.Paused
	}
}

// maxTurns lets a host pass to another Gateway, that to end a hold on a third, and the first to see the result.
const maxTurns = 3

// planGateways plans the Gateways of one kind: those that are gone, and then the others by name.
func (r *Run) planGateways(kind route.Kind) {
	c := newCluster(r, kind)
	ref := func(name key) Ref {
		return Ref{Kind: "Gateway", Group: kind.Group, Namespace: name.Namespace, Name: name.Name}
	}
	var plans []*Plan
	for _, name := range Sorted(c.owned) {
		if _, gone := c.Gateway(name); gone && c.MeshOf(name.Namespace).Paused == "" {
			plans = append(plans, &Plan{Ref: ref(name)})
		}
	}
	var inNoMesh []string
	for _, name := range Sorted(c.gateways) {
		if r.inMesh(name.Namespace) && c.meshes.State(name.Namespace) != scope.Member {
			inNoMesh = append(inNoMesh, name.String())
		}
		plans = append(plans, &Plan{Ref: ref(name), Gateway: c.gateways[name], Skipped: c.whySkipped(c.gateways[name])})
	}
	if len(inNoMesh) > 0 && !r.Live {
		r.Note("Gateways that are in none of the meshes among the files are left out (%s); --all-namespaces includes them", route.Some(inNoMesh))
	}

	// A controller plans a Gateway again when the Routes of another change, so such a one has further turns here.
	waiting := kube.Filter(plans, func(p *Plan) bool { return p.Skipped == "" })
	for turn, changed := 0, true; changed && turn < maxTurns; turn++ {
		changed = false
		for _, p := range waiting {
			before := p.writes()
			c.plan(p)
			changed = changed || p.writes() != before
		}
		waiting = kube.Filter(waiting, (*Plan).dependsOnOthers)
	}
	for _, p := range plans {
		// In a cluster, the grace gives a Route's next Gateway the time to act before the last one deletes it.
		p.Changes = kube.Filter(p.Changes, func(change route.Change) bool {
			heir := c.heirs[change.Route().Key()]
			return heir == nil || heir == p
		})
		r.add(p)
	}
}

func (p *Plan) writes() int {
	return len(kube.Filter(p.Changes, func(change route.Change) bool { return change.Action != route.Unchanged }))
}

// dependsOnOthers reports whether p shares a host with another Gateway, or has one that is held.
func (p *Plan) dependsOnOthers() bool {
	return len(p.input.Peers) > 0 || slices.ContainsFunc(p.Warnings, func(w route.Warning) bool { return w.NoRoute })
}

// plan makes p, in place of what an earlier turn made, and shows its Routes to the plans that follow.
func (c *cluster) plan(p *Plan) {
	index, budget, isFirst := &c.run.index, &c.run.budget, p.overwritten == nil
	for name, was := range p.overwritten {
		if heir := c.heirs[name]; heir == nil || heir == p {
			index.Put(name, was)
			delete(c.heirs, name)
		}
	}
	// This leaves out the Routes that another Gateway's plan has taken over.
	routes := kube.Filter(c.owned[p.Ref.Key()], func(r *route.Route) bool { return index.Get(r.Key()) == r })
	p.input, p.overwritten = planner.Gather(c, c.kind, p.Ref.Key(), routes, nil), map[key]*route.Route{}
	if budget.err != nil || isFirst && p.Gateway != nil && !budget.allows((len(p.Gateway.Hosts)-len(routes))*bareRouteBytes) {
		return
	}
	result := planner.Plan(p.input)
	if p.Plan = result.Plan; isFirst {
		budget.spendOn(p.Changes)
	}
	for _, taken := range result.TakenOver {
		c.heirs[taken.Key()] = p
	}
	for _, change := range p.Changes {
		// A Route that has lost its host stays in the index, since it may pass on, and its guards can hold another.
		if name := change.Route().Key(); change.Action != route.Delete || change.Cause == route.CauseReplacement {
			if _, noted := p.overwritten[name]; !noted {
				p.overwritten[name] = index.Get(name)
			}
			index.Put(name, change.After)
		}
	}
}
