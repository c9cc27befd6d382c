package planner

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// remember fills in Result.Memories and Result.Lost.
func (p *planner) remember() {
	latest := make(map[key]*route.Route, len(p.result.Changes))
	served := sets.New[string]()
	for _, change := range p.result.Changes {
		if change.Before != nil {
			served.Insert(change.Host)
		}
	}
	for _, change := range p.result.Changes {
		// Until a host's further Route exists, its memory would only go before later edits of the Route that it has.
		if change.Before != nil || !served.Has(change.Host) {
			latest[change.Route().Key()] = change.Route()
		}
	}
	for _, r := range latest {
		p.result.Memories = append(p.result.Memories, p.memoryOf(r))
	}
	for _, r := range p.placement.atHome(p.Deleted) {
		if isGenerated(r) {
			p.result.Lost = append(p.result.Lost, p.memoryOf(r))
		}
	}
}

// memoryOf returns what is to be remembered of a generated Route, which need not be the Gateway's.
func (p *planner) memoryOf(r *route.Route) route.Memory {
	copies := p.copiesOn(r)
	m := route.Memory{Route: r.Key(), Host: route.HostOf(r), Additions: route.AdditionsOn(r, copies)}
	m.Gateway, _ = route.GatewayOf(r, route.Generator(r))
	if !p.isOwn(r) {
		return m
	}
	if p.Source != nil && p.Source.OptedOut == "" {
		m.Kept = p.kept(r, m.Host, copies)
		return m
	}
	// Only the Gateway could say which copies are kept, so they are the ones that they were.
	for _, earlier := range p.memories(m.Host) {
		if earlier.Route == m.Route && earlier.Gateway == m.Gateway {
			m.KeptLabels, m.KeptAnnotations = stillOn(r.Labels, earlier.KeptLabels), stillOn(r.Annotations, earlier.KeptAnnotations)
			m.Guards, m.Frozen = earlier.Guards, earlier.Frozen
		}
	}
	return m
}

func stillOn(values, kept map[string]string) map[string]string {
	return route.Foreign(values, nil, func(key string) bool {
		_, wasKept := kept[key]
		return wasKept
	})
}

func (p *planner) copiesOn(r *route.Route) route.Copies {
	if p.Source == nil {
		return route.CopiesOn(r, nil, nil)
	}
	return route.CopiesOn(r, p.Source.Labels, p.Source.Annotations)
}

func (p *planner) memories(host string) []route.Memory {
	if p.Memories == nil {
		return nil
	}
	return p.Memories(host)
}
