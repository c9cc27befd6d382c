package explain

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// This file is for a host with no Route in sight. It says why there is none, or takes one from the Gateway's condition.

const checkController = "check that `ior run`, or IOR in istiod, is running for this namespace, " +
	"and read its log and the Gateway's Events"

func (e *explainer) whyNoRoute(t *trace) *finding {
	plan := t.plan
	switch w, found := kube.Find(t.warnings, func(w route.Warning) bool { return w.NoRoute }); {
	case found && plan.IsManaged():
		return faultOf(w)
	case plan.Skipped != "":
		remedy := "check the mesh's control plane and the flags that limit the scope"
		if e.Meshes.State(plan.Ref.Namespace) != scope.Member {
			remedy = e.Meshes.HowToJoin(plan.Ref.Namespace)
		}
		return failed(reasonOutOfScope, "the controller does not serve %s, because %s", plan.Ref, plan.Skipped).advise("%s", remedy)
	case plan.Ingress != nil:
		return e.whyNoIngressRoute(t)
	case plan.Gateway.OptedOut != "":
		return failed("OptedOut", "%s is opted out of Routes: %s", plan.Ref, plan.Gateway.OptedOut).
			advise(`annotate the Gateway with %s: "true", or write the Route yourself`, gateway.ManageRouteAnnotation)
	case t.planned != nil && !e.planIsBlind():
		return failed(reasonNoRoute, "the controller has not made Route %s", t.planned.Key()).advise(checkController)
	case len(t.warnings) > 0:
		// A condition does not mark the warning that is the cause, but gives it first.
		return faultOf(t.warnings[0])
	case t.server == nil && plan.Ref.Group != "" && e.mayHide("", "Gateway"):
		return forbidden("you may not list all the routes that could give %s a host", plan.Ref)
	case t.server == nil:
		return failed(route.ReasonNoHosts, "%s has no host", plan.Ref).
			advise("give a server or listener a host, or attach a route that has one")
	case t.server.Unconfirmed:
		return failed(route.ReasonHostNotAccepted, "no status says yet that the Gateway has accepted the host").
			advise("check that the Gateway's class has a controller")
	}
	return failed(reasonNoRoute, "%s has no Route for the host", plan.Ref).
		advise("if it or the host's last Route is being deleted, wait until that is gone; otherwise " + checkController)
}

func (e *explainer) whyNoIngressRoute(t *trace) *finding {
	ref := t.plan.Ref
	switch {
	case t.Host == "":
		return failed(route.ReasonNoHosts, "%s has no rule with a host", ref).advise("give a rule a host")
	case e.Live && !e.WasRead(ref.Namespace, route.Resource):
		return forbidden("you may not list the Routes in %s", ref.Namespace)
	case t.refusal != nil:
		return failed(reasonNoRoute, "OpenShift makes no Route from %s for %s, because %s", ref, t.Address, t.refusal.Message).
			advise("%s", t.refusal.Remedy)
	}
	return failed(reasonNoRoute, "OpenShift has made no Route from %s for %s", ref, t.Address).
		advise("check that each Secret in spec.tls exists and is of the type kubernetes.io/tls, and read the Ingress's Events")
}

func (e *explainer) noObject(s Subject) *finding {
	if e.mayHide(s.Namespace, s.Kind) {
		return forbidden("there is no %s in what you may list", s)
	}
	return failed(reasonNotFound, "there is no %s%s", s, e.where()).advise("check its name and namespace")
}

// noSource also points out a wildcard that Istio would match, and a router does not.
func (e *explainer) noSource(host string, all []*trace) *finding {
	if e.mayHide("", "Gateway", "Ingress", "Route") {
		return forbidden("no Gateway, Ingress or Route that you may list has this host")
	}
	f := failed(reasonNotFound, "no Gateway, Ingress or Route%s has this host", e.where()).
		advise("add it to the hosts of a Gateway's server, or check its spelling")
	for _, t := range all {
		if t.server != nil && gateway.Covers(gateway.Hostname(t.server.Name), host) {
			f.advise("add it to the hosts of a Gateway's server; the host %q of %s does not give it a Route", t.server.Name, t.plan.Ref)
		}
	}
	return f
}

func forbidden(cause string, args ...any) *finding {
	return cannotTell(reasonForbidden, cause, args...).
		advise("name your namespace with -n, or ask someone who may list these in every namespace")
}

// mayHide reports whether one of kinds may be in namespace, or for "" in any, where it could not be read.
func (e *explainer) mayHide(namespace string, kinds ...string) bool {
	kindOf := map[string]string{
		route.Resource.Group: "Route", ingress.Resource.Group: "Ingress", gateway.IstioResource.Group: "Gateway", gatewayapi.Group: "Gateway",
	}
	for resource := range e.Refused {
		if slices.Contains(kinds, kindOf[resource.Group]) && (namespace == "" || !e.Knows(namespace, resource)) {
			return true
		}
	}
	return false
}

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
