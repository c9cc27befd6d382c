package gatewayapi

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/gateway"
)

// nameLabel is how Istio marks a Gateway's Service from 1.21 on. Earlier
// releases give it only the owner, which all releases do.
const nameLabel = Group + "/gateway-name"

// GatewaysOf returns the Gateways that own a Service, or that its label names.
func GatewaysOf(service *corev1.Service) []types.NamespacedName {
	var gateways []types.NamespacedName
	if name := service.Labels[nameLabel]; name != "" {
		gateways = append(gateways, types.NamespacedName{Namespace: service.Namespace, Name: name})
	}
	for _, owner := range service.OwnerReferences {
		if kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind); kind.Group == Group && kind.Kind == "Gateway" && owner.Name != service.Labels[nameLabel] {
			gateways = append(gateways, types.NamespacedName{Namespace: service.Namespace, Name: owner.Name})
		}
	}
	return gateways
}

// Find returns those of services that are the Gateway's, as its candidates. To
// the planner any other Service is as good as gone, whatever its Pods.
func Find(gw types.NamespacedName, services []*corev1.Service) gateway.Backends {
	return gateway.Backends{Candidates: services}.Filter(func(service *corev1.Service) bool {
		for _, owner := range GatewaysOf(service) {
			if owner == gw {
				return true
			}
		}
		return false
	})
}
