// Package explain follows a request from the router to the application, and says where it stops.
//
// It takes these steps:
//
//  1. Find the traces that the subject is about: one for each Route, and one for each Route that is missing (trace.go).
//  2. Walk each trace's hops until one fails (hops.go), or say why it has no Route (missing.go). Where the caller may not
//     read a Gateway's Routes, its condition stands in for them (condition.go).
//  3. Choose the trace that decides. For a URL, that is the one which a router would choose (request.go).
//
// A verdict rests only on what was read. A hop that cannot be judged is "not checked", and leaves the verdict alone.
package explain

import (
	"sort"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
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
	// replies is set by Probe.
	replies []Reply
}

type explainer struct {
	*simulate.Run
	// state is what is judged. asIs is set if that is a cluster as it is, and not as the controllers would leave it.
	state *simulate.State
	asIs  bool
	// host and path are those that are asked about. Each is "" if any will do.
	host, path string
	// hosts holds the hosts that each Route asks for, and claimants the reverse.
	hosts     map[key][]string
	claimants map[string][]key
	// apiGateways holds, by Service, the Gateway API Gateways that it leads to. apiServices are those that Istio would make.
	apiGateways map[key][]*simulate.Plan
	apiServices map[key]*corev1.Service
	// serviceNames holds the names of the Services among the files.
	serviceNames sets.Set[string]

	// The rest remember what many hosts share.
	planned         map[*simulate.Plan]map[string][]route.Warning
	services        map[string]map[string]*corev1.Service
	backends        map[string]*backend
	gateways        map[[2]string][]istioGateway
	virtualServices virtualServiceIndex
	// The type of these values depends on the kind.
	listings map[listingKey]any
	specs    map[*kube.Document]any
}

func newExplainer(run *simulate.Run, asIs bool) *explainer {
	e := &explainer{
		Run: run, state: run.After, asIs: asIs, claimants: map[string][]key{}, serviceNames: sets.New[string](),
		planned: map[*simulate.Plan]map[string][]route.Warning{}, services: map[string]map[string]*corev1.Service{},
		backends: map[string]*backend{}, listings: map[listingKey]any{}, specs: map[*kube.Document]any{},
	}
	if asIs {
		e.state = run.Before
	}
	e.hosts = hostsOfRoutes(e.state.Routers, e.state.Routes)
	for name, hosts := range e.hosts {
		for _, host := range hosts {
			e.claimants[host] = append(e.claimants[host], name)
		}
	}
	e.indexServices()
	return e
}

// fault is why a host is not served, and what to do about it.
type fault struct {
	reason, cause, remedy string
	// rule is the host rule that would end a hold.
	rule string
	// unknown is set if it is rather why that cannot be told.
	unknown bool
}

// ReasonNoServer is the cause of a host for which the ingress gateway has no server.
const ReasonNoServer = "NoServer"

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

	reasonRouteInvalid       = "RouteInvalid"
	reasonServiceMissing     = "ServiceMissing"
	reasonBlocked            = "BlockedByNetworkPolicy"
	reasonMutualTLS          = "MutualTLSRequired"
	reasonServerConflict     = "ServerConflict"
	reasonRedirectLoop       = "RedirectLoop"
	reasonCertificateMissing = "CertificateMissing"
	reasonRefNotPermitted    = "RefNotPermitted"
	reasonNoVirtualService   = "NoVirtualService"

	reasonSharedCertificate   = "SharedCertificate"
	reasonClientAddressHidden = "ClientAddressHidden"
	reasonRouterOverlap       = "RouterOverlap"
	reasonWrongDomain         = "WrongDomain"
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
	e := newExplainer(run, run.Live)
	e.host, e.path = subject.Host, subject.Path
	x := &Explanation{explainer: e, subject: subject}
	if subject.Port != "" {
		run.Note("port %s is not judged: a router usually listens on 80 and 443, whatever the Gateway's ports are",
			subject.Port)
	}

	if subject.Host != "" {
		// One Route is enough to serve a host, unless the gateway only redirects its requests to another.
		x.traces = e.traceHost(subject.Host)
		sortBy(x.traces, Served, Unknown, NotServed)
		sort.SliceStable(x.traces, func(i, j int) bool { return !x.traces[i].redirected && x.traces[j].redirected })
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
