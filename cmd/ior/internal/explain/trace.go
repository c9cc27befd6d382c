package explain

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// trace follows one host of one source, through one Route.
type trace struct {
	// Exposure is the Route's or, if there is none, what the source asks for.
	simulate.Exposure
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
	// The hops find these in turn: the Service and its ports, the gateway's port, its server for the host, that
	// server's rules, and those that take the request. Each is empty if it is not known.
	backend   *backend
	ports     []corev1.ServicePort
	listener  *listener
	answering *server
	routing   routing
	taking    []rule
	// redirected is set if the Route has no TLS, and the gateway sends the request on to HTTPS.
	redirected bool
	// fault is nil if the host is served.
	fault *fault
}

func (e *explainer) traceOf(r *route.Route, host string) *trace {
	return &trace{Exposure: simulate.ExposureOf(r, host), route: r}
}

// traceObject traces a Gateway, an Ingress or a Route.
func (e *explainer) traceObject(s Subject) (traces []*trace, _ error) {
	namespaces, traced := sets.New[string](), sets.New[key]()
	for _, plan := range e.Plans {
		if meta := plan.Meta(); s.names(plan.Ref.Kind, key{Namespace: meta.Namespace, Name: meta.Name}) {
			namespaces.Insert(meta.Namespace)
			traces = append(traces, e.traceSource(plan)...)
		} else if s.Kind == "Route" {
			for _, t := range e.tracesOf(plan) {
				if t.route != nil && s.names("Route", t.route.Key()) {
					traces = append(traces, t)
					traced.Insert(t.route.Key())
				}
			}
		}
	}
	for name, r := range e.state.Routes {
		if !s.names("Route", name) {
			continue
		}
		namespaces.Insert(name.Namespace)
		if !traced.Has(name) {
			traces = append(traces, e.traceOf(r, e.hosts[name][0]))
		}
	}
	if namespaces.Len() > 1 {
		return nil, fmt.Errorf("there is a %s in several namespaces (%s); choose one with -n", s,
			route.Some(sets.List(namespaces)))
	}
	if len(traces) == 0 {
		return []*trace{{fault: e.noObject(s)}}, nil
	}
	e.judge(traces)
	return traces, nil
}

// traceSource returns at least one trace. Any Route will do for a host that the controller leaves to others.
func (e *explainer) traceSource(plan *simulate.Plan) (traces []*trace) {
	for _, t := range e.tracesOf(plan) {
		var others []*trace
		if t.route == nil && !isManaged(plan) {
			others = e.otherRoutes(nil, t.Host)
			e.judge(others)
			sortBy(others, Served, Unknown, NotServed)
		}
		traces = append(traces, append(others, t)[0])
	}
	if len(traces) == 0 {
		return []*trace{{plan: plan}}
	}
	return traces
}

// traceHost judges a host by the sources that ask for it. Someone else's Route
// does not serve it for them, unless they have left that to others.
func (e *explainer) traceHost(host string) []*trace {
	var all, found []*trace
	for _, plan := range e.Plans {
		all = append(all, e.tracesOf(plan)...)
	}
	// The wildcard sorts first, and counts only if no source asks for the host itself.
	for _, wanted := range sets.List(sets.New(host, simulate.WildcardOver(host))) {
		var ours []*trace
		managed := false
		for _, t := range all {
			if t.Host == wanted {
				ours, managed = append(ours, t), managed || isManaged(t.plan)
			}
		}
		if managed {
			found = ours
			continue
		}
		// That a source is left alone is the cause only if nobody has written a Route for it.
		routes := e.otherRoutes(ours, wanted)
		for _, t := range ours {
			if t.route != nil || t.reported || len(e.claimants[wanted]) == 0 {
				routes = append(routes, t)
			}
		}
		found = append(routes, found...)
	}
	if len(found) == 0 {
		found = []*trace{{fault: e.noSource(host, all)}}
		found[0].Host = host
		return found
	}
	e.judge(found)
	return found
}

// otherRoutes traces the Routes for host that are not among traces.
func (e *explainer) otherRoutes(traces []*trace, host string) (others []*trace) {
	claimants := map[key]*route.Route{}
	for _, name := range e.claimants[host] {
		claimants[name] = e.state.Routes[name]
	}
	for _, t := range traces {
		if t.route != nil {
			delete(claimants, t.route.Key())
		}
	}
	for _, name := range simulate.Sorted(claimants) {
		others = append(others, e.traceOf(claimants[name], host))
	}
	return others
}

// isManaged reports whether a controller is to give a plan's source its Routes.
func isManaged(plan *simulate.Plan) bool {
	return plan.Skipped == "" && plan.Meta().Name != "" && (plan.Gateway == nil || plan.Gateway.OptedOut == "")
}

// tracesOf returns a trace for each Route of a plan, and for each that its source asks for in vain.
func (e *explainer) tracesOf(plan *simulate.Plan) (traces []*trace) {
	seen := sets.New[key]()
	for i := range plan.Changes {
		change := &plan.Changes[i]
		name := change.Route().Key()
		// Of a Route that is deleted and made again under its name, the state holds one.
		other := e.asIs && change.Action == route.Create || !e.asIs && change.Action == route.Delete
		if r := e.state.Routes[name]; r != nil && !other && !seen.Has(name) {
			seen.Insert(name)
			t := e.traceOf(r, e.hosts[name][0])
			t.plan, t.change = plan, change
			traces = append(traces, t)
		}
	}
	switch {
	case plan.Gateway != nil:
		return append(traces, e.matchServers(plan, traces)...)
	case plan.Ingress != nil:
		return append(traces, e.missingPaths(plan, traces)...)
	}
	return traces
}

// matchServers gives each of a Gateway's Routes its server, and returns traces for the servers that have none.
func (e *explainer) matchServers(plan *simulate.Plan, withRoute []*trace) (missing []*trace) {
	byHost, planned := map[string][]*trace{}, map[string][]*route.Route{}
	for _, t := range withRoute {
		host := t.change.Host
		if host == "" {
			host = t.route.Annotations[route.OriginalHostAnnotation]
		}
		byHost[host] = append(byHost[host], t)
	}
	for _, change := range plan.Changes {
		if change.Action == route.Create {
			planned[change.Host] = append(planned[change.Host], change.After)
		}
	}

	named := sets.New("")
	for i := range plan.Gateway.Hosts {
		h := &plan.Gateway.Hosts[i]
		named.Insert(gateway.Hostname(h.Name))
		for _, server := range unserved(h, byHost[h.Name]) {
			t := &trace{plan: plan, server: server}
			t.Host = gateway.Hostname(h.Name)
			if server.Protocol.NeedsTLS() {
				t.TLS = routev1.TLSTerminationPassthrough
			}
			for _, r := range planned[h.Name] {
				if offer := simulate.ExposureOf(r, t.Host); h.AlsoTLS == nil || offer.EncryptsToBackend() == (server != h) {
					t.Exposure, t.planned = offer, r
				}
			}
			missing = append(missing, t)
		}
	}
	for _, t := range withRoute {
		named.Insert(t.Host)
	}
	// A host that the Gateway's status refuses is in a warning alone.
	for _, warning := range plan.Gateway.Warnings {
		if host := gateway.Hostname(warning.Host); !named.Has(host) {
			named.Insert(host)
			missing = append(missing, &trace{plan: plan, Exposure: onBothSchemes(simulate.Address{Host: host})})
		}
	}
	return e.withCondition(plan, missing, withRoute)
}

// unserved sets the server of each of h's Routes, and returns those of h's servers that are left without.
func unserved(h *gateway.Host, traces []*trace) (servers []*gateway.Host) {
	plain, secure := false, h.AlsoTLS == nil || gateway.Hostname(h.Name) == gateway.AnyHost
	for _, t := range traces {
		t.server = h
		if h.AlsoTLS != nil && t.EncryptsToBackend() {
			t.server = h.AlsoTLS
		}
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

func (e *explainer) missingPaths(plan *simulate.Plan, withRoute []*trace) (missing []*trace) {
	covered := sets.New[simulate.Address]()
	for _, t := range withRoute {
		covered.Insert(t.Address)
	}
	for _, path := range e.PathsOf(plan.Ingress) {
		if !covered.Has(path.Address) {
			covered.Insert(path.Address)
			missing = append(missing, &trace{Exposure: onBothSchemes(path.Address), plan: plan, refusal: path.Refusal})
		}
	}
	return missing
}

// onBothSchemes stands for a Route that is missing whichever scheme is asked about.
func onBothSchemes(address simulate.Address) simulate.Exposure {
	return simulate.Exposure{Address: address, TLS: routev1.TLSTerminationEdge,
		Insecure: routev1.InsecureEdgeTerminationPolicyAllow}
}
