// Package planner works out what a Gateway's Routes need. Gather collects the
// input, from a controller's caches or from manifests, and Plan is a pure function of it.
//
// Plan takes these steps:
//
//  1. Match the Gateway's Routes with its hosts (assign.go), and take over those
//     that another Gateway of its namespace has given up (handover.go).
//  2. For each host, choose a Service and a port (service.go, port.go).
//  3. Update the host's Route, or create one with what is remembered of the host
//     (update.go, create.go, inherit.go, rename.go). If neither will do, replace it (replace.go).
//  4. Delete the Routes that no host has (delete.go).
//
// Every plan keeps these invariants:
//
//  1. A Route is in its Gateway's namespace or a trusted one. No other is read or written.
//  2. What someone else put on a Route is neither overwritten nor left behind.
//  3. Withholding a key never takes a guard away.
//  4. A Route that is replaced goes only after its successor has been made.
//  5. Labels follow on every Route that stays, whatever else cannot be done.
package planner

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Result is a plan, and what a controller must know to carry it out.
type Result struct {
	route.Plan
	// Abandoned holds the Services that the plan takes a Route away from.
	Abandoned []key
	// TakenOver holds the Routes that pass to this Gateway from another, as they are now.
	TakenOver []*route.Route
	// Inherited holds the existing Routes whose additions, if they have any, a new Route starts with. One may appear twice.
	Inherited []*route.Route
	// Holders are other people's Routes that have a name or a host which the Gateway needs.
	Holders []*route.Route
	// Returning names those of Input.Deleted whose host is still waiting for a Route.
	Returning []key
	// Memories has an entry for each Route that the Gateway has, gets or awaits, and Lost for each that it has just lost.
	Memories, Lost []route.Memory
}

// Plan works out the changes that a Gateway's Routes need. It does not modify
// its input, and the order of the input's lists does not matter.
func Plan(in Input) Result {
	p := &planner{Input: in, names: names{gateway: in.Gateway, kind: in.Kind}}
	p.placement = newPlacement(in)
	switch routes := p.ownRoutes(); {
	case in.Source == nil:
		_, spare := p.names.assign(nil, routes)
		p.deleteAll(spare, route.CauseSourceGone, "its Gateway is gone")
	case in.Source.OptedOut != "":
		p.result.Warnings = append(p.result.Warnings, in.Source.Warnings...)
		_, all := p.names.assign(nil, routes)
		for _, r := range all {
			p.keep(r, route.CauseOptedOut, in.Source.OptedOut)
		}
	default:
		p.planSource(routes)
	}
	p.remember()
	p.result.Warnings = distinct(p.result.Warnings)
	return p.result
}

type planner struct {
	Input
	names     names
	placement *placement
	copier    copier
	result    Result

	// dropped holds the Routes of the hosts that the Gateway has dropped, until they are in Result.Inherited.
	dropped []*route.Route
	// donors are the hosts that the Gateway has dropped, and that have guards to pass on.
	donors []donor
	// atOwn remembers the answer of oldestAtOwn.
	atOwn []*route.Route
	// checkedBackend is set once checkBackend has run.
	checkedBackend bool
	// taken holds the names of the Gateway's Routes, and of those that the plan creates. It is filled when first needed.
	taken sets.Set[key]
}

func (p *planner) planSource(routes []*route.Route) {
	p.result.Warnings = append(p.result.Warnings, p.Source.Warnings...)
	hosts := newHosts(p.Source.Hosts)
	p.startCopying(len(hosts), len(routes))
	assigned, spare := p.names.assign(hosts, routes)
	if p.Source.Invalid {
		p.result.Memories = append(p.result.Memories, p.Awaited...)
		for _, r := range p.withoutReleased(spare) {
			p.followLabels(r, route.CauseInvalidSource, "the Gateway's spec cannot be read")
		}
		return
	}

	spare = p.withoutUnread(spare)
	deleted, deletedSpare := p.names.assign(hosts, p.placement.atHome(p.Deleted))
	p.dropped, p.donors = spare, p.findDonors(hosts, append(deletedSpare, spare...))
	unseen, _ := p.names.assign(hosts, p.placement.atHome(p.Unseen))
	for _, h := range hosts {
		h.deleted = deleted[h]
		if len(assigned[h]) == 0 && len(unseen[h]) > 0 {
			p.returning(unseen[h])
			continue
		}
		p.planHost(h, assigned[h])
	}
	p.deleteAll(spare, route.CauseHostGone, "the Gateway no longer has its host")
	p.await(hosts)
	p.checkHosts()
}

// planHost plans the Routes of one host, which are given oldest first.
func (p *planner) planHost(h *host, routes []*route.Route) {
	if len(routes) > 0 && allReleased(routes) {
		p.withoutReleased(routes)
		return
	}
	p.checkBackend()
	p.result.Warnings = append(p.result.Warnings, h.Shadowed...)
	if cause, remedy := p.names.refusal(h); cause != "" {
		p.warn(h, route.ReasonRefused, remedy, "host %.300q gets no Route: %s", h.Name, cause)
		for _, r := range p.withoutReleased(routes) {
			p.add(p.update(r, h, nil))
		}
		return
	}
	p.planSchemes(h, append(routes, p.offered(h, len(routes) > 0)...))
}

// planRoutes gives one scheme of a host its Route: it updates those that there
// are where it can, replaces those that it cannot, and else makes one.
func (p *planner) planRoutes(h *host, all []*route.Route) {
	all, duplicates, proven := p.takeOver(all)
	if !proven && len(all) == 0 {
		return
	}
	if len(all) == 0 && h.wouldLoseTLS() {
		p.returning(h.deleted)
		return
	}
	if len(all) == 0 {
		p.planMissing(h)
		return
	}

	var obsolete []move
	served := false
	for _, r := range p.withoutReleased(all) {
		spec := route.SpecOf(r)
		service := p.serviceFor(r, spec, h)
		if service != nil && (service.Namespace != r.Namespace || p.needsOtherWildcardPolicy(r, spec, h)) {
			obsolete = append(obsolete, move{from: r, to: service})
			continue
		}
		served = served || r.DeletionTimestamp == nil
		donors := duplicates
		if h.isTwin && recordedHost(r).Name != h.Name {
			// It had another spelling and may never have been served, so it starts with the plain Route's additions.
			donors = append(append([]*route.Route(nil), duplicates...), h.twins...)
		}
		p.add(p.update(r, h, service, donors...))
	}
	if len(obsolete) > 0 {
		p.planReplacement(h, obsolete, served)
	}
	for _, r := range duplicates {
		p.add(route.Change{
			Action: route.Delete, Cause: route.CauseReplacement, Before: r, Host: h.Name, Reason: "the Route that served its host takes its place",
		})
	}
}

func (p *planner) add(change route.Change) { p.result.Changes = append(p.result.Changes, change) }

func (p *planner) returning(deleted []*route.Route) {
	for _, r := range deleted {
		p.result.Returning = append(p.result.Returning, r.Key())
	}
}

// warn adds a warning about a host, or about the whole Gateway if h is nil.
func (p *planner) warn(h *host, reason, remedy, format string, args ...any) {
	warning := route.Warning{Reason: reason, Message: fmt.Sprintf(format, args...), Remedy: remedy}
	if h != nil {
		warning.Host = h.Name
		if (h.hasTwin || h.isTwin) && (reason == route.ReasonNoBackend || reason == route.ReasonPortMismatch) {
			warning.ServerPort = h.Port
		}
	}
	p.result.Warnings = append(p.result.Warnings, warning)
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

// some lists the first few names, so that a tenant cannot make a message long.
func some(names sets.Set[string]) string {
	const most = 5
	all := sets.List(names)
	if len(all) <= most {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
}

// recordedHost returns the host that r says it was made for.
func recordedHost(r *route.Route) *host {
	return newHost(gateway.Host{Name: r.Annotations[route.OriginalHostAnnotation]})
}
