package planner

import (
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// A router guards a Route, but the ingress gateway behind it picks the application by the Host header. A side door is
// another way to the same port of the gateway that reaches a guarded host from where its own Route refuses requests.
// This file keeps the Gateway's own Routes from being doors, and sidedoors.go finds the doors that there are.

// door says how a request would get in, and what to do about it. It names nothing of another team's.
type door struct{ how, remedy string }

var (
	siblingDoor = door{
		how:    "a client could give its name in SNI, and in Host that of a guarded host which the same TLS server answers",
		remedy: "give each host a TLS server of its own, with no wildcard server in the same Gateway, or guard both alike",
	}
	wildcardDoor = door{
		how:    "it covers a guarded host on the same gateway port, and a router that lacks that host's Route would fall back to the wildcard",
		remedy: "name the hosts in place of the wildcard, guard the wildcard as well, or use another ingress gateway",
	}
)

func mayBeDoor(r *route.Route) bool {
	spec := route.SpecOf(r)
	return isPassthrough(spec) || route.IsWildcard(spec)
}

// doorThrough returns the door that a Route for r's host would be, or nil.
func (g *guarder) doorThrough(r *row, through *route.Route) *door {
	if isPassthrough(route.SpecOf(through)) {
		on := g.routersOf(through)
		for _, server := range g.servers().For(r.hostname()) {
			for _, e := range g.guardedBehind()[server] {
				if e.hostname != r.hostname() && e.opens(through, on) {
					return &siblingDoor
				}
			}
		}
	}
	opened := func(e exposure) bool { return g.opensAsWildcard(e, through) }
	if r.wildcard && g.routersOf(through).Len() > 0 && slices.ContainsFunc(g.guardedUnder(r, through), opened) {
		return &wildcardDoor
	}
	return nil
}

// guardedBehind returns, for each of the Gateway's servers that ends TLS, the distinct exposures of the guarded hosts that it answers.
func (g *guarder) guardedBehind() map[*gateway.Server][]exposure {
	if g.byServer != nil {
		return g.byServer
	}
	g.byServer = map[*gateway.Server][]exposure{}
	seen := sets.New[question]()
	for _, e := range g.guardedHosts() {
		for _, server := range g.servers().Covering(e.hostname) {
			if q := (question{server: server, exposure: e.signature()}); server.Protocol == gateway.TerminatedTLS && !seen.Has(q) {
				seen.Insert(q)
				g.byServer[server] = append(g.byServer[server], e)
			}
		}
	}
	return g.byServer
}

// servers returns the index of the Gateway's servers, which it builds when it is first needed.
func (v *view) servers() gateway.ServerIndex {
	if v.serverIndex == nil {
		v.serverIndex = v.Source.IndexServers()
	}
	return v.serverIndex
}

// guardedHosts returns the exposures of the Gateway's own guarded hosts, whether or not they get a Route.
func (g *guarder) guardedHosts() []exposure {
	if g.ownHosts != nil {
		return g.ownHosts
	}
	g.ownHosts = []exposure{}
	for i := range g.rows {
		r := &g.rows[i]
		if r.state != following && r.state != obsolete && r.state != leftAlone {
			continue
		}
		var e exposure
		if own := r.outcome(); own != nil {
			e = g.exposureOf(r.hostname(), own, g.guardsOf(own), r.rule)
			e.routes = []*route.Route{own}
		} else {
			blank := &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: kube.Or(r.namespace(), g.Gateway.Namespace)}}
			e = g.exposureWithoutRoute(r.host, g.Source, blank)
		}
		if last := len(g.ownHosts) - 1; last >= 0 && g.ownHosts[last].hostname == e.hostname {
			e.routes = append(e.routes, g.ownHosts[last].routes...)
			g.ownHosts[last].routes = e.routes
		}
		if e.isGuarded() {
			g.ownHosts = append(g.ownHosts, e)
		}
	}
	return g.ownHosts
}

// exposureWithoutRoute returns what guards a host that has no Route: its rule, what is remembered of it, and its
// Gateway's own keys if that is in this one's namespace. One tenant's own guards never block another.
func (v *view) exposureWithoutRoute(h *host, source *gateway.Source, like *route.Route) exposure {
	guarded := guardSet{}
	if source.Namespace == v.Gateway.Namespace {
		guarded = v.guardsAmong(route.Additions{Labels: kube.Omit(source.Labels, maps.Keys(h.rule.Labels)...), Annotations: source.Annotations})
		if text, asked := guarded[route.AllowlistAnnotation]; asked {
			list, fault := readList(text)
			if fault != "" {
				list = route.Nobody
			}
			guarded[route.AllowlistAnnotation] = h.rule.Allowlist.Intersect(list).String()
		}
	}
	if m, found := kube.Find(v.memoriesOf(h.id), func(m route.Memory) bool { return m.Route.Namespace == like.Namespace }); found {
		maps.Copy(guarded, v.guardsAmong(m.Additions))
	}
	return v.exposureOf(h.hostname(), like, guarded, h.rule)
}

// guardedUnder returns the exposures of the guarded hosts that a wildcard Route for r covers and could reach.
func (g *guarder) guardedUnder(r *row, through *route.Route) (found []exposure) {
	domain := route.DomainOf(r.hostname())
	covered := func(hostname string) bool { return hostname != r.hostname() && route.DomainOf(hostname) == domain }
	found = kube.Filter(g.guardedHosts(), func(e exposure) bool { return covered(e.hostname) })

	routes, _ := g.Cluster.Routes(route.InDomain(domain))
	byOwner := map[ownedHost][]*route.Route{}
	// A tenant can forge a Route in its own namespace, so only those beside the wildcard's, or in a trusted one, count.
	for _, other := range kube.Filter(routes, isGenerated) {
		if g.Trusted.Has(other.Namespace) || other.Namespace == through.Namespace {
			owner, _ := route.GatewayOf(other, route.Generator(other))
			byOwner[ownedHost{owner, route.HostOf(other)}] = append(byOwner[ownedHost{owner, route.HostOf(other)}], other)
		}
	}

	for _, source := range g.Cluster.Gateways(route.InDomain(domain)) {
		var servers gateway.ServerIndex
		for _, from := range source.Hosts {
			if source.Key() == g.Gateway || !covered(gateway.Hostname(from.Name)) {
				continue
			}
			h := newHost(from, source.Namespace)
			h.routes, h.rule = byOwner[ownedHost{source.Key(), h.id}], g.Rules.For(h.hostname(), source.Namespace)
			e := g.exposureOfOthers(h, source, through)
			switch {
			case !e.isGuarded():
				continue
			case !g.knowsPodsOf(through) && (len(h.routes) == 0 || h.hasRouteIn(through.Namespace)):
				found = append(found, e) // nothing shows that it leads elsewhere
				continue
			case !g.sharesGateway(source, r) && !g.leadsBeside(h.routes, through):
				continue
			}
			if servers == nil {
				servers = source.IndexServers()
			}
			if g.placement.portsOfServers(through, servers.Covering(h.hostname())).HasAny(g.placement.portsBehind(through)...) {
				found = append(found, e)
			}
		}
	}
	g.shareRoutes(found)
	// The wildcard's own server answers for a host that a rule guards and no Gateway has yet.
	for _, hostname := range g.Rules.NamedIn(domain) {
		if e := g.exposureOf(hostname, through, nil, g.Rules.For(hostname, g.Gateway.Namespace)); e.isGuarded() && !g.isAskedFor(hostname) {
			found = append(found, e)
		}
	}
	return found
}

// shareRoutes gives a host without Routes the guarded ones that another Gateway has for its name, in a trusted namespace. A
// router prefers those to a wildcard whoever asked for them, so a Gateway that is refused a host blocks no wildcard.
func (v *view) shareRoutes(hosts []exposure) {
	byName := map[string][]*route.Route{}
	for _, e := range hosts {
		byName[e.hostname] = append(byName[e.hostname], kube.Filter(e.routes, func(r *route.Route) bool { return v.Trusted.Has(r.Namespace) })...)
	}
	for i, e := range hosts {
		if len(e.routes) == 0 {
			hosts[i].routes = byName[e.hostname]
		}
	}
}

// ownedHost is a host of one Gateway.
type ownedHost struct {
	gateway key
	host    string
}

// isAskedFor reports whether some Gateway has a host, and may have it.
func (v *view) isAskedFor(hostname string) bool {
	teams := sets.New[string]()
	routes, _ := v.Cluster.Routes(route.ForHost(hostname))
	for _, r := range kube.Filter(routes, isGenerated) {
		if r.Namespace == teamOf(r) || v.Trusted.Has(r.Namespace) {
			teams.Insert(teamOf(r))
		}
	}
	for _, source := range v.Cluster.Gateways(route.ForHost(hostname)) {
		teams.Insert(source.Namespace)
	}
	if len(v.servers()[hostname]) > 0 {
		teams.Insert(v.Gateway.Namespace)
	}
	return slices.ContainsFunc(teams.UnsortedList(), func(team string) bool { return v.mayHave(team, hostname) })
}

// exposureOfOthers returns the exposure of another Gateway's host, as far as it may block this one.
func (v *view) exposureOfOthers(h *host, source *gateway.Source, like *route.Route) exposure {
	if len(h.routes) == 0 {
		return v.exposureWithoutRoute(h, source, like)
	}
	guarded := guardSet{}
	for _, guard := range v.origins(h.routes[0]) {
		if guard.Origin == route.Added || source.Namespace == v.Gateway.Namespace && !labels.Set(h.rule.Labels).Has(guard.Key) {
			guarded[guard.Key] = guard.Value
		}
	}
	e := v.exposureOf(h.hostname(), h.routes[0], guarded, h.rule)
	e.routes = h.routes
	return e
}

// knowsPodsOf reports whether r leads to Pods that the Gateway selects. If not, the Gateway says nothing of where it leads.
func (v *view) knowsPodsOf(r *route.Route) bool {
	return v.placement.verdicts[route.ServiceOf(r)] == candidate
}

// leadsBeside reports whether any of routes leads to the same Pods as through.
func (v *view) leadsBeside(routes []*route.Route, through *route.Route) bool {
	return slices.ContainsFunc(routes, func(r *route.Route) bool { return r.Namespace == through.Namespace && v.knowsPodsOf(r) })
}
