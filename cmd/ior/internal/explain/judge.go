package explain

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/admission"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/meshes"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

const checkController = "check that `ior run`, or IOR in istiod, is running for this namespace, and read its log and the Gateway's Events"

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
			t.fault = serverFault(t)
		case t.route == nil:
			t.fault = e.whyNoRoute(t)
		default:
			t.answers = e.Answers(e.state, t.route, e.Live)
			t.fault = firstFault(e.routerFault(t), e.backendFault(t), serverFault(t), e.portFault(t), e.staleFault(t))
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
	return len(e.Unread[route.Resource]) > 0 || e.Refused.HasAny(kube.Services, kube.Pods, meshes.ControlPlanes.Resource)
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

// noRouteReasons are the warnings that can leave a host without a Route, the likeliest first.
var noRouteReasons = []string{
	route.ReasonInvalidGateway, route.ReasonInternalGateway, route.ReasonHostNotAccepted, route.ReasonRefused, route.ReasonNameTaken,
	route.ReasonExposureHeld, route.ReasonNoBackend, route.ReasonBackendAmbiguous, route.ReasonServerShadowed,
	route.ReasonHostsUnknown, route.ReasonNoHosts, route.ReasonInvalidAnnotation,
}

func (e *explainer) whyNoRoute(t *trace) *fault {
	plan := t.plan
	switch {
	case plan.Skipped != "":
		return &fault{reason: reasonOutOfScope, cause: fmt.Sprintf("the controller does not serve %s, because %s", plan.Ref, plan.Skipped),
			remedy: "move it into a mesh, or check the mesh's control plane and the flags that limit the scope"}
	case plan.Ingress != nil:
		return e.whyNoIngressRoute(t)
	case plan.Gateway.OptedOut != "":
		return &fault{reason: reasonOptedOut, cause: fmt.Sprintf("%s is opted out of Routes: %s", plan.Ref, plan.Gateway.OptedOut),
			remedy: fmt.Sprintf(`annotate the Gateway with %s: "true", or write the Route yourself`, gateway.ManageRouteAnnotation)}
	case t.planned != nil && !e.planIsBlind():
		return &fault{reason: reasonNoRoute, cause: fmt.Sprintf("the controller has not made Route %s", t.planned.Key()), remedy: checkController}
	}
	if f := faultAmong(t.warnings, noRouteReasons...); f != nil {
		return f
	}
	switch {
	case t.server == nil:
		return &fault{reason: route.ReasonNoHosts, cause: fmt.Sprintf("%s has no host", plan.Ref),
			remedy: "give a server or listener a host, or attach a route that has one"}
	case t.server.Unconfirmed:
		return &fault{reason: route.ReasonHostNotAccepted, cause: "no status says yet that the Gateway has accepted the host",
			remedy: "check that the Gateway's class has a controller"}
	}
	return &fault{reason: reasonNoRoute, cause: fmt.Sprintf("%s has no Route for the host", plan.Ref),
		remedy: "if it or the host's last Route is being deleted, wait until that is gone; otherwise " + checkController}
}

func (e *explainer) whyNoIngressRoute(t *trace) *fault {
	in := t.plan.Ingress
	switch {
	case t.Host == "":
		return &fault{reason: route.ReasonNoHosts, cause: fmt.Sprintf("%s has no rule with a host", t.plan.Ref), remedy: "give a rule a host"}
	case e.Live && !e.WasRead(in.Namespace, route.Resource):
		return forbidden("you may not list the Routes in " + in.Namespace)
	case t.refusal != nil:
		return &fault{reason: reasonNoRoute, remedy: t.refusal.Remedy,
			cause: fmt.Sprintf("OpenShift makes no Route from %s for %s, because %s", t.plan.Ref, t.Address, t.refusal.Message)}
	}
	return &fault{reason: reasonNoRoute, cause: fmt.Sprintf("OpenShift has made no Route from %s for %s", t.plan.Ref, t.Address),
		remedy: "check that each Secret in spec.tls exists and is of the type kubernetes.io/tls, and read the Ingress's Events"}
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
			rejected = &fault{reason: a.Reason, cause: fmt.Sprintf("router %s rejects the Route: %s", a.Router, a.Cause), remedy: a.Remedy}
		}
	}
	switch {
	case pending:
		return &fault{
			reason: gateway.ReasonPending, unknown: true,
			cause:  fmt.Sprintf("no router has admitted Route %s in its status, and what could be read does not show whether one will", t.route.Key()),
			remedy: "ask again in a moment, or ask someone who may list IngressControllers, Namespaces and all Routes",
		}
	case rejected != nil:
		return rejected
	}
	return noRouter(t, "Route "+t.route.Key().String())
}

func noRouter(t *trace, routeName string) *fault {
	f := &fault{reason: gateway.ReasonNoRouter, cause: "no router selects " + routeName, remedy: "give the Route the labels that a router selects by"}
	switch {
	case t.plan == nil || t.route != nil && route.IsReleased(t.route):
	case t.plan.Ingress != nil:
		f.remedy = fmt.Sprintf(`give %s the labels that a router selects by, and the annotation %s: "true"`, t.plan.Ref, route.ReconcileLabelsAnnotation)
	default:
		f.remedy = fmt.Sprintf("give %s the labels that a router selects by, and check that they are not withheld", t.plan.Ref)
	}
	return f
}

// serverFault finds the warnings by which an admitted Route does not reach its Gateway's server.
func serverFault(t *trace) *fault {
	reasons := []string{route.ReasonNoBackend, route.ReasonPortMismatch}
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
		return &fault{reason: reasonSourceGone, cause: fmt.Sprintf("Route %s is about to be deleted: %s", t.route.Key(), change.Reason),
			remedy: "give a Gateway the host again"}
	case change.After == nil || t.server == nil || e.planIsBlind():
	case admission.ExposureOf(change.After, t.Host).EncryptsToBackend() != t.EncryptsToBackend():
		return &fault{reason: reasonOutOfDate, cause: fmt.Sprintf("the TLS of Route %s does not suit the Gateway's server", t.route.Key()), remedy: checkController}
	}
	return nil
}

func forbidden(cause string) *fault {
	return &fault{reason: reasonForbidden, unknown: true, cause: cause,
		remedy: "name your namespace with -n, or ask someone who may list these in every namespace"}
}

// where ends a sentence about something that was not found.
func (e *explainer) where() string {
	if !e.Live {
		return " among the inputs"
	}
	return ""
}

// mayHide reports whether one of kinds may be in namespace, or for "" in any, where it could not be read.
func (e *explainer) mayHide(namespace string, kinds ...string) bool {
	for resource := range e.Refused {
		kind := "Gateway" // or what attaches to one
		switch {
		case resource == route.Resource:
			kind = "Route"
		case resource == ingress.Resource:
			kind = "Ingress"
		case resource != gateway.IstioResource && resource.Group != gatewayapi.Group:
			continue
		}
		if sets.New(kinds...).Has(kind) && (namespace == "" || !e.Knows(namespace, resource)) {
			return true
		}
	}
	return false
}

func (e *explainer) noObject(s Subject) *fault {
	if e.mayHide(s.Namespace, s.Kind) {
		return forbidden(fmt.Sprintf("there is no %s in what you may list", s))
	}
	return &fault{reason: reasonNotFound, cause: "there is no " + s.String() + e.where(), remedy: "check its name and namespace"}
}

// noSource also points out a wildcard that Istio would match, and a router does not.
func (e *explainer) noSource(host string, all []*trace) *fault {
	if e.mayHide("", "Gateway", "Ingress", "Route") {
		return forbidden("no Gateway, Ingress or Route that you may list has this host")
	}
	f := &fault{reason: reasonNotFound, cause: "no Gateway, Ingress or Route" + e.where() + " has this host",
		remedy: "add it to the hosts of a Gateway's server, or check its spelling"}
	for _, t := range all {
		if t.server != nil && gateway.Covers(gateway.Hostname(t.server.Name), host) {
			f.remedy = fmt.Sprintf("add it to the hosts of a Gateway's server; the host %q of %s does not give it a Route", t.server.Name, t.plan.Ref)
		}
	}
	return f
}
