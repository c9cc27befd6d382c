package explain

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// outcome is what becomes of a request.
type outcome struct {
	// trace is the one that takes it, or would if it had no fault. It is nil if none asks for the request.
	trace *trace
	// redirected is set if a router or the gateway sends it on to HTTPS, where trace takes it.
	redirected bool
}

func (o outcome) verdict() Verdict {
	if o.trace == nil {
		return NotServed
	}
	return o.trace.fault.verdict()
}

// better returns the outcome that is nearer to being served, and a if they are alike.
func better(a, b outcome) outcome {
	if a.trace == nil || a.verdict() != Served && b.verdict() == Served || a.verdict() == NotServed && b.verdict() == Unknown {
		return b
	}
	return a
}

// follow sends a request through each router that has admitted one of traces. It may end at someone else's Route
// there, such as one with a longer path.
func (e *explainer) follow(host string, traces []*trace, request simulate.Request) (best outcome) {
	var others []*trace
	for _, name := range sets.List(sets.New(host, simulate.WildcardOver(host))) {
		others = append(others, e.otherRoutes(traces, name)...)
	}
	e.judge(others)

	byRouter := map[string][]*trace{}
	for i, t := range append(traces[:len(traces):len(traces)], others...) {
		for _, a := range t.answers {
			if a.Admits() && (i < len(traces) || len(byRouter[a.Router]) > 0) {
				byRouter[a.Router] = append(byRouter[a.Router], t)
			}
		}
	}
	for _, router := range sets.List(sets.KeySet(byRouter)) {
		best = better(best, choose(byRouter[router], request))
	}
	if best.trace != nil {
		return best
	}
	return choose(kube.Filter(traces, func(t *trace) bool { return t.fault != nil }), request)
}

func exposuresOf(traces []*trace) (exposures []simulate.Exposure) {
	for _, t := range traces {
		exposures = append(exposures, t.Exposure)
	}
	return exposures
}

func choose(traces []*trace, request simulate.Request) outcome {
	exposures := exposuresOf(traces)
	i, redirected := simulate.Choose(exposures, request)
	if redirected = redirected || i >= 0 && traces[i].redirected && traces[i].fault == nil; redirected {
		i, _ = simulate.Choose(exposures, simulate.Request{Secure: true, Path: request.Path})
	}
	if i < 0 {
		return outcome{}
	}
	return outcome{trace: traces[i], redirected: redirected}
}

// judgeRequest puts first the trace that decides the subject's scheme and path, if it has either.
func (x *Explanation) judgeRequest() {
	s, first := x.subject, x.traces[0]
	if s.Path == "" || first.plan == nil && first.route == nil {
		return
	}
	x.plain = x.follow(s.Host, x.traces, simulate.Request{Path: s.Path})
	x.secure = x.follow(s.Host, x.traces, simulate.Request{Secure: true, Path: s.Path})
	decisive := map[string]outcome{"http": x.plain, "https": x.secure, "": better(x.secure, x.plain)}[s.Scheme].trace
	if decisive == nil && first.fault.verdict() == Unknown {
		return
	}

	rest := kube.Filter(x.traces, func(t *trace) bool { return t != decisive })
	if decisive == nil {
		shown := *first
		shown.fault = x.whyNotTaken()
		shown.hops = []Hop{{Name: hops[0].name, Result: Failed, Detail: failedBy(shown.fault).detail}}
		decisive, rest = &shown, x.traces[1:]
	}
	x.traces = append([]*trace{decisive}, rest...)
}

// judgeSchemes tries both schemes on the deciding trace's own path, unless the subject has named one.
func (x *Explanation) judgeSchemes() {
	first := x.traces[0]
	if x.subject.Path != "" || first.fault != nil {
		return
	}
	x.plain = x.follow(first.Host, x.sameHost(), simulate.Request{Path: first.Path})
	x.secure = x.follow(first.Host, x.sameHost(), simulate.Request{Secure: true, Path: first.Path})
}

// sameHost returns the traces that are for the deciding one's host.
func (x *Explanation) sameHost() []*trace {
	return kube.Filter(x.traces, func(t *trace) bool { return t.Host == x.traces[0].Host || x.subject.Host != "" })
}

// whyNotTaken says why none of the host's Routes is for the subject's request.
func (x *Explanation) whyNotTaken() *fault {
	s, paths := x.subject, sets.New[string]()
	for _, t := range x.traces {
		if t.HasPath(s.Path) {
			return schemeFault(t, s.Scheme)
		}
		paths.Insert(t.Path)
	}
	return &fault{
		reason: reasonPathNotServed,
		remedy: "add the path to the source or the Route, or correct the URL",
		cause:  fmt.Sprintf("the host is served under %s alone", route.Some(sets.List(paths))),
	}
}

func schemeFault(t *trace, scheme string) *fault {
	f := &fault{reason: reasonSchemeNotServed}
	isGateway, isIngress := t.plan != nil && t.plan.Gateway != nil, t.plan != nil && t.plan.Ingress != nil
	if scheme == "https" {
		f.cause, f.remedy = "the host has no Route with TLS", "use http://, or set spec.tls on the Route"
		if isGateway {
			f.remedy = "use http://, or give the Gateway a TLS server or listener for the host"
		} else if isIngress {
			f.remedy = "use http://, or list the host in the Ingress's spec.tls"
		}
	} else {
		f.cause, f.remedy = "the host's Route takes TLS alone", "use https://, or set spec.tls.insecureEdgeTerminationPolicy: Redirect on the Route"
		if isGateway {
			f.remedy = "use https://, or have the Gateway redirect HTTP to HTTPS"
		}
	}
	// The source may well ask for the scheme.
	if asked := faultAmong(t.warnings, route.ReasonHostNotAccepted, route.ReasonServerShadowed); asked != nil {
		f.cause += ": " + asked.cause
		if asked.remedy != "" {
			f.remedy = asked.remedy
		}
	}
	return f
}
