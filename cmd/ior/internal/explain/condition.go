package explain

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// planIsBlind reports whether the plans lack Routes, backends or settings that the controller sees.
func (e *explainer) planIsBlind() bool {
	return e.asIs && (len(e.Unread[route.Resource]) > 0 || e.Refused.HasAny(kube.Services, kube.Pods, scope.ControlPlanes.Resource))
}

// withReported adds the condition's warnings that a plan cannot give, or may lack the right to.
func (e *explainer) withReported(t *trace, warnings []route.Warning) []route.Warning {
	if !e.asIs || t.plan.Gateway == nil {
		return warnings
	}
	reasons := sets.New(route.ReasonStoreFailed, route.ReasonRefused, route.ReasonContested, route.ReasonExposureHeld,
		route.ReasonRuleBroken, route.ReasonHostOwned, route.ReasonSideDoor)
	for _, w := range reportedWarnings(t.plan.Gateway, t.Host) {
		if reasons.Has(w.Reason) && faultAmong(warnings, w.Reason) == nil {
			w.NoRoute, warnings = t.route == nil, warnings[:len(warnings):len(warnings)]
			warnings = append(warnings, w)
		}
	}
	return warnings
}

// hiddenFrom names what could not be read, if that leaves it open which Routes a Gateway has. Otherwise it returns "".
func (e *explainer) hiddenFrom(plan *simulate.Plan) string {
	switch {
	case !e.asIs || plan.Skipped != "" || plan.Ref.Group != "" && e.Knows(plan.Ref.Namespace, route.Resource):
		// The Routes of a Gateway API Gateway are in its own namespace.
	case len(e.Unread[route.Resource]) > 0:
		return "the Routes of " + plan.Ref.String()
	case e.Refused.Has(scope.ControlPlanes.Resource):
		return "the control planes, which say where the Routes of " + plan.Ref.String() + " are"
	}
	return ""
}

// readinessOf returns what the controller has told a Gateway's team. whyNot is set if that is of no use.
func readinessOf(gw *gateway.Source) (_ gateway.Readiness, whyNot string) {
	switch c := gw.Condition(); {
	case c == nil:
		return gateway.Readiness{}, "it has no condition " + gateway.RoutesReady
	case c.ObservedGeneration != 0 && c.ObservedGeneration != gw.Generation:
		return gateway.Readiness{}, "its condition " + gateway.RoutesReady + " is about an earlier spec"
	default:
		return gateway.ParseReadiness(c.Message), ""
	}
}

// withCondition replaces the traces whose Routes may only be hidden with those that the Gateway's condition describes.
func (e *explainer) withCondition(plan *simulate.Plan, missing, withRoute []*trace) (traces []*trace) {
	hidden := e.hiddenFrom(plan)
	if hidden == "" || len(missing) == 0 {
		return missing
	}
	readiness, whyNot := readinessOf(plan.Gateway)
	if whyNot == "" {
		whyNot = "its condition " + gateway.RoutesReady + " does not name the host"
	}
	lines := map[string][]gateway.HostReadiness{}
	named := sets.New[string]()
	for _, t := range append(withRoute, missing...) {
		named.Insert(t.Host)
	}
	for _, line := range readiness.Hosts {
		// Any other is the host that OpenShift has made up for "*".
		if named.Has(line.Host) {
			lines[line.Host] = append(lines[line.Host], line)
		} else {
			lines[gateway.AnyHost] = append(lines[gateway.AnyHost], line)
		}
	}

	for _, t := range missing {
		t.planned = nil
		line, found := lineFor(t, lines[t.Host])
		switch {
		case found && !line.NoRoute:
			t.reported, t.restricted = true, line.Allowlist
			t.Exposure = simulate.Exposure{Address: simulate.Address{Host: line.Host}, TLS: line.TLS, Insecure: line.HTTP}
			for _, router := range line.Routers {
				t.answers = append(t.answers, simulate.Verdict{Router: router, Reason: simulate.Admitted})
			}
		case !found && (len(lines[t.Host]) == 0 || readiness.Omitted > 0):
			t.fault = e.hiddenRoute(plan, hidden, whyNot)
		}
		traces = append(traces, t)
	}
	return traces
}

// lineFor returns the line of t's server. A host with two servers may have a Route for each.
func lineFor(t *trace, lines []gateway.HostReadiness) (gateway.HostReadiness, bool) {
	for _, line := range lines {
		offer := simulate.Exposure{TLS: line.TLS}
		if t.server == nil || offer.EncryptsToBackend() == t.server.Protocol.NeedsTLS() && !line.NoRoute {
			return line, true
		}
	}
	for _, line := range lines {
		// An edge Route serves both schemes, and one that cannot follow its server is still the host's.
		if line.NoRoute || line.TLS != "" && t.server.Protocol.NeedsTLS() || !hasTwoServers(t) {
			return line, true
		}
	}
	return gateway.HostReadiness{}, false
}

func hasTwoServers(t *trace) bool {
	for _, h := range t.plan.Gateway.Hosts {
		if h.Name == t.server.Name && h.AlsoTLS != nil {
			return true
		}
	}
	return false
}

func (e *explainer) hiddenRoute(plan *simulate.Plan, hidden, whyNot string) *fault {
	if plan.Gateway.Condition() == nil && plan.Ref.Group == "" {
		// istiod gives this ConfigMap to each namespace that it sees, and a team may read its own.
		if root, unknown := e.Lookup(input.ConfigMaps, key{Namespace: plan.Ref.Namespace, Name: "istio-ca-root-cert"}); root == nil && unknown == "" {
			return &fault{
				reason: reasonOutOfScope,
				cause:  fmt.Sprintf("namespace %s is in no mesh: no istiod has given it the ConfigMap istio-ca-root-cert", plan.Ref.Namespace),
				remedy: "create a ServiceMeshMember in it, or have an administrator add it to a member roll or label it for the mesh's discovery selectors",
			}
		}
	}
	if plan.Gateway.OptedOut != "" {
		whyNot = "the controller leaves it alone, as " + plan.Gateway.OptedOut
	}
	return &fault{
		reason:  reasonForbidden,
		unknown: true,
		cause:   fmt.Sprintf("you may not list %s, and %s", hidden, whyNot),
		remedy:  "if the Gateway has just changed, ask again in a moment; otherwise check that its namespace is in a mesh, or ask someone who may read the whole cluster",
	}
}

// reportedWarnings returns the warnings that a Gateway's condition has for host.
func reportedWarnings(gw *gateway.Source, host string) (warnings []route.Warning) {
	readiness, whyNot := readinessOf(gw)
	if whyNot != "" {
		readiness.Warnings = gw.Warnings
	}
	worded := sets.New[string]()
	for _, w := range readiness.Warnings {
		if w.Host == "" || gateway.Hostname(w.Host) == host {
			warnings = append(warnings, w)
			worded.Insert(w.Reason)
		}
	}
	for _, line := range readiness.Hosts {
		for _, reason := range line.Warnings {
			if line.Host == host && !worded.Has(reason) {
				worded.Insert(reason)
				warnings = append(warnings, route.Warning{
					Reason: reason, Message: "the Gateway's condition has no room for the details",
					Remedy: "read the Gateway's Events",
				})
			}
		}
	}
	return warnings
}

// reportedRouterFault says why the condition names no router for t's Route.
func reportedRouterFault(t *trace) *fault {
	if f := faultAmong(t.warnings, route.ReasonNotAdmitted); f != nil {
		// The warning's own remedy is to run this command.
		f.remedy = "correct what the router names; someone who may list all Routes can see which one holds a host"
		return f
	}
	if t.plan.Gateway.Condition().Reason == gateway.ReasonNoRouter || faultAmong(t.warnings, gateway.ReasonNoRouter) != nil {
		return noRouter(t, "its Route")
	}
	return &fault{
		reason: gateway.ReasonPending,
		cause:  "no router has admitted its Route",
		remedy: "ask again in a moment",
	}
}
