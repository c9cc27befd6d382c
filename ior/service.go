package ior

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// backendOf returns the Service that a Route leads to.
func backendOf(r *route.Route) types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: specOf(r).get("to", "name")}
}

// chooseService picks the backend for a host, given its Route's present one.
// It returns nil if there is no candidate.
func chooseService(candidates []*corev1.Service, h *host, present types.NamespacedName) *corev1.Service {
	// rank sorts the better Service first.
	rank := func(service *corev1.Service) string {
		var rank []byte
		for _, wanted := range []bool{
			service.Namespace == present.Namespace && service.Name == present.Name,
			namedPort(service, h) != nil,
			service.Spec.ClusterIP != corev1.ClusterIPNone,
			// A backend in another namespace would need a new Route.
			service.Namespace == present.Namespace,
		} {
			if wanted {
				rank = append(rank, '0')
			} else {
				rank = append(rank, '1')
			}
		}
		return string(rank) + service.Name + " " + service.Namespace
	}
	var best *corev1.Service
	for _, service := range candidates {
		if best == nil || rank(service) < rank(best) {
			best = service
		}
	}
	return best
}

func namedPort(service *corev1.Service, h *host) *corev1.ServicePort {
	for i := range service.Spec.Ports {
		if service.Spec.Ports[i].Name == h.portName() {
			return &service.Spec.Ports[i]
		}
	}
	return nil
}

// servicePort returns the port with the usual name, or else the one with the
// server's number, or nil.
func servicePort(service *corev1.Service, h *host) *corev1.ServicePort {
	if port := namedPort(service, h); port != nil {
		return port
	}
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		if int64(port.Port) == int64(h.port) && (port.Protocol == "" || port.Protocol == corev1.ProtocolTCP) {
			return port
		}
	}
	return nil
}
