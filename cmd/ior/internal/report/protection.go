package report

import (
	"bytes"
	"context"
	"fmt"
	"runtime"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// admitted holds the verdicts that admit a Route, by host.
type admitted map[string][]*simulate.Verdict

// site is what one router serves for one host.
type site struct {
	routes    []*route.Route
	exposures []simulate.Exposure
}

// sitesOf returns each router's Routes for host, with those of the wildcard over it.
func (a admitted) sitesOf(host string) map[string]*site {
	sites := map[string]*site{}
	for _, name := range sets.List(sets.New(host, simulate.WildcardOver(host))) {
		for _, v := range a[name] {
			if sites[v.Router] == nil {
				sites[v.Router] = &site{}
			}
			s := sites[v.Router]
			s.routes, s.exposures = append(s.routes, v.Route), append(s.exposures, simulate.ExposureOf(v.Route, name))
		}
	}
	return sites
}

// checkProtection finds the hosts that would still be served, with less protection. It compares what becomes of a
// request, so it does not matter whether a Route is edited, replaced, joined by another or taken over.
func (b *builder) checkProtection(before, after admitted) {
	hosts := sets.List(sets.KeySet(before).Union(sets.KeySet(after)))
	lost := make([][]loss, len(hosts))
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(hosts), func(i int) {
		if host := hosts[i]; !sameProtection(before[host], after[host]) {
			lost[i] = lossesOnRouters(before.sitesOf(host), after.sitesOf(host))
		}
	})
	for i, host := range hosts {
		reported := sets.New[string]()
		for _, l := range lost[i] {
			if !reported.Has(l.text) {
				reported.Insert(l.text)
				b.findForHost(ProtectionLost, l.from.Key(), l.to.Key(), host+l.text)
			}
		}
	}
}

// lossesOnRouters compares one host's sites, which are keyed by router.
func lossesOnRouters(was, is map[string]*site) (all []loss) {
	for _, router := range sets.List(sets.KeySet(is)) {
		// A router that the host enters is held to what each of the earlier ones did.
		earlier := []string{router}
		if was[router] == nil {
			earlier = sets.List(sets.KeySet(was))
		}
		for _, name := range earlier {
			all = append(all, losses(was[name], is[router])...)
		}
	}
	return all
}

// sameProtection spares most hosts the decoding of their Routes.
func sameProtection(before, after []*simulate.Verdict) bool {
	same := len(before) == len(after)
	for i := 0; same && i < len(before); i++ {
		was, is := before[i].Route, after[i].Route
		same = before[i].Router == after[i].Router && bytes.Equal(was.Spec, is.Spec) &&
			was.Annotations[route.AllowlistAnnotation] == is.Annotations[route.AllowlistAnnotation] &&
			was.Annotations[route.WhitelistAnnotation] == is.Annotations[route.WhitelistAnnotation]
	}
	return same
}

// loss is one protection that requests had through Route from, and lack through Route to. Its text follows the host.
type loss struct {
	from, to *route.Route
	text     string
}

// target is the Route that a request reaches.
type target struct {
	*route.Route
	simulate.Exposure
}

// entrance is what becomes of the requests for one path. A scheme that reaches no Route has nil.
type entrance struct {
	plain, secure *target
	redirected    bool
}

func (s *site) entrance(path string) (e entrance) {
	if i, _ := simulate.Choose(s.exposures, simulate.Request{Secure: true, Path: path}); i >= 0 {
		e.secure = &target{s.routes[i], s.exposures[i]}
	}
	i, redirected := simulate.Choose(s.exposures, simulate.Request{Path: path})
	if e.redirected = redirected; i >= 0 && !redirected {
		e.plain = &target{s.routes[i], s.exposures[i]}
	}
	return e
}

func losses(before, after *site) (all []loss) {
	paths := sets.New[string]()
	for _, s := range []*site{before, after} {
		for _, e := range s.exposures {
			paths.Insert(e.Path)
		}
	}
	for _, path := range sets.List(paths) {
		was, is := before.entrance(path), after.entrance(path)
		for _, l := range append(tlsLosses(was, is), allowlistLosses(was, is)...) {
			if path != "/" {
				l.text = path + l.text
			}
			all = append(all, l)
		}
	}
	return all
}

func tlsLosses(was, is entrance) (all []loss) {
	if was.secure == nil {
		return nil
	}
	lose := func(to *target, text string) { all = append(all, loss{was.secure.Route, to.Route, text}) }
	switch {
	case is.secure == nil && is.plain != nil:
		lose(is.plain, " would lose its TLS, and be served over plain HTTP alone")
		return all
	case is.secure == nil:
		return nil
	case was.redirected && !is.redirected:
		lose(is.secure, " would lose its redirect from HTTP to HTTPS")
	case was.plain == nil && is.plain != nil:
		lose(is.plain, " is served over TLS alone, and would be served over plain HTTP too")
	}
	if was.secure.EncryptsToBackend() && !is.secure.EncryptsToBackend() {
		lose(is.secure, " would lose its TLS between the router and the Service")
	}
	// An exported manifest has no certificate, and applying it keeps the Route's.
	exported := route.IsReleased(is.secure.Route) && !route.IsReleased(was.secure.Route) && was.secure.TLS == is.secure.TLS
	if was.secure.Certificate && !is.secure.Certificate && !exported {
		lose(is.secure, " would lose its certificate, and get the router's default one")
	}
	return all
}

func allowlistLosses(was, is entrance) (all []loss) {
	// A scheme that is new is held to the allowlist of the other.
	if was.plain == nil {
		was.plain = was.secure
	} else if was.secure == nil {
		was.secure = was.plain
	}
	for _, pair := range [][2]*target{{was.plain, is.plain}, {was.secure, is.secure}} {
		from, to := pair[0], pair[1]
		if from == nil || to == nil || len(from.Allowlist) == 0 {
			continue
		}
		text := " would lose its allowlist"
		if to.AllowlistIgnored {
			text += ", as " + route.WhyIgnored
		} else if len(to.Allowlist) > 0 {
			beyond := to.Allowlist.Beyond(from.Allowlist).Strings()
			if len(beyond) == 0 {
				continue
			}
			text = fmt.Sprintf(" would take addresses in %s that its allowlist refuses now", route.Some(beyond))
		}
		all = append(all, loss{from.Route, to.Route, text})
	}
	return all
}
