package simulate

import (
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// This file finds each kind of Gateway among the objects, with its Services, and assumes those that files leave out.

// Knows reports whether the objects hold all that namespace has of a resource.
func (r *Run) Knows(namespace string, resource input.Resource) bool {
	return r.Live && r.Scope.Contains(namespace) && r.WasRead(namespace, resource)
}

// inMesh reports whether the scope flags let the Gateway controllers work in namespace.
func (r *Run) inMesh(namespace string) bool {
	in := r.Meshes.InScope(namespace)
	if _, known := r.Namespaces[namespace]; in && !known && len(r.Scope.NamespaceSelectors) > 0 {
		r.Note("a Namespace that was not read is assumed to match --namespace-selector, unless its name rules that out")
	}
	return in
}

// InAMesh reports whether some istiod is taken to see a namespace.
func (r *Run) InAMesh(namespace string) bool {
	return !r.inMesh(namespace) || r.Meshes.State(namespace) != scope.Outside // flags do not limit what istiod sees
}

// RootNamespace returns the namespace whose policies apply to the whole of another's mesh.
func (r *Run) RootNamespace(namespace string) string {
	return kube.Or(r.Meshes.ControlPlaneNamespace(namespace), planner.DefaultControlPlane)
}

// MayConfigure reports whether an Istio Gateway in one namespace applies to the Pods that it selects in another.
func (r *Run) MayConfigure(gatewayNamespace, podNamespace string) bool {
	a, b := r.Meshes.ControlPlaneNamespace(gatewayNamespace), r.Meshes.ControlPlaneNamespace(podNamespace)
	if r.Meshes.Settings(gatewayNamespace).OwnPodsOnly && podNamespace != "" {
		return gatewayNamespace == podNamespace
	}
	return a == b || a == "" || b == ""
}

// findIstio gives c Istio's Gateways. Where files give one no Service, it assumes that of its Routes, or else the usual one.
func (r *Run) findIstio(c *cluster) {
	c.gateways, c.needs = r.Gateways, []input.Resource{route.Resource, gateway.IstioResource, kube.Services, kube.Pods}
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
	ownGateways := r.namespacesWithGateways()

	c.services = func(gw *gateway.Source, routes []*route.Route) gateway.Backends {
		used := kube.Filter(route.ServicesOf(routes), func(name key) bool { return name.Name != "" })
		index.SetGateway(gw.Key(), gw.Selector)
		index.Track(gw.Key(), used)
		found := index.Find(gw.Key())
		if r.Live || len(found.Candidates) > 0 || len(gw.Selector) == 0 {
			return found
		}
		mayBeShared := gw.Selector["istio"] == sharedLabels["istio"] || !ownGateways.Has(gw.Namespace)
		if len(used) == 0 && mayBeShared && (gw.OptedIn || !gateway.IsInternal(gw.Selector)) {
			used = []key{usualBackend(gw, r.Meshes.Settings(gw.Namespace).Trusted)}
		}
		for _, name := range used {
			if r.Services[name] == nil {
				r.Note("assuming backend %s, with ports http2 and https, where no Service among the inputs fits a Gateway", name)
				found.Candidates = append(found.Candidates, assumedService(name, gw))
			}
		}
		return found
	}
}

// sharedLabels are those of the ingress gateway that a mesh's chart makes, and sharedName is its Service's.
var sharedLabels = labels.Set{"istio": "ingressgateway", "app": sharedName}

const sharedName = "istio-ingressgateway"

// IsIngressGateway reports whether a Pod, of which only the labels may be known, shows itself to be one of Istio's gateways.
func IsIngressGateway(pod *corev1.Pod) bool {
	set, containers := labels.Set(pod.Labels), pod.Spec.Containers
	return set.Has("istio") && !sets.New("pilot", "istiod", "sidecar-injector").Has(set["istio"]) ||
		strings.Contains(set["app"], "ingressgateway") ||
		strings.Contains(pod.Annotations["inject.istio.io/templates"], "gateway") ||
		len(containers) == 1 && containers[0].Name == "istio-proxy"
}

// namespacesWithGateways returns those that have an ingress gateway among the files. A Gateway there that selects no Pod
// is more likely to have a mistake in its selector than to be meant for the shared gateway.
func (r *Run) namespacesWithGateways() sets.Set[string] {
	namespaces := sets.New[string]()
	if r.Live {
		return namespaces
	}
	add := func(pod *corev1.Pod) {
		if IsIngressGateway(pod) && !gateway.IsInternal(pod.Labels) {
			namespaces.Insert(pod.Namespace)
		}
	}
	pods, _ := r.Documents(input.Pods, metav1.NamespaceAll)
	for _, d := range pods {
		spec, _ := kube.Decode[corev1.PodSpec](d.Spec) // without it, the metadata decides
		add(&corev1.Pod{ObjectMeta: d.ObjectMeta, Spec: spec})
	}
	for name, service := range r.Services {
		add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Labels: service.Spec.Selector}})
	}
	return namespaces
}

// AssumedBackend returns the Service that files are taken to leave out, or nil. That is the one which plan has assumed,
// or for any Route, the shared gateway's. plan may be nil.
func (r *Run) AssumedBackend(plan *Plan, name key) *corev1.Service {
	if plan != nil && plan.Candidate(name) != nil {
		return plan.Candidate(name)
	}
	if name.Name == sharedName && r.Meshes.Settings(name.Namespace).Trusted.Has(name.Namespace) {
		return assumedService(name, &gateway.Source{})
	}
	return nil
}

// LabelsBehind returns those that a Service's Pods are taken to have, if none of them was read.
func LabelsBehind(service *corev1.Service) labels.Set {
	own := labels.Merge(service.Labels, service.Spec.Selector)
	if service.Name == sharedName {
		return labels.Merge(sharedLabels, own)
	}
	return own
}

// usualBackend returns the Service of the ingress gateway that a mesh's chart makes.
func usualBackend(gw *gateway.Source, trusted sets.Set[string]) key {
	usual := key{Namespace: gw.Namespace, Name: sharedName}
	if trusted.Has(planner.DefaultControlPlane) {
		usual.Namespace = planner.DefaultControlPlane
	} else if trusted.Len() > 0 {
		usual.Namespace = sets.List(trusted)[0]
	}
	return usual
}

// assumedService has the ports that Istio's chart gives an ingress gateway. If the Gateway names another, that is taken
// to lead to the first server that they miss.
func assumedService(name key, gw *gateway.Source) *corev1.Service {
	ports := []corev1.ServicePort{
		{Name: "http2", Port: 80, TargetPort: intstr.FromInt(8080)},
		{Name: "https", Port: 443, TargetPort: intstr.FromInt(8443)},
	}
	isMissed := func(h gateway.Host) bool { return !slices.Contains([]uint32{80, 8080, 443, 8443}, h.Port) }
	if h, found := kube.Find(gw.Hosts, isMissed); found && gw.TargetPort != "" {
		ports = append(ports, corev1.ServicePort{Name: gw.TargetPort, Port: int32(h.Port)})
	}
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: corev1.ServiceSpec{Ports: ports}}
}

// findGatewayAPI gives c Gateway API's Gateways. Files seldom hold their Services, since Istio makes those.
func (r *Run) findGatewayAPI(c *cluster) {
	c.gateways, c.needs = r.DescribeAPIGateways(), []input.Resource{route.Resource, input.APIGateways, kube.Services}
	var unmanaged []string
	for _, name := range Sorted(c.gateways) {
		switch {
		case !r.inMesh(name.Namespace):
		case c.gateways[name].OptedOut != "":
			unmanaged = append(unmanaged, name.String())
		case r.APIGateways[name].AssumesNamespace(r.Surroundings(name)):
			r.Note("a Namespace that was not read is assumed to match the namespace selectors of Gateway API's listeners")
		}
	}
	if len(unmanaged) > 0 {
		r.Note(`a Gateway API Gateway gets Routes only with the annotation %s: "true", which is not on %s`,
			gateway.ManageRouteAnnotation, route.Some(unmanaged))
	}

	var index gatewayapi.ServiceIndex
	for _, service := range r.Services {
		index.Set(service)
	}
	c.services = func(gw *gateway.Source, routes []*route.Route) gateway.Backends {
		found := index.Find(gw)
		if !r.Live && len(found.Candidates) == 0 && gw.OptedOut == "" {
			found.Candidates = r.assumedAPIService(gw, routes)
		}
		return found
	}
}

// assumedAPIService returns the Service that Istio would make for a Gateway API Gateway, unless the files have it.
func (r *Run) assumedAPIService(gw *gateway.Source, routes []*route.Route) []*corev1.Service {
	expected := r.APIGateways[gw.Key()].ExpectedService(r.Surroundings(gw.Key()))
	if expected == nil {
		return nil
	}
	// A Route among the inputs knows the name better, unless the Gateway gives it.
	named := len(gw.Addresses) > 0 || gw.Annotations[gatewayapi.NameOverrideAnnotation] != ""
	for _, existing := range routes {
		used := route.ServiceOf(existing)
		if !named && used.Namespace == gw.Namespace && used.Name != "" && r.Routes[existing.Key()] != nil {
			expected.Name = used.Name
		}
	}
	if r.Services[kube.KeyOf(expected)] != nil {
		return nil
	}
	if len(gw.Addresses) > 0 {
		r.Note("assuming backend %s, with ports http2 and https, since spec.addresses names it and the inputs lack it",
			kube.KeyOf(expected))
	} else {
		r.Note("assuming the Service that Istio would make, where the inputs have none for a Gateway API Gateway")
	}
	return []*corev1.Service{expected}
}
