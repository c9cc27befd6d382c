package explain

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const checkController = "check that `ior run`, or IOR in istiod, is running for this namespace, " +
	"and read its log and the Gateway's Events"

// judge finds the first fault on each trace's way.
func (e *explainer) judge(traces []*trace) {
	warnings := map[*simulate.Plan]map[string][]route.Warning{}
	for _, t := range traces {
		if t.plan != nil && warnings[t.plan] == nil {
			warnings[t.plan] = byHost(t.plan.Warnings)
		}
		t.warnings = e.warningsOf(t, warnings[t.plan])
		switch {
		case t.fault != nil:
		case t.reported && len(t.answers) == 0:
			t.fault = reportedRouterFault(t)
		case t.reported:
			t.fault = serverFault(t, false)
		case t.route == nil:
			t.fault = e.whyNoRoute(t)
		default:
			t.answers = e.Answers(e.state, t.route, e.Live)
			t.fault = firstFault(e.routerFault(t), e.backendFault(t), serverFault(t, e.reachesAServer(t)), e.portFault(t), e.staleFault(t))
		}
	}
}

// firstFault prefers a fault that is certain.
func firstFault(faults ...*fault) (first *fault) {
	for _, f := range faults {
		if f != nil && (first == nil || first.unknown && !f.unknown) {
			first = f
		}
	}
	return first
}

func byHost(warnings []route.Warning) map[string][]route.Warning {
	hosts := map[string][]route.Warning{}
	for _, w := range warnings {
		hosts[gateway.Hostname(w.Host)] = append(hosts[gateway.Hostname(w.Host)], w)
	}
	return hosts
}

// planIsBlind reports whether the plans lack Routes, backends or settings that the controller sees.
func (e *explainer) planIsBlind() bool {
	return len(e.Unread[route.Resource]) > 0 || e.Refused.HasAny(kube.Services, kube.Pods, scope.ControlPlanes.Resource)
}

// warningsOf returns the warnings about t's host, and then those about all of its source's.
func (e *explainer) warningsOf(t *trace, planned map[string][]route.Warning) (warnings []route.Warning) {
	if t.plan != nil && t.plan.Gateway != nil && e.planIsBlind() {
		return reportedWarnings(t.plan.Gateway, t.Host)
	}
	host := t.Host
	if t.server != nil {
		host = gateway.Hostname(t.server.Name)
	}
	for _, w := range planned[host] {
		if host != "" && (w.ServerPort == 0 || t.server == nil || w.ServerPort == t.server.Port) {
			warnings = append(warnings, w)
		}
	}
	return append(warnings, planned[""]...)
}

// faultAmong words the first warning that has one of reasons.
func faultAmong(warnings []route.Warning, reasons ...string) *fault {
	for _, reason := range reasons {
		for _, w := range warnings {
			if w.Reason == reason {
				return &fault{reason: reason, cause: w.Message, remedy: w.Remedy}
			}
		}
	}
	return nil
}

// routerFault is nil if any router admits t's Route.
func (e *explainer) routerFault(t *trace) *fault {
	var rejected *fault
	pending := len(t.answers) == 0 && (e.state.RoutersAssumed() || e.state.Routers.Incomplete)
	for _, a := range t.answers {
		switch {
		case a.Admits():
			return nil
		case a.Reason == simulate.Pending:
			pending = true
		case rejected == nil:
			rejected = &fault{
				reason: a.Reason,
				cause:  fmt.Sprintf("router %s rejects the Route: %s", a.Router, a.Cause),
				remedy: a.Remedy,
			}
		}
	}
	switch {
	case pending:
		return &fault{
			reason:  gateway.ReasonPending,
			unknown: true,
			cause:   fmt.Sprintf("no router has admitted Route %s in its status, and what could be read does not show whether one will", t.route.Key()),
			remedy:  "ask again in a moment, or ask someone who may list IngressControllers, Namespaces and all Routes",
		}
	case rejected != nil:
		return rejected
	}
	return noRouter(t, "Route "+t.route.Key().String())
}

func noRouter(t *trace, routeName string) *fault {
	f := &fault{
		reason: gateway.ReasonNoRouter,
		cause:  "no router selects " + routeName,
		remedy: "give the Route the labels that a router selects by",
	}
	switch {
	case t.plan == nil || t.route != nil && route.IsReleased(t.route):
	case t.plan.Ingress != nil:
		f.remedy = fmt.Sprintf(`give %s the labels that a router selects by, and the annotation %s: "true"`, t.plan.Ref,
			route.ReconcileLabelsAnnotation)
	default:
		f.remedy = fmt.Sprintf("give %s the labels that a router selects by, and check that they are not withheld", t.plan.Ref)
	}
	return f
}

// serverFault finds the warnings by which an admitted Route does not reach its Gateway's server. With
// answered, it is known to reach one that takes the host, though that may not be the host's own.
func serverFault(t *trace, answered bool) *fault {
	reasons := []string{route.ReasonNoBackend}
	if !answered {
		reasons = append(reasons, route.ReasonPortMismatch)
	}
	if t.server == nil || t.server.Unconfirmed || t.server.Protocol.NeedsTLS() != t.EncryptsToBackend() {
		reasons = append(reasons, route.ReasonHostNotAccepted, route.ReasonSpecConflict)
	}
	if t.TLS == routev1.TLSTerminationReencrypt {
		reasons = append(reasons, route.ReasonReencryptUnserved)
	}
	return faultAmong(t.warnings, reasons...)
}

// staleFault finds a Route on a cluster that no longer fits its Gateway, as during the grace or with no controller.
func (e *explainer) staleFault(t *trace) *fault {
	if !e.Live || t.change == nil || t.plan.Ingress != nil {
		return nil
	}
	switch change := t.change; {
	case change.Cause == route.CauseSourceGone || change.Cause == route.CauseHostGone:
		return &fault{
			reason: reasonSourceGone,
			cause:  fmt.Sprintf("Route %s is about to be deleted: %s", t.route.Key(), change.Reason),
			remedy: "give a Gateway the host again",
		}
	case change.After == nil || t.server == nil || e.planIsBlind():
	case simulate.ExposureOf(change.After, t.Host).EncryptsToBackend() != t.EncryptsToBackend():
		return &fault{
			reason: reasonOutOfDate,
			cause:  fmt.Sprintf("the TLS of Route %s does not suit the Gateway's server", t.route.Key()),
			remedy: checkController,
		}
	}
	return nil
}
