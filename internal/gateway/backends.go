package gateway

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Backends sorts the Services that bear on one Gateway by what their Pods say. A
// Service that one of its Routes leads to, and that is in no list, is gone.
type Backends struct {
	// Candidates lead to a Pod that the Gateway selects.
	Candidates []*corev1.Service
	// Idle ones have no Pod just now, which proves nothing.
	Idle []*corev1.Service
	// Unselected ones have Pods, of which the Gateway selects none.
	Unselected []*corev1.Service
	// Internal names the candidates that lead to a selected Pod of an internal gateway.
	Internal sets.Set[key]
}

// Filter returns the Services that keep accepts.
func (f Backends) Filter(keep func(*corev1.Service) bool) Backends {
	filter := func(all []*corev1.Service) (kept []*corev1.Service) {
		for _, service := range all {
			if keep(service) {
				kept = append(kept, service)
			}
		}
		return kept
	}
	f.Candidates, f.Idle, f.Unselected = filter(f.Candidates), filter(f.Idle), filter(f.Unselected)
	return f
}

// OnlyIn is for a Gateway that can select no Pod outside a namespace. It moves the Services elsewhere to Unselected.
func (f Backends) OnlyIn(namespace string) Backends {
	own := f.Filter(func(service *corev1.Service) bool { return service.Namespace == namespace })
	others := f.Filter(func(service *corev1.Service) bool { return service.Namespace != namespace })
	own.Unselected = append(append(append(own.Unselected, others.Unselected...), others.Candidates...), others.Idle...)
	return own
}

// IsInternal reports whether a selector, or a Pod's labels, are those of a gateway for egress or cluster-local traffic.
func IsInternal(set labels.Set) bool {
	for _, label := range []string{"istio", "app"} {
		value := strings.ReplaceAll(strings.ToLower(set[label]), "regression", "")
		if strings.Contains(value, "egress") || strings.Contains(value, "cluster-local") {
			return true
		}
	}
	return false
}

// Selects reports whether a Service selects Pods. An ExternalName one ignores its selector.
func Selects(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// Includes reports whether a Service's selector includes a Gateway's, so that
// the Gateway would select any Pod that the Service gets.
func Includes(service *corev1.Service, gateway labels.Set) bool {
	return len(gateway) > 0 && Selects(service) && selects(gateway, service.Spec.Selector)
}

// Contradicts reports whether no Pod could match both a Service's selector and a Gateway's.
func Contradicts(service *corev1.Service, gateway labels.Set) bool {
	return Selects(service) && labels.Conflicts(gateway, service.Spec.Selector)
}

// Has reports whether a Service is in any of the lists.
func (f Backends) Has(name key) bool {
	named := f.Filter(func(service *corev1.Service) bool {
		return service.Namespace == name.Namespace && service.Name == name.Name
	})
	return len(named.Candidates)+len(named.Idle)+len(named.Unselected) > 0
}
