package dryrun

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/manifest"
	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/routegen"
	"github.com/maistra/ior-labelsync/internal/routemeta"
	"github.com/maistra/ior-labelsync/internal/source"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Knows reports whether the objects hold all that namespace has of a resource.
func (r *Run) Knows(namespace string, resource manifest.Resource) bool {
	return r.Live && r.Scope.Contains(namespace) && r.WasRead(namespace, resource)
}

// mayAssume reports whether a Service that is not among the objects is to be assumed.
func (r *Run) mayAssume(service key) bool {
	return r.Services[service] == nil && (!r.Live || r.Diagnosis && !r.Knows(service.Namespace, backend.Services))
}

// istioBackends returns how to find an Istio Gateway's Services. Where files give
// none, it assumes the one that its Routes have, or else the usual one.
func (r *Run) istioBackends() func(*source.Source, []*route.Route) backend.Found {
	index, withPods := backend.NewIndex(), sets.New[string]()
	for name, podLabels := range r.Pods {
		index.SetPod(name, podLabels)
		withPods.Insert(name.Namespace)
	}
	for name, service := range r.Services {
		if !r.inMesh(name.Namespace) {
			continue
		}
		if !r.Knows(name.Namespace, backend.Pods) && !withPods.Has(name.Namespace) && backend.Selects(service) {
			// A Service without its Pods stands for them.
			index.SetPod(name, labels.Merge(service.Labels, service.Spec.Selector))
		}
		index.SetService(service)
	}
	usual := key{Namespace: routegen.DefaultControlPlane, Name: "istio-ingressgateway"}
	if trusted := r.Scope.Trust.Namespaces; !trusted.Has(usual.Namespace) {
		usual.Namespace = sets.List(trusted)[0]
	}

	return func(gateway *source.Source, routes []*route.Route) backend.Found {
		used := servicesOf(routes)
		index.SetGateway(gateway.Key(), gateway.Selector)
		index.Track(gateway.Key(), used)
		found := index.Find(gateway.Key())
		if len(found.Candidates) > 0 || len(gateway.Selector) == 0 {
			return found
		}
		if len(used) == 0 {
			used = []key{usual}
		}
		for _, name := range used {
			if r.mayAssume(name) {
				r.Note("assuming backend %s, with ports http2 and https, where no Service among the inputs fits a Gateway", name)
				found.Candidates = append(found.Candidates, assumedService(name, istioPorts(gateway)))
			}
		}
		return found
	}
}

// istioPorts returns the ports that Istio's chart gives an ingress gateway. If
// the Gateway names another, that is taken to lead to the first server that they miss.
func istioPorts(gateway *source.Source) []corev1.ServicePort {
	ports := []corev1.ServicePort{
		{Name: "http2", Port: 80, TargetPort: intstr.FromInt(8080)},
		{Name: "https", Port: 443, TargetPort: intstr.FromInt(8443)},
	}
	for _, h := range gateway.Hosts {
		if gateway.TargetPort != "" && !sets.New[uint32](80, 8080, 443, 8443).Has(h.Port) {
			return append(ports, corev1.ServicePort{Name: gateway.TargetPort, Port: int32(h.Port)})
		}
	}
	return ports
}

// gatewayAPIBackends returns how to find a Gateway API Gateway's Services. Files
// seldom hold one, since Istio makes it, so it is then assumed as Istio would make it.
func (r *Run) gatewayAPIBackends() func(*source.Source, []*route.Route) backend.Found {
	byGateway := map[key][]*corev1.Service{}
	for _, service := range r.Services {
		for _, gateway := range gatewayapi.GatewaysOf(service) {
			byGateway[gateway] = append(byGateway[gateway], service)
		}
	}
	return func(gateway *source.Source, routes []*route.Route) backend.Found {
		found := gatewayapi.Find(gateway.Key(), byGateway[gateway.Key()])
		name := key{Namespace: gateway.Namespace, Name: gateway.Name + "-istio"}
		for _, used := range servicesOf(routes) {
			if used.Namespace == gateway.Namespace {
				name = used
			}
		}
		if len(found.Candidates) > 0 || gateway.OptedOut != "" || !r.mayAssume(name) {
			return found
		}
		r.Note("assuming a Service NAME-istio with a port for each listener, where the inputs have none for a Gateway API Gateway; " +
			"the real one's name and port names may differ")
		var ports []corev1.ServicePort
		numbers := sets.New[uint32]()
		for _, h := range gateway.Hosts {
			if !numbers.Has(h.Port) {
				numbers.Insert(h.Port)
				ports = append(ports, corev1.ServicePort{Name: r.APIGateways[gateway.Key()].ListenerOn(h.Port), Port: int32(h.Port)})
			}
		}
		return backend.Found{Candidates: []*corev1.Service{assumedService(name, ports)}}
	}
}

func assumedService(name key, ports []corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: corev1.ServiceSpec{Ports: ports}}
}

// servicesOf returns the distinct Services that routes lead to, in order.
func servicesOf(routes []*route.Route) []key {
	names := map[key]bool{}
	for _, r := range routes {
		if service := routemeta.ServiceOf(r); service.Name != "" {
			names[service] = true
		}
	}
	return Sorted(names)
}
