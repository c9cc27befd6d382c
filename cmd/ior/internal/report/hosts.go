package report

import (
	"bytes"
	"fmt"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file compares what becomes of the requests for each host, before and after. So it does not matter whether a
// Route is edited, replaced, joined by another or taken over.

// admitted holds the verdicts that admit a Route, by host.
type admitted map[string][]simulate.Verdict

// admittedIn puts the Routes that are new first. Of one for the path / and one for no path, a router may choose either,
// and the newcomer is then taken to win.
func (b *builder) admittedIn(state *simulate.State) admitted {
	hosts, verdicts := admitted{}, state.Verdicts()
	names := simulate.Sorted(verdicts)
	sort.SliceStable(names, func(i, j int) bool { return b.Before.Routes[names[i]] == nil && b.Before.Routes[names[j]] != nil })
	for _, name := range names {
		for _, v := range verdicts[name] {
			if v.Admits() {
				hosts[v.Address.Host] = append(hosts[v.Address.Host], v)
			}
		}
	}
	return hosts
}

// site is what one router serves for one host: its own Routes, and then those of the wildcard over it.
type site struct {
	routes    []*route.Route
	exposures []simulate.Exposure
	// own is the first Route for the host itself, if there is one.
	own *route.Route
}

// sitesOf returns a site for each router that would answer for host.
func (a admitted) sitesOf(host string) map[string]*site {
	sites, names := map[string]*site{}, []string{host}
	if over := simulate.WildcardOver(host); over != host {
		names = append(names, over)
	}
	for _, name := range names {
		for _, v := range a[name] {
			if sites[v.Router] == nil {
				sites[v.Router] = &site{}
			}
			s := sites[v.Router]
			s.routes, s.exposures = append(s.routes, v.Route), append(s.exposures, simulate.ExposureOf(v.Route, name))
			if s.own == nil && name == host {
				s.own = v.Route
			}
		}
	}
	return sites
}

// target is the Route that takes a request.
type target struct {
	*route.Route
	simulate.Exposure
}

// entrance is what becomes of the requests for one path. A scheme that reaches no Route has nil.
type entrance struct {
	// redirect is set in place of plain if the router answers plain HTTP with a redirect.
	plain, redirect, secure *target
}

func (s *site) entrance(path string) (e entrance) {
	if i, _ := simulate.Choose(s.exposures, simulate.Request{Secure: true, Path: path}); i >= 0 {
		e.secure = &target{s.routes[i], s.exposures[i]}
	}
	if i, redirected := simulate.Choose(s.exposures, simulate.Request{Path: path}); redirected {
		e.redirect = &target{s.routes[i], s.exposures[i]}
	} else if i >= 0 {
		e.plain = &target{s.routes[i], s.exposures[i]}
	}
	return e
}

// handover is the passing of some requests from one Route to another, or to the same one as it will be.
type handover struct{ from, to *target }

// handovers has an entry for each scheme that is served afterwards. One that is new is compared with the other.
func handovers(was, is entrance) (all []handover) {
	for _, h := range []handover{{first(was.plain, was.redirect, was.secure), is.plain}, {first(was.secure, was.plain), is.secure}} {
		if h.from != nil && h.to != nil {
			all = append(all, h)
		}
	}
	return all
}

func first(targets ...*target) *target {
	for _, t := range targets {
		if t != nil {
			return t
		}
	}
	return nil
}

// eachPath calls compare for every path that the two sites could treat differently, and with its name for a message.
func eachPath(before, after *site, compare func(path string, was, is entrance)) {
	paths := sets.New[string]()
	for _, s := range []*site{before, after} {
		for _, e := range s.exposures {
			paths.Insert(e.Path)
		}
	}
	for _, path := range sets.List(paths) {
		compare(strings.TrimSuffix(path, "/"), before.entrance(path), after.entrance(path))
	}
}

func (b *builder) checkHosts() {
	before, after, moved := b.admittedIn(b.Before), b.admittedIn(b.After), sets.New[string]()
	for _, f := range b.findings {
		if f.Type == RouterMove {
			moved.Insert(f.Route)
		}
	}
	for _, host := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if over := simulate.WildcardOver(host); servedAlike(before[host], after[host]) && servedAlike(before[over], after[over]) {
			continue
		}
		was, is := before.sitesOf(host), after.sitesOf(host)
		if len(is) == 0 {
			b.findRemoved(host, before[host])
		}
		b.checkNewRouters(host, was, is, len(before[host]) > 0, moved)
		b.checkTakeovers(host, was, is)
		b.checkProtection(host, was, is)
	}
}

func servedAlike(before, after []simulate.Verdict) bool {
	same := len(before) == len(after)
	for i := 0; same && i < len(before); i++ {
		was, is := before[i].Route, after[i].Route
		same = before[i].Router == after[i].Router && was.Key() == is.Key() &&
			was.Labels[route.GatewayNamespaceLabel] == is.Labels[route.GatewayNamespaceLabel] &&
			bytes.Equal(was.Spec, is.Spec) && labels.Equals(was.Annotations, is.Annotations)
	}
	return same
}

// findRemoved prefers a Route with a source, by which the finding can be waived.
func (b *builder) findRemoved(host string, verdicts []simulate.Verdict) {
	name := verdicts[0].Route.Key()
	for _, v := range verdicts {
		if b.sources[name] == nil && b.sources[v.Route.Key()] != nil {
			name = v.Route.Key()
		}
	}
	b.findFor(b.Before.Routes[name], HostRemoved, fmt.Sprintf("no router would serve %s any more", host))
}

// checkNewRouters finds the routers that get their first Route for a host. If only other routers served the host
// before, that is a move, even though no Route moves. moved names the Routes that have such a finding already.
func (b *builder) checkNewRouters(host string, was, is map[string]*site, hadRoutes bool, moved sets.Set[string]) {
	starts, enters := map[key]sets.Set[string]{}, map[key]sets.Set[string]{}
	for router, s := range is {
		if s.own == nil || was[router] != nil && was[router].own != nil {
			continue
		}
		name := s.own.Key()
		starts[name] = starts[name].Clone().Insert(router)
		if hadRoutes || len(was) > 0 && was[router] == nil {
			enters[name] = enters[name].Clone().Insert(router)
		}
	}
	for _, name := range simulate.Sorted(starts) {
		b.findFor(b.After.Routes[name], NewHost, fmt.Sprintf("router %s would start to serve %s", list(starts[name]), host))
		if enters[name] != nil && !moved.Has(name.String()) {
			b.findMove(b.After.Routes[name], enters[name], fmt.Sprintf("%s enters router %s by this Route", host, list(enters[name])))
		}
	}
}

// checkTakeovers finds the requests that a router would give to another team's Route.
func (b *builder) checkTakeovers(host string, before, after map[string]*site) {
	type takeover struct {
		from, to *route.Route
		path     string
		routers  sets.Set[string]
	}
	var found []*takeover
	known := map[[2]key]*takeover{}
	for _, router := range sets.List(sets.KeySet(before).Intersection(sets.KeySet(after))) {
		eachPath(before[router], after[router], func(path string, was, is entrance) {
			is.plain = first(is.plain, is.redirect)
			for _, h := range handovers(was, is) {
				pair := [2]key{h.from.Key(), h.to.Key()}
				if b.sameTeam(h.from.Route, h.to.Route) {
					continue
				} else if known[pair] == nil {
					known[pair] = &takeover{h.from.Route, h.to.Route, path, sets.New[string]()}
					found = append(found, known[pair])
				}
				known[pair].routers.Insert(router)
			}
		})
	}
	for _, t := range found {
		ours, other := t.from, t.to
		if b.sourceOf(ours) == nil {
			ours, other = other, ours
		}
		how := fmt.Sprintf("from Route %s, in place of Route %s", t.to.Key(), t.from.Key())
		if t.to.Key() == t.from.Key() {
			how = fmt.Sprintf("for %s, in place of %s", b.ownerOf(t.to), b.ownerOf(t.from))
		}
		b.findFor(ours, HostTakeover, fmt.Sprintf("router %s would serve %s%s %s", list(t.routers), host, t.path, how)).rival = b.ownerOf(other)
	}
}

// sameTeam reports whether requests may pass from one Route to another without being taken over.
func (b *builder) sameTeam(from, to *route.Route) bool {
	giver, taker := b.ownerOf(from), b.ownerOf(to)
	oneTeam := giver.Namespace == taker.Namespace || b.rulesFor(to).Owners.HasAll(giver.Namespace, taker.Namespace)
	switch ofGateway := giver.Kind == "Gateway"; {
	case ofGateway == (taker.Kind == "Gateway"):
		return oneTeam
	case ofGateway:
		// Someone adds a Route of their own beside the Gateway's, as for one path.
		return b.After.Routes[from.Key()] != nil && (oneTeam || from.Namespace == to.Namespace)
	}
	// A Gateway's Route may only get back what such a Route had.
	return b.Before.Routes[to.Key()] != nil && (oneTeam || from.Namespace == to.Namespace)
}
