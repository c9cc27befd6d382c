package simulate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Knows reports whether the objects hold all that namespace has of a resource.
func (r *Run) Knows(namespace string, resource input.Resource) bool {
	return r.Live && r.Scope.Contains(namespace) && r.WasRead(namespace, resource)
}

// mayAssume reports whether a Service that is not among the objects is to be assumed.
func (r *Run) mayAssume(service key) bool {
	return !r.Live && r.Services[service] == nil
}

// istioBackends returns how to find an Istio Gateway's Services. Where files give
// none, it assumes the one that its Routes have, or else the usual one.
func (r *Run) istioBackends() func(*gateway.Source, []*route.Route) gateway.Backends {
	index, withPods := gateway.NewBackendIndex(), sets.New[string]()
	for name, podLabels := range r.Pods {
		index.SetPod(name, podLabels)
		withPods.Insert(name.Namespace)
	}
	for name, service := range r.Services {
		if !r.inMesh(name.Namespace) {
			continue
		}
		if !r.Knows(name.Namespace, kube.Pods) && !withPods.Has(name.Namespace) && gateway.Selects(service) {
			// A Service without its Pods stands for them.
			index.SetPod(name, labels.Merge(service.Labels, service.Spec.Selector))
		}
		index.SetService(service)
	}

	return func(gw *gateway.Source, routes []*route.Route) gateway.Backends {
		used := servicesOf(routes)
		index.SetGateway(gw.Key(), gw.Selector)
		index.Track(gw.Key(), used)
		found := index.Find(gw.Key())
		if len(found.Candidates) > 0 || len(gw.Selector) == 0 {
			return found
		}
		if len(used) == 0 && (gw.OptedIn || !gateway.IsInternal(gw.Selector)) {
			used = []key{usualBackend(gw, r.Meshes.Settings(gw.Namespace).Trusted)}
		}
		for _, name := range used {
			if r.mayAssume(name) {
				r.Note("assuming backend %s, with ports http2 and https, where no Service among the inputs fits a Gateway", name)
				found.Candidates = append(found.Candidates, assumedService(name, istioPorts(gw)))
			}
		}
		return found
	}
}

// usualBackend returns the Service of the ingress gateway that a mesh's chart makes.
func usualBackend(gw *gateway.Source, trusted sets.Set[string]) key {
	usual := key{Namespace: gw.Namespace, Name: "istio-ingressgateway"}
	if trusted.Has(planner.DefaultControlPlane) {
		usual.Namespace = planner.DefaultControlPlane
	} else if trusted.Len() > 0 {
		usual.Namespace = sets.List(trusted)[0]
	}
	return usual
}

// istioPorts returns the ports that Istio's chart gives an ingress gateway. If
// the Gateway names another, that is taken to lead to the first server that they miss.
func istioPorts(gw *gateway.Source) []corev1.ServicePort {
	ports := []corev1.ServicePort{
		{Name: "http2", Port: 80, TargetPort: intstr.FromInt(8080)},
		{Name: "https", Port: 443, TargetPort: intstr.FromInt(8443)},
	}
	for _, h := range gw.Hosts {
		if gw.TargetPort != "" && !sets.New[uint32](80, 8080, 443, 8443).Has(h.Port) {
			return append(ports, corev1.ServicePort{Name: gw.TargetPort, Port: int32(h.Port)})
		}
	}
	return ports
}

func assumedService(name key, ports []corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: corev1.ServiceSpec{Ports: ports}}
}

// servicesOf returns the distinct Services that routes lead to, in order.
func servicesOf(routes []*route.Route) []key {
	names := map[key]bool{}
	for _, r := range routes {
		if service := route.ServiceOf(r); service.Name != "" {
			names[service] = true
		}
	}
	return Sorted(names)
}
