package input

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// kind is a kind of object that plans depend on.
type kind struct {
	name     string
	resource Resource
	// add puts one object in o. A Gateway whose spec does not decode is stored as invalid, besides the error.
	add func(o *Objects, d *kube.Document) error
}

// gatewayKind says how one of route.Kinds is read.
type gatewayKind struct {
	route.Kind
	title string
	api   *kube.API
	add   func(o *Objects, d *kube.Document) error
	// attachments are the kinds that give such a Gateway its hosts.
	attachments []*kube.API
	// optional is set if the commands go on without the API, or the right to list it, while another controller has work.
	optional bool
}

var gatewayKinds = []gatewayKind{
	{Kind: route.Istio, title: "Istio", api: IstioGateways, add: addGateway},
	{
		Kind: route.GatewayAPI, title: "Gateway API", api: gatewayapi.Gateways, add: addAPIGateway,
		attachments: gatewayapi.Attachments, optional: true,
	},
}

var (
	// IngressClasses is where the API serves that kind.
	IngressClasses = networkingv1.SchemeGroupVersion.WithResource("ingressclasses")
	// APIGateways stands for Gateway API's Gateways in Objects.Unread, whichever version the cluster serves.
	APIGateways = gatewayapi.Gateways.Newest()
)

// kinds says how each kind is stored, whether it is from files or from a cluster.
var kinds = withGateways([]kind{
	{"Route", route.Resource, addRoute},
	{"Ingress", ingress.Resource, addIngress},
	{"IngressClass", IngressClasses, addIngressClass},
	{"IngressController", routers.Resource, addRouter},
	{"Namespace", kube.Namespaces, addNamespace},
	{"Service", kube.Services, addService},
	{"Pod", kube.Pods, addPod},
	{"Deployment", Resource{Group: "apps", Resource: "deployments"}, addWorkload},
	{"DaemonSet", Resource{Group: "apps", Resource: "daemonsets"}, addWorkload},
})

func withGateways(kinds []kind) []kind {
	for _, gw := range gatewayKinds {
		kinds = append(kinds, kind{gw.api.Kind, gw.api.Newest(), gw.add})
		kinds = append(kinds, kube.Map(gw.attachments, attachmentKind)...)
	}
	return kinds
}

func addGateway(o *Objects, d *kube.Document) (err error) {
	o.Gateways[kube.KeyOf(d)], err = gateway.DecodeIstio(d)
	o.keep(IstioGateways, *d)
	return err
}

func addAPIGateway(o *Objects, d *kube.Document) (err error) {
	o.APIGateways[kube.KeyOf(d)], err = gatewayapi.DecodeGateway(d)
	o.keep(gatewayapi.Gateways, *d)
	return err
}

func attachmentKind(api *kube.API) kind {
	return kind{api.Kind, api.Newest(), func(o *Objects, d *kube.Document) error {
		a, err := gatewayapi.DecodeAttachment(api, d)
		o.attachments.Set(a)
		o.keep(api, *d)
		return err
	}}
}

func addIngress(o *Objects, d *kube.Document) error {
	// No write depends on the spec, so a fault in it is the API server's to find.
	spec, _ := specOf[networkingv1.IngressSpec](d)
	o.Ingresses[kube.KeyOf(d)] = &networkingv1.Ingress{ObjectMeta: d.ObjectMeta, Spec: spec}
	return nil
}

func addIngressClass(o *Objects, d *kube.Document) error {
	spec, err := specOf[networkingv1.IngressClassSpec](d)
	o.IngressClasses[d.Name] = &networkingv1.IngressClass{ObjectMeta: d.ObjectMeta, Spec: spec}
	return err
}

func addRoute(o *Objects, d *kube.Document) error {
	r := &route.Route{ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: d.Status}
	r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
	route.Parse(r)
	o.Routes[kube.KeyOf(d)] = r
	return nil
}

func addService(o *Objects, d *kube.Document) error {
	spec, err := specOf[corev1.ServiceSpec](d)
	o.Services[kube.KeyOf(d)] = gateway.SlimService(&corev1.Service{ObjectMeta: d.ObjectMeta, Spec: spec})
	return err
}

func addPod(o *Objects, d *kube.Document) error {
	o.Pods[kube.KeyOf(d)] = d.Labels
	return nil
}

// addWorkload lets a workload stand for its Pods, which manifests seldom hold.
func addWorkload(o *Objects, d *kube.Document) error {
	pod, err := podOf(d)
	o.Pods[kube.KeyOf(&pod)] = pod.Labels
	return err
}

func podOf(workload *kube.Document) (kube.Document, error) {
	spec, err := specOf[struct {
		Template kube.Document `json:"template"`
	}](workload)
	spec.Template.Namespace, spec.Template.Name = workload.Namespace, workload.Name+"-*"
	return spec.Template, err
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

func specOf[T any](d *kube.Document) (T, error) { return gateway.DecodeField[T]("spec", d.Spec) }
