// Package watch has the informers that the controllers need, each of which keeps
// only what they read, and survives an object that does not decode.
package watch

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/informer"
	"github.com/maistra/ior-labelsync/internal/routemeta"
	"github.com/maistra/ior-labelsync/internal/source/istio"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Gateways delivers Istio's Gateways as *source.Source.
func Gateways(f *informer.Factory) (*informer.Namespaced, error) {
	return informer.Objects(f, istio.Resource, "Gateway", &informer.Document{}, istio.FromDocument)
}

// Services delivers *corev1.Service.
func Services(f *informer.Factory) (*informer.Namespaced, error) {
	return informer.Objects(f, backend.Services, "Service", &corev1.Service{}, backend.SlimService)
}

// Pods delivers their names and labels.
func Pods(f *informer.Factory) (*informer.Namespaced, error) { return f.Metadata(backend.Pods, false) }

// Routes delivers *route.Route.
func Routes(f *informer.Factory) (*informer.Namespaced, error) {
	return informer.Objects(f, route.Resource, "Route", &route.Route{}, slimRoute)
}

var routeType = metav1.TypeMeta{APIVersion: route.Resource.GroupVersion().String(), Kind: "Route"}

// slimRoute may be given a Route again that it has slimmed, and then writes nothing to it.
func slimRoute(full *route.Route) *route.Route {
	if routemeta.Generator(full) == "" && metav1.GetControllerOfNoCopy(full) == nil {
		// It can only ever be in the way, so its name is enough, and its key is not kept.
		return &route.Route{ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion}}
	}
	r := *full
	r.TypeMeta = routeType // an update needs it, and the decoder drops it
	if routemeta.Generator(full) != "" && metav1.GetControllerOfNoCopy(full) == nil && routemeta.HasRecord(full) {
		// The record says which keys are copies. Who wrote last is still of use.
		r.ManagedFields = make([]metav1.ManagedFieldsEntry, len(full.ManagedFields))
		for i, entry := range full.ManagedFields {
			r.ManagedFields[i] = metav1.ManagedFieldsEntry{Manager: entry.Manager, Time: entry.Time, Subresource: entry.Subresource}
		}
	}
	return &r
}
