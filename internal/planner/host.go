package planner

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
)

// host is a Gateway's host, and what it means for a Route.
type host struct {
	gateway.Host
	// name is the Route's spec.host in the Gateway's letter case.
	name string
	// generated is set if OpenShift is to make up the host.
	generated, wildcard bool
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
