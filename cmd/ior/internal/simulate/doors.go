package simulate

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// judgeOutcome adds the warnings that depend on all the Routes that there are once every plan is carried out:
// the side doors to each guarded host, and the rules that other people's Routes break.
func (r *Run) judgeOutcome() {
	r.index = route.Index{}
	for name, after := range r.After.Routes {
		r.index.Put(name, after)
	}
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
