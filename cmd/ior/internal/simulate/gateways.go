package simulate

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// gatewayKind is what differs between Istio's Gateways and Gateway API's.
type gatewayKind struct {
	route.Kind
	meshes   *scope.Set
	gateways map[key]*gateway.Source
	// needs lists what the controller must be able to list in a namespace.
	needs    []input.Resource
	services func(*gateway.Source, []*route.Route) gateway.Backends
}

// kinds says where the objects have the Gateways and backends of each of route.Kinds.
var kinds = map[route.Kind]func(*Run) gatewayKind{route.Istio: (*Run).istio, route.GatewayAPI: (*Run).gatewayAPI}

func (r *Run) istio() gatewayKind {
	return gatewayKind{
		Kind: route.Istio, gateways: r.Gateways, services: r.istioBackends(),
		needs: []input.Resource{route.Resource, gateway.IstioResource, kube.Services, kube.Pods},
	}
}

// planGateways plans the Gateways of one kind: those that are gone, and then the others by name.
func (r *Run) planGateways(kind gatewayKind) {
	kind.meshes = r.Meshes.For(kind.Kind)
	c := newCluster(r, kind)
	newPlan := func(name key) *Plan {
		return &Plan{Ref: Ref{Kind: "Gateway", Group: kind.Group, Namespace: name.Namespace, Name: name.Name}, Gateway: kind.gateways[name]}
	}
	var plans []*Plan
	for _, name := range Sorted(c.owned) {
		if _, gone := c.Gateway(name); gone && c.MeshOf(name.Namespace).Paused == "" {
			plans = append(plans, newPlan(name))
		}
	}
	var inNoMesh []string
	for _, name := range Sorted(kind.gateways) {
		if r.inMesh(name.Namespace) && kind.meshes.State(name.Namespace) != scope.Member {
			inNoMesh = append(inNoMesh, name.String())
		}
		p := newPlan(name)
		p.Skipped, plans = c.whySkipped(p.Gateway), append(plans, p)
	}
	if len(inNoMesh) > 0 && !r.Live {
		r.Note("Gateways that are in none of the meshes among the files are left out (%s); --all-namespaces includes them", route.Some(inNoMesh))
	}

	// A controller plans a Gateway again when the Routes of another change, so such a one has further turns here.
	heirs, waiting := map[key]*Plan{}, kube.Filter(plans, func(p *Plan) bool { return p.Skipped == "" })
	for turn, changed := 0, true; changed && turn < maxTurns; turn++ {
		changed = false
		for _, p := range waiting {
			before := p.writes()
			c.plan(p, heirs)
			changed = changed || p.writes() != before
		}
		waiting = kube.Filter(waiting, (*Plan).dependsOnOthers)
	}
	for _, p := range plans {
		// In a cluster, the grace gives a Route's next Gateway the time to act before the last one deletes it.
		p.Changes = kube.Filter(p.Changes, func(change route.Change) bool {
			heir := heirs[change.Route().Key()]
			return heir == nil || heir == p
		})
		r.add(p)
	}
}

// maxTurns lets a host pass to another Gateway, that to end a hold on a third, and the first to see the result.
const maxTurns = 3

func (p *Plan) writes() int {
	return len(kube.Filter(p.Changes, func(change route.Change) bool { return change.Action != route.Unchanged }))
}

// dependsOnOthers reports whether p shares a host with another Gateway, or has one that is held.
func (p *Plan) dependsOnOthers() bool {
	for _, peers := range p.input.Peers {
		if len(peers) > 0 {
			return true
		}
	}
	for _, warning := range p.Warnings {
		if warning.NoRoute {
			return true
		}
	}
	return false
}

// plan makes p, in place of what an earlier turn made, and shows its Routes to the plans that follow.
func (c *cluster) plan(p *Plan, heirs map[key]*Plan) {
	isFirst := p.overwritten == nil
	for name, was := range p.overwritten {
		if heir := heirs[name]; heir == nil || heir == p {
			c.run.index.Put(name, was)
			delete(heirs, name)
		}
	}
	p.input, p.overwritten = c.gather(p.Ref.Key()), map[key]*route.Route{}
	if isFirst && p.Gateway != nil && !c.run.budget.allows((len(p.Gateway.Hosts)-len(p.input.Routes))*bareRouteBytes) || c.run.budget.exceeded {
		return
	}
	result := planner.Plan(p.input)
	if p.Plan = result.Plan; isFirst {
		c.run.budget.spendOn(p.Changes...)
	}
	for _, taken := range result.TakenOver {
		heirs[taken.Key()] = p
	}
	for _, change := range p.Changes {
		// A Route that has lost its host stays in the index, since it may pass on, and its guards can hold another.
		if name := change.Route().Key(); change.Action != route.Delete || change.Cause == route.CauseReplacement {
			if _, noted := p.overwritten[name]; !noted {
				p.overwritten[name] = c.run.index.Get(name)
			}
			if change.After != nil && change.After != change.Before {
				route.Parse(change.After) // each of the host's other Gateways reads its spec
			}
			c.run.index.Put(name, change.After)
		}
	}
}

// Candidate returns the Service of that name if the plan could lead to it. It may be an assumed one.
func (p *Plan) Candidate(name key) *corev1.Service {
	for _, service := range p.input.Services.Candidates {
		if service.Namespace == name.Namespace && service.Name == name.Name {
			return service
		}
	}
	return nil
}
