package planner

import (
	"bytes"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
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

// followSpec brings the spec of want in step, unless a status that may yet change again is why it would differ.
// It reports false if the spec cannot follow.
func (v *view) followSpec(r *row, want *route.Route) bool {
	synced := *want
	if r.Rejected {
		synced.Annotations = labels.Merge(want.Annotations, nil)
	}
	if !v.syncSpec(r, &synced) {
		return false
	}
	if r.isNew() || !r.Rejected || bytes.Equal(want.Spec, synced.Spec) || !v.waits(r.have, route.CauseRejected) {
		*want = synced
	}
	return true
}

// syncSpec sets the fields of want's spec that follow the Gateway, and the annotation that goes with them.
// If that would erase something of someone else's, it warns, changes nothing and returns false.
func (v *view) syncSpec(r *row, want *route.Route) bool {
	e := route.EditSpec(want.Spec)
	if obstacles := v.syncTLS(want, e, r.host); len(obstacles) > 0 {
		r.warn(route.ReasonSpecConflict, "remove that from the Route, or change the server back",
			"the spec of Route %s cannot follow the server of host %q without erasing %s, so it stays as it is", want.Key(), r.Name, strings.Join(obstacles, ", "))
		return false
	}
	if v.Source.Termination == routev1.TLSTerminationReencrypt && r.NoReencrypt != "" {
		r.warn(route.ReasonReencryptUnserved,
			`remove the annotation, or use a port of the team's own with a server for any host ("*", or a listener with no hostname) and no mutual TLS, `+
				"since only one Gateway on a port can have that server",
			"reencrypt cannot work for host %q, whose server %s, so a new Route is passthrough and an existing one stays as it is", r.Name, r.NoReencrypt)
	}
	if !r.generated {
		e.SetString(r.id, "host")
	}
	if r.hasTwin && !e.Has("path") {
		e.SetString(route.RootPath, "path")
	}
	e.SetString(r.service.Name, "to", "name")
	ps := v.placement.portsOf(r.service, r.host)
	v.checkPort(r, ps)
	v.syncPort(e, r.host, ps.chosen())
	want.Spec = e.JSON()
	return true
}

// syncPort names a port of the Service's endpoints, as a Route must.
func (v *view) syncPort(e *route.SpecEditor, h *host, port *corev1.ServicePort) {
	switch {
	case port == nil && v.Kind.Dedicated:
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
func (v *view) wantedTermination(h *host, have routev1.TLSTerminationType, foreign bool) routev1.TLSTerminationType {
	requested := v.Source.Termination
	if v.Source.TerminationInvalid && !foreign {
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
func (v *view) syncTLS(r *route.Route, e *route.SpecEditor, h *host) []string {
	spec := route.SpecOf(r)
	have, foreign := terminationOf(r, spec)
	want := v.wantedTermination(h, have, foreign)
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
		e.Remove("path") // it can only be route.RootPath by now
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
		if want == routev1.TLSTerminationPassthrough && (field == "path" && spec.Path != route.RootPath || field == "httpHeaders") {
			fields = append(fields, "spec."+field)
		}
	}
	return fields
}

// carriesTLS reports whether a Route speaks TLS to the gateway.
func carriesTLS(spec routev1.RouteSpec) bool {
	return spec.TLS != nil && spec.TLS.Termination != routev1.TLSTerminationEdge
}

func isPassthrough(spec routev1.RouteSpec) bool {
	return spec.TLS != nil && spec.TLS.Termination == routev1.TLSTerminationPassthrough
}

func redirects(spec routev1.RouteSpec) bool {
	return spec.TLS != nil && spec.TLS.InsecureEdgeTerminationPolicy == routev1.InsecureEdgeTerminationPolicyRedirect
}
