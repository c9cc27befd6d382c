package planner

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// host is a Gateway's host, and what it means for a Route.
type host struct {
	gateway.Host
	// name is the Route's spec.host in the Gateway's letter case.
	name string
	// generated is set if OpenShift is to make up the host.
	generated, wildcard bool

	// deleted holds its Routes that have just been deleted, oldest first.
	deleted []*route.Route
	// altered is set if its Route keeps the mark of a replacement, because that did not come out as planned.
	altered bool
	// A host with both schemes is planned as two. hasTwin is set on the plain one,
	// isTwin on the other, and twins holds the Routes of the other scheme.
	hasTwin, isTwin bool
	twins           []*route.Route
}

func newHosts(hosts []gateway.Host) []*host {
	parsed := make([]*host, len(hosts))
	for i, h := range hosts {
		parsed[i] = newHost(h)
	}
	return parsed
}

func newHost(from gateway.Host) *host {
	h := &host{Host: from, name: from.Name}
	if _, rest, ok := strings.Cut(h.name, "/"); ok {
		h.name = rest
	}
	if h.name == "*" {
		h.name, h.generated = "", true
	} else if domain, ok := strings.CutPrefix(h.name, "*."); ok {
		h.name, h.wildcard = "wildcard."+domain, true
	}
	return h
}

func (h *host) routeHost() string { return strings.ToLower(h.name) }

func isWildcard(spec routev1.RouteSpec) bool {
	return spec.WildcardPolicy == routev1.WildcardPolicySubdomain
}

// id returns what route.HostOf gives for the host's Route.
func (h *host) id(gw key) string {
	if h.generated {
		return route.GeneratedHost(gw.Namespace)
	}
	return h.routeHost()
}

// tlsTwin returns the host as its TLS server has it.
func (h *host) tlsTwin() *host {
	server := *h.AlsoTLS
	server.Name = h.Name
	twin := newHost(server)
	twin.isTwin = true
	return twin
}

// firstName says which of the host's names a new Route tries first.
func (h *host) firstName() int {
	if h.isTwin {
		return 1
	}
	return 0
}
