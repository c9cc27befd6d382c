package simulate

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// This file says what guards a Route, and what gets past the guards.

// SourceOf returns the Gateway or Ingress of a Route, or nil. It believes the Route's labels only where the controller
// would, since anyone can write them.
func (r *Run) SourceOf(of *route.Route) *Ref {
	if owner, owned := ingress.OwnerOf(of); owned {
		return &Ref{Kind: "Ingress", Namespace: owner.Namespace, Name: owner.Name}
	}
	kind := route.KindOf(of)
	if owner, named := route.GatewayOf(of, kind.Generator); named && kind.Generator != "" &&
		(owner.Namespace == of.Namespace || !kind.Dedicated && r.Meshes.Settings(owner.Namespace).Trusted.Has(of.Namespace)) {
		return &Ref{Kind: "Gateway", Group: kind.Group, Namespace: owner.Namespace, Name: owner.Name}
	}
	return nil
}

// GuardsOf returns a Route's guards. All are additions unless the controller writes the Route.
func (r *Run) GuardsOf(of *route.Route) []route.Guard {
	in, source := planner.Input{Routers: r.watchedRouters(), Rules: r.Rules}, r.SourceOf(of)
	if r.Scope.Routers && r.After.RoutersAssumed() && !r.Live {
		in.Routers = &routers.Set{Incomplete: true} // files that show no router do not show that there is none
	}
	isOurs := source != nil && source.Kind == "Gateway" && !route.IsReleased(of)
	if isOurs && source.Group == "" {
		in.Gateway, in.Source = source.Key(), r.Gateways[source.Key()]
	}
	guards := planner.GuardsOf(in, of)
	for i := 0; i < len(guards) && !isOurs; i++ {
		guards[i].Origin = route.Added
	}
	return guards
}

// Remembered returns what the store holds of the Routes in scope that have gone, latest first.
func (r *Run) Remembered() (memories []route.Memory) {
	if r.Store == nil {
		return nil
	}
	return kube.Filter(planner.WithOrphanedGuards(r.Rules, r.Store.All()), func(m route.Memory) bool {
		// The store learns that a Route has gone only while a controller runs.
		missing := r.Routes[m.Route] == nil && r.Knows(m.Route.Namespace, route.Resource)
		return r.Scope.Contains(m.Gateway.Namespace) && (!m.Gone.IsZero() || missing) && !(route.Memory{Additions: m.Additions, Kept: m.Kept}).IsZero()
	})
}

// RouteIn returns a Route that has only the labels, annotations and path that m holds.
func RouteIn(m route.Memory) *route.Route {
	spec := route.EditSpec(nil)
	spec.SetString(m.Path, "path")
	return &route.Route{Spec: spec.JSON(), ObjectMeta: metav1.ObjectMeta{
		Labels: labels.Merge(m.KeptLabels, m.Labels), Annotations: labels.Merge(m.KeptAnnotations, m.Annotations),
	}}
}

// judgeOutcome adds the warnings that depend on all the Routes that there are once every plan is carried out:
// the side doors to each guarded host, and the rules that other people's Routes break.
func (r *Run) judgeOutcome() {
	r.indexRoutes()
	planned, behind := sets.New[key](), map[server]*Plan{}
	for _, p := range r.Plans {
		if p.Gateway == nil || p.Skipped != "" {
			continue
		}
		p.Warnings = append(p.Warnings, planner.SideDoors(p.input, p.Serving())...)
		for _, change := range p.Changes {
			planned.Insert(change.Route().Key())
		}
		for _, service := range p.input.Services.Candidates {
			behind[server{service: kube.KeyOf(service)}] = p
			for _, h := range p.Gateway.Hosts {
				behind[server{kube.KeyOf(service), gateway.Hostname(h.Name)}] = p
			}
		}
	}

	r.RouteWarnings = map[key][]route.Warning{}
	for name, other := range r.After.Routes {
		if planned.Has(name) {
			continue
		}
		warnings := planner.BrokenRule(r.Rules, r.watchedRouters(), other)
		// The ingress gateway's server for its host decides which doors there are. Any Gateway knows its Services.
		for _, hostname := range append(gateway.Covering(route.ServedHost(route.SpecOf(other))), "") {
			if p := behind[server{route.ServiceOf(other), hostname}]; p != nil {
				warnings = append(warnings, planner.SideDoors(p.input, []*route.Route{other})...)
				break
			}
		}
		if len(warnings) > 0 {
			r.RouteWarnings[name] = warnings
		}
	}
}

// server is a hostname that a Gateway has behind a Service.
type server struct {
	service  key
	hostname string
}
