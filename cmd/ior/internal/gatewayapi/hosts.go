package gatewayapi

import (
	"fmt"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Describe returns the Gateway with its hosts. The controller, its live reads and the commands all come here.
func (g *Gateway) Describe(around Surroundings) *gateway.Source {
	s, source := g.survey(around), g.Source
	source.Warnings = append([]route.Warning(nil), source.Warnings...)
	unread := s.unread()
	source.Unread = unread.describe()

	for _, name := range s.declared() {
		claims := s.ranked(name)
		h, objection := s.decide(name, claims)
		if h != nil {
			unread.castDoubt(h)
			source.Hosts = append(source.Hosts, *h)
		}
		if objection != nil && source.OptedOut == "" {
			source.Warnings = append(source.Warnings, route.Warning{
				Reason: route.ReasonHostNotAccepted, Host: name, Remedy: objection.remedy,
				Message: fmt.Sprintf("%s, so it does not serve host %.300q", objection.objection, name),
			})
		}
	}
	return &source
}

// declared returns the hostnames that could get a Route, by their first listener and then by name.
func (s *survey) declared() []string {
	first := map[string]int{}
	for name, claims := range s.claims {
		for _, c := range claims {
			// A redirect with no hostname of its own is there for other routes' hosts.
			if name == gateway.AnyHost || c.redirects() && len(c.route.hostnames) == 0 {
				continue
			}
			if order, seen := first[name]; !seen || c.order < order {
				first[name] = c.order
			}
		}
	}
	names := sets.List(sets.KeySet(first))
	sort.SliceStable(names, func(i, j int) bool { return first[names[i]] < first[names[j]] })
	return names
}

// ranked returns the claims on a host, with the one that should decide first. A Route has one port, so TLS wins, and
// the router redirects to it. Then the namespace that had the host first wins, so that no other can draw its
// traffic to another port. The Gateway's own namespace always had it first.
func (s *survey) ranked(name string) []claim {
	claims := append([]claim(nil), s.claims[name]...)
	if onlyRedirect(claims) {
		// The redirect leads to whatever takes the host with TLS.
		for _, c := range s.covering(name) {
			if c.hasTLS() {
				claims = append(claims, c)
			}
		}
	}
	seniority := map[string]time.Time{s.gateway.Namespace: {}}
	for _, c := range claims {
		namespace, since := c.claimant()
		if oldest, seen := seniority[namespace]; !seen || since.Before(oldest) {
			seniority[namespace] = since
		}
	}
	tlsFirst := !s.ownerServesPlain(claims)
	sort.Slice(claims, func(i, j int) bool {
		a, b := claims[i], claims[j]
		ofA, _ := a.claimant()
		ofB, _ := b.claimant()
		switch {
		case a.hasTLS() != b.hasTLS():
			return a.hasTLS() == tlsFirst
		case !seniority[ofA].Equal(seniority[ofB]):
			return seniority[ofA].Before(seniority[ofB])
		case a.order != b.order:
			return a.order < b.order
		}
		return a.verdict.objection < b.verdict.objection
	})
	return claims
}

// ownerServesPlain reports whether the Gateway's own namespace serves a host on plain HTTP, and not with TLS. Another
// namespace's claim with TLS would then have the router redirect all of the owner's traffic to it.
func (s *survey) ownerServesPlain(claims []claim) bool {
	serves := false
	for _, c := range claims {
		switch namespace, _ := c.claimant(); {
		case namespace != s.gateway.Namespace:
		case c.hasTLS():
			return false
		case c.route != nil && !c.redirects() && c.verdict.standing != refused:
			serves = true
		}
	}
	return serves
}

// onlyRedirect reports whether a host has routes, which all redirect it, and no listener with TLS.
func onlyRedirect(claims []claim) bool {
	some := false
	for _, c := range claims {
		if c.hasTLS() || c.route != nil && !c.redirects() {
			return false
		}
		some = some || c.route != nil
	}
	return some
}

// decide returns the host, or nil if every claim is refused. It also returns the objection, if any, that keeps the
// host from the listener that should decide.
func (s *survey) decide(name string, claims []claim) (*gateway.Host, *verdict) {
	winner := 0
	for i, c := range claims {
		if c.verdict.standing < claims[winner].verdict.standing {
			winner = i
		}
	}
	best := claims[winner]
	if best.verdict.standing == refused {
		return nil, &best.verdict
	}

	h := &gateway.Host{
		Name: name, Protocol: best.protocol(), Port: best.Port, NoReencrypt: s.gateway.noReencrypt(&best.listener),
		Unconfirmed: best.verdict.standing != accepted,
	}
	var objection *verdict
	if best.verdict.objection != "" {
		objection = &best.verdict
	}
	shadowed := sets.New[*merged]()
	for i, c := range claims {
		sameSort := c.hasTLS() == best.hasTLS()
		if sameSort && c.Port == best.Port {
			continue
		}
		switch standing := c.verdict.standing; {
		case standing == accepted && sameSort && !shadowed.Has(c.merged):
			shadowed.Insert(c.merged)
			h.Shadowed = append(h.Shadowed, fmt.Sprintf("host %q gets its Route from %s, so %s is not exposed; "+
				"put the listener that should decide first", name, &best.listener, &c.listener))
		case standing != refused && c.hasTLS() && !best.hasTLS() && i > winner:
			// The owner's route may be a passing one, as for a certificate's challenge.
			h.Doubt.TLS = true
			if standing == accepted && !shadowed.Has(c.merged) {
				shadowed.Insert(c.merged)
				h.Shadowed = append(h.Shadowed, fmt.Sprintf("the Gateway's own namespace serves host %q on plain HTTP, "+
					"so another's claim on %s gives it no TLS; make the plain route a redirect, or remove it", name, &c.listener))
			}
		case standing == unproven && (i < winner || h.Unconfirmed):
			h.Doubt.TLS, h.Doubt.Plain = h.Doubt.TLS || c.hasTLS(), h.Doubt.Plain || !c.hasTLS()
		case standing == refused && i < winner:
			h.Rejected = true
		}
		if i < winner && objection == nil && c.verdict.objection != "" {
			objection = &claims[i].verdict
		}
	}
	if best.hasTLS() {
		s.decideRedirect(h, claims)
	}
	for _, hostname := range gateway.Covering(name) {
		h.MayRegain = h.MayRegain || !h.Redirect && s.open.Has(opening{hostname: hostname, tls: !best.hasTLS()})
	}
	return h, objection
}

// decideRedirect gives a TLS host Redirect if it has a plain listener too, or a redirect covers it.
func (s *survey) decideRedirect(h *gateway.Host, claims []claim) {
	standings := sets.New[standing]()
	for _, c := range claims {
		if !c.hasTLS() {
			standings.Insert(c.verdict.standing)
		}
	}
	for _, c := range s.covering(h.Name) {
		if c.redirects() {
			standings.Insert(c.verdict.standing)
		}
	}
	switch {
	case standings.Has(accepted):
		h.Redirect = true
	case standings.Has(unproven):
		h.Doubt.Redirect = true
	case standings.Has(refused):
		h.Rejected = true
	}
}
