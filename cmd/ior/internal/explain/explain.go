// Package explain follows a host from its source to its Route, Service, Pods and
// routers, and says why it is not served.
package explain

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/admission"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Explanation says whether a Subject is served, and why not.
type Explanation struct {
	// Served is about the cluster as it is, or about files as the controllers would leave them.
	Served bool

	*explainer
	subject Subject
	// traces has the one that decides Served first.
	traces []*trace
}

type explainer struct {
	*simulate.Run
	// state is what is judged. present is set if it is the cluster as it is, not as planned.
	state   *simulate.State
	present bool
}

// trace follows one host of one source, through one Route.
type trace struct {
	host string
	// plan is nil for a Route without a source, and server for all but a Gateway's host.
	plan   *simulate.Plan
	server *gateway.Host
	// route is nil if there is none, and change if no controller looks at it.
	route  *route.Route
	change *route.Change
	// planned is the Route that the controller would create, if there is none yet.
	planned *route.Route

	warnings []route.Warning
	answers  []answer
	// fault is nil if the host is served.
	fault *fault
}

// fault is why a host is not served, and what to do about it.
type fault struct{ cause, remedy string }

// New explains subject. It fails only if that names sources in several namespaces.
func New(run *simulate.Run, subject Subject) (*Explanation, error) {
	e := &explainer{Run: run, state: run.After}
	if run.Live && sawRoutes(run) {
		e.state, e.present = run.Before, true
	}
	x := &Explanation{explainer: e, subject: subject}
	var err error
	if subject.Host != "" {
		// One Route is enough to serve a host, but a source needs all of its hosts.
		x.traces = firstThose(e.traceHost(subject.Host), isServed)
	} else if x.traces, err = e.traceSource(subject); err != nil {
		return nil, err
	} else {
		x.traces = firstThose(x.traces, func(t *trace) bool { return !isServed(t) })
	}
	x.Served = isServed(x.traces[0])

	var routes []*route.Route
	for _, t := range x.traces {
		if t.route != nil {
			routes = append(routes, t.route)
		}
	}
	run.NoteRouters(routes)
	return x, nil
}

// sawRoutes reports whether the Routes could be listed wherever one should be.
// Otherwise a Route that is only hidden would seem to be missing.
func sawRoutes(run *simulate.Run) bool {
	for name := range run.After.Routes {
		if !run.WasRead(name.Namespace, route.Resource) {
			run.Note("not every Route could be read, so this shows them as the controllers would make them")
			return false
		}
	}
	return true
}

func isServed(t *trace) bool { return t.fault == nil }

func firstThose(traces []*trace, first func(*trace) bool) []*trace {
	var front, back []*trace
	for _, t := range traces {
		if first(t) {
			front = append(front, t)
		} else {
			back = append(back, t)
		}
	}
	return append(front, back...)
}

func (e *explainer) traceSource(s Subject) (traces []*trace, _ error) {
	namespaces := sets.New[string]()
	for _, plan := range e.Plans {
		if meta := plan.Meta(); plan.Ref.Kind == s.Kind && meta.Name == s.Name && (s.Namespace == "" || s.Namespace == meta.Namespace) {
			namespaces.Insert(meta.Namespace)
			all := e.tracesOf(plan)
			if len(all) == 0 {
				all = []*trace{{plan: plan}}
			}
			traces = append(traces, all...)
		}
	}
	if namespaces.Len() > 1 {
		return nil, fmt.Errorf("there is a %s in several namespaces (%s); choose one with -n", s, output.Some(sets.List(namespaces)))
	}
	if len(traces) == 0 {
		return []*trace{{fault: &fault{"there is no " + s.String() + e.where(), "check its name and namespace, and that --controllers includes its kind"}}}, nil
	}
	e.judge(traces)
	return traces, nil
}

// traceHost judges a host by the sources that ask for it. Someone else's Route
// does not serve it for them, unless they have left that to others.
func (e *explainer) traceHost(host string) []*trace {
	var all []*trace
	traced := sets.New[*route.Route]()
	for _, plan := range e.Plans {
		for _, t := range e.tracesOf(plan) {
			all = append(all, t)
			traced.Insert(t.route)
		}
	}
	for _, name := range simulate.Sorted(e.state.Routes) {
		if r := e.state.Routes[name]; !traced.Has(r) {
			all = append(all, &trace{host: e.hostOf(r), route: r})
		}
	}

	var found []*trace
	for _, wanted := range sets.List(sets.New(host, admission.WildcardOver(host))) {
		var ours, others []*trace
		for _, t := range all {
			if t.host == wanted && t.plan != nil {
				ours = append(ours, t)
			} else if t.host == wanted || t.plan == nil && e.answersFor(t.route, wanted) {
				others = append(others, t)
			}
		}
		if !anyManaged(ours) {
			ours = append(ours, others...)
		}
		// The wildcard sorts first, and counts only if no source asks for the host itself.
		if anyManaged(ours) {
			found = nil
		}
		found = append(ours, found...)
	}
	if len(found) == 0 {
		return []*trace{{host: host, fault: e.noSource(host, all)}}
	}
	e.judge(found)
	return found
}

func anyManaged(traces []*trace) bool {
	for _, t := range traces {
		if t.plan != nil && t.plan.Skipped == "" && (t.plan.Gateway == nil || t.plan.Gateway.OptedOut == "") {
			return true
		}
	}
	return false
}

func (e *explainer) hostOf(r *route.Route) string {
	return admission.AddressOf(e.state.Routers, r).Host
}

// answersFor reports whether some router gives r the host, as one does for a subdomain.
func (e *explainer) answersFor(r *route.Route, host string) bool {
	for _, v := range e.state.Verdicts()[r.Key()] {
		if v.Address.Host == host {
			return true
		}
	}
	return false
}

// tracesOf returns a trace for each Route of a plan, and for each host that has none.
func (e *explainer) tracesOf(plan *simulate.Plan) (traces []*trace) {
	byHost, planned := map[string][]*trace{}, map[string]*route.Route{}
	var withRoute []*trace
	seen := sets.New[key]()
	for i := range plan.Changes {
		change := &plan.Changes[i]
		name := change.Route().Key()
		if change.Action == route.Create {
			planned[change.Host] = change.After
		}
		// Of a Route that is deleted and made again under its name, the state holds one.
		other := e.present && change.Action == route.Create || !e.present && change.Action == route.Delete
		if r := e.state.Routes[name]; r != nil && !other && !seen.Has(name) {
			seen.Insert(name)
			t := &trace{host: e.hostOf(r), plan: plan, route: r, change: change}
			host := change.Host
			if host == "" {
				host = r.Annotations[route.OriginalHostAnnotation]
			}
			byHost[host], withRoute = append(byHost[host], t), append(withRoute, t)
		}
	}

	covered := sets.New[string]()
	if plan.Gateway != nil {
		for i := range plan.Gateway.Hosts {
			h := &plan.Gateway.Hosts[i]
			if len(byHost[h.Name]) == 0 {
				traces = append(traces, &trace{host: withoutNamespace(h.Name), plan: plan, server: h, planned: planned[h.Name]})
			}
			for _, t := range byHost[h.Name] {
				t.server = h
			}
		}
	} else if plan.Ingress != nil {
		for _, t := range withRoute {
			covered.Insert(t.host)
		}
		for _, rule := range plan.Ingress.Spec.Rules {
			if rule.Host != "" && !covered.Has(rule.Host) {
				covered.Insert(rule.Host)
				traces = append(traces, &trace{host: rule.Host, plan: plan})
			}
		}
	}
	return append(withRoute, traces...)
}

// withoutNamespace returns the DNS name in a Gateway's host.
func withoutNamespace(host string) string {
	if _, name, prefixed := strings.Cut(host, "/"); prefixed {
		host = name
	}
	return strings.ToLower(host)
}

// where ends a sentence about something that was not found.
func (e *explainer) where() string {
	switch {
	case !e.Live:
		return " among the inputs"
	case len(e.Unread) > 0:
		return " in what could be read"
	}
	return ""
}

// noSource also points out a wildcard that Istio would match, and a router does not.
func (e *explainer) noSource(host string, all []*trace) *fault {
	f := &fault{"no Gateway, Ingress or Route" + e.where() + " has this host", "add it to the hosts of a Gateway's server, or check its spelling"}
	for _, t := range all {
		if t.server == nil {
			continue
		}
		if suffix, wild := strings.CutPrefix(withoutNamespace(t.server.Name), "*"); wild && strings.HasSuffix(host, suffix) {
			f.remedy = fmt.Sprintf("add it to the hosts of a Gateway's server; the host %q of %s does not give it a Route", t.server.Name, t.plan.Ref)
		}
	}
	return f
}
