package planner

import (
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	defaultWeight = 100
	insecureField = "insecureEdgeTerminationPolicy"
)

// initializeSpec sets the fields that only a new Route is given.
func initializeSpec(r *route.Route, h *host) {
	e := route.EditSpec(r.Spec)
	e.SetString("Service", "to", "kind")
	if route.SpecOf(r).To.Weight == nil {
		e.SetNumber(defaultWeight, "to", "weight")
	}
	policy := routev1.WildcardPolicyNone
	if h.wildcard {
		policy = routev1.WildcardPolicySubdomain
	}
	e.SetString(string(policy), "wildcardPolicy")
	r.Spec = e.JSON()
}

// syncSpec sets the fields of r's spec that follow the Gateway, and the
// annotation that goes with them. If that would erase something of someone
// else's, it warns, changes nothing and returns false.
func (p *planner) syncSpec(r *route.Route, h *host, service *corev1.Service) bool {
	e := route.EditSpec(r.Spec)
	if obstacles := p.syncTLS(r, e, h); len(obstacles) > 0 {
		p.warn(h, route.ReasonSpecConflict, "remove that from the Route, or change the server back",
			"the spec of Route %s cannot follow the server of host %q without erasing %s, so it stays as it is", r.Key(), h.Name, strings.Join(obstacles, ", "))
		return false
	}
	if p.Source.Termination == routev1.TLSTerminationReencrypt && h.NoReencrypt != "" {
		p.warn(h, route.ReasonReencryptUnserved,
			`remove the annotation, or use a server for any host ("*", or a listener with no hostname) without mutual TLS`,
			"reencrypt cannot work for host %q, whose server %s, so a new Route is passthrough and an existing one stays as it is",
			h.Name, h.NoReencrypt)
	}
	if !h.generated {
		e.SetString(h.routeHost(), "host")
	}
	if h.hasTwin && !e.Has("path") {
		e.SetString(rootPath, "path")
	}
	e.SetString(service.Name, "to", "name")
	ps := p.placement.portsOf(service, h)
	p.checkPort(h, service, ps)
	p.syncPort(e, h, ps.chosen())
	r.Spec = e.JSON()
	return true
}

// syncPort names a port of the Service's endpoints, as a Route must.
func (p *planner) syncPort(e *route.SpecEditor, h *host, port *corev1.ServicePort) {
	switch {
	case port == nil && p.Kind.Dedicated:
		// The Service lags behind its Gateway. A port that is set already is the better guess.
		if len(e.Fields("port")) == 0 {
			e.SetNumber(int32(h.Port), "port", "targetPort")
		}
	case port == nil:
		e.SetString(stockPortName(h), "port", "targetPort")
	case port.Name != "":
		e.SetString(port.Name, "port", "targetPort")
	case port.TargetPort.Type == intstr.String:
		// A port without a name is the only one, which is what no port means.
		e.Remove("port")
	default:
		e.SetNumber(targetOf(port).IntVal, "port", "targetPort")
	}
}

// terminationOf returns r's TLS termination, and whether someone else chose it.
func terminationOf(r *route.Route, spec routev1.RouteSpec) (_ routev1.TLSTerminationType, foreign bool) {
	if spec.TLS == nil {
		return "", false
	}
	return spec.TLS.Termination, route.IsForeignTermination(r, spec.TLS.Termination)
}

// suits reports whether a termination can be in front of h's server: edge in front of a plain one, or reencrypt in front of TLS.
func suits(termination routev1.TLSTerminationType, h *host) bool {
	return (termination == routev1.TLSTerminationReencrypt) == h.Protocol.NeedsTLS()
}

// wantedTermination returns the termination that the Gateway calls for, or "" for none.
func (p *planner) wantedTermination(h *host, have routev1.TLSTerminationType, foreign bool) routev1.TLSTerminationType {
	requested := p.Source.Termination
	if p.Source.TerminationInvalid && !foreign {
		requested = have
	}
	switch {
	case requested == routev1.TLSTerminationEdge && h.Protocol == gateway.HTTP,
		requested == routev1.TLSTerminationReencrypt && h.Protocol == gateway.TerminatedTLS && (h.NoReencrypt == "" || have == requested):
		return requested
	case h.Protocol.NeedsTLS():
		return routev1.TLSTerminationPassthrough
	}
	return ""
}

// syncTLS returns the fields that stand in its way, and then has changed nothing.
func (p *planner) syncTLS(r *route.Route, e *route.SpecEditor, h *host) []string {
	spec := route.SpecOf(r)
	have, foreign := terminationOf(r, spec)
	want := p.wantedTermination(h, have, foreign)
	switch {
	case foreign && suits(have, h):
		delete(r.Annotations, route.TerminationAnnotation)
		delete(r.Annotations, route.SuspendedAnnotation)
		return nil
	case foreign && have == routev1.TLSTerminationReencrypt:
		return append([]string{"its reencrypt termination"}, tlsMaterial(e)...)
	case !foreign && resume(r, e, h):
		return nil
	case have != want:
		if obstacles := obstaclesTo(want, spec, e); len(obstacles) > 0 {
			return obstacles
		}
	}

	if foreign {
		route.Suspend(r, have, spec.TLS.InsecureEdgeTerminationPolicy)
	} else if h.hasTwin || h.isTwin {
		delete(r.Annotations, route.SuspendedAnnotation) // it is the other scheme's
	}
	if want == routev1.TLSTerminationPassthrough {
		e.Remove("path") // it can only be rootPath by now
	}
	delete(r.Annotations, route.TerminationAnnotation)
	switch want {
	case "":
		e.Remove("tls")
		return nil
	case routev1.TLSTerminationEdge, routev1.TLSTerminationReencrypt:
		r.Annotations[route.TerminationAnnotation] = string(want)
	}
	e.SetString(string(want), "tls", "termination")
	if h.Redirect || h.Doubt.Redirect && redirects(spec) || want != routev1.TLSTerminationPassthrough {
		e.SetString(string(routev1.InsecureEdgeTerminationPolicyRedirect), "tls", insecureField)
	} else if spec.TLS != nil && spec.TLS.InsecureEdgeTerminationPolicy != routev1.InsecureEdgeTerminationPolicyNone {
		e.Remove("tls", insecureField)
	}
	return nil
}

// resume brings back r's suspended termination if that suits the server, and reports whether it did.
func resume(r *route.Route, e *route.SpecEditor, h *host) bool {
	termination, insecure := route.Suspended(r)
	if termination == "" || !suits(termination, h) || len(obstaclesTo(termination, routev1.RouteSpec{}, e)) > 0 {
		return false
	}
	e.SetString(string(termination), "tls", "termination")
	if insecure == "" {
		e.Remove("tls", insecureField)
	} else {
		e.SetString(string(insecure), "tls", insecureField)
	}
	delete(r.Annotations, route.TerminationAnnotation)
	delete(r.Annotations, route.SuspendedAnnotation)
	return true
}

// tlsMaterial names the keys and certificates in a spec, and any TLS field that is newer than we are.
func tlsMaterial(e *route.SpecEditor) (fields []string) {
	for _, field := range e.Fields("tls") {
		if field != "termination" && field != insecureField {
			fields = append(fields, "spec.tls."+field)
		}
	}
	return fields
}

// obstaclesTo names the fields that OpenShift does not allow along with a termination.
func obstaclesTo(want routev1.TLSTerminationType, spec routev1.RouteSpec, e *route.SpecEditor) (fields []string) {
	for _, field := range tlsMaterial(e) {
		if want == "" || want == routev1.TLSTerminationPassthrough || want == routev1.TLSTerminationEdge && field == "spec.tls.destinationCACertificate" {
			fields = append(fields, field)
		}
	}
	for _, field := range e.Fields() {
		if want == routev1.TLSTerminationPassthrough && (field == "path" && spec.Path != rootPath || field == "httpHeaders") {
			fields = append(fields, "spec."+field)
		}
	}
	return fields
}
