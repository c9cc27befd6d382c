package report

import (
	"fmt"
	"regexp"
	"strconv"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// The routers' annotations that protect a host, besides its allowlist.
const (
	hstsAnnotation      = "haproxy.router.openshift.io/hsts_header"
	rateLimitAnnotation = "haproxy.router.openshift.io/rate-limit-connections"
)

// checkProtection finds what a host that is still served would lose. Its sites are keyed by router.
func (b *builder) checkProtection(host string, before, after map[string]*site) {
	reported := sets.New[string]()
	for _, router := range sets.List(sets.KeySet(after)) {
		// A router that the host enters is held to what each of the earlier ones did.
		earlier := []string{router}
		if before[router] == nil {
			earlier = sets.List(sets.KeySet(before))
		}
		for _, name := range earlier {
			eachPath(before[name], after[router], func(path string, was, is entrance) {
				for _, l := range losses(was, is) {
					if message := host + path + " " + l.text; !reported.Has(message) {
						reported.Insert(message)
						b.findFor(l.from.Route, ProtectionLost, message).rival = b.ownerOf(l.to.Route)
					}
				}
			})
		}
	}
}

// checkOthersGuards judges the guards of a Route that the controller does not write, and so cannot mend or keep.
func (b *builder) checkOthersGuards(r *route.Route) {
	if b.ownerOf(r).Kind == "Gateway" && !route.IsReleased(r) || !b.Scope.Contains(r.Namespace) {
		return
	}
	is := simulate.ExposureOf(r, simulate.AddressOf(b.After.Routers, r).Host)
	if is.AllowlistIgnored && route.HasAllowlist(r.Annotations) {
		b.findFor(r, route.ReasonInvalidAllowlist, "its allowlist may admit everyone, as "+route.WhyIgnored)
	}
	if before := b.predecessors[r.Key()]; before != nil {
		was := simulate.ExposureOf(before, simulate.AddressOf(b.Before.Routers, before).Host)
		if was.Host == is.Host && is.HasPath(was.Path) && !was.HasPath(is.Path) {
			b.findFor(r, ProtectionLost, fmt.Sprintf("%s would no longer be limited to the path %s", is.Host, was.Path))
		}
	}
}

// loss is one protection that some requests had, and will lack. Its text follows the host.
type loss struct {
	handover
	text string
}

func losses(was, is entrance) []loss {
	all := tlsLosses(was, is)
	for _, h := range handovers(was, is) {
		for _, text := range []string{allowlistLoss(h), rateLimitLoss(h), hstsLoss(h)} {
			if text != "" {
				all = append(all, loss{h, text})
			}
		}
	}
	return all
}

func tlsLosses(was, is entrance) (all []loss) {
	lose := func(to *target, text string) { all = append(all, loss{handover{was.secure, to}, text}) }
	switch {
	case was.secure == nil, is.secure == nil && is.plain == nil:
		return nil
	case is.secure == nil:
		lose(is.plain, "would lose its TLS, and be served over plain HTTP alone")
		return all
	case was.redirect != nil && is.redirect == nil:
		lose(is.secure, "would lose its redirect from HTTP to HTTPS")
	case was.plain == nil && is.plain != nil:
		lose(is.plain, "is served over TLS alone, and would be served over plain HTTP too")
	}
	if was.secure.EncryptsToBackend() && !is.secure.EncryptsToBackend() {
		lose(is.secure, "would lose its TLS between the router and the Service")
	}
	// An exported manifest has no certificate, and applying it keeps the Route's.
	exported := route.IsReleased(is.secure.Route) && !route.IsReleased(was.secure.Route) && was.secure.TLS == is.secure.TLS
	if was.secure.Certificate && !is.secure.Certificate && !exported {
		lose(is.secure, "would lose its certificate, and get the router's default one")
	}
	return all
}

func allowlistLoss(h handover) string {
	was, is := h.from.Allowlist, h.to.Allowlist
	if h.from.AllowlistIgnored && !h.to.AllowlistIgnored {
		// Some routers can read what others cannot, so it may have been working.
		was, _ = route.ParseAllowlist(h.from.Annotations[route.AllowlistAnnotation] + " " + h.from.Annotations[route.WhitelistAnnotation])
	}
	switch {
	case was.Covers(is):
		return ""
	case h.to.AllowlistIgnored:
		return "would lose its allowlist, as " + route.WhyIgnored
	case len(is) == 0:
		return "would lose its allowlist"
	}
	return fmt.Sprintf("would take addresses in %s that its allowlist refuses now", route.Some(is.Beyond(was).Strings()))
}

func rateLimitLoss(h handover) string {
	if rateLimits(h.to).IsSuperset(rateLimits(h.from)) {
		return ""
	}
	return "would lose its rate limit"
}

// rateLimits names the annotations that a router acts on. It ignores a limit that is not a number.
func rateLimits(t *target) sets.Set[string] {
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

func hstsLoss(h handover) string {
	// A router cannot add a header to a connection that it passes through.
	passedThrough := h.to.TLS == routev1.TLSTerminationPassthrough && h.from.TLS != "" && h.from.TLS != h.to.TLS
	if lastingHSTS.MatchString(h.from.Annotations[hstsAnnotation]) && (passedThrough || !lastingHSTS.MatchString(h.to.Annotations[hstsAnnotation])) {
		return "would lose its HSTS header"
	}
	return ""
}
