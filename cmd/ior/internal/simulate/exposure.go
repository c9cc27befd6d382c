package simulate

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Address is what a Route asks a router to serve. The Host of a wildcard Route starts with "*.".
type Address struct{ Host, Path string }

func (a Address) String() string { return a.Host + a.Path }

// UnknownDomain stands for the domain of a generated host, if no IngressController gives it.
const UnknownDomain = "<domain>"

// AddressOf returns what r asks for. The host of a Route with a subdomain
// differs from router to router, and this is the one on the default router.
func AddressOf(set *routers.Set, r *route.Route) Address {
	spec := route.SpecOf(r)
	return addressOf(hostOn(set, "default", r, spec), spec)
}

func addressOf(host string, spec routev1.RouteSpec) Address {
	if route.IsWildcard(spec) {
		host = WildcardOver(host)
	}
	return Address{host, spec.Path}
}

// WildcardOver returns the wildcard host that covers host. A router's wildcard stands for one label.
func WildcardOver(host string) string { return "*." + route.DomainOf(host) }

// hostOn returns r's host on a router. For a Route that has none, that is the one which the API server generates.
func hostOn(set *routers.Set, router string, r *route.Route, spec routev1.RouteSpec) string {
	switch {
	case spec.Host != "":
		return spec.Host
	case spec.Subdomain == "":
		domain := kube.Or(set.AppsDomain, set.Routers["default"].Domain, UnknownDomain)
		return strings.ReplaceAll(r.Name, ".", "-") + "-" + r.Namespace + "." + domain
	case router == "default":
		return spec.Subdomain + "." + kube.Or(set.Routers[router].Domain, set.AppsDomain, UnknownDomain)
	}
	return spec.Subdomain + "." + kube.Or(set.Routers[router].Domain, UnknownDomain)
}

// HostsOf returns every host under which a router may serve r, and first the one on the default router.
func HostsOf(set *routers.Set, r *route.Route) []string {
	spec, others := route.SpecOf(r), sets.New[string]()
	host := addressOf(hostOn(set, "default", r, spec), spec).Host
	if route.IsWildcard(spec) || spec.Host != "" || spec.Subdomain == "" {
		return []string{host}
	}
	for name := range set.Selecting(r) {
		others.Insert(hostOn(set, name, r, spec))
	}
	for _, entry := range route.StatusOf(r).Ingress {
		if entry.Host != "" && !set.HasLeft(r, entry.RouterName) {
			others.Insert(entry.Host)
		}
	}
	if others.Len() > 0 && !others.Has(host) {
		return sets.List(others)
	}
	return append([]string{host}, sets.List(others.Delete(host))...)
}

// Exposure is what an admitted Route offers to visitors.
type Exposure struct {
	Address
	// TLS is empty for a plain Route, and Insecure is what one with TLS does with plain HTTP.
	TLS      routev1.TLSTerminationType
	Insecure routev1.InsecureEdgeTerminationPolicyType
	// Certificate is set if visitors see a certificate other than the router's default.
	Certificate bool
	// Allowlist is empty if every address may connect. AllowlistIgnored is set if that is so despite an annotation.
	Allowlist        route.Allowlist
	AllowlistIgnored bool
}

// ExposureOf returns what r offers under host.
func ExposureOf(r *route.Route, host string) Exposure {
	spec := route.SpecOf(r)
	e := Exposure{Address: Address{Host: host, Path: spec.Path}}
	e.Allowlist, e.AllowlistIgnored = route.AllowlistOf(r.Annotations)
	if tls := spec.TLS; tls != nil {
		e.TLS, e.Insecure = tls.Termination, tls.InsecureEdgeTerminationPolicy
		e.Certificate = e.TLS == routev1.TLSTerminationPassthrough || tls.Certificate != "" ||
			len(route.EditSpec(r.Spec).Fields("tls", "externalCertificate")) > 0
	}
	return e
}

// DescribeTLS words the TLS settings as `oc get routes` does.
func (e Exposure) DescribeTLS() string {
	switch {
	case e.TLS == "":
		return "none"
	case e.Insecure == "" || e.Insecure == routev1.InsecureEdgeTerminationPolicyNone:
		return string(e.TLS)
	}
	return string(e.TLS) + "/" + string(e.Insecure)
}

// EncryptsToBackend reports whether the Service's port must speak TLS.
func (e Exposure) EncryptsToBackend() bool {
	return e.TLS == routev1.TLSTerminationPassthrough || e.TLS == routev1.TLSTerminationReencrypt
}

// Request is what a router looks at to choose among the Routes for a host.
type Request struct {
	Secure bool
	Path   string
}

// Choose returns the index of the one among exposures that takes the request, or -1. They are what one router has
// admitted for the request's host and for the wildcard over it. If redirected is set, the router itself answers.
func Choose(exposures []Exposure, request Request) (chosen int, redirected bool) {
	closest := func(takes func(Exposure) bool) int {
		best := -1
		for i, e := range exposures {
			if e.HasPath(request.Path) && takes(e) && (best < 0 || e.precedes(exposures[best])) {
				best = i
			}
		}
		return best
	}
	if request.Secure {
		// A router passes a connection through before it can see a path.
		if i := closest(func(e Exposure) bool { return e.TLS == routev1.TLSTerminationPassthrough }); i >= 0 {
			return i, false
		}
		return closest(func(e Exposure) bool { return e.TLS != "" }), false
	}
	if i := closest(func(Exposure) bool { return true }); i >= 0 && exposures[i].redirects() {
		return i, true
	}
	return closest(Exposure.takesPlainHTTP), false
}

// HasPath reports whether path is within the Route's. Only whole segments match.
func (e Exposure) HasPath(path string) bool {
	rest, within := strings.CutPrefix(path, e.prefix())
	return within && (rest == "" || rest[0] == '/' || strings.HasSuffix(e.Path, "/"))
}

// prefix is the same for no path and for /.
func (e Exposure) prefix() string {
	if strings.Trim(e.Path, "/") == "" {
		return ""
	}
	return e.Path
}

// precedes is the order of a router's maps: a host before its wildcard, the longer path first, and then a redirect.
func (e Exposure) precedes(other Exposure) bool {
	if wild := strings.HasPrefix(e.Host, "*"); wild != strings.HasPrefix(other.Host, "*") {
		return !wild
	}
	if len(e.prefix()) != len(other.prefix()) {
		return len(e.prefix()) > len(other.prefix())
	}
	return e.redirects() && !other.redirects()
}

func (e Exposure) redirects() bool {
	return e.TLS != "" && e.Insecure == routev1.InsecureEdgeTerminationPolicyRedirect
}

func (e Exposure) takesPlainHTTP() bool {
	return e.TLS == "" || e.TLS != routev1.TLSTerminationPassthrough && e.Insecure == routev1.InsecureEdgeTerminationPolicyAllow
}
