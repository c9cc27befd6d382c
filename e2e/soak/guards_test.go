package soak

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	routerLabel = "router"
	// The two names of an IP allowlist. Where a Route has both, current routers read the first.
	ipAllowlist, ipWhitelist = "haproxy.router.openshift.io/ip_allowlist", "haproxy.router.openshift.io/ip_whitelist"
	everyone                 = "0.0.0.0/0"
)

// Each app has a site: some guarded hosts, which pass between the Gateways named site<n>.
const siteHosts, siteGateways = 3, 4

var (
	// renamer has one guarded host, whose name keeps changing.
	renamer = object{"app0", "renamer"}
	// selfGuarded has its guards from the Gateway, so that some policies withhold one.
	selfGuarded = object{"app0", "self-guarded"}
)

const renamedDomain, selfGuardedHost = ".renamed.example.com", "self-guarded.example.com"

func siteHost(namespace string, i int) string {
	return fmt.Sprintf("site%d.%s.example.com", i, namespace)
}

// guards are what keeps a host from the public.
type guards struct{ router, allowlist, termination string }

func guardsOf(r *routev1.Route) guards {
	return guards{r.Labels[routerLabel], cmp.Or(r.Annotations[ipAllowlist], r.Annotations[ipWhitelist]), specOf(r).termination}
}

// guardedHost says whose a host is, and how it is guarded.
type guardedHost struct {
	team string
	guards
}

// guardedHostNamed returns nothing for a host that is not guarded. No two hosts have the same allowlist.
func guardedHostNamed(host string) guardedHost {
	switch {
	case host == selfGuardedHost:
		return guardedHost{selfGuarded.namespace, guards{"private", "192.0.2.0/24", ""}}
	case strings.HasSuffix(host, renamedDomain):
		return guardedHost{renamer.namespace, guards{"private", "198.51.100.0/24", "edge"}}
	}
	for n, namespace := range apps() {
		for i := range siteHosts {
			if host == siteHost(namespace, i) {
				return guardedHost{namespace, guards{"private", fmt.Sprintf("10.%d.%d.0/24", n, i), "edge"}}
			}
		}
	}
	return guardedHost{}
}

// guards returns those that a host must have.
func (s *soak) guards(host string) guards {
	if !s.model.guarded {
		return guards{}
	}
	return guardedHostNamed(host).guards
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
	s.renameHost()
	s.setGateway(selfGuarded, gateway{
		selector: shared, tls: map[string]bool{selfGuardedHost: false},
		labels: labels.Set{routerLabel: "private"}, allowlist: ipWhitelist + ": " + guardedHostNamed(selfGuardedHost).allowlist,
	})
	s.await(s.checkAtRest)
	for _, r := range s.routes.byName {
		s.guard(r)
	}
	s.catchUp()
	s.pulse()
	s.pulse()
	s.model.guarded = true
}

func (s *soak) guard(r *routev1.Route) {
	if host := guardedHostNamed(r.Spec.Host); host.termination != "" {
		s.patchRoute(nameOf(r), fmt.Sprintf("{metadata: {labels: {%s: %s}, annotations: {%s: %s}},"+
			" spec: {tls: {termination: %s, certificate: certificate, key: key-of-%s}}}",
			routerLabel, host.router, ipWhitelist, host.allowlist, host.termination, r.Spec.Host))
	}
}

// judgeGuards checks that no Route for a guarded host ever lacks its guards, and that no key goes astray.
func (s *soak) judgeGuards(w write, c claim) error {
	r := w.after
	host, want, got := guardedHostNamed(r.Spec.Host), s.guards(r.Spec.Host), guardsOf(r)
	ours := c.gateway.namespace == host.team
	switch key := keyOf(r); {
	case key != "" && (!ours || key != "key-of-"+r.Spec.Host):
		return errors.New("it has the private key of another team or host")
	case w.before != nil && keyOf(w.before) != "" && key != keyOf(w.before):
		return errors.New("its private key changed")
	case want == guards{}:
		return nil
	case !ours:
		// Another team's Route gets a label only while a Route has it.
		got.router = want.router
	}
	s.count("write to a guarded Route", 1)
	return compare("guards", want, got)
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
	g.labels = s.relabelled(g.labels)
	if g.labels[routerLabel] = pick(s, []string{"", "", "public", "private"}); g.labels[routerLabel] == "" {
		delete(g.labels, routerLabel)
	}
	g.allowlist = pick(s, []string{"", "", ipAllowlist + ": " + everyone, ipWhitelist + ": " + everyone})
	s.setGateway(name, g)

	// A Route that came back after a restart has no key, until the administrator gives it one again.
	for host := range g.tls {
		if r := s.routeFor(claim{name, host}); r != nil && keyOf(r) == "" {
			s.guard(r)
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
