package input

import (
	"context"
	"fmt"
	"sort"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// This file holds the objects that decide what becomes of a request after the router. No plan depends on them, so a
// cluster is asked for each kind only when a check needs it.

func kindOf(group, kind, resource string, versions ...string) *kube.API {
	return &kube.API{Group: group, Kind: kind, Resource: resource, Versions: versions}
}

// The kinds that Documents takes. Of Secrets and ConfigMaps, only the names are read.
var (
	IstioGateways         = kindOf("networking.istio.io", "Gateway", "gateways", "v1alpha3")
	VirtualServices       = kindOf("networking.istio.io", "VirtualService", "virtualservices", "v1alpha3", "v1")
	PeerAuthentications   = kindOf("security.istio.io", "PeerAuthentication", "peerauthentications", "v1beta1", "v1")
	AuthorizationPolicies = kindOf("security.istio.io", "AuthorizationPolicy", "authorizationpolicies", "v1beta1", "v1")
	ReferenceGrants       = kindOf(gatewayapi.Group, "ReferenceGrant", "referencegrants", "v1beta1", "v1")
	NetworkPolicies       = kindOf("networking.k8s.io", "NetworkPolicy", "networkpolicies", "v1")
	Services              = kindOf("", "Service", "services", "v1")
	Pods                  = kindOf("", "Pod", "pods", "v1")
	Secrets               = kindOf("", "Secret", "secrets", "v1")
	ConfigMaps            = kindOf("", "ConfigMap", "configmaps", "v1")
)

// amongFiles holds the kinds that are kept from manifests. A workload stands for its Pods.
var amongFiles = map[string]*kube.API{
	"VirtualService.networking.istio.io":   VirtualServices,
	"PeerAuthentication.security.istio.io": PeerAuthentications, "AuthorizationPolicy.security.istio.io": AuthorizationPolicies,
	"ReferenceGrant." + gatewayapi.Group: ReferenceGrants, "NetworkPolicy.networking.k8s.io": NetworkPolicies,
	"Pod": Pods, "Deployment.apps": Pods, "DaemonSet.apps": Pods, "StatefulSet.apps": Pods,
	"DeploymentConfig.apps.openshift.io": Pods, "Rollout.argoproj.io": Pods,
}

// manyNamespaces is how many are listed one by one, before one list of all is taken to be cheaper.
const manyNamespaces = 8

// traffic holds documents by kind, namespace and name.
type traffic struct {
	documents map[*kube.API]map[string]map[string]*kube.Document
	// madeByOpenShift names the Secrets that a Service among the files asks the service CA for.
	madeByOpenShift sets.Set[key]
	// list is set for a cluster. listed holds, by kind and namespace, "" for a list that succeeded, or why it did not.
	list   func(api *kube.API, namespace string) error
	listed map[*kube.API]map[string]string
}

func newTraffic() *traffic {
	return &traffic{
		documents: map[*kube.API]map[string]map[string]*kube.Document{}, madeByOpenShift: sets.New[key](),
		listed: map[*kube.API]map[string]string{},
	}
}

func (t *traffic) keep(api *kube.API, d kube.Document) {
	if t.documents[api] == nil {
		t.documents[api] = map[string]map[string]*kube.Document{}
	}
	if t.documents[api][d.Namespace] == nil {
		t.documents[api][d.Namespace] = map[string]*kube.Document{}
	}
	if d.Kind, d.ManagedFields = api.Kind, nil; api != Pods {
		// The annotation that kubectl apply leaves on a Secret holds its data.
		d.Annotations, d.Status = nil, nil
	}
	t.documents[api][d.Namespace][d.Name] = &d
}

// keepManifest keeps d if it bears on requests. An object that has a controller make a Secret stands for that Secret.
func (t *traffic) keepManifest(kind schema.GroupKind, d kube.Document) {
	secret := func(names ...string) {
		for _, name := range names {
			if name != "" {
				t.keep(Secrets, kube.Document{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: name}})
				return
			}
		}
	}
	switch api := amongFiles[kind.String()]; kind.String() {
	case "Secret", "SealedSecret.bitnami.com":
		secret(d.Name)
	case "Certificate.cert-manager.io", "ExternalSecret.external-secrets.io", "ExternalSecret.kubernetes-client.io":
		spec, _ := specOf[struct {
			SecretName string            `json:"secretName"`
			Target     metav1.ObjectMeta `json:"target"`
		}](&d) // a fault in it is its controller's to find
		secret(spec.SecretName, spec.Target.Name, d.Name)
	case "Service":
		for _, version := range []string{"alpha", "beta"} {
			t.madeByOpenShift.Insert(key{Namespace: d.Namespace, Name: d.Annotations["service."+version+".openshift.io/serving-cert-secret-name"]})
		}
	default:
		if api == Pods && kind.Kind != Pods.Kind {
			spec, _ := specOf[struct {
				Template kube.Document `json:"template"`
			}](&d) // a template that does not decode has no labels, so no Service selects it
			spec.Template.Namespace, spec.Template.Name = d.Namespace, d.Name+"-*"
			d = spec.Template
		}
		if api != nil {
			t.keep(api, d)
		}
	}
}

// readVirtualServices overlaps the one large list that an explanation needs with those of the Routes and Gateways.
func (r reader) readVirtualServices(context.Context) error {
	r.load(VirtualServices, metav1.NamespaceAll)
	return nil
}

// lister returns how Documents lists what it lacks.
func (r reader) lister(ctx context.Context) func(*kube.API, string) error {
	return func(api *kube.API, namespace string) error {
		fetch := r.fetch
		if api == Secrets || api == ConfigMaps {
			fetch = r.fetchMetadata
		}
		return api.Try(func(served Resource) error {
			return r.listPages(ctx, fetch, served, namespace, "", func(_ *Objects, d *kube.Document) error {
				r.traffic.keep(api, *d)
				return nil
			})
		})
	}
}

// Lookup returns one object, or nil. unknown says why it may exist even so. Calls must not be concurrent.
func (o *Objects) Lookup(api *kube.API, name key) (_ *kube.Document, unknown string) {
	if api == Secrets && o.traffic.madeByOpenShift.Has(name) {
		return &kube.Document{}, ""
	}
	if o.traffic.documents[api][name.Namespace][name.Name] == nil {
		unknown = o.load(api, name.Namespace)
	}
	return o.traffic.documents[api][name.Namespace][name.Name], unknown
}

// Documents returns the objects of a kind in one namespace, or in all, in Istio's order: the oldest first, and then by
// name. One that has no creationTimestamp is yet to be made. unknown says why there may be others. Calls must not be concurrent.
func (o *Objects) Documents(api *kube.API, namespace string) (documents []*kube.Document, unknown string) {
	unknown = o.load(api, namespace)
	wanted := []string{namespace}
	if namespace == metav1.NamespaceAll {
		wanted = sets.List(sets.KeySet(o.traffic.documents[api]))
	}
	for _, name := range wanted {
		for _, d := range o.traffic.documents[api][name] {
			documents = append(documents, d)
		}
	}
	sort.Slice(documents, func(i, j int) bool {
		a, b := documents[i], documents[j]
		if x, y := a.CreationTimestamp, b.CreationTimestamp; !x.Equal(&y) {
			return y.IsZero() || !x.IsZero() && x.Before(&y)
		}
		return a.Name+"."+a.Namespace < b.Name+"."+b.Namespace
	})
	return documents, unknown
}

// load lists a kind in a namespace, unless that has been done. It says why the objects there are not known, if they are not.
func (o *Objects) load(api *kube.API, namespace string) (unknown string) {
	t := o.traffic
	if t.list == nil {
		if len(t.documents[api]) == 0 {
			return "the files hold no " + api.Kind
		}
		return ""
	}
	if t.listed[api] == nil {
		t.listed[api] = map[string]string{}
	}
	if _, tried := t.listed[api][metav1.NamespaceAll]; !tried && namespace != metav1.NamespaceAll && len(t.listed[api]) >= manyNamespaces {
		o.load(api, metav1.NamespaceAll)
	}
	if why, tried := t.listed[api][metav1.NamespaceAll]; tried && (why == "" || why == absent(api)) {
		return why
	}
	if why, tried := t.listed[api][namespace]; tried {
		return why
	}
	switch err := t.list(api, namespace); {
	case apierrors.IsNotFound(err):
		unknown = absent(api)
	case apierrors.IsForbidden(err) && namespace == metav1.NamespaceAll:
		unknown = fmt.Sprintf("you may not list %s in every namespace", api.Resource)
	case apierrors.IsForbidden(err):
		unknown = fmt.Sprintf("you may not list %s in %s", api.Resource, namespace)
	case err != nil:
		unknown = err.Error()
	}
	t.listed[api][namespace] = unknown
	return unknown
}

func absent(api *kube.API) string { return "the cluster has no API for " + api.Resource }
