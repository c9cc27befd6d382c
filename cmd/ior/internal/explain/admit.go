package explain

import (
	"crypto/tls"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkRouter passes if any router admits the Route.
func (e *explainer) checkRouter(t *trace) *finding {
	if r := t.route; r != nil {
		// Only a manifest that is written by hand can be invalid. Of a Route that a cluster has accepted, the status says more.
		if e.Routes[r.Key()] != nil && r.UID == "" && route.Generator(r) == "" {
			if why := whyInvalid(route.SpecOf(r)); why != "" {
				return failed("RouteInvalid", "OpenShift refuses Route %s: %s", r.Key(), why).advise("correct its spec")
			}
		}
		t.answers = e.Answers(e.state, r, e.asIs)
	}
	routersUnknown := len(t.answers) == 0 && (e.state.RoutersAssumed() || e.state.Routers.Incomplete)
	switch {
	case len(t.admitting()) > 0:
		return passed("%s admits the Route", strings.Join(t.admitting(), ", "))
	case t.reported:
		return reportedRouterFault(t)
	case routersUnknown || slices.ContainsFunc(t.answers, func(a simulate.Verdict) bool { return a.Reason == simulate.Pending }):
		const cause = "no router has admitted Route %s in its status, and what could be read does not show whether one will"
		return cannotTell(gateway.ReasonPending, cause, t.route.Key()).
			advise("ask again in a moment, or ask someone who may list IngressControllers, Namespaces and all Routes")
	case len(t.answers) > 0:
		a := t.answers[0]
		return failed(a.Reason, "router %s rejects the Route: %s", a.Router, a.Cause).advise("%s", a.Remedy)
	}
	return noRouter(t, "Route "+t.route.Key().String())
}

// reportedRouterFault says why the Gateway's condition names no router for t's Route.
func reportedRouterFault(t *trace) *finding {
	if f := faultAmong(t.warnings, route.ReasonNotAdmitted); f != nil {
		// The warning's own remedy is to run this command.
		return f.advise("correct what the router names; someone who may list all Routes can see which one holds a host")
	}
	if t.gateway().Condition().Reason == gateway.ReasonNoRouter || faultAmong(t.warnings, gateway.ReasonNoRouter) != nil {
		return noRouter(t, "its Route")
	}
	return failed(gateway.ReasonPending, "no router has admitted its Route").advise("ask again in a moment")
}

func noRouter(t *trace, routeName string) *finding {
	f := failed(gateway.ReasonNoRouter, "no router selects %s", routeName)
	switch {
	case t.plan == nil || t.route != nil && route.IsReleased(t.route):
		return f.advise("give the Route the labels that a router selects by")
	case t.plan.Ingress != nil:
		return f.advise(`give %s the labels that a router selects by, and the annotation %s: "true"`,
			t.plan.Ref, route.ReconcileLabelsAnnotation)
	}
	return f.advise("give %s the labels that a router selects by, and check that they are not withheld", t.plan.Ref)
}

// whyInvalid says why the API server or a router would refuse a Route, or returns "".
func whyInvalid(spec routev1.RouteSpec) string {
	switch {
	case spec.Host != "" && len(validation.IsDNS1123Subdomain(spec.Host)) > 0:
		return "spec.host is not a DNS name in lower case; a wildcard takes spec.wildcardPolicy: Subdomain"
	case !slices.Contains([]string{"", "None", "Subdomain"}, string(spec.WildcardPolicy)):
		return "spec.wildcardPolicy must be None or Subdomain"
	case route.IsWildcard(spec) && spec.Host == "":
		return "a wildcard Route needs spec.host"
	case spec.Path != "" && spec.Path[0] != '/':
		return "spec.path must start with /"
	case spec.Port != nil && (spec.Port.TargetPort == intstr.IntOrString{} || spec.Port.TargetPort == intstr.FromString("")):
		return "spec.port needs a targetPort"
	case len(spec.AlternateBackends) > 3:
		return "it has more than 3 alternateBackends"
	}
	for _, target := range targetsOf(spec) {
		if target.Name == "" || target.Kind != "" && target.Kind != "Service" {
			return "each backend must name a Service"
		} else if target.Weight != nil && (*target.Weight < 0 || *target.Weight > 256) {
			return "a weight must be from 0 to 256"
		}
	}
	config := spec.TLS
	if config == nil {
		return ""
	}
	switch passthrough := config.Termination == routev1.TLSTerminationPassthrough; {
	case !slices.Contains([]string{"edge", "passthrough", "reencrypt"}, string(config.Termination)):
		return "spec.tls.termination must be edge, passthrough or reencrypt"
	case !slices.Contains([]string{"", "None", "Allow", "Redirect"}, string(config.InsecureEdgeTerminationPolicy)):
		return "spec.tls.insecureEdgeTerminationPolicy must be None, Allow or Redirect"
	case passthrough && spec.Path != "":
		return "a passthrough Route cannot have a path"
	case passthrough && config.InsecureEdgeTerminationPolicy == routev1.InsecureEdgeTerminationPolicyAllow:
		return "a passthrough Route cannot allow plain HTTP"
	case passthrough && config.Certificate+config.Key+config.CACertificate+config.DestinationCACertificate != "":
		return "a passthrough Route cannot have a certificate or a key"
	case config.Termination == routev1.TLSTerminationEdge && config.DestinationCACertificate != "":
		return "an edge Route cannot have a destinationCACertificate"
	case config.Certificate == "" || config.Key == "":
		return "" // a manifest in Git often gets its key later
	}
	if _, err := tls.X509KeyPair([]byte(config.Certificate), []byte(config.Key)); err != nil {
		return "spec.tls.certificate and spec.tls.key are not a pair in PEM"
	}
	return ""
}

func targetsOf(spec routev1.RouteSpec) []routev1.RouteTargetReference {
	return append([]routev1.RouteTargetReference{spec.To}, spec.AlternateBackends...)
}
