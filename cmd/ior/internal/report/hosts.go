package report

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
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

// target is a Route as a router serves it.
type target struct {
	*route.Route
	simulate.Exposure
}

// site is what one router serves for one host: the host's own Routes, and then those of the wildcard over it.
type site []*target

// sitesOf returns a site for each router that would answer for host.
func (a admitted) sitesOf(host string) map[string]site {
	sites := map[string]site{}
	for _, name := range slices.Compact([]string{host, simulate.WildcardOver(host)}) {
		for _, v := range a[name] {
			sites[v.Router] = append(sites[v.Router], &target{v.Route, simulate.ExposureOf(v.Route, name)})
		}
	}
	return sites
}

// hasOwn reports whether the site has a Route for host itself.
func (s site) hasOwn(host string) bool { return len(s) > 0 && s[0].Host == host }

// entrance is what becomes of the requests for one path. A scheme that reaches no Route has nil.
type entrance struct {
	// redirect is set in place of plain if the router answers plain HTTP with a redirect.
	plain, redirect, secure *target
}

func (s site) entrance(path string) (e entrance) {
	exposures := kube.Map(s, func(t *target) simulate.Exposure { return t.Exposure })
	if i, _ := simulate.Choose(exposures, simulate.Request{Secure: true, Path: path}); i >= 0 {
		e.secure = s[i]
	}
	if i, redirected := simulate.Choose(exposures, simulate.Request{Path: path}); redirected {
		e.redirect = s[i]
	} else if i >= 0 {
		e.plain = s[i]
	}
	return e
}

// comparison is what becomes of the requests for one host and path on one router, before and after.
type comparison struct {
	router, address string
	was, is         entrance
	// entered is set if the host is new on the router, so that was is from another.
	entered bool
}

// compare has an entry for every path that the sites of a host could treat differently.
func compare(host string, before, after map[string]site) (all []comparison) {
	pathOf := func(t *target) string { return t.Path }
	for _, router := range kube.SortedKeys(after) {
		// A router that the host enters is held to what each of the earlier ones did.
		earlier, entered := []string{router}, before[router] == nil
		if entered {
			earlier = kube.SortedKeys(before)
		}
		for _, name := range earlier {
			was, is := before[name], after[router]
			for _, path := range sets.List(sets.New(kube.Map(was, pathOf)...).Insert(kube.Map(is, pathOf)...)) {
				all = append(all, comparison{router, host + strings.TrimSuffix(path, "/"), was.entrance(path), is.entrance(path), entered})
			}
		}
	}
	return all
}

// handover is the passing of some requests from one Route to another, or to the same one as it will be.
type handover struct{ from, to *target }

func (h handover) names() [2]key { return [2]key{h.from.Key(), h.to.Key()} }

// handovers has an entry for each scheme that is served afterwards. One that is new is compared with the other.
func handovers(was, is entrance) []handover {
	all := []handover{{kube.Or(was.plain, was.redirect, was.secure), is.plain}, {kube.Or(was.secure, was.plain), is.secure}}
	return kube.Filter(all, func(h handover) bool { return h.from != nil && h.to != nil })
}

func (b *builder) checkHosts() {
	before, after, moved := b.admittedIn(b.Before), b.admittedIn(b.After), sets.New[string]()
	for _, f := range b.findings {
		if f.Type == RouterMove {
			moved.Insert(f.Route)
		}
	}
	for _, host := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		over := simulate.WildcardOver(host)
		if slices.EqualFunc(before[host], after[host], servesAlike) && slices.EqualFunc(before[over], after[over], servesAlike) {
			continue
		}
		was, is := before.sitesOf(host), after.sitesOf(host)
		if len(is) == 0 {
			// A Route with a source is preferred, since the finding can be waived by that.
			ours, _ := kube.Find(before[host], func(v simulate.Verdict) bool { return b.sources[v.Route.Key()] != nil })
			b.findFor(kube.Or(ours.Route, before[host][0].Route), HostRemoved, "no router would serve %s any more", host)
		}
		b.checkNewRouters(host, was, is, len(before[host]) > 0, moved)
		comparisons := compare(host, was, is)
		b.checkTakeovers(comparisons)
		for _, c := range comparisons {
			b.checkProtection(c.address, c.was, c.is)
		}
	}
}

func servesAlike(before, after simulate.Verdict) bool {
	was, is := before.Route, after.Route
	return before.Router == after.Router && was.Key() == is.Key() &&
		was.Labels[route.GatewayNamespaceLabel] == is.Labels[route.GatewayNamespaceLabel] &&
		bytes.Equal(was.Spec, is.Spec) && maps.Equal(was.Annotations, is.Annotations)
}

// checkNewRouters finds the routers that get their first Route for a host. If only other routers served the host
// before, that is a move, even though no Route moves. moved names the Routes that have such a finding already.
func (b *builder) checkNewRouters(host string, was, is map[string]site, hadRoutes bool, moved sets.Set[string]) {
	starts, enters := map[key]sets.Set[string]{}, map[key]sets.Set[string]{}
	for router, s := range is {
		if !s.hasOwn(host) || was[router].hasOwn(host) {
			continue
		}
		name := s[0].Key()
		starts[name] = starts[name].Clone().Insert(router)
		if hadRoutes || len(was) > 0 && was[router] == nil {
			enters[name] = enters[name].Clone().Insert(router)
		}
	}
	for _, name := range simulate.Sorted(starts) {
		b.findFor(b.After.Routes[name], NewHost, "router %s would start to serve %s", list(starts[name]), host)
		if enters[name] != nil && !moved.Has(name.String()) {
			b.findMove(b.After.Routes[name], enters[name], fmt.Sprintf("%s enters router %s by this Route", host, list(enters[name])))
		}
	}
}

// checkTakeovers finds the requests that a router would give to another team's Route.
func (b *builder) checkTakeovers(comparisons []comparison) {
	type takeover struct {
		handover
		address string
	}
	var found []takeover
	routersOf := map[[2]key]sets.Set[string]{}
	for _, c := range comparisons {
		c.is.plain = kube.Or(c.is.plain, c.is.redirect)
		for _, h := range handovers(c.was, c.is) {
			if c.entered || b.sameTeam(h.from.Route, h.to.Route) {
				continue
			}
			if routersOf[h.names()] == nil {
				found = append(found, takeover{h, c.address})
			}
			routersOf[h.names()] = routersOf[h.names()].Clone().Insert(c.router)
		}
	}
	for _, t := range found {
		ours, other := t.from.Route, t.to.Route
		how := fmt.Sprintf("from Route %s, in place of Route %s", other.Key(), ours.Key())
		if other.Key() == ours.Key() {
			how = fmt.Sprintf("for %s, in place of %s", b.ownerOf(other), b.ownerOf(ours))
		}
		if b.sourceOf(ours) == nil {
			ours, other = other, ours
		}
		b.findFor(ours, HostTakeover, "router %s would serve %s %s", list(routersOf[t.names()]), t.address, how).rival = b.ownerOf(other)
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

// checkProtection finds each protection that the requests for an address had, and will lack.
func (b *builder) checkProtection(address string, was, is entrance) {
	lose := func(from, to *target, text string) {
		b.findOnce(Finding{
			Type: ProtectionLost, Source: b.sourceOf(from.Route), Route: from.Key().String(),
			Message: address + " " + text, rival: b.ownerOf(to.Route),
		})
	}
	switch from, to := was.secure, is.secure; {
	case from == nil, to == nil && is.plain == nil:
	case to == nil:
		lose(from, is.plain, "would lose its TLS, and be served over plain HTTP alone")
	default:
		if was.redirect != nil && is.redirect == nil {
			lose(from, to, "would lose its redirect from HTTP to HTTPS")
		} else if was.plain == nil && is.plain != nil {
			lose(from, is.plain, "is served over TLS alone, and would be served over plain HTTP too")
		}
		if from.EncryptsToBackend() && !to.EncryptsToBackend() {
			lose(from, to, "would lose its TLS between the router and the Service")
		}
		// An exported manifest has no certificate, and applying it keeps the Route's.
		exported := route.IsReleased(to.Route) && !route.IsReleased(from.Route) && from.TLS == to.TLS
		if from.Certificate && !to.Certificate && !exported {
			lose(from, to, "would lose its certificate, and get the router's default one")
		}
	}
	for _, h := range handovers(was, is) {
		if text := allowlistLoss(h.from, h.to); text != "" {
			lose(h.from, h.to, text)
		}
		if !rateLimits(h.to).IsSuperset(rateLimits(h.from)) {
			lose(h.from, h.to, "would lose its rate limit")
		}
		// A router cannot add a header to a connection that it passes through.
		passedThrough := h.to.TLS == routev1.TLSTerminationPassthrough && h.from.TLS != "" && h.from.TLS != h.to.TLS
		if hasHSTS(h.from) && (passedThrough || !hasHSTS(h.to)) {
			lose(h.from, h.to, "would lose its HSTS header")
		}
	}
}

func allowlistLoss(from, to *target) string {
	was, is := from.Allowlist, to.Allowlist
	if from.AllowlistIgnored && !to.AllowlistIgnored {
		was = writtenAllowlist(from.Annotations) // some routers can read what others cannot, so it may have been working
	}
	switch {
	case was.Covers(is):
		return ""
	case to.AllowlistIgnored:
		return "would lose its allowlist, as " + route.WhyIgnored
	case len(is) == 0:
		return "would lose its allowlist"
	}
	return fmt.Sprintf("would take addresses in %s that its allowlist refuses now", route.Some(is.Beyond(was).Strings()))
}

// writtenAllowlist returns the addresses under both names of the allowlist, whether or not a router can read them.
func writtenAllowlist(annotations map[string]string) route.Allowlist {
	return route.AddressesIn(annotations[route.AllowlistAnnotation] + " " + annotations[route.WhitelistAnnotation])
}

// rateLimits names the annotations that a router acts on. It ignores a limit that is not a number.
func rateLimits(t *target) sets.Set[string] {
	const rateLimitAnnotation = "haproxy.router.openshift.io/rate-limit-connections"
	if on, _ := strconv.ParseBool(t.Annotations[rateLimitAnnotation]); !on {
		return nil
	}
	limits := sets.New(rateLimitAnnotation)
	for _, suffix := range []string{".concurrent-tcp", ".rate-tcp", ".rate-http"} {
		if _, err := strconv.Atoi(t.Annotations[rateLimitAnnotation+suffix]); err == nil {
			limits.Insert(rateLimitAnnotation + suffix)
		}
	}
	return limits
}

// lastingHSTS matches a header that a browser remembers, which it does not with a max-age of 0.
var lastingHSTS = regexp.MustCompile(`(?i)\bmax-age="?0*[1-9]`)

func hasHSTS(t *target) bool {
	return lastingHSTS.MatchString(t.Annotations["haproxy.router.openshift.io/hsts_header"])
}
