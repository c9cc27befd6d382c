package simulate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// gatewayKind is what differs between Istio's Gateways and Gateway API's.
type gatewayKind struct {
	generator, group string
	gateways         map[key]*gateway.Source
	// needs lists what the controller must be able to list in a namespace.
	needs    []input.Resource
	services func(*gateway.Source, []*route.Route) gateway.Backends
}

func (r *Run) istio() gatewayKind {
	return gatewayKind{
		generator: route.ByIstio, gateways: r.Gateways, services: r.istioBackends(),
		needs: []input.Resource{route.Resource, gateway.IstioResource, kube.Services, kube.Pods},
	}
}

// planGateways plans the Gateways that are gone first, as that can free a name.
func (r *Run) planGateways(kind gatewayKind) {
	visible := func(namespace string) bool {
		return r.inMesh(namespace) && (r.Diagnosis || r.WasRead(namespace, kind.needs...))
	}
	owned := map[key][]*route.Route{}
	for _, name := range Sorted(r.routes) {
		if gw, named := route.GatewayOf(r.routes[name], kind.generator); named && visible(name.Namespace) {
			owned[gw] = append(owned[gw], r.routes[name])
		}
	}
	trust := r.Scope.Trust
	for namespace := range trust.Namespaces {
		// As in the controller: a look-alike of a backend that cannot be seen would seem to have no rival.
		trust.Exclusive = trust.Exclusive || r.inMesh(namespace) && !visible(namespace)
	}
	newPlan := func(name key) *Plan {
		return &Plan{
			Ref: Ref{Kind: "Gateway", Group: kind.group, Namespace: name.Namespace, Name: name.Name}, Gateway: kind.gateways[name],
			input: planner.Input{
				Gateway: name, Generator: kind.generator, Source: kind.gateways[name], Routes: owned[name],
				Policy: r.Policy, Trust: trust, Routers: r.watchedRouters(),
				Holder: func(name key) *route.Route { return r.After.Routes[name] },
			},
		}
	}

	for _, name := range Sorted(owned) {
		if kind.gateways[name] == nil && r.isGone(input.Owner{Generator: kind.generator, Gateway: name}) {
			p := newPlan(name)
			p.Plan = planner.Plan(p.input).Plan
			r.add(p)
		}
	}
	pending := batch{run: r}
	for _, name := range Sorted(kind.gateways) {
		p := newPlan(name)
		switch {
		case !r.inMesh(name.Namespace):
			p.Skipped = fmt.Sprintf("namespace %s is outside the mesh", name.Namespace)
		case !visible(name.Namespace):
			p.Skipped = fmt.Sprintf("namespace %s may not be listed", name.Namespace)
			r.Note("%s, so its Gateways are left out", p.Skipped)
		case !p.Gateway.InRevision(r.Scope.Revision):
			p.Skipped = "its label istio.io/rev names another revision"
		case !r.budget.allows((len(p.Gateway.Hosts) - len(owned[name])) * bareRouteBytes):
			return
		default:
			p.input.Services = kind.services(p.Gateway, owned[name]).Filter(func(s *corev1.Service) bool { return !r.Live || visible(s.Namespace) })
		}
		pending.add(p)
	}
	pending.flush()
}

// isGone reports whether a Gateway that is not among the objects is to count as deleted.
func (r *Run) isGone(owner input.Owner) bool {
	if r.Live {
		return r.Gone.Has(owner)
	}
	return r.inMesh(owner.Gateway.Namespace)
}

// inMesh reports whether the Gateway controllers work in namespace.
func (r *Run) inMesh(namespace string) bool {
	member, asked := r.members[namespace]
	if !asked {
		member = r.Scope.Contains(namespace) && r.isSelected(namespace)
		r.members[namespace] = member
	}
	return member
}

// isSelected assumes that a Namespace which was not read matches, unless its name rules that out.
func (r *Run) isSelected(namespace string) bool {
	if set, known := r.Namespaces[namespace]; known || len(r.Scope.NamespaceSelectors) == 0 {
		return r.Scope.Selects(namespace, set)
	}
	if r.Live && r.WasRead("", input.Namespaces) {
		return false
	}
	for _, selector := range r.Scope.NamespaceSelectors {
		requirements, _ := selector.Requirements()
		possible, certain := true, true
		for _, requirement := range requirements {
			byName := requirement.Key() == corev1.LabelMetadataName
			possible = possible && (!byName || requirement.Matches(labels.Set{corev1.LabelMetadataName: namespace}))
			certain = certain && byName
		}
		if possible && !certain {
			r.Note("a Namespace that was not read is assumed to match --namespace-selector")
		}
		if possible {
			return true
		}
	}
	return false
}

// WarningsFor returns the warnings that the Gateway would get if h, with routes, were its only host.
func (p *Plan) WarningsFor(h gateway.Host, routes []*route.Route) []route.Warning {
	in, gw := p.input, *p.Gateway
	// Copying takes time, and its warnings are not about one host.
	gw.Hosts, gw.Labels, gw.Annotations = []gateway.Host{h}, nil, nil
	in.Source, in.Routes = &gw, routes
	// The holders have since changed, as the Gateway's own Routes have been planned.
	in.Holder = func(name key) *route.Route {
		if holder := p.input.Holder(name); holder != nil {
			if owner, named := route.GatewayOf(holder, in.Generator); !named || owner != in.Gateway {
				return holder
			}
		}
		return nil
	}
	return planner.Plan(in).Warnings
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
