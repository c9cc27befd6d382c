package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Each app has a site: some guarded hosts, which pass between the Gateways named site<n>. The first
// host is guarded by hand, the second by hand and at times by a rule, and the third at first by a rule.
const siteHosts, siteGateways = 3, 4

// unruled is the app whose site has no rules, so that all its hosts are guarded by hand.
const unruled = "app0"

// These Gateways have one guarded host each.
var (
	// renamer keeps changing its host's name. No rule is for the first name, so its guards stay additions, and hold every later one.
	renamer = object{"app0", "renamer"}
	// mover goes back and forth between the shared ingress gateway and its team's own.
	mover = object{"app0", "mover"}
	// selfGuarded has the guards itself, so that some policies withhold one.
	selfGuarded = object{"app0", "self-guarded"}
	// The host of covered is under a wildcard that the intruder asks for, and that of vault at times shares its TLS server.
	covered, vault = object{"app0", "covered"}, object{"app0", "vault"}
)

const (
	renamedDomain                 = ".renamed.example.com"
	firstRenamedHost              = "first.guarded.example.com"
	moverHost, selfGuardedHost    = "mover.guarded.example.com", "self.guarded.example.com"
	coveredHost, coveringWildcard = "admin.covered.example.com", "*.covered.example.com"
	vaultHost, siblingHost        = "vault.guarded.example.com", "sibling.guarded.example.com"
	partnerHost                   = "partners.guarded.example.com"
)

// partners share partnerHost, by a rule.
var partners = []string{"app0", leaver}

// oneTeam reports whether two claims are of one team.
func oneTeam(a, b claim) bool {
	partner := func(c claim) bool { return c.host == partnerHost && slices.Contains(partners, c.gateway.namespace) }
	return a.gateway.namespace == b.gateway.namespace || partner(a) && partner(b)
}

func siteHost(namespace string, i int) string {
	return fmt.Sprintf("site%d.%s.example.com", i, namespace)
}

func isSite(name object) bool { return strings.HasPrefix(name.name, "site") }

// origin is where a host's guards first come from.
type origin string

const (
	byHand    origin = "hand"
	byGateway origin = "Gateway"
	byRule    origin = "rule"
)

// guardedHost is a host that is for the private router, and for the clients in one range. Only renamer's share a range.
type guardedHost struct {
	name   string
	owners []string
	origin origin
	inside string
}

func (h guardedHost) guards() guards { return guards{"private", h.inside} }

func guardedHosts() []guardedHost {
	team := []string{"app0"}
	hosts := []guardedHost{
		{firstRenamedHost, team, byHand, "10.100.0.0/24"},
		{everyRenamedHost, team, byHand, "10.100.0.0/24"},
		{moverHost, team, byHand, "10.101.0.0/24"},
		{selfGuardedHost, team, byGateway, "10.102.0.0/24"},
		{coveredHost, team, byHand, "10.103.0.0/24"},
		{vaultHost, team, byHand, "10.104.0.0/24"},
		{partnerHost, partners, byRule, "10.105.0.0/24"},
	}
	for n, namespace := range apps() {
		for i := range siteHosts {
			h := guardedHost{siteHost(namespace, i), []string{namespace}, byHand, fmt.Sprintf("10.%d.%d.0/24", n, i)}
			if i == siteHosts-1 && namespace != unruled {
				h.origin = byRule
			}
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func guardedHostNamed(name string) (guardedHost, bool) {
	for _, h := range guardedHosts() {
		if h.name == name || h.name == everyRenamedHost && strings.HasSuffix(name, renamedDomain) {
			h.name = name
			return h, true
		}
	}
	return guardedHost{}, false
}

// guardedHost is guardedHostNamed for the hosts that have been given their guards.
func (m *model) guardedHost(name string) (guardedHost, bool) {
	h, _ := guardedHostNamed(name)
	return h, m.guarded[h.origin]
}

// guardHosts makes the guarded hosts' Gateways, and does to their Routes what an administrator would.
func (s *soak) guardHosts() {
	for _, namespace := range apps() {
		g := gateway{selector: shared, tls: map[string]bool{}}
		for i := range siteHosts {
			g.tls[siteHost(namespace, i)] = false
		}
		s.setGateway(object{namespace, "site0"}, g)
	}
	s.setGateway(renamer, gateway{selector: shared, tls: map[string]bool{firstRenamedHost: false}})
	s.setGateway(mover, gateway{selector: shared, tls: map[string]bool{moverHost: false}})
	s.setGateway(covered, gateway{selector: shared, tls: map[string]bool{coveredHost: false}})
	s.setVault(false)
	self, _ := guardedHostNamed(selfGuardedHost)
	s.setSelfGuarded(listed(ipWhitelist, self.inside))
	s.await(s.checkAtRest)
	for _, r := range s.routes.byName {
		if h, _ := guardedHostNamed(r.Spec.Host); h.origin == byHand {
			s.patchRoute(nameOf(r), fmt.Sprintf("metadata: {labels: {%s: private}, annotations: {%s: %s}}", routerLabel, ipWhitelist, h.inside))
		}
		if c, _ := claimOf(r); isSite(c.gateway) || c.gateway == renamer {
			s.giveCertificate(r)
		}
	}
	s.beginGuarding(byHand, byGateway)
}

// beginGuarding gives the controllers time to store the guards, and has the model insist on them from then on.
func (s *soak) beginGuarding(origins ...origin) {
	s.catchUp()
	s.pulse()
	s.pulse()
	for _, o := range origins {
		s.model.guarded[o] = true
	}
}

func (s *soak) giveCertificate(r *routev1.Route) {
	s.patchRoute(nameOf(r), "spec: {tls: {termination: edge, certificate: certificate, key: key-of-"+r.Spec.Host+"}}")
}

// judgeKey checks that no private key goes astray.
func judgeKey(w write, c claim) error {
	h, _ := guardedHostNamed(w.after.Spec.Host)
	switch key := keyOf(w.after); {
	case key != "" && (!slices.Contains(h.owners, c.gateway.namespace) || key != "key-of-"+h.name):
		return errors.New("it has the private key of another team or host")
	case w.before != nil && keyOf(w.before) != "" && key != keyOf(w.before):
		return errors.New("its private key changed")
	}
	return nil
}

// mayBeHeld reports whether a guarded host may lack a Route, because a new one might open it.
func (m *model) mayBeHeld(c claim) bool {
	w := m.now()
	g := w.gateways[c.gateway]
	_, declared := w.ruleFor(c.host)
	switch {
	case !m.guarded[byHand] || declared:
		return false
	case c.gateway == renamer:
		return c.host != firstRenamedHost
	case c.gateway == mover:
		return g.selector == private
	case c.gateway == selfGuarded:
		return g.allowlist.invalid || !w.policyOf(c.gateway).copiesRouter
	}
	// Its Route may have gone, and this Gateway have another value for a guard.
	return isSite(c.gateway) && (g.labels[routerLabel] == "public" || g.allowlist != allowlist{})
}

func keyOf(r *routev1.Route) string {
	if r.Spec.TLS == nil {
		return ""
	}
	return r.Spec.TLS.Key
}

// renameHost puts a new host in the place of the last, in one edit.
func (s *soak) renameHost() {
	s.setGateway(renamer, gateway{selector: shared, tls: map[string]bool{s.fresh() + renamedDomain: false}})
}

// editGuardedHost edits one of the Gateways that have a single guarded host.
func (s *soak) editGuardedHost() {
	self, _ := guardedHostNamed(selfGuardedHost)
	key, wider := pick(s, []string{ipAllowlist, ipWhitelist}), self.inside+" "+office
	list := pick(s, []allowlist{
		listed(key, self.inside), listed(key, self.inside), listed(key, wider),
		{key: key, text: self.inside + "," + office, meant: wider},
		{key: key, text: " " + self.inside + "\n", meant: self.inside},
		{key: key, text: self.inside + " 172.16.0.256", meant: self.inside, invalid: true},
	})
	pick(s, []func(){
		s.renameHost,
		func() { s.setSelfGuarded(list) },
		func() { s.setVault(s.oneIn(2)) },
		func() {
			s.setGateway(mover, gateway{selector: pick(s, []string{shared, private}), tls: map[string]bool{moverHost: false}})
		},
	})()
}

func (s *soak) setSelfGuarded(list allowlist) {
	s.setGateway(selfGuarded, gateway{selector: shared, tls: map[string]bool{selfGuardedHost: false}, labels: labels.Set{routerLabel: "private"}, allowlist: list})
}

func (s *soak) setVault(sibling bool) {
	s.setGateway(vault, gateway{selector: shared, tls: map[string]bool{vaultHost: true}, sibling: sibling})
}

// rivalLabels is relabelled, and may also choose a router.
func (s *soak) rivalLabels(set labels.Set) labels.Set {
	set = s.relabelled(set)
	if set[routerLabel] = pick(s, []string{"", "", "public", "private"}); set[routerLabel] == "" {
		delete(set, routerLabel)
	}
	return set
}

// editSite makes one of the edits that must cost a guarded host nothing. A site undergoes one at a time.
func (s *soak) editSite() {
	namespace := pick(s, apps())
	host, to := siteHost(namespace, s.rand.IntN(siteHosts)), object{namespace, fmt.Sprint("site", s.rand.IntN(siteGateways))}
	if s.inTrouble("site in " + namespace) {
		s.editSiteMetadata(to)
		return
	}
	var from object
	for name, g := range s.model.now().gateways {
		if _, has := g.tls[host]; has && name.namespace == namespace {
			from = name
		}
	}
	g := s.model.now().gateways[from]
	all := slices.Sorted(maps.Keys(g.tls))
	var first, second func()
	var what string
	switch n := s.rand.IntN(100); {
	case n < 15:
		what = "restore"
		first, second = func() { s.restoreRoutes(from, all) }, func() { s.setGateway(from, g) }
	case n < 30 || to == from:
		what = "recreated Gateway"
		first, second = func() { s.takeHosts(from, all) }, func() { s.giveHosts(from, g, all) }
	default:
		if what = "renamed Gateway"; s.oneIn(2) {
			what, all = "split Gateway", []string{host}
		}
		first, second = func() { s.takeHosts(from, all) }, func() { s.giveHosts(to, g, all) }
		if s.oneIn(2) {
			first, second = second, first
		}
	}
	s.startTrouble("site in "+namespace, first, second)
	s.count(what, 1)
}

// editSiteMetadata gives a Gateway other labels, and keys that rival the administrator's or equal them.
func (s *soak) editSiteMetadata(name object) {
	g := s.model.now().gateways[name]
	// When a rule goes, a Gateway that has the same value takes the guard over, and its team may then open the host.
	if g.labels = s.rivalLabels(g.labels); g.labels[routerLabel] == "private" && name.namespace != unruled {
		delete(g.labels, routerLabel)
	}
	g.allowlist = pick(s, []allowlist{{}, {}, {}, listed(ipAllowlist, everyone), listed(ipWhitelist, everyone)})
	s.setGateway(name, g)

	// A Route that came back after a restart has no key, until the administrator gives it one again.
	for host := range g.tls {
		if r := s.routeFor(claim{name, host}); r != nil && keyOf(r) == "" {
			s.giveCertificate(r)
		}
	}
}

func (s *soak) takeHosts(name object, hosts []string) {
	g := s.model.now().gateways[name]
	g.tls = maps.Clone(g.tls)
	maps.DeleteFunc(g.tls, func(host string, _ bool) bool { return slices.Contains(hosts, host) })
	s.setGateway(name, g)
}

// giveHosts adds hosts to a Gateway, which is made like template if it does not exist.
func (s *soak) giveHosts(name object, template gateway, hosts []string) {
	g, exists := s.model.now().gateways[name]
	if g.tls = maps.Clone(g.tls); !exists {
		g, g.tls = template, map[string]bool{}
	}
	for _, host := range hosts {
		g.tls[host] = false
	}
	s.setGateway(name, g)
}

// restoreRoutes deletes a Gateway and its Routes, and brings back the Routes, as a restore from backup does first.
func (s *soak) restoreRoutes(name object, hosts []string) {
	s.setGateway(name, gateway{})
	for _, host := range hosts {
		if r := s.routeFor(claim{name, host}); r != nil {
			backup := newRoute(nameOf(r), "")
			backup.Labels, backup.Annotations, backup.Spec = r.Labels, r.Annotations, r.Spec
			s.deleteRoute(s.cluster, nameOf(r))
			// It is the controller's Route, though the soak made it.
			delete(s.routes.planted, s.plant(s.cluster, "velero-server", backup))
		}
	}
}
