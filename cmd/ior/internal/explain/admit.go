package explain

import (
	"crypto/tls"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkRouter passes if any router admits the Route.
func (e *explainer) checkRouter(t *trace) finding {
	if t.route != nil {
		if why := e.whyInvalid(t.route); why != "" {
			return failed(reasonRouteInvalid, "correct its spec", "OpenShift refuses Route %s: %s", t.route.Key(), why)
		}
		t.answers = e.Answers(e.state, t.route, e.asIs)
	}
	if admitting := t.admitting(); len(admitting) > 0 {
		return passed("%s admits the Route", strings.Join(admitting, ", "))
	}
	if t.reported {
		return failedBy(reportedRouterFault(t))
	}
	pending := len(t.answers) == 0 && (e.state.RoutersAssumed() || e.state.Routers.Incomplete)
	for _, a := range t.answers {
		pending = pending || a.Reason == simulate.Pending
	}
	switch {
	case pending:
		return failedBy(&fault{
			reason: gateway.ReasonPending, unknown: true,
			cause:  fmt.Sprintf("no router has admitted Route %s in its status, and what could be read does not show whether one will", t.route.Key()),
			remedy: "ask again in a moment, or ask someone who may list IngressControllers, Namespaces and all Routes",
		})
	case len(t.answers) > 0:
		return failed(t.answers[0].Reason, t.answers[0].Remedy, "router %s rejects the Route: %s", t.answers[0].Router, t.answers[0].Cause)
	}
	return failedBy(noRouter(t, "Route "+t.route.Key().String()))
}

// admitting names the routers that admit t's Route.
func (t *trace) admitting() (routers []string) {
	for _, a := range t.answers {
		if a.Admits() {
			routers = append(routers, a.Router)
		}
	}
	return routers
}

func noRouter(t *trace, routeName string) *fault {
	f := &fault{reason: gateway.ReasonNoRouter, cause: "no router selects " + routeName}
	switch {
	case t.plan == nil || t.route != nil && route.IsReleased(t.route):
		f.remedy = "give the Route the labels that a router selects by"
	case t.plan.Ingress != nil:
		f.remedy = fmt.Sprintf(`give %s the labels that a router selects by, and the annotation %s: "true"`, t.plan.Ref,
			route.ReconcileLabelsAnnotation)
	default:
		f.remedy = fmt.Sprintf("give %s the labels that a router selects by, and check that they are not withheld", t.plan.Ref)
	}
	return f
}

// whyInvalid says why the API server or a router would refuse a Route that is written by hand, or returns "". Of a Route
// that a cluster has accepted, the status says what the routers make of it.
func (e *explainer) whyInvalid(r *route.Route) string {
	if e.Routes[r.Key()] == nil || r.UID != "" || route.Generator(r) != "" {
		return ""
	}
	spec := route.SpecOf(r)
	switch {
	case spec.Host != "" && len(validation.IsDNS1123Subdomain(spec.Host)) > 0:
		return "spec.host is not a DNS name in lower case; a wildcard takes spec.wildcardPolicy: Subdomain"
	case !sets.New[routev1.WildcardPolicyType]("", routev1.WildcardPolicyNone, routev1.WildcardPolicySubdomain).Has(spec.WildcardPolicy):
		return "spec.wildcardPolicy must be None or Subdomain"
	case spec.WildcardPolicy == routev1.WildcardPolicySubdomain && spec.Host == "":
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
	if spec.TLS == nil {
		return ""
	}
	return whyInvalidTLS(spec.TLS, spec.Path)
}

func whyInvalidTLS(config *routev1.TLSConfig, path string) string {
	insecure, passthrough := config.InsecureEdgeTerminationPolicy, config.Termination == routev1.TLSTerminationPassthrough
	switch {
	case !sets.New(routev1.TLSTerminationEdge, routev1.TLSTerminationPassthrough, routev1.TLSTerminationReencrypt).Has(config.Termination):
		return "spec.tls.termination must be edge, passthrough or reencrypt"
	case !sets.New("", "None", "Allow", "Redirect").Has(string(insecure)):
		return "spec.tls.insecureEdgeTerminationPolicy must be None, Allow or Redirect"
	case passthrough && path != "":
		return "a passthrough Route cannot have a path"
	case passthrough && insecure == routev1.InsecureEdgeTerminationPolicyAllow:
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
