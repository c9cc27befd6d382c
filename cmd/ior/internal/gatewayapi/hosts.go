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

	for _, l := range s.listeners {
		if l.routable() {
			source.Servers = append(source.Servers, gateway.Server{Hostnames: []string{l.Hostname}, Port: l.Port, Protocol: l.protocol()})
		}
	}
	for _, name := range s.declared() {
		claims := s.ranked(name)
		h, objection := s.decide(name, claims)
		if h != nil {
			unread.castDoubt(h)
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

// declared returns the hostnames that could get a Route, by their first listener and then by name.
func (s *survey) declared() []string {
	first := map[string]int{}
	for name, claims := range s.claims {
		if s.only != nil && !s.only.Has(name) {
			continue
		}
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

// ranked returns the claims on a host, best first. A Route has only one port, so a claim with TLS comes first, and the
// router redirects plain HTTP to it. Next comes the namespace that has had the host longest, so that no newer one can
// draw its traffic to another port. The Gateway's own namespace counts as the oldest.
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

// decide returns the host as the best claim with the best standing has it, or nil if every claim is refused. It also
// returns the objection, if any, that a status has to that claim or to a better one on another port.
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
	for _, hostname := range gateway.Covering(name) {
		h.MayRegain = h.MayRegain || !h.Redirect && s.open.Has(opening{hostname: hostname, tls: !best.hasTLS()})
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
				h.Name, &rival.listener)
		}
	case standing == unproven && (outranks || h.Unconfirmed):
		h.Doubt.TLS = h.Doubt.TLS || rival.hasTLS()
		h.Doubt.Plain = h.Doubt.Plain || !rival.hasTLS()
	case standing == accepted && rival.hasTLS() == best.hasTLS():
		h.Shadow("keep the host to one of them, or put the one that should decide first",
			"host %q gets its Route from %s, so %s is not exposed", h.Name, &best.listener, &rival.listener)
	}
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
