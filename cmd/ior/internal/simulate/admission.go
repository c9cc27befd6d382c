package simulate

import (
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// This file predicts which Routes OpenShift's routers admit.
//
// A router takes the Routes that it selects, oldest first, and gives each host
// and path to the first that asks. This is the state that a router reaches when
// it starts. Certificates, which a router also checks, are not looked at.

// Outcome is a router's answer, in the words of a Route's status.
type Outcome string

// The outcomes.
const (
	Admitted           Outcome = "Admitted"
	HostAlreadyClaimed Outcome = route.HostAlreadyClaimed
	RouteNotAdmitted   Outcome = "RouteNotAdmitted"
)

// Rule says why a Route is rejected.
type Rule int

// The rules. The last three give HostAlreadyClaimed.
const (
	// NoWildcards is a wildcard Route on a router that allows none.
	NoWildcards Rule = iota + 1
	// InvalidHost is a host that is no DNS name.
	InvalidHost
	// OtherNamespace is a host or domain that another namespace owns.
	OtherNamespace
	// SamePath is a host and path that an older Route has.
	SamePath
	// Passthrough is two TLS Routes on one host, one of which is passthrough.
	Passthrough
)

// Address is what a Route asks a router to serve. The Host of a wildcard Route starts with "*.".
type Address struct{ Host, Path string }

func (a Address) String() string { return a.Host + a.Path }

// Verdict is one router's answer to one Route.
type Verdict struct {
	Router  string
	Route   *route.Route
	Address Address
	// Rule is zero if the Route is admitted.
	Rule Rule
	// Holder is the older Route whose claim is in the way, if there is one.
	Holder *route.Route
}

// Outcome returns the reason that the router would put in the Route's status.
func (v Verdict) Outcome() Outcome {
	switch {
	case v.Rule == 0:
		return Admitted
	case v.Holder != nil:
		return HostAlreadyClaimed
	}
	return RouteNotAdmitted
}

// Verdicts holds, for each Route, the answer of every router that selects it,
// in the order of the routers' names.
type Verdicts map[types.NamespacedName][]Verdict

// UnknownDomain stands for the domain of a generated host, if no IngressController gives it.
const UnknownDomain = "<domain>"

// Predict returns the routers' verdicts. The created Routes are younger than all
// the existing ones, and are taken in their order. An existing Route without a
// creationTimestamp, as in a manifest, is younger than those that have one.
func Predict(set *routers.Set, existing, created []*route.Route) Verdicts {
	all := append(append([]*route.Route(nil), existing...), created...)
	sort.Slice(all[:len(existing)], func(i, j int) bool { return older(all[i], all[j]) })

	verdicts, names := make(Verdicts, len(all)), sets.List(sets.KeySet(set.Routers))
	each := make([]*router, len(names))
	for i, name := range names {
		each[i] = newRouter(set.Routers[name])
	}
	for _, r := range all {
		spec := route.SpecOf(r)
		c := newClaim(r, spec, hostOf(set, r, spec))
		verdicts[r.Key()] = nil
		for i, name := range names {
			if !set.Selects(name, r) {
				continue
			}
			if spec.Host == "" && spec.Subdomain != "" {
				c = newClaim(r, spec, spec.Subdomain+"."+domainOf(set, name))
			}
			rule, holder := each[i].admit(c)
			verdicts[r.Key()] = append(verdicts[r.Key()], Verdict{Router: name, Route: r, Address: c.address(), Rule: rule, Holder: holder})
		}
	}
	return verdicts
}

// AddressOf returns what r asks for. The host of a Route with a subdomain
// differs from router to router, and this is the one on the default router.
func AddressOf(set *routers.Set, r *route.Route) Address {
	spec := route.SpecOf(r)
	return newClaim(r, spec, hostOf(set, r, spec)).address()
}

// HostsOf returns every host under which a router may serve r, and first the one on the default router.
func HostsOf(set *routers.Set, r *route.Route) []string {
	spec := route.SpecOf(r)
	host := hostOf(set, r, spec)
	if spec.WildcardPolicy == routev1.WildcardPolicySubdomain {
		return []string{WildcardOver(host)}
	}
	if spec.Host != "" || spec.Subdomain == "" {
		return []string{host}
	}
	others := sets.New[string]()
	for name := range set.Routers {
		if set.Selects(name, r) {
			others.Insert(spec.Subdomain + "." + domainOf(set, name))
		}
	}
	for _, entry := range route.StatusOf(r).Ingress {
		if entry.Host != "" && !set.HasLeft(r, entry.RouterName) {
			others.Insert(entry.Host)
		}
	}
	if others.Len() == 0 {
		return []string{host}
	} else if !others.Has(host) {
		return sets.List(others)
	}
	return append([]string{host}, sets.List(others.Delete(host))...)
}

func older(a, b *route.Route) bool {
	switch x, y := a.CreationTimestamp, b.CreationTimestamp; {
	case x.IsZero() != y.IsZero():
		return y.IsZero()
	case !x.Equal(&y):
		return x.Before(&y)
	case a.UID != b.UID:
		return a.UID < b.UID
	case a.Namespace != b.Namespace:
		return a.Namespace < b.Namespace
	}
	return a.Name < b.Name
}

// hostOf fills in the host that the API server generates for a Route that has none.
func hostOf(set *routers.Set, r *route.Route, spec routev1.RouteSpec) string {
	domain := domainOf(set, "default")
	switch {
	case spec.Host != "":
		return spec.Host
	case spec.Subdomain != "":
		return spec.Subdomain + "." + domain
	case set.AppsDomain != "":
		domain = set.AppsDomain
	}
	return strings.ReplaceAll(r.Name, ".", "-") + "-" + r.Namespace + "." + domain
}

func domainOf(set *routers.Set, router string) string {
	switch domain := set.Routers[router].Domain; {
	case domain != "":
		return domain
	case router == "default" && set.AppsDomain != "":
		return set.AppsDomain
	}
	return UnknownDomain
}

// claim is the part of a Route that admission looks at.
type claim struct {
	route *route.Route
	// domain is host without its first label.
	host, domain, path                string
	valid, wildcard, tls, passthrough bool
}

func newClaim(r *route.Route, spec routev1.RouteSpec, host string) *claim {
	c := &claim{
		route: r, host: host, domain: route.DomainOf(host), path: spec.Path, valid: len(host) <= validation.DNS1123SubdomainMaxLength,
		wildcard:    spec.WildcardPolicy == routev1.WildcardPolicySubdomain,
		tls:         spec.TLS != nil,
		passthrough: spec.TLS != nil && spec.TLS.Termination == routev1.TLSTerminationPassthrough,
	}
	for _, label := range strings.Split(strings.TrimSuffix(host, "."+UnknownDomain), ".") {
		c.valid = c.valid && len(validation.IsDNS1123Label(label)) == 0
	}
	return c
}

func (c *claim) address() Address {
	if c.wildcard {
		return Address{"*." + c.domain, c.path}
	}
	return Address{c.host, c.path}
}

// WildcardOver returns the wildcard host that covers host. A router's wildcard stands for one label.
func WildcardOver(host string) string { return "*." + route.DomainOf(host) }
