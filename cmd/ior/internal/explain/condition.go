package explain

import (
	"golang.org/x/exp/slices"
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

// readinessOf returns what the controller has told a Gateway's team. whyNot is set if that is of no use.
func readinessOf(gw *gateway.Source) (_ gateway.Readiness, whyNot string) {
	switch c := gw.Condition(); {
	case c == nil:
		return gateway.Readiness{Warnings: gw.Warnings}, "it has no condition " + gateway.RoutesReady
	case c.ObservedGeneration != 0 && c.ObservedGeneration != gw.Generation:
		return gateway.Readiness{Warnings: gw.Warnings}, "its condition " + gateway.RoutesReady + " is about an earlier spec"
	default:
		return gateway.ParseReadiness(c.Message), ""
	}
}

// withCondition fills in, from the Gateway's condition, the traces whose Routes may only be hidden from the caller.
func (e *explainer) withCondition(plan *simulate.Plan, traces []*trace) []*trace {
	hidden := "the Routes of " + plan.Ref.String()
	switch {
	case !e.asIs || plan.Skipped != "" || plan.Ref.Group != "" && e.Knows(plan.Ref.Namespace, route.Resource):
		return traces // the Routes of a Gateway API Gateway are in its own namespace
	case len(e.Unread[route.Resource]) > 0:
	case e.Refused.Has(scope.ControlPlanes.Resource):
		hidden = "the control planes, which say where " + hidden + " are"
	default:
		return traces
	}
	readiness, whyNot := readinessOf(plan.Gateway)
	named := groupBy(traces, func(t *trace) string { return t.Host })
	lines := groupBy(readiness.Hosts, func(line gateway.HostReadiness) string {
		if named[line.Host] == nil {
			return gateway.AnyHost // OpenShift has made up this host for "*"
		}
		return line.Host
	})
	for _, t := range kube.Filter(traces, func(t *trace) bool { return t.route == nil }) {
		line, found := lineFor(t, lines[t.Host])
		if found && !line.NoRoute {
			t.reported, t.restricted = true, line.Allowlist
			t.Exposure = simulate.Exposure{Address: simulate.Address{Host: line.Host}, TLS: line.TLS, Insecure: line.HTTP}
			for _, router := range line.Routers {
				t.answers = append(t.answers, simulate.Verdict{Router: router, Reason: simulate.Admitted})
			}
		} else if !found && (len(lines[t.Host]) == 0 || readiness.Omitted > 0) {
			t.Judgement = e.hiddenRoute(plan, hidden, whyNot).Judgement
		}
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
	hasTwoServers := func(h gateway.Host) bool { return h.Name == t.server.Name && h.AlsoTLS != nil }
	return kube.Find(lines, func(line gateway.HostReadiness) bool {
		// An edge Route serves both schemes, and one that cannot follow its server is still the host's.
		return line.NoRoute || line.TLS != "" && t.server.Protocol.NeedsTLS() || !slices.ContainsFunc(t.gateway().Hosts, hasTwoServers)
	})
}

// hiddenRoute says why neither the Routes nor the condition tell of a host. whyNot is from readinessOf.
func (e *explainer) hiddenRoute(plan *simulate.Plan, hidden, whyNot string) *finding {
	if plan.Gateway.Condition() == nil && plan.Ref.Group == "" {
		// istiod gives this ConfigMap to each namespace that it sees, and a team may read its own.
		name := key{Namespace: plan.Ref.Namespace, Name: "istio-ca-root-cert"}
		if root, unknown := e.Lookup(input.ConfigMaps, name); root == nil && unknown == "" {
			return failed(reasonOutOfScope, "namespace %s is in no mesh: no istiod has given it the ConfigMap %s", name.Namespace, name.Name).
				advise("create a ServiceMeshMember in it, or have an administrator add it to a member roll " +
					"or label it for the mesh's discovery selectors")
		}
	}
	if plan.Gateway.OptedOut != "" {
		whyNot = "the controller leaves it alone, as " + plan.Gateway.OptedOut
	}
	whyNot = kube.Or(whyNot, "its condition "+gateway.RoutesReady+" does not name the host")
	return cannotTell(reasonForbidden, "you may not list %s, and %s", hidden, whyNot).
		advise("if the Gateway has just changed, ask again in a moment; otherwise check that its namespace is in a mesh, " +
			"or ask someone who may read the whole cluster")
}

// onlyReported holds the reasons of the warnings that a plan cannot give, or may lack the right to.
var onlyReported = sets.New(route.ReasonStoreFailed, route.ReasonRefused, route.ReasonContested, route.ReasonExposureHeld,
	route.ReasonRuleBroken, route.ReasonHostOwned, route.ReasonSideDoor)

// addReportedWarnings adds the condition's warnings for t's host to the plan's. They replace those of a blind plan.
func (e *explainer) addReportedWarnings(t *trace) {
	readiness, _ := readinessOf(t.gateway())
	reported := kube.Filter(readiness.Warnings, func(w route.Warning) bool { return w.Host == "" || gateway.Hostname(w.Host) == t.Host })
	for _, line := range readiness.Hosts {
		for _, reason := range line.Warnings {
			if line.Host == t.Host && faultAmong(reported, reason) == nil {
				reported = append(reported, route.Warning{
					Reason: reason, Message: "the Gateway's condition has no room for the details", Remedy: "read the Gateway's Events",
				})
			}
		}
	}
	if e.planIsBlind() {
		t.warnings = reported
		return
	}
	for _, w := range reported {
		if onlyReported.Has(w.Reason) && faultAmong(t.warnings, w.Reason) == nil {
			w.NoRoute = t.route == nil
			t.warnings = append(t.warnings, w)
		}
	}
}
