package planner

import (
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/route"
)

// A host that takes the place of another in one edit starts with that one's foreign guards and
// termination. It may have to wait for its Route, as for a Pod or for a typo to be corrected,
// until the old Route is long gone. So the guards are remembered for it in the meantime.

// donor is a dropped host, with what the host that takes its place starts with.
type donor struct {
	// route is nil if the host was itself waiting for one.
	route     *route.Route
	namespace string
	guards    route.Additions
}

// findDonors returns, oldest first, those of the dropped hosts that have something to pass on. dropped holds their Routes.
func (p *planner) findDonors(hosts []*host, dropped []*route.Route) (donors []donor) {
	add := func(r *route.Route, m route.Memory) {
		guards := route.Additions{
			Labels: route.Foreign(m.Labels, nil, p.Routers.IsGuard), Annotations: route.Foreign(m.Annotations, nil, route.IsAllowlist),
			Termination: m.Termination, Insecure: m.Insecure, DestinationCA: m.DestinationCA, TenantKeys: m.TenantKeys,
			HasKey: m.HasCertificate(), // the certificate is for the old host, and does not pass
		}
		if !guards.IsZero() {
			donors = append(donors, donor{route: r, namespace: m.Route.Namespace, guards: guards})
		}
	}
	for _, r := range oldestFirst(dropped) {
		if !route.IsReleased(r) && r.DeletionTimestamp == nil {
			add(r, p.memoryOf(r))
		}
	}
	if len(p.Awaited) == 0 {
		return donors
	}
	wanted := sets.New[string]()
	for _, h := range hosts {
		wanted.Insert(h.id(p.Gateway))
	}
	for _, m := range p.Awaited {
		if !wanted.Has(m.Host) && p.placement.isHome(m.Route.Namespace) {
			add(nil, m)
		}
	}
	return donors
}

// donorOf returns the host whose place h has taken, or nil. Of several, the oldest decides.
func (p *planner) donorOf(h *host) *donor {
	if !h.isNew() {
		return nil
	}
	for i, d := range p.donors {
		if p.Grace == nil || d.route == nil || p.Grace.LeftFor(d.route, h.Name) {
			return &p.donors[i]
		}
	}
	return nil
}

// fromReplacedHost returns what h gets from its donor, for a Route in namespace.
func (p *planner) fromReplacedHost(h *host, namespace string) route.Additions {
	switch d := p.donorOf(h); {
	case d == nil:
		return route.Additions{}
	case d.namespace != namespace:
		return p.crossing(d.guards)
	case p.isAnotherTenants(h, namespace):
		// The tenant chose the old host, and so the guards. They must not reach the other tenant's next Route.
		guards := d.guards
		guards.TenantKeys = append(guards.Keys(), route.TLSKey)
		return guards
	default:
		return d.guards
	}
}

// isAnotherTenants reports whether a Gateway in another namespace has or had a Route for h in namespace.
func (p *planner) isAnotherTenants(h *host, namespace string) bool {
	for _, a := range p.ancestors(h) {
		if a.Route.Namespace == namespace && a.Gateway.Namespace != p.Gateway.Namespace {
			return true
		}
	}
	return false
}

// await remembers the guards that are due to the hosts which the plan leaves without a Route.
func (p *planner) await(hosts []*host) {
	if len(p.donors)+len(p.Awaited) == 0 {
		return
	}
	served, awaited := sets.New[string](), map[string][]route.Memory{}
	for _, change := range p.result.Changes {
		served.Insert(change.Host)
	}
	for _, m := range p.Awaited {
		awaited[m.Host] = append(awaited[m.Host], m)
	}
	for _, h := range hosts {
		id := h.id(p.Gateway)
		switch d := p.donorOf(h); {
		case served.Has(h.Name):
		case len(awaited[id]) > 0:
			p.result.Memories = append(p.result.Memories, awaited[id]...)
		case d != nil && !h.Unconfirmed && id != "" && len(id) <= validation.DNS1123SubdomainMaxLength:
			p.noteInherited(h)
			p.result.Memories = append(p.result.Memories, p.promise(h, d.namespace))
		}
	}
}

// promise returns the memory of the Route that h would get now in namespace.
func (p *planner) promise(h *host, namespace string) route.Memory {
	name, in := key{Namespace: namespace, Name: p.names.nth(namespace, h, 0)}, p.inherit(h, namespace)
	return route.Memory{Route: name, Gateway: p.Gateway, Host: h.id(p.Gateway), Additions: in.Additions, Kept: in.Kept}
}
