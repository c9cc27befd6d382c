package planner

import (
	"sort"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// ancestor is a Route from which a new one may inherit.
type ancestor struct {
	route.Memory
	exists bool
}

// ancestors returns the Routes that h has or has had, most telling first: the
// one that is being made again, then those that exist, and then the others.
func (p *planner) ancestors(h *host) (all []ancestor) {
	known := sets.New[key]()
	add := func(m route.Memory, exists bool) {
		// Each Gateway's generated host is another host.
		if !known.Has(m.Route) && p.placement.isHome(m.Route.Namespace) && (!h.generated || m.Gateway == p.Gateway) {
			known.Insert(m.Route)
			all = append(all, ancestor{Memory: m, exists: exists})
		}
	}
	for i := len(h.deleted) - 1; i >= 0; i-- {
		add(p.memoryOf(h.deleted[i]), false)
	}
	for _, r := range h.twins {
		add(p.memoryOf(r), true)
	}
	for _, peer := range p.Peers[h.id(p.Gateway)] {
		if isGenerated(peer.Route) {
			add(p.memoryOf(peer.Route), true)
		}
	}
	for _, m := range p.memories(h.id(p.Gateway)) {
		add(m, false)
	}
	isReturning := func(a ancestor) bool {
		return !a.exists && a.Gateway == p.Gateway && a.Route.Name == p.names.nth(a.Route.Namespace, h, h.firstName())
	}
	sort.SliceStable(all, func(i, j int) bool { return isReturning(all[i]) && !isReturning(all[j]) })
	return all
}

// inheritance is what a new Route starts with.
type inheritance struct {
	route.Additions
	route.Kept
}

// inherit works out what a new Route for h starts with in namespace.
func (p *planner) inherit(h *host, namespace string) inheritance {
	in := p.inheritIn(h, namespace)
	if h.isRepairedIn(namespace) {
		return in
	}
	for _, a := range p.ancestors(h) {
		if a.Route.Namespace != namespace && a.Gateway.Namespace == p.Gateway.Namespace {
			in.add(p.crossing(a.Additions))
			in.keep(p.Gateway, a.Gateway, p.crossingCopies(a.Kept))
		}
	}
	in.add(p.fromReplacedHost(h, namespace))
	return in
}

// noteInherited adds to Result.Inherited for a new Route for h.
func (p *planner) noteInherited(h *host) {
	p.result.Inherited = append(p.result.Inherited, h.twins...)
	for _, peer := range p.Peers[h.id(p.Gateway)] {
		if isGenerated(peer.Route) && p.placement.isHome(peer.Namespace) {
			p.result.Inherited = append(p.result.Inherited, peer.Route)
		}
	}
	if h.isNew() {
		p.result.Inherited, p.dropped = append(p.result.Inherited, oldestFirst(p.dropped)...), nil
	}
}

// isNew reports whether the Gateway has no Route for h, and has not just lost one.
func (h *host) isNew() bool { return len(h.deleted)+len(h.twins) == 0 }

// isRepairedIn reports whether h's Route in namespace has just been deleted. It then needs nothing from another tenant or namespace.
func (h *host) isRepairedIn(namespace string) bool {
	for _, r := range h.deleted {
		if r.Namespace == namespace {
			return true
		}
	}
	return false
}

// inheritIn merges the ancestors in one namespace. Of two with one key, the first decides, but what a tenant
// has brought along from its own namespace comes after all else.
func (p *planner) inheritIn(h *host, namespace string) (in inheritance) {
	var brought []route.Additions
	for _, a := range p.ancestors(h) {
		switch {
		case a.Route.Namespace != namespace:
		case a.Gateway.Namespace == p.Gateway.Namespace:
			native := a.Without(a.TenantKeys)
			native.TenantKeys = nil
			in.add(native)
			in.keep(p.Gateway, a.Gateway, a.Kept)
			brought = append(brought, a.Additions)
		case !h.isRepairedIn(namespace):
			in.add(p.fromAnotherTenant(a))
		}
	}
	for _, additions := range brought {
		in.add(additions)
	}
	return in
}

// fromAnotherTenant returns those of a's additions that pass to a Gateway in another
// namespace. A label can open a host as well as close it, and a certificate is its owner's.
func (p *planner) fromAnotherTenant(a ancestor) route.Additions {
	passed := a.Without(a.TenantKeys)
	passed.Labels = route.Foreign(passed.Labels, sets.List(sets.KeySet(p.Source.Labels)), func(string) bool { return a.exists })
	passed.HasKey, passed.KeyPair, passed.ExternalCertificate, passed.TenantKeys = passed.HasCertificate(), nil, "", nil
	return passed
}

// keep takes the kept copies of a Route of the Gateway from, if that is to.
func (in *inheritance) keep(to, from key, kept route.Kept) {
	if from == to && !in.Frozen {
		in.KeptLabels, in.KeptAnnotations = withMissing(in.KeptLabels, kept.KeptLabels), withMissing(in.KeptAnnotations, kept.KeptAnnotations)
		in.Frozen = kept.Frozen
	}
}

// add takes those of more that in lacks.
func (in *inheritance) add(more route.Additions) {
	if len(more.TenantKeys) > 0 {
		in.TenantKeys = append(sets.List(sets.New(more.TenantKeys...).Delete(in.Keys()...)), in.TenantKeys...)
	}
	in.Labels = withMissing(in.Labels, more.Labels)
	if route.HasAllowlist(in.Annotations) {
		// Under its other name, a second allowlist could win over the first.
		more.Annotations = route.Foreign(more.Annotations, nil, func(key string) bool { return !route.IsAllowlist(key) })
	}
	in.Annotations = withMissing(in.Annotations, more.Annotations)
	if in.Termination == "" {
		in.Termination, in.Insecure = more.Termination, more.Insecure
	}
	if in.DestinationCA == "" {
		in.DestinationCA = more.DestinationCA
	}
	if in.KeyPair == nil && in.ExternalCertificate == "" && more.HasCertificate() {
		in.HasKey, in.KeyPair, in.ExternalCertificate = more.HasKey, more.KeyPair, more.ExternalCertificate
	}
}

// withMissing returns values with those of more that it lacks. It modifies values, but never more.
func withMissing(values, more map[string]string) map[string]string {
	for key, value := range more {
		if values == nil {
			values = map[string]string{}
		}
		if _, present := values[key]; !present {
			values[key] = value
		}
	}
	return values
}

// crossing returns the additions that may go into another namespace. A tenant
// can write a Route in its own, and must not write elsewhere through us more than its Gateway could.
func (p *planner) crossing(a route.Additions) route.Additions {
	crossed := route.Additions{
		Labels:      route.Foreign(a.Labels, nil, func(key string) bool { return p.Policy.Labels().Decide(key).Copy }),
		Annotations: route.Foreign(a.Annotations, nil, func(key string) bool { return p.Policy.Annotations().Decide(key).Copy }),
		Termination: a.Termination, Insecure: a.Insecure, HasKey: a.HasCertificate(),
	}
	crossed.TenantKeys = crossed.Keys()
	return crossed
}

// crossingCopies is crossing for kept copies, of which that leaves the frozen ones.
func (p *planner) crossingCopies(k route.Kept) route.Kept {
	return route.Kept{KeptLabels: p.crossing(route.Additions{Labels: k.KeptLabels}).Labels, Frozen: k.Frozen}
}
