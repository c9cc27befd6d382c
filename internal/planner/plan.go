// Package planner is the planner: a pure function from a Gateway of any kind,
// its Services and its Routes to the changes that those Routes need.
package planner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

type key = types.NamespacedName

// Mesh is the settings that apply to the Gateways of one namespace.
type Mesh struct {
	Policy policy.Policy
	Trust  Trust
	// Revision, if set, leaves the Gateways of other revisions alone.
	Revision *string
}

// Input is everything that decides a Gateway's Routes.
type Input struct {
	// Gateway is the Gateway's name, and Generator says which kind it is:
	// route.ByIstio or route.ByGatewayAPI.
	Gateway   key
	Generator string
	// Source is nil if the Gateway is known to be gone.
	Source   *gateway.Source
	Services gateway.Backends
	// Routes are those whose labels name the Gateway. The planner decides which are really its own.
	Routes []*route.Route
	// Deleted are such Routes that have been deleted, as they were last seen.
	Deleted []*route.Route
	// Unseen are such Routes in namespaces that cannot be seen just now. Their hosts get no other Route.
	Unseen []*route.Route
	// Vacated holds, for one of Routes that a router has rejected, a deleted Route that was in its way.
	Vacated map[key]key
	// Holder, if set, returns the Route that has a name, or nil if it is free.
	Holder func(name key) *route.Route

	Policy policy.Policy
	Trust  Trust
	// Routers, if set, keeps the policy from putting a Route on another router.
	Routers *routers.Set
}

// Result is a plan, and what a controller must know to carry it out.
type Result struct {
	route.Plan
	// Abandoned holds the Services that the plan takes a Route away from.
	Abandoned []key
	// Holders are other people's Routes that have a name which the Gateway needs.
	Holders []*route.Route
	// Returning names those of Input.Deleted whose host is waiting for a Route.
	Returning []key
}

// Plan works out the changes that a Gateway's Routes need. It does not modify
// its input, and the order of the input's lists does not matter.
func Plan(in Input) Result {
	p := &planner{Input: in, names: names{gateway: in.Gateway, gatewayAPI: in.Generator == route.ByGatewayAPI}}
	if in.Source == nil {
		p.planGone()
	} else {
		p.planSource()
	}
	p.result.Warnings = distinct(p.result.Warnings)
	return p.result
}

func distinct(all []route.Warning) (warnings []route.Warning) {
	seen := sets.New[route.Warning]()
	for _, warning := range all {
		if !seen.Has(warning) {
			seen.Insert(warning)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

type planner struct {
	Input
	names     names
	placement placement
	copier    copier
	result    Result
	// routeNames is filled when it is first needed.
	routeNames sets.Set[string]
}

func (p *planner) add(change route.Change) { p.result.Changes = append(p.result.Changes, change) }

func (p *planner) warn(reason, format string, args ...any) {
	p.result.Warnings = append(p.result.Warnings, route.Warning{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *planner) planGone() {
	p.placement = placement{trust: p.trust(), own: p.Gateway.Namespace}
	_, spare := p.names.assign(nil, p.ownRoutes())
	p.deleteAll(spare, route.CauseSourceGone, "its Gateway is gone")
}

func (p *planner) planSource() {
	s := p.Source
	p.result.Warnings = append(p.result.Warnings, s.Warnings...)
	p.placement = newPlacement(p.Input, p.trust())
	hosts := newHosts(s.Hosts)
	if s.OptedOut != "" {
		_, all := p.names.assign(nil, p.placement.counted(p.Routes))
		for _, r := range all {
			p.keep(r, route.CauseOptedOut, s.OptedOut)
		}
		return
	}

	routes := p.ownRoutes()
	p.startCopying(len(hosts), len(routes))
	assigned, spare := p.names.assign(hosts, routes)
	if s.Invalid {
		p.followLabels(spare)
		return
	}
	deleted, _ := p.names.assign(hosts, p.placement.counted(p.Deleted))
	unseen, _ := p.names.assign(hosts, p.placement.counted(p.Unseen))
	checked := false
	for _, h := range hosts {
		if len(assigned[h]) == 0 && len(unseen[h]) > 0 {
			for _, r := range unseen[h] {
				p.result.Returning = append(p.result.Returning, r.Key())
			}
			continue
		}
		managed := p.withoutReleased(assigned[h])
		if len(managed) == 0 && len(assigned[h]) > 0 {
			continue
		}
		if !checked {
			checked = true
			p.checkBackend()
		}
		p.planHost(h, managed, deleted[h])
	}
	p.deleteAll(spare, route.CauseHostGone, "the Gateway no longer has its host")
}

// planHost updates the host's Routes in place where it can, and replaces those that it cannot.
func (p *planner) planHost(h *host, routes, deleted []*route.Route) {
	for _, message := range h.Shadowed {
		p.warn(route.ReasonServerShadowed, "%s", message)
	}
	if why := p.names.refusal(h); why != "" {
		p.warn(route.ReasonRefused, "host %.300q gets no Route: %s", h.Name, why)
		for _, r := range routes {
			p.add(p.update(r, h, nil))
		}
		return
	}
	if len(routes) == 0 {
		p.planMissing(h, deleted)
		return
	}

	var obsolete []move
	served := false
	for _, r := range routes {
		spec := route.SpecOf(r)
		service := p.placement.serviceFor(r, spec, h)
		if service != nil && (service.Namespace != r.Namespace || isWildcard(spec) != h.wildcard) {
			obsolete = append(obsolete, move{from: r, to: service})
			continue
		}
		served = served || r.DeletionTimestamp == nil
		p.add(p.update(r, h, service))
	}
	if len(obsolete) > 0 {
		p.planReplacement(h, obsolete, served)
	}
}

// followLabels plans Routes whose hosts are unknown. Labels decide who can reach
// a Route, so they follow even then.
func (p *planner) followLabels(routes []*route.Route) {
	for _, r := range p.withoutReleased(routes) {
		change := p.update(r, &host{Host: gateway.Host{Name: r.Annotations[route.OriginalHostAnnotation]}}, nil)
		if change = labelsOnly(change); change.Action == route.Unchanged {
			change.Cause, change.Reason = route.CauseInvalidSource, "the Gateway's spec cannot be read"
		}
		p.add(change)
	}
}

// withoutReleased plans the released ones among routes, and returns the others.
func (p *planner) withoutReleased(routes []*route.Route) (managed []*route.Route) {
	for _, r := range routes {
		if route.IsReleased(r) {
			p.keepReleased(r)
		} else {
			managed = append(managed, r)
		}
	}
	return managed
}

func (p *planner) keepReleased(r *route.Route) {
	change := route.Change{
		Action: route.Unchanged, Cause: route.CauseReleased, Before: r, After: r,
		Host: r.Annotations[route.OriginalHostAnnotation], Reason: "it has been released",
	}
	if owners := p.foreignOwners(r); len(owners) < len(r.OwnerReferences) {
		// Otherwise the garbage collector would delete it with the Gateway.
		after := *r
		after.OwnerReferences = owners
		change.Action, change.After, change.Reason = route.Update, &after, "it has been released, so the Gateway stops owning it"
	}
	p.add(change)
}

func (p *planner) keep(r *route.Route, cause route.Cause, reason string) {
	if route.IsReleased(r) {
		p.keepReleased(r)
	} else {
		p.add(route.Change{Action: route.Unchanged, Cause: cause, Before: r, After: r, Reason: reason})
	}
}

func (p *planner) deleteAll(routes []*route.Route, cause route.Cause, reason string) {
	for _, r := range p.withoutReleased(routes) {
		if r.DeletionTimestamp != nil {
			p.keep(r, route.CauseTerminating, "it is being deleted")
		} else {
			p.add(route.Change{Action: route.Delete, Cause: cause, Before: r, Reason: reason})
		}
	}
}
