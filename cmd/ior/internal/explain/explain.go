// Package explain follows a request from the router to the application, and says where it stops.
//
// It takes these steps:
//
//  1. Find the traces that the subject is about: one for each Route, and one for each Route that is missing (trace.go).
//  2. Walk each trace's hops until one fails (hops.go), or say why it has no Route (missing.go). Where the caller may not
//     read a Gateway's Routes, its condition stands in for them.
//  3. Choose the trace that decides. For a URL, that is the one which a router would choose (this file).
//
// A verdict rests only on what was read. A hop that cannot be judged is "not checked", and leaves the verdict alone.
package explain

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Explanation says whether a Subject is served, and why not.
type Explanation struct {
	*explainer
	// traces has the one that decides first.
	traces []*trace
	// plain and secure are what becomes of a request on each scheme, for the deciding trace's host and path.
	plain, secure outcome
	// replies is set by Probe.
	replies []Reply
}

// New explains subject. It fails only if that names objects in several namespaces.
func New(run *simulate.Run, subject Subject) (_ *Explanation, err error) {
	x := &Explanation{explainer: newExplainer(run, run.Live)}
	x.subject = subject
	if subject.Port != "" {
		run.Note("port %s is not judged: a router usually listens on 80 and 443, whatever the Gateway's ports are", subject.Port)
	}

	if subject.Host != "" {
		x.traces = x.traceHost(subject.Host)
	} else if x.traces, err = x.traceObject(subject); err != nil {
		return nil, err
	}
	x.judgeRequest()
	if !run.Live {
		run.NoteRouters(routesOf(x.traces))
	}
	return x, nil
}

// Verdict says whether the subject is served.
func (x *Explanation) Verdict() Verdict { return x.traces[0].Verdict }

// Hosts judges every Route that the controllers would leave, and each host that they are asked for and give no Route.
func Hosts(run *simulate.Run) []Host {
	e := newExplainer(run, false)
	traces := kube.Filter(e.traceAll(), func(t *trace) bool { return t.route != nil || t.plan.IsManaged() })
	return kube.Map(e.judge(traces), hostOf)
}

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
	return o.trace.Verdict
}

// better returns the outcome that is nearer to being served, and a if they are alike.
func better(a, b outcome) outcome {
	bestFirst := []Verdict{Served, Unknown, NotServed}
	if a.trace == nil || slices.Index(bestFirst, b.verdict()) < slices.Index(bestFirst, a.verdict()) {
		return b
	}
	return a
}

// judgeRequest tries both schemes. If the subject has a path, it puts first the trace that a router would choose for it.
func (x *Explanation) judgeRequest() {
	s, first := x.subject, x.traces[0]
	if s.Path == "" && first.Verdict == Served {
		x.plain, x.secure = x.follow(first.Host, first.Path, false), x.follow(first.Host, first.Path, true)
	}
	if s.Path == "" || !first.exists() {
		return
	}
	x.plain, x.secure = x.follow(s.Host, s.Path, false), x.follow(s.Host, s.Path, true)
	decisive := map[string]outcome{"http": x.plain, "https": x.secure, "": better(x.secure, x.plain)}[s.Scheme].trace
	if decisive != nil {
		x.traces = append([]*trace{decisive}, kube.Filter(x.traces, func(t *trace) bool { return t != decisive })...)
	} else if first.Verdict != Unknown {
		// The trace itself keeps its verdict, which the other scheme may need.
		shown, f := *first, x.whyNotTaken()
		shown.Judgement, shown.hops = f.Judgement, []Hop{{Name: hops[0].name, Result: f.result, Detail: f.detail}}
		x.traces[0] = &shown
	}
}

// follow sends a request through each router that has admitted a Route of the subject. It may end at someone else's Route
// there, such as one with a longer path.
func (x *Explanation) follow(host, path string, secure bool) (best outcome) {
	own, request := x.sameHost(), simulate.Request{Secure: secure, Path: path}
	all, routers := slices.Clone(own), sets.New[string]()
	for _, name := range wildcardAndHost(host) {
		all = append(all, x.judge(x.otherRoutes(own, name))...)
	}
	for _, t := range own {
		routers.Insert(t.admitting()...)
	}
	for _, router := range sets.List(routers) {
		best = better(best, routerChoice(admittedBy(router, all), request))
	}
	if best.trace != nil {
		return best
	}
	return routerChoice(kube.Filter(own, func(t *trace) bool { return t.Verdict != Served }), request)
}

// routerChoice returns what becomes of a request on a router that has the Routes of traces.
func routerChoice(traces []*trace, request simulate.Request) outcome {
	i, redirected := simulate.Choose(exposuresOf(traces), request)
	if redirected || i >= 0 && traces[i].redirected && traces[i].Verdict == Served {
		redirected, request.Secure = true, true
		i, _ = simulate.Choose(exposuresOf(traces), request)
	}
	if i < 0 {
		return outcome{}
	}
	return outcome{trace: traces[i], redirected: redirected}
}

// sameHost returns the traces that are for the deciding one's host.
func (x *Explanation) sameHost() []*trace {
	return kube.Filter(x.traces, func(t *trace) bool { return t.Host == x.traces[0].Host || x.subject.Host != "" })
}

// whyNotTaken says why none of the host's Routes is for the subject's request.
func (x *Explanation) whyNotTaken() *finding {
	t, hasPath := kube.Find(x.traces, func(t *trace) bool { return t.HasPath(x.subject.Path) })
	if !hasPath {
		paths := kube.Map(x.traces, func(t *trace) string { return t.Path })
		return failed(reasonPathNotServed, "the host is served under %s alone", route.Some(sets.List(sets.New(paths...)))).
			advise("add the path to the source or the Route, or correct the URL")
	}
	cause, remedy := "the host has no Route with TLS", "use http://, or set spec.tls on the Route"
	switch {
	case x.subject.Scheme != "https":
		cause, remedy = "the host's Route takes TLS alone", "use https://, or have the Gateway redirect HTTP to HTTPS"
		if t.gateway() == nil {
			remedy = "use https://, or set spec.tls.insecureEdgeTerminationPolicy: Redirect on the Route"
		}
	case t.gateway() != nil:
		remedy = "use http://, or give the Gateway a TLS server or listener for the host"
	case t.plan != nil && t.plan.Ingress != nil:
		remedy = "use http://, or list the host in the Ingress's spec.tls"
	}
	// The source may well ask for the scheme.
	if asked := faultAmong(t.warnings, route.ReasonHostNotAccepted, route.ReasonServerShadowed); asked != nil {
		cause, remedy = cause+": "+asked.Cause, kube.Or(asked.Remedy, remedy)
	}
	return failed(reasonSchemeNotServed, "%s", cause).advise("%s", remedy)
}
