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
	generator, group string
	meshes           *scope.Set
	gateways         map[key]*gateway.Source
	// needs lists what the controller must be able to list in a namespace.
	needs    []input.Resource
	services func(*gateway.Source, []*route.Route) gateway.Backends
}

func (r *Run) istio() gatewayKind {
	return gatewayKind{
		generator: route.ByIstio, meshes: r.Meshes, gateways: r.Gateways, services: r.istioBackends(),
		needs: []input.Resource{route.Resource, gateway.IstioResource, kube.Services, kube.Pods},
	}
}

// planGateways plans the Gateways that are gone first, as that can free a name.
func (r *Run) planGateways(kind gatewayKind) {
	c := newCluster(r, kind)
	newPlan := func(name key) *Plan {
		return &Plan{Ref: Ref{Kind: "Gateway", Group: kind.group, Namespace: name.Namespace, Name: name.Name}, Gateway: kind.gateways[name]}
	}
	var plans []*Plan
	for _, name := range Sorted(c.owned) {
		if _, gone := c.Gateway(name); gone && c.MeshOf(name.Namespace).Paused == "" {
			p := newPlan(name)
			p.input, plans = c.gather(name), append(plans, p)
		}
	}
	var inNoMesh []string
	for _, name := range Sorted(kind.gateways) {
		if r.inMesh(name.Namespace) && kind.meshes.State(name.Namespace) != scope.Member {
			inNoMesh = append(inNoMesh, name.String())
		}
		p := newPlan(name)
		if p.Skipped = c.whySkipped(p.Gateway); p.Skipped == "" {
			p.input = c.gather(name)
		}
		plans = append(plans, p)
	}
	if len(inNoMesh) > 0 && !r.Live {
		r.Note("Gateways that are in none of the meshes among the files are left out (%s); --all-namespaces includes them", route.Some(inNoMesh))
	}

	pending := batch{run: r, heirs: heirsAmong(plans)}
	for _, p := range plans {
		if p.Gateway != nil && p.Skipped == "" && !r.budget.allows((len(p.Gateway.Hosts)-len(p.input.Routes))*bareRouteBytes) {
			return
		}
		pending.add(p)
	}
	pending.flush()
}

// heirsAmong returns the Gateway that each Route passes to, if it does. In a
// cluster, the grace gives that Gateway the time to act before the old one.
func heirsAmong(plans []*Plan) map[key]key {
	heirs := map[key]key{}
	for _, p := range plans {
		offered := false
		for _, peers := range p.input.Peers {
			for i := range peers {
				_, spokenFor := heirs[peers[i].Key()]
				peers[i].GivenUp = peers[i].GivenUp && !spokenFor
				offered = offered || peers[i].GivenUp
			}
		}
		if !offered {
			continue
		}
		for _, r := range planner.Plan(p.input).TakenOver {
			heirs[r.Key()] = p.input.Gateway
		}
	}
	return heirs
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
