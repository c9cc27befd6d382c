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

	// A controller plans a held Gateway again when another gets its Routes, so here such a one has a second turn.
	heirs := map[key]*Plan{}
	var waiting []*Plan
	for _, p := range plans {
		if p.Skipped == "" && !c.plan(p, heirs, true) {
			waiting = append(waiting, p)
		}
	}
	for _, p := range waiting {
		c.plan(p, heirs, false)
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

// plan makes p, and shows its Routes to the plans that follow. With mayWait, it instead reports false if p is held for another Gateway.
func (c *cluster) plan(p *Plan, heirs map[key]*Plan, mayWait bool) bool {
	p.input = c.gather(key{Namespace: p.Ref.Namespace, Name: p.Ref.Name})
	if p.Gateway != nil && !c.run.budget.allows((len(p.Gateway.Hosts)-len(p.input.Routes))*bareRouteBytes) {
		return true
	}
	result := planner.Plan(p.input)
	for _, warning := range result.Warnings {
		if mayWait && warning.NoRoute && (warning.Reason == route.ReasonHostOwned || warning.Reason == route.ReasonSideDoor) {
			return false
		}
	}
	p.Plan = result.Plan
	c.run.budget.spendOn(p.Changes...)
	for _, taken := range result.TakenOver {
		heirs[taken.Key()] = p
	}
	for _, change := range p.Changes {
		// A Route that has lost its host stays in the index, since it may pass on, and its guards can hold another.
		if change.Action != route.Delete || change.Cause == route.CauseReplacement {
			c.run.index.Put(change.Route().Key(), change.After)
		}
	}
	return true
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
