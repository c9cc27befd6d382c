package explain

import (
	"fmt"
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// trace follows one host of one source, through one Route.
type trace struct {
	// Exposure is the Route's or, if there is none, what the source asks for.
	simulate.Exposure
	// Judgement is empty until the trace is judged.
	Judgement
	// plan is nil for a Route without a source, and server for all but a Gateway's host.
	plan   *simulate.Plan
	server *gateway.Host
	// route is nil if there is none, and change if no controller looks at it.
	route  *route.Route
	change *route.Change
	// planned is the Route that the controller would create, and refusal says why OpenShift makes none from an Ingress.
	planned *route.Route
	refusal *route.Warning
	// reported is set if the Route may not be read, and the Gateway's condition has described it.
	// restricted is set if that says that the Route has an allowlist.
	reported, restricted bool

	warnings []route.Warning
	answers  []simulate.Verdict
	hops     []Hop
	// name is the host in the request. It differs from Host if the Route is a wildcard's.
	name string
	// The hops find these in turn: the Service, the port of its Pods, what the gateway has on that port, its server and
	// rules for the host, and the rules that take the request. Each is empty if it is not known.
	backend  *backend
	port     *intstr.IntOrString
	listener *listener
	choice
	taking []rule
	// redirected is set if the Route has no TLS, and the gateway sends the request on to HTTPS.
	redirected bool
}

// exists is false for the trace that only says that the subject was not found.
func (t *trace) exists() bool { return t.plan != nil || t.route != nil }

// gateway returns t's source if that is a Gateway, or else nil.
func (t *trace) gateway() *gateway.Source {
	if t.plan == nil {
		return nil
	}
	return t.plan.Gateway
}

// isVague reports whether the request's host is a wildcard, or is generated under a domain that is not known.
func (t *trace) isVague() bool {
	return strings.HasPrefix(t.name, "*") || strings.HasSuffix(t.name, simulate.UnknownDomain)
}

// admitting names the routers that admit t's Route.
func (t *trace) admitting() []string {
	return kube.Map(kube.Filter(t.answers, simulate.Verdict.Admits), func(a simulate.Verdict) string { return a.Router })
}

// warn adds f, which may be nil, to t's warnings.
func (t *trace) warn(f *finding) {
	if f != nil {
		t.warnings = append(t.warnings, route.Warning{Reason: f.Reason, Message: f.Cause, Remedy: f.Remedy})
	}
}

func admittedBy(router string, traces []*trace) []*trace {
	return kube.Filter(traces, func(t *trace) bool { return slices.Contains(t.admitting(), router) })
}

func exposuresOf(traces []*trace) []simulate.Exposure {
	return kube.Map(traces, func(t *trace) simulate.Exposure { return t.Exposure })
}

func routesOf(traces []*trace) []*route.Route {
	traces = kube.Filter(traces, func(t *trace) bool { return t.route != nil })
	return kube.Map(traces, func(t *trace) *route.Route { return t.route })
}

// wildcardAndHost returns the names under which a router may have a Route for host.
func wildcardAndHost(host string) []string {
	return slices.Compact([]string{simulate.WildcardOver(host), host})
}

// traceHost judges a host by the sources that ask for it. Someone else's Route does not serve it for them, unless they
// have left that to others.
func (e *explainer) traceHost(host string) (found []*trace) {
	all := e.traceAll()
	for _, name := range wildcardAndHost(host) {
		ours := kube.Filter(all, func(t *trace) bool { return t.Host == name && t.plan != nil })
		if slices.ContainsFunc(ours, func(t *trace) bool { return t.plan.IsManaged() }) {
			found = ours // the wildcard counts only if no source asks for the host itself
			continue
		}
		// That a source is left alone is the cause only if nobody has written a Route for it.
		ours = kube.Filter(ours, func(t *trace) bool { return t.route != nil || t.reported || len(e.claimants[name]) == 0 })
		found = append(append(e.otherRoutes(ours, name), ours...), found...)
	}
	if len(found) == 0 {
		return []*trace{{Exposure: simulate.Exposure{Address: simulate.Address{Host: host}}, Judgement: e.noSource(host, all).Judgement}}
	}
	// One Route is enough to serve a host, unless the gateway only redirects its requests to another.
	e.judge(found, Served, Unknown, NotServed)
	sort.SliceStable(found, func(i, j int) bool { return !found[i].redirected && found[j].redirected })
	return found
}

// traceObject judges a Gateway, an Ingress or a Route. That needs all of its Routes, so the worst comes first.
func (e *explainer) traceObject(s Subject) (traces []*trace, _ error) {
	namespaces := sets.New[string]()
	if s.Kind == "Route" {
		traces = kube.Filter(e.traceAll(), func(t *trace) bool { return t.route != nil && s.names("Route", t.route.Key()) })
		namespaces.Insert(kube.Map(routesOf(traces), (*route.Route).GetNamespace)...)
	}
	for _, plan := range e.Plans {
		if s.names(plan.Ref.Kind, plan.Ref.Key()) && plan.Meta().Name != "" {
			traces = append(traces, e.traceSource(plan)...)
			namespaces.Insert(plan.Ref.Namespace)
		}
	}
	if namespaces.Len() > 1 {
		return nil, fmt.Errorf("there is a %s in several namespaces (%s); choose one with -n", s, route.Some(sets.List(namespaces)))
	}
	if len(traces) == 0 {
		return []*trace{{Judgement: e.noObject(s).Judgement}}, nil
	}
	return e.judge(traces, NotServed, Unknown, Served), nil
}

// traceSource returns at least one trace. Any Route will do for a host that the controller leaves to others.
func (e *explainer) traceSource(plan *simulate.Plan) []*trace {
	traces := e.tracePlan(plan)
	for i, t := range traces {
		if t.route == nil && !plan.IsManaged() && len(e.claimants[t.Host]) > 0 {
			traces[i] = e.judge(e.otherRoutes(nil, t.Host), Served, Unknown, NotServed)[0]
		}
	}
	if len(traces) == 0 {
		return e.withWarnings(plan, []*trace{{plan: plan}})
	}
	return traces
}

// traceAll traces every plan, and then the Routes that are in none.
func (e *explainer) traceAll() (traces []*trace) {
	for _, plan := range e.Plans {
		traces = append(traces, e.tracePlan(plan)...)
	}
	traced := sets.New(routesOf(traces)...)
	for _, r := range e.routes {
		if !traced.Has(r) {
			traces = append(traces, e.traceRoute(r, e.mainHost(r)))
		}
	}
	return traces
}

// otherRoutes traces the Routes for host that are not among traces.
func (e *explainer) otherRoutes(traces []*trace, host string) []*trace {
	traced := sets.New(routesOf(traces)...)
	others := kube.Filter(e.claimants[host], func(r *route.Route) bool { return !traced.Has(r) })
	return kube.Map(others, func(r *route.Route) *trace { return e.traceRoute(r, host) })
}

func (e *explainer) traceRoute(r *route.Route, host string) *trace {
	return &trace{Exposure: simulate.ExposureOf(r, host), route: r, warnings: slices.Clone(e.RouteWarnings[r.Key()])}
}

func (e *explainer) mainHost(r *route.Route) string { return simulate.HostsOf(e.state.Routers, r)[0] }

// tracePlan returns a trace for each Route of a plan, and for each that its source asks for in vain.
func (e *explainer) tracePlan(plan *simulate.Plan) (traces []*trace) {
	seen := sets.New[*route.Route]()
	for i, change := range plan.Changes {
		// A Route that is deleted and made again under its name has two changes, and the state has the Route of only one.
		inState := e.asIs && change.Before != nil || !e.asIs && change.After != nil
		if r := e.state.Routes[change.Route().Key()]; r != nil && inState && !seen.Has(r) {
			t := e.traceRoute(r, e.mainHost(r))
			t.plan, t.change = plan, &plan.Changes[i]
			traces = append(traces, t)
			seen.Insert(r)
		}
	}
	if plan.Gateway != nil {
		traces = e.withCondition(plan, withServers(plan, traces))
	} else if plan.Ingress != nil {
		covered := sets.New(kube.Map(traces, func(t *trace) simulate.Address { return t.Address })...)
		for _, path := range e.PathsOf(plan.Ingress) {
			if !covered.Has(path.Address) {
				covered.Insert(path.Address)
				traces = append(traces, &trace{Exposure: onBothSchemes(path.Address), plan: plan, refusal: path.Refusal})
			}
		}
	}
	return e.withWarnings(plan, traces)
}

// withServers gives each of a Gateway's Routes its server, and adds a trace for each server that has no Route.
func withServers(plan *simulate.Plan, traces []*trace) []*trace {
	changes := groupBy(plan.Changes, func(change route.Change) string { return change.Host })
	byHost := groupBy(traces, func(t *trace) string {
		return kube.Or(t.change.Host, t.route.Annotations[route.OriginalHostAnnotation])
	})
	named := sets.New(kube.Map(traces, func(t *trace) string { return t.Host })...)
	for i := range plan.Gateway.Hosts {
		h := &plan.Gateway.Hosts[i]
		host := gateway.Hostname(h.Name)
		named.Insert(host)
		for _, server := range unserved(h, byHost[h.Name]) {
			t := &trace{plan: plan, server: server, Exposure: simulate.Exposure{Address: simulate.Address{Host: host}}}
			if server.Protocol.NeedsTLS() {
				t.TLS = routev1.TLSTerminationPassthrough
			}
			for _, change := range changes[h.Name] {
				if offer := simulate.ExposureOf(change.Route(), host); change.Action == route.Create && serverOf(h, offer) == server {
					t.Exposure, t.planned = offer, change.After
				}
			}
			traces = append(traces, t)
		}
	}
	// A host that the Gateway's status refuses is in a warning alone.
	for _, warning := range plan.Gateway.Warnings {
		if host := gateway.Hostname(warning.Host); host != "" && !named.Has(host) {
			named.Insert(host)
			traces = append(traces, &trace{plan: plan, Exposure: onBothSchemes(simulate.Address{Host: host})})
		}
	}
	return traces
}

// serverOf returns the one of h's servers that a Route leads to.
func serverOf(h *gateway.Host, offer simulate.Exposure) *gateway.Host {
	if h.AlsoTLS != nil && offer.EncryptsToBackend() {
		return h.AlsoTLS
	}
	return h
}

// unserved sets the server of each of h's Routes, and returns those of h's servers that are left without.
func unserved(h *gateway.Host, traces []*trace) (servers []*gateway.Host) {
	plain, secure := false, h.AlsoTLS == nil || gateway.Hostname(h.Name) == gateway.AnyHost
	for _, t := range traces {
		t.server = serverOf(h, t.Exposure)
		plain, secure = plain || t.server == h, secure || t.TLS != ""
	}
	if !plain {
		servers = append(servers, h)
	}
	if !secure {
		servers = append(servers, h.AlsoTLS)
	}
	return servers
}

// onBothSchemes stands for a Route that is missing whichever scheme is asked about.
func onBothSchemes(address simulate.Address) simulate.Exposure {
	return simulate.Exposure{Address: address, TLS: routev1.TLSTerminationEdge, Insecure: routev1.InsecureEdgeTerminationPolicyAllow}
}

// withWarnings gives each trace the controller's warnings about its host, and then those about all of its source's hosts.
func (e *explainer) withWarnings(plan *simulate.Plan, traces []*trace) []*trace {
	byHost := groupBy(plan.Warnings, func(w route.Warning) string { return gateway.Hostname(w.Host) })
	for _, t := range traces {
		host := t.Host
		if t.server != nil {
			host = gateway.Hostname(t.server.Name)
		}
		for _, w := range byHost[host] {
			if host != "" && (w.ServerPort == 0 || t.server == nil || w.ServerPort == t.server.Port) {
				t.warnings = append(t.warnings, w)
			}
		}
		t.warnings = append(t.warnings, byHost[""]...)
		if e.asIs && plan.Gateway != nil {
			e.addReportedWarnings(t)
		}
	}
	return traces
}
