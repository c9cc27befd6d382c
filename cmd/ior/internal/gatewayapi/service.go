package gatewayapi

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// NameLabel is how Istio marks a Gateway's Service from 1.21 on. Earlier
// releases give it only the owner, which all releases do.
const NameLabel = Group + "/gateway-name"

type address struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

// servicesNamed returns the Services that addresses name, as NAME or NAME.NAMESPACE.svc.DOMAIN. Istio looks for them
// in the Gateway's namespace alone.
func servicesNamed(addresses []address, namespace string) (names []string) {
	for _, a := range addresses {
		name, domain, qualified := strings.Cut(a.Value, ".")
		inNamespace := !qualified || strings.HasPrefix(domain, namespace+".svc.")
		if a.Type == "Hostname" && inNamespace && len(validation.IsDNS1123Label(name)) == 0 {
			names = append(names, name)
		}
	}
	return names
}

// gatewaysOf returns the Gateways that own a Service, or that its label names.
func gatewaysOf(service *corev1.Service) (gateways []key) {
	if name := service.Labels[NameLabel]; name != "" {
		gateways = append(gateways, key{Namespace: service.Namespace, Name: name})
	}
	for _, owner := range service.OwnerReferences {
		if kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind); kind.Group == Group && kind.Kind == Gateways.Kind {
			gateways = append(gateways, key{Namespace: service.Namespace, Name: owner.Name})
		}
	}
	return gateways
}

// ServiceIndex finds each Gateway's Services. The zero value is empty. It is not safe for concurrent use.
type ServiceIndex struct {
	services gateway.Index[key, key, *corev1.Service]
}

// Set records a Service, and returns the Gateways that it is or was marked as belonging to.
func (x *ServiceIndex) Set(service *corev1.Service) []types.NamespacedName {
	return x.services.Put(kube.KeyOf(service), service, gatewaysOf(service))
}

// Find returns a Gateway's Services. To the planner any other is as good as gone, whatever its Pods. Those that
// spec.addresses names come first: Istio leaves the Service that it had made, and no longer configures its Pods.
func (x *ServiceIndex) Find(gw *gateway.Source) gateway.Backends {
	named, marked := sets.New[*corev1.Service](), sets.New(x.services.Find(gw.Key())...)
	for _, name := range gw.Addresses {
		if service := x.services.Get(key{Namespace: gw.Namespace, Name: name}); service != nil {
			named.Insert(service)
		}
	}
	if named.Len() == 0 {
		return gateway.Backends{Candidates: marked.UnsortedList()}
	}
	return gateway.Backends{Candidates: named.UnsortedList(), Unselected: marked.Difference(named).UnsortedList()}
}

// withoutSuffix holds the classes whose Services Istio names after the Gateway alone.
var withoutSuffix = sets.New("istio-east-west", "istio-agentgateway").Union(servingNoHost)

// ExpectedService returns the Service that the Gateway should have in a cluster, or nil if it will have none. If
// spec.addresses names it, it has the port names of Istio's charts. Otherwise it is as Istio would make it.
func (g *Gateway) ExpectedService(around Surroundings) *corev1.Service {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace}}
	switch addresses, override := g.spec.Addresses, g.Annotations[NameOverrideAnnotation]; {
	case len(g.Addresses) > 0:
		service.Name = g.Addresses[0]
	case len(addresses) > 1 || len(addresses) == 1 && addresses[0].Type != "" && addresses[0].Type != "IPAddress":
		return nil
	case override != "":
		service.Name = override
	case withoutSuffix.Has(g.spec.Class):
		service.Name = g.Name
	default:
		service.Name = g.Name + "-" + kube.Or(g.spec.Class, "istio")
	}

	if len(g.Addresses) == 0 {
		service.Spec.Type = corev1.ServiceType(g.setting("networking.istio.io/service-type"))
		if ranges := g.setting(corev1.AnnotationLoadBalancerSourceRangesKey); ranges != "" {
			service.Spec.LoadBalancerSourceRanges = []string{ranges}
		}
		// Parameters can give the Service any type, and are not read.
		if service.Spec.Type == "" && g.spec.Infrastructure.ParametersRef == nil {
			service.Spec.Type = corev1.ServiceTypeLoadBalancer
		}
	}

	numbers, names := sets.New[uint32](), sets.New("status-port")
	for _, l := range g.mergeListeners(around) {
		if numbers.Has(l.Port) {
			continue
		}
		name := portName(l, names)
		if len(g.Addresses) > 0 {
			name = map[uint32]string{80: "http2", 443: "https"}[l.Port]
		}
		numbers.Insert(l.Port)
		names.Insert(name)
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: name, Port: int32(l.Port)})
	}
	return service
}

// NameOverrideAnnotation has Istio give a Gateway's Service another name.
const NameOverrideAnnotation = "gateway.istio.io/name-override"

// portName returns the name that Istio gives the port of which l is the first listener.
func portName(l *Listener, taken sets.Set[string]) string {
	base := strings.ReplaceAll(l.Name, ".", "-")
	withSuffix := func(suffix string) string {
		return fmt.Sprintf("%.*s%s", validation.DNS1123LabelMaxLength-len(suffix), base, suffix)
	}
	name := withSuffix("")
	for suffix := fmt.Sprint("-", l.Port); taken.Has(name); suffix += "x" {
		name = withSuffix(suffix)
	}
	return name
}

// setting returns an annotation that Istio applies to the Gateway's Service.
func (g *Gateway) setting(annotation string) string {
	if value, set := g.spec.Infrastructure.Annotations[annotation]; set {
		return value
	}
	return g.Annotations[annotation]
}
