package ior

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// spec is a Route's spec, edited field by field so that unknown fields survive.
type spec struct {
	fields  map[string]any
	changed bool
}

func specOf(r *route.Route) *spec {
	s := &spec{}
	if err := utiljson.Unmarshal(r.Spec, &s.fields); err != nil || s.fields == nil {
		s.fields = map[string]any{}
	}
	return s
}

func (s *spec) encode() json.RawMessage {
	raw, _ := json.Marshal(s.fields) // it holds nothing but decoded JSON, strings and numbers
	return raw
}

func (s *spec) get(path ...string) string {
	value, _, _ := unstructured.NestedString(s.fields, path...)
	return value
}

func (s *spec) wildcard() bool { return s.get("wildcardPolicy") == "Subdomain" }

func setField[T string | int64](s *spec, value T, path ...string) {
	if old, _, _ := unstructured.NestedFieldNoCopy(s.fields, path...); old == any(value) {
		return
	}
	if _, isMap := s.fields[path[0]].(map[string]any); !isMap {
		delete(s.fields, path[0])
	}
	_ = unstructured.SetNestedField(s.fields, value, path...) // paths are two deep, and the parent is now a map or absent
	s.changed = true
}

func (s *spec) remove(path ...string) {
	if old, _, _ := unstructured.NestedFieldNoCopy(s.fields, path...); old != nil {
		unstructured.RemoveNestedField(s.fields, path...)
		s.changed = true
	}
}

// initialize sets the fields that only a new Route is given.
func (s *spec) initialize(h *host) {
	setField(s, "Service", "to", "kind")
	if _, found, _ := unstructured.NestedFieldNoCopy(s.fields, "to", "weight"); !found {
		setField(s, int64(100), "to", "weight")
	}
	setField(s, "None", "wildcardPolicy")
	if h.wildcard {
		setField(s, "Subdomain", "wildcardPolicy")
	}
}

// sync sets the fields that follow the Gateway.
func (s *spec) sync(h *host, service *corev1.Service) {
	if h.name != "" {
		setField(s, h.routeHost(), "host")
	}
	setField(s, service.Name, "to", "name")
	s.syncPort(h, service)
	s.syncTLS(h)
}

// syncPort names a port of the Service's endpoints, as a Route must.
func (s *spec) syncPort(h *host, service *corev1.Service) {
	switch port := servicePort(service, h); {
	case port == nil:
		setField(s, h.portName(), "port", "targetPort")
	case port.Name != "":
		setField(s, port.Name, "port", "targetPort")
	case port.TargetPort.Type == intstr.String:
		// A port without a name is the only one, which is what no port means.
		s.remove("port")
	case port.TargetPort.IntVal != 0:
		setField(s, int64(port.TargetPort.IntVal), "port", "targetPort")
	default:
		setField(s, int64(port.Port), "port", "targetPort")
	}
}

func (s *spec) syncTLS(h *host) {
	const passthrough, insecure = "passthrough", "insecureEdgeTerminationPolicy"
	wasPassthrough := s.get("tls", "termination") == passthrough
	if !h.tls {
		// Any other termination is someone else's, in front of our plain port.
		if wasPassthrough {
			s.remove("tls")
		}
		return
	}
	if !wasPassthrough {
		setField(s, passthrough, "tls", "termination")
		// OpenShift refuses these on a passthrough Route.
		for _, field := range []string{"certificate", "key", "caCertificate", "destinationCACertificate", "externalCertificate"} {
			s.remove("tls", field)
		}
	}
	if h.redirect {
		setField(s, "Redirect", "tls", insecure)
	} else if s.get("tls", insecure) != "None" {
		s.remove("tls", insecure)
	}
}
