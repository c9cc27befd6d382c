package controller

import (
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

var routeType = metav1.TypeMeta{APIVersion: route.Resource.GroupVersion().String(), Kind: "Route"}

// slimRoute keeps of a Route what the controllers read.
func slimRoute(full *route.Route) *route.Route {
	if route.Generator(full) == "" && metav1.GetControllerOfNoCopy(full) == nil {
		return slimOthers(full)
	}
	r := *full
	r.TypeMeta, r.Namespace = routeType, kube.Intern(r.Namespace)
	r.Labels, r.Annotations = kube.InternMap(r.Labels), kube.InternMap(r.Annotations)
	route.Digest(&r)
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
	route.Digest(r)
	return r
}
