package simulate

import (
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// router is one router's memory of the claims that it has accepted so far. As
// Routes come oldest first, no claim is ever withdrawn, and each check is a look-up.
type router struct {
	routers.Router
	// These are for the first stage: ordinary Routes by host and by domain, and
	// wildcard Routes by domain.
	hosts, domains, wildcards holders
	// These are for the second stage, by host. The last two hold the oldest
	// Route with TLS, and the oldest with passthrough.
	served           holders
	tls, passthrough map[string]*route.Route
}

func newRouter(settings routers.Router) *router {
	return &router{
		Router: settings, hosts: newHolders(), domains: newHolders(), wildcards: newHolders(), served: newHolders(),
		tls: map[string]*route.Route{}, passthrough: map[string]*route.Route{},
	}
}

// admit takes c through both of the router's stages. A claim that passes the
// first still holds its host there even if the second rejects it.
func (r *router) admit(c *claim) (Rule, *route.Route) {
	if r.AllowsWildcards {
		if rule, holder := r.claimDomain(c); rule != 0 {
			return rule, holder
		}
	} else if c.wildcard {
		return NoWildcards, nil
	}
	if !c.valid {
		return InvalidHost, nil
	}
	return r.claimHost(c)
}

// claimDomain is the first stage, which weighs wildcards against the hosts in their domain.
func (r *router) claimDomain(c *claim) (Rule, *route.Route) {
	if !r.AllowsInterNamespace {
		holder := r.hosts.outside(c.host, c)
		if holder == nil {
			holder = r.wildcards.outside(c.domain, c)
		}
		if holder == nil && c.wildcard {
			holder = r.domains.outside(c.domain, c)
		}
		if holder != nil {
			return OtherNamespace, holder
		}
	}
	rivals, name := r.hosts, c.host
	if c.wildcard {
		rivals, name = r.wildcards, c.domain
	}
	if holder := rivals.byPath[Address{name, c.path}]; holder != nil {
		return SamePath, holder
	}
	if rivals.add(name, c); !c.wildcard {
		r.domains.add(c.domain, c)
	}
	return 0, nil
}

// claimHost is the second stage, which compares spec.host as written, even a wildcard Route's.
func (r *router) claimHost(c *claim) (Rule, *route.Route) {
	if holder := r.served.outside(c.host, c); holder != nil && !r.AllowsInterNamespace {
		return OtherNamespace, holder
	}
	if holder := r.served.byPath[Address{c.host, c.path}]; holder != nil {
		return SamePath, holder
	}
	if holder := r.passthrough[c.host]; holder != nil && c.tls {
		return Passthrough, holder
	}
	if holder := r.tls[c.host]; holder != nil && c.passthrough {
		return Passthrough, holder
	}
	r.served.add(c.host, c)
	if c.tls && r.tls[c.host] == nil {
		r.tls[c.host] = c.route
	}
	if c.passthrough {
		r.passthrough[c.host] = c.route
	}
	return 0, nil
}

// holders indexes accepted claims by a name, which is a host or a domain.
type holders struct {
	byPath map[Address]*route.Route
	// oldest holds a name's oldest Route, and the oldest from any other namespace.
	// One of the two is outside whichever namespace asks, if any Route is.
	oldest map[string][2]*route.Route
}

func newHolders() holders {
	return holders{byPath: map[Address]*route.Route{}, oldest: map[string][2]*route.Route{}}
}

func (h holders) add(name string, c *claim) {
	h.byPath[Address{name, c.path}] = c.route
	if pair := h.oldest[name]; pair[0] == nil {
		h.oldest[name] = [2]*route.Route{c.route}
	} else if pair[1] == nil && pair[0].Namespace != c.route.Namespace {
		h.oldest[name] = [2]*route.Route{pair[0], c.route}
	}
}

// outside returns the oldest holder of name that is not in c's namespace, or nil.
func (h holders) outside(name string, c *claim) *route.Route {
	for _, r := range h.oldest[name] {
		if r != nil && r.Namespace != c.route.Namespace {
			return r
		}
	}
	return nil
}
