package controller

import (
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// watchGateways delivers Istio's Gateways as *gateway.Source.
func watchGateways(f *kube.InformerFactory) (*kube.NamespacedInformer, error) {
	return kube.WatchObjects(f, gateway.IstioResource, "Gateway", &kube.Document{}, gateway.FromIstioDocument)
}

// watchServices delivers *corev1.Service.
func watchServices(f *kube.InformerFactory) (*kube.NamespacedInformer, error) {
	return kube.WatchObjects(f, kube.Services, "Service", &corev1.Service{}, gateway.SlimService)
}

// watchRoutes delivers *route.Route.
func watchRoutes(f *kube.InformerFactory) (*kube.NamespacedInformer, error) {
	return kube.WatchObjects(f, route.Resource, "Route", &route.Route{}, slimRoute)
}

var routeType = metav1.TypeMeta{APIVersion: route.Resource.GroupVersion().String(), Kind: "Route"}

// slimRoute may be given a Route again that it has slimmed, and then writes nothing to it.
func slimRoute(full *route.Route) *route.Route {
	if full.Parsed != nil {
		return full
	}
	if route.Generator(full) == "" && metav1.GetControllerOfNoCopy(full) == nil {
		return slimOthers(full)
	}
	r := *full
	r.TypeMeta, r.Namespace = routeType, kube.Intern(r.Namespace)
	r.Labels, r.Annotations = kube.InternMap(r.Labels), kube.InternMap(r.Annotations)
	route.Parse(&r)
	if route.Generator(full) != "" && metav1.GetControllerOfNoCopy(full) == nil && route.HasRecord(full) {
		// The record says which keys are copies. Who else wrote last is still of use.
		r.ManagedFields = nil
		if other := kube.LastWriter(full.ManagedFields, route.FieldManager); other != "" {
			r.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: other}}
		}
	}
	return &r
}

// slimOthers keeps of someone else's Route what says whom it lets in and where it leads, and so not its private key.
func slimOthers(full *route.Route) *route.Route {
	r := &route.Route{Status: full.Status, ObjectMeta: metav1.ObjectMeta{
		Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion, CreationTimestamp: full.CreationTimestamp,
		Labels: full.Labels, Annotations: kube.Pick(full.Annotations, route.IsAllowlist),
	}}
	spec := route.SpecOf(full)
	if spec.TLS != nil {
		spec.TLS = &routev1.TLSConfig{Termination: spec.TLS.Termination, InsecureEdgeTerminationPolicy: spec.TLS.InsecureEdgeTerminationPolicy}
	}
	r.Spec, _ = json.Marshal(spec) // it holds strings and numbers
	route.Parse(r)
	return r
}
