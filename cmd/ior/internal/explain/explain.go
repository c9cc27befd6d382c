// Package explain follows a host from its source to its Route, Service, Pods and
// routers, and says why it is not served.
//
// It takes these steps:
//
//  1. Find the traces that the subject is about: one for each Route, and one for each Route that is missing (trace.go).
//  2. Find the first fault on each (judge.go). Where the caller may not read a Gateway's Routes, its condition stands
//     in for them (condition.go).
//  3. Choose the trace that decides. For a URL, that is the one which a router would choose (request.go).
//
// On a cluster, a verdict rests only on what was read. If that is not enough, it is Unknown.
package explain

import (
	"sort"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Verdict is about a cluster as it is, or about files as the controllers would leave them.
type Verdict string

// The verdicts.
const (
	Served    Verdict = "Served"
	NotServed Verdict = "NotServed"
	Unknown   Verdict = "Unknown"
)

// Explanation says whether a Subject is served, and why not.
type Explanation struct {
	*explainer
	subject Subject
	// traces has the one that decides first.
	traces []*trace
	// plain and secure are what becomes of a request on each scheme, for the deciding trace's host and path.
	plain, secure outcome
}

type explainer struct {
	*simulate.Run
	// state is what is judged. hosts holds the hosts that each of its Routes asks for, and claimants the reverse.
	state     *simulate.State
	hosts     map[key][]string
	claimants map[string][]key
	pods      podCache
}

// fault is why a host is not served, and what to do about it.
type fault struct {
	reason, cause, remedy string
	// unknown is set if it is rather why that cannot be told.
	unknown bool
}

// The reasons for a fault, besides those of the controller's warnings and the routers' own.
const (
	reasonNotFound        = "NotFound"
	reasonOutOfScope      = "OutOfScope"
	reasonOptedOut        = "OptedOut"
	reasonNoRoute         = "NoRoute"
	reasonSourceGone      = "SourceGone"
	reasonOutOfDate       = "OutOfDate"
	reasonNoReadyPod      = "NoReadyPod"
	reasonSchemeNotServed = "SchemeNotServed"
	reasonPathNotServed   = "PathNotServed"
	reasonForbidden       = "Forbidden"
)

func (f *fault) verdict() Verdict {
	switch {
	case f == nil:
		return Served
	case f.unknown:
		return Unknown
	}
	return NotServed
}

func (f *fault) String() string { return f.reason + ": " + f.cause }

// New explains subject. It fails only if that names objects in several namespaces.
func New(run *simulate.Run, subject Subject) (*Explanation, error) {
	e := &explainer{Run: run, state: run.After, pods: podCache{}}
	if run.Live {
		e.state = run.Before
	}
	e.hosts = hostsOfRoutes(e.state.Routers, e.state.Routes)
	e.claimants = make(map[string][]key, len(e.hosts))
	for name, hosts := range e.hosts {
		for _, host := range hosts {
			e.claimants[host] = append(e.claimants[host], name)
		}
	}
	x := &Explanation{explainer: e, subject: subject}
	if subject.Port != "" {
		run.Note("port %s is not judged: a router usually listens on 80 and 443, whatever the Gateway's ports are",
			subject.Port)
	}

	if subject.Host != "" {
		// One Route is enough to serve a host.
		x.traces = e.traceHost(subject.Host)
		sortBy(x.traces, Served, Unknown, NotServed)
		x.judgeRequest()
	} else {
		// A source needs all of its Routes.
		var err error
		if x.traces, err = e.traceObject(subject); err != nil {
			return nil, err
		}
		sortBy(x.traces, NotServed, Unknown, Served)
	}
	x.judgeSchemes()

	var routes []*route.Route
	for _, t := range x.traces {
		if t.route != nil && !run.Live {
			routes = append(routes, t.route)
		}
	}
	run.NoteRouters(routes)
	return x, nil
}

// Verdict says whether the subject is served.
func (x *Explanation) Verdict() Verdict { return x.traces[0].fault.verdict() }

func sortBy(traces []*trace, order ...Verdict) {
	rank := map[Verdict]int{}
	for i, verdict := range order {
		rank[verdict] = i
	}
	sort.SliceStable(traces, func(i, j int) bool { return rank[traces[i].fault.verdict()] < rank[traces[j].fault.verdict()] })
}
