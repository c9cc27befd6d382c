package manifest

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/informer"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/source/istio"
	"github.com/maistra/ior-labelsync/internal/yamltext"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// store puts one object, given as JSON, in o. A Gateway whose spec does not
// decode is stored as invalid, besides the error.
type store func(o *Objects, doc []byte, meta *metav1.ObjectMeta) error

// kinds holds how each kind that matters is stored, by kind and group.
var kinds = map[string]store{
	"Gateway.networking.istio.io":             addGateway,
	"Gateway." + gatewayapi.Group:             addAPIGateway,
	"HTTPRoute." + gatewayapi.Group:           addHTTPRoute,
	"Ingress.networking.k8s.io":               addIngress,
	"Route.route.openshift.io":                addRoute,
	"Service":                                 addService,
	"Pod":                                     addPod,
	"Deployment.apps":                         addPodTemplate,
	"DaemonSet.apps":                          addPodTemplate,
	"Namespace":                               addNamespace,
	"IngressController.operator.openshift.io": addRouter,
}

const (
	templateNote      = "a Template in %s was skipped; pipe `oc process` into -f -"
	kustomizationNote = "%s is a kustomization, which is not applied, so the objects may differ once built; pipe `kustomize build` into -f -"
)

// unrendered holds a note for each kind that is skipped, though it can hold or change a Gateway.
var unrendered = map[string]string{
	"Template.template.openshift.io":        templateNote,
	"Template":                              templateNote,
	"Kustomization.kustomize.config.k8s.io": kustomizationNote,
	"Component.kustomize.config.k8s.io":     kustomizationNote,
}

// split returns doc's spec and status, still as JSON.
func split(doc []byte, meta *metav1.ObjectMeta) *informer.Document {
	parts, _ := yamltext.Decode[struct {
		Spec   json.RawMessage `json:"spec"`
		Status json.RawMessage `json:"status"`
	}](doc) // it is an object, as its metadata has been read
	return &informer.Document{ObjectMeta: *meta, Spec: parts.Spec, Status: parts.Status}
}

func inSpec(err error) error {
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	return nil
}

func addGateway(o *Objects, doc []byte, meta *metav1.ObjectMeta) (err error) {
	o.Gateways[keyOf(meta)], err = istio.Decode(meta, split(doc, meta).Spec)
	return inSpec(err)
}

func addAPIGateway(o *Objects, doc []byte, meta *metav1.ObjectMeta) (err error) {
	o.APIGateways[keyOf(meta)], err = gatewayapi.DecodeGateway(split(doc, meta))
	return inSpec(err)
}

func addHTTPRoute(o *Objects, doc []byte, meta *metav1.ObjectMeta) (err error) {
	o.HTTPRoutes[keyOf(meta)], err = gatewayapi.DecodeHTTPRoute(split(doc, meta))
	return err
}

func addIngress(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	// No write depends on the spec, so a fault in it is the API server's to find.
	spec, _ := yamltext.Decode[networkingv1.IngressSpec](split(doc, meta).Spec)
	o.Ingresses[keyOf(meta)] = &networkingv1.Ingress{ObjectMeta: *meta, Spec: spec}
	return nil
}

func addRoute(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	parts := split(doc, meta)
	r := &route.Route{ObjectMeta: *meta, Spec: parts.Spec, Status: parts.Status}
	r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
	o.Routes[keyOf(meta)] = r
	return nil
}

func addService(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	service, err := yamltext.Decode[corev1.Service](doc)
	service.ObjectMeta = *meta
	o.Services[keyOf(meta)] = backend.SlimService(&service)
	return err
}

func addPod(o *Objects, _ []byte, meta *metav1.ObjectMeta) error {
	o.Pods[keyOf(meta)] = meta.Labels
	return nil
}

// addPodTemplate lets a workload stand for its Pods, which manifests seldom hold.
func addPodTemplate(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	workload, err := yamltext.Decode[struct {
		Spec struct {
			Template metav1.PartialObjectMetadata `json:"template"`
		} `json:"spec"`
	}](doc)
	o.Pods[key{Namespace: meta.Namespace, Name: meta.Name + "-*"}] = workload.Spec.Template.Labels
	return err
}

func addNamespace(o *Objects, _ []byte, meta *metav1.ObjectMeta) error {
	o.Namespaces[meta.Name] = meta.Labels
	return nil
}

func addRouter(o *Objects, doc []byte, meta *metav1.ObjectMeta) error {
	router, err := routers.Parse(doc)
	if err == nil {
		o.Routers[meta.Name] = router
	}
	return err
}
