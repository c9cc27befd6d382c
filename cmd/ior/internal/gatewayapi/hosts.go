package gatewayapi

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Describe returns the Gateway with its hosts. The controller, its live reads and the commands all come here.
func (g *Gateway) Describe(around Surroundings) *gateway.Source {
	s, source := g.survey(around), g.Source
	source.Warnings = slices.Clone(source.Warnings)
	open, unread := sets.New[opening](), s.describeUnread(&source)
	for _, l := range s.listeners {
		if l.routable() {
			source.Servers = append(source.Servers, gateway.Server{Hostnames: []string{l.Hostname}, Port: l.Port, Protocol: l.protocol()})
		}
		if l.routable() && isWildcard(l.Hostname) {
			open.Insert(opening{l.Hostname, l.hasTLS()})
		}
	}
	for _, name := range s.declared() {
		h, objection := s.decide(name, s.ranked(name))
		if h != nil {
			h.MayRegain = couldGainScheme(h, open)
			// An attachment that cannot be listed may give the host TLS or a redirect, which its Route must not lose.
			if couldGainScheme(h, unread) {
				h.Doubt.TLS = h.Doubt.TLS || !h.Protocol.NeedsTLS()
				h.Doubt.Redirect = h.Doubt.Redirect || h.Protocol.NeedsTLS()
			}
			source.Hosts = append(source.Hosts, *h)
		}
		if objection != nil && source.OptedOut == "" {
			source.Warnings = append(source.Warnings, route.Warning{
				Reason: route.ReasonHostNotAccepted, Host: name, Remedy: objection.remedy, NoRoute: h == nil || h.Unconfirmed,
				Message: fmt.Sprintf("%s, so it does not serve host %.300q", objection.objection, name),
			})
		}
	}
	return &source
}

// describeUnread sets source.Unread, and returns the openings that the attachments which cannot be listed might use.
func (s *survey) describeUnread(source *gateway.Source) sets.Set[opening] {
	all, hostnames, resources := sets.New[opening](), sets.New[string](), sets.New[string]()
	for api, namespaces := range s.Unread {
		for namespace := range namespaces {
			open, _ := s.openings(api, namespace)
			for _, o := range open {
				all.Insert(o)
				hostnames.Insert(o.hostname)
				resources.Insert(api.String())
			}
		}
	}
	source.Unread = gateway.Unread{Hostnames: hostnames, Why: strings.Join(sets.List(resources), " and ")}
	return all
}

// couldGainScheme reports whether a route on one of the openings could give a plain host TLS, or a TLS host a redirect.
func couldGainScheme(h *gateway.Host, open sets.Set[opening]) bool {
	return !h.Redirect && slices.ContainsFunc(gateway.Covering(h.Name), func(hostname string) bool {
		return open.Has(opening{hostname, !h.Protocol.NeedsTLS()})
	})
}

// declared returns the hostnames that could get a Route, by their first listener and then by name.
func (s *survey) declared() []string {
	first := map[string]int{}
	for name, claims := range s.claims {
		if name == gateway.AnyHost || s.only != nil && !s.only.Has(name) {
			continue
		}
		for _, c := range claims {
			// A redirect with no hostname of its own is there for other routes' hosts.
			if c.redirects() && len(c.route.hostnames) == 0 {
				continue
			}
			if order, seen := first[name]; !seen || c.order < order {
				first[name] = c.order
			}
		}
	}
	names := kube.SortedKeys(first)
	sort.SliceStable(names, func(i, j int) bool { return first[names[i]] < first[names[j]] })
	return names
}

// ranked returns the claims on a host, best first. A Route has only one port, so a claim with TLS comes first, and the
// router redirects plain HTTP to it. Next comes the namespace that has had the host longest, so that no newer one can
// draw its traffic to another port. The Gateway's own namespace counts as the oldest.
func (s *survey) ranked(name string) []claim {
	claims := slices.Clone(s.claims[name])
	isServed := func(c claim) bool { return c.servesPlain() || c.hasTLS() }
	if slices.ContainsFunc(claims, claim.redirects) && !slices.ContainsFunc(claims, isServed) {
		// The host's routes only redirect it, which leads to whatever takes the host with TLS.
		claims = append(claims, kube.Filter(s.covering(name), claim.hasTLS)...)
	}
	seniority := map[string]time.Time{s.gateway.Namespace: {}}
	for _, c := range claims {
		if oldest, seen := seniority[c.namespace]; !seen || c.since.Before(oldest) {
			seniority[c.namespace] = c.since
		}
	}
	// If the Gateway's own namespace serves the host on plain HTTP alone, another namespace's claim with TLS
	// would have the router redirect all of the owner's traffic to it.
	own := kube.Filter(claims, func(c claim) bool { return c.namespace == s.gateway.Namespace })
	ownerServesPlain := slices.ContainsFunc(own, func(c claim) bool { return c.servesPlain() && c.verdict.standing != refused })
	tlsFirst := !ownerServesPlain || slices.ContainsFunc(own, claim.hasTLS)
	sort.Slice(claims, func(i, j int) bool {
		a, b := claims[i], claims[j]
		switch {
		case a.hasTLS() != b.hasTLS():
			return a.hasTLS() == tlsFirst
		case !seniority[a.namespace].Equal(seniority[b.namespace]):
			return seniority[a.namespace].Before(seniority[b.namespace])
		case a.order != b.order:
			return a.order < b.order
		}
		return a.verdict.objection < b.verdict.objection
	})
	return claims
}

// bestStanding returns the index of the first claim with the best standing.
func bestStanding(claims []claim) (best int) {
	for i, c := range claims {
		if c.verdict.standing < claims[best].verdict.standing {
			best = i
		}
	}
	return best
}

// decide returns the host that the winning claim gives, or nil if every claim is refused. It also
// returns the objection, if any, that a status has to that claim or to a better one on another port.
func (s *survey) decide(name string, claims []claim) (*gateway.Host, *verdict) {
	winner := bestStanding(claims)
	best := claims[winner]
	if best.verdict.standing == refused {
		return nil, &best.verdict
	}

	h := &gateway.Host{
		Name: name, Protocol: best.protocol(), Port: best.Port, NoReencrypt: best.noReencrypt(),
		Unconfirmed: best.verdict.standing != accepted,
	}
	var objection *verdict
	for i, c := range claims {
		rival := c.Port != best.Port || c.hasTLS() != best.hasTLS()
		if rival {
			weighRival(h, best, c, i < winner)
		}
		if objection == nil && c.verdict.objection != "" && (i == winner || i < winner && rival) {
			objection = &claims[i].verdict
		}
	}
	if best.hasTLS() {
		s.decideRedirect(h, claims)
	}
	return h, objection
}

// weighRival notes on h a claim that would lead to another port than best does. outranks is set if rival is the better
// claim, and lost only because of its status.
func weighRival(h *gateway.Host, best, rival claim, outranks bool) {
	standing := rival.verdict.standing
	switch {
	case standing == refused:
		h.Rejected = h.Rejected || outranks
	case rival.hasTLS() && !best.hasTLS() && !outranks:
		// The plain route in the Gateway's namespace may be temporary, as for a certificate's challenge.
		h.Doubt.TLS = true
		if standing == accepted {
			h.Shadow("make that route a redirect, or remove it",
				"a route in the Gateway's namespace serves host %q on plain HTTP, so another namespace's use of %s gives it no TLS",
				h.Name, rival.Listener)
		}
	case standing == unproven && (outranks || h.Unconfirmed):
		h.Doubt.TLS = h.Doubt.TLS || rival.hasTLS()
		h.Doubt.Plain = h.Doubt.Plain || !rival.hasTLS()
	case standing == accepted && rival.hasTLS() == best.hasTLS():
		h.Shadow("keep the host to one of them, or put the one that should decide first",
			"host %q gets its Route from %s, so %s is not exposed", h.Name, best.Listener, rival.Listener)
	}
}

// decideRedirect gives a TLS host Redirect if it has a plain listener too, or a redirect covers it.
func (s *survey) decideRedirect(h *gateway.Host, claims []claim) {
	plain := kube.Filter(claims, func(c claim) bool { return !c.hasTLS() })
	plain = append(plain, kube.Filter(s.covering(h.Name), claim.redirects)...)
	if len(plain) == 0 {
		return
	}
	switch plain[bestStanding(plain)].verdict.standing {
	case accepted:
		h.Redirect = true
	case unproven:
		h.Doubt.Redirect = true
	case refused:
		h.Rejected = true
	}
}
