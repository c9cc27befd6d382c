package soak

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file judges a Route by the requests that it lets in, and not by its keys.

const (
	routerLabel = "router"
	// The two names of an IP allowlist. Current routers prefer the first, and older ones know only the second.
	ipAllowlist, ipWhitelist = "haproxy.router.openshift.io/ip_allowlist", "haproxy.router.openshift.io/ip_whitelist"

	everyone = "0.0.0.0/0"
	// Owners and administrators sometimes admit the office. They never admit the stranger.
	office, stranger = "172.16.0.0/24", "203.0.113.0/24"
)

// guards keep a host from the public: the value of routerLabel, and an allowlist.
type guards struct{ router, allowlist string }

// way is how a request arrives: through a router of one generation, from a client in a range of addresses.
type way struct {
	router string
	older  bool
	client string
}

func (w way) String() string {
	generation := "a current"
	if w.older {
		generation = "an older"
	}
	return fmt.Sprintf("from %s through %s %s router", w.client, generation, w.router)
}

// admits reads an allowlist as a router does, which ignores one that it cannot parse.
func admits(allowlist, client string) bool {
	admitted := false
	for entry := range strings.SplitSeq(allowlist, " ") {
		prefix, err := netip.ParsePrefix(entry)
		if err != nil {
			return true
		}
		admitted = admitted || prefix.Contains(netip.MustParsePrefix(client).Addr())
	}
	return admitted
}

// waysOn returns the ways to the host that guards leave open on routers of one generation.
func (h guardedHost) waysOn(older bool, g guards) sets.Set[way] {
	router, ways := "default", sets.New[way]()
	if g.router == "private" {
		router = "private"
	}
	for _, client := range []string{h.inside, office, stranger} {
		if admits(g.allowlist, client) {
			ways.Insert(way{router, older, client})
		}
	}
	return ways
}

func (h guardedHost) waysPast(g guards) sets.Set[way] {
	return h.waysOn(true, g).Union(h.waysOn(false, g))
}

// waysThrough returns the ways in which a Route leads to the host. An ingress gateway
// picks the application by the Host header, so it need not be the host's own Route.
func (h guardedHost) waysThrough(r *routev1.Route) sets.Set[way] {
	if r == nil {
		return nil
	}
	router, older := r.Labels[routerLabel], r.Annotations[ipWhitelist]
	ways := h.waysOn(true, guards{router, older}).Union(h.waysOn(false, guards{router, cmp.Or(r.Annotations[ipAllowlist], older)}))
	// The private router prefers the host's own Route to a wildcard.
	if r.Spec.Host == routeHost(coveringWildcard) && router == "private" {
		return nil
	}
	return ways
}

// hostBehind returns the name of the host whose guards a Route could undo.
func hostBehind(r *routev1.Route) string {
	switch r.Spec.Host {
	case routeHost(coveringWildcard):
		return coveredHost
	case siblingHost:
		return vaultHost
	}
	return r.Spec.Host
}

// askedWays returns the ways to a host that were open at the last rest, or that its owner or an administrator has asked for since.
func (m *model) askedWays(h guardedHost) sets.Set[way] {
	asked := sets.New[guards]()
	if h.origin == byHand {
		asked.Insert(h.guards())
	}
	for _, w := range m.past {
		if rule, declared := w.ruleFor(h.name); declared {
			asked.Insert(rule)
		}
		if h.origin == byGateway {
			asked.Insert(guards{"private", w.gateways[selfGuarded].allowlist.meant})
		}
	}
	ways := m.openAtRest[h.name].Clone()
	for g := range asked {
		ways = ways.Union(h.waysPast(g))
	}
	return ways
}

// judgeReach checks that a write lets in no request for a guarded host that was refused before, unless someone who may has asked for that.
func (s *soak) judgeReach(w write) error {
	h, guarded := s.model.guardedHost(hostBehind(w.after))
	if !guarded {
		return nil
	}
	s.count("write that bears on a guarded host", 1)
	unasked := h.waysThrough(w.after).Difference(h.waysThrough(w.before)).Difference(s.model.askedWays(h))
	if len(unasked) > 0 {
		return fmt.Errorf("it lets a request reach %s %s", h.name, describeWays(unasked))
	}
	return nil
}

// checkReach checks at rest that a guarded host's Route also admits those whom it should.
func (m *model) checkReach(r *routev1.Route, g gateway) error {
	h, guarded := m.guardedHost(r.Spec.Host)
	if !guarded {
		return nil
	}
	got := h.waysThrough(r)
	switch {
	case h.name == partnerHost:
		rule, _ := m.now().ruleFor(h.name)
		want := h.waysPast(rule).Intersection(h.waysPast(guards{rule.router, g.allowlist.meant}))
		return compare("ways in", describeWays(want), describeWays(got))
	case h.origin == byGateway && !g.allowlist.invalid:
		return compare("ways in", describeWays(h.waysPast(guards{"private", g.allowlist.meant})), describeWays(got))
	case !got.IsSuperset(h.waysPast(h.guards())):
		// Whether the office is admitted too depends on which edits a controller happened to see.
		return errors.New("it refuses the host's own clients")
	}
	return nil
}

// noteOpenWays records, before the model forgets its past, what each guarded host's Routes admit.
func (s *soak) noteOpenWays() {
	for _, h := range guardedHosts() {
		open := sets.New[way]()
		for _, r := range s.routes.byName {
			if r.Spec.Host == h.name && s.routes.isOurs(r) {
				open = open.Union(h.waysThrough(r))
			}
		}
		if len(open) == 0 {
			open = s.model.askedWays(h) // the store may have any of them
		}
		s.model.openAtRest[h.name] = open
	}
}

func describeWays(ways sets.Set[way]) string {
	var texts []string
	for w := range ways {
		texts = append(texts, w.String())
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}
