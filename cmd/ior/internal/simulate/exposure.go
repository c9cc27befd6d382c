package simulate

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/route"
)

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
