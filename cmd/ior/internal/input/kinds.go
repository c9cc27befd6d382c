package input

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// store puts one object in o. A Gateway whose spec does not decode is stored as
// invalid, besides the error.
type store func(o *Objects, d *kube.Document) error

// kinds holds how each kind that matters is stored, by kind and group.
var kinds = withGatewayAPI(map[string]store{
	"Gateway.networking.istio.io":             addGateway,
	"Ingress.networking.k8s.io":               addIngress,
	"IngressClass.networking.k8s.io":          addIngressClass,
	"Route.route.openshift.io":                addRoute,
	"Service":                                 addService,
	"Pod":                                     addPod,
	"Deployment.apps":                         addPodTemplate,
	"DaemonSet.apps":                          addPodTemplate,
	"Namespace":                               addNamespace,
	"IngressController.operator.openshift.io": addRouter,
})

func inSpec(err error) error {
	if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	return nil
}

// specOf decodes a spec, which may be absent.
func specOf[T any](d *kube.Document) (spec T, err error) {
	if len(d.Spec) > 0 {
		spec, err = kube.Decode[T](d.Spec)
	}
	return spec, inSpec(err)
}

func addGateway(o *Objects, d *kube.Document) (err error) {
	o.Gateways[keyOf(d)], err = gateway.DecodeIstio(&d.ObjectMeta, d.Spec)
	o.Gateways[keyOf(d)].Status = d.Status
	o.traffic.keep(IstioGateways, *d)
	return inSpec(err)
}

func addIngress(o *Objects, d *kube.Document) error {
	// No write depends on the spec, so a fault in it is the API server's to find.
	spec, _ := specOf[networkingv1.IngressSpec](d)
	o.Ingresses[keyOf(d)] = &networkingv1.Ingress{ObjectMeta: d.ObjectMeta, Spec: spec}
	return nil
}

func addIngressClass(o *Objects, d *kube.Document) error {
	spec, err := specOf[networkingv1.IngressClassSpec](d)
	o.IngressClasses[d.Name] = &networkingv1.IngressClass{ObjectMeta: d.ObjectMeta, Spec: spec}
	return err
}

// addSecret reports no fault, since its message could quote a key.
func addSecret(o *Objects, name key, doc []byte) {
	secret, _ := kube.Decode[struct {
		Type corev1.SecretType `json:"type"`
	}](doc)
	// The API server makes sure that a Secret of this type has both.
	o.TLSSecrets[name] = secret.Type == corev1.SecretTypeTLS
}

func addRoute(o *Objects, d *kube.Document) error {
	r := &route.Route{ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: d.Status}
	r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
	route.Parse(r)
	o.Routes[keyOf(d)] = r
	return nil
}

func addService(o *Objects, d *kube.Document) error {
	spec, err := specOf[corev1.ServiceSpec](d)
	o.Services[keyOf(d)] = gateway.SlimService(&corev1.Service{ObjectMeta: d.ObjectMeta, Spec: spec})
	return err
}

func addPod(o *Objects, d *kube.Document) error {
	o.Pods[keyOf(d)] = d.Labels
	return nil
}

// addPodTemplate lets a workload stand for its Pods, which manifests seldom hold.
func addPodTemplate(o *Objects, d *kube.Document) error {
	spec, err := specOf[struct {
		Template metav1.PartialObjectMetadata `json:"template"`
	}](d)
	o.Pods[key{Namespace: d.Namespace, Name: d.Name + "-*"}] = spec.Template.Labels
	return err
}

func addNamespace(o *Objects, d *kube.Document) error {
	o.Namespaces[d.Name] = d.Labels
	return nil
}

func addRouter(o *Objects, d *kube.Document) error {
	doc, _ := json.Marshal(d) // it was just read from JSON
	router, err := routers.Parse(doc)
	if err == nil {
		o.Routers[d.Name] = router
	} else {
		o.UnreadableRouters = routers.Unparsed(d.Name, err)
	}
	return err
}
