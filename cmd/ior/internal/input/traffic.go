package input

import (
	"fmt"
	"sort"

	"golang.org/x/exp/maps"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// This file holds the objects that decide what becomes of a request after the router. No plan depends on them, so a
// cluster is asked for each kind only when a check needs it.

func newAPI(group, kind, resource string, versions ...string) *kube.API {
	return &kube.API{Group: group, Kind: kind, Resource: resource, Versions: versions}
}

// The kinds that Documents takes. Of Secrets and ConfigMaps, only the names are read.
var (
	IstioGateways         = newAPI("networking.istio.io", "Gateway", "gateways", "v1alpha3")
	VirtualServices       = newAPI("networking.istio.io", "VirtualService", "virtualservices", "v1alpha3", "v1")
	PeerAuthentications   = newAPI("security.istio.io", "PeerAuthentication", "peerauthentications", "v1beta1", "v1")
	AuthorizationPolicies = newAPI("security.istio.io", "AuthorizationPolicy", "authorizationpolicies", "v1beta1", "v1")
	ReferenceGrants       = newAPI(gatewayapi.Group, "ReferenceGrant", "referencegrants", "v1beta1", "v1")
	NetworkPolicies       = newAPI("networking.k8s.io", "NetworkPolicy", "networkpolicies", "v1")
	Services              = newAPI("", "Service", "services", "v1")
	Pods                  = newAPI("", "Pod", "pods", "v1")
	Secrets               = newAPI("", "Secret", "secrets", "v1")
	ConfigMaps            = newAPI("", "ConfigMap", "configmaps", "v1")
)

// amongFiles holds the kinds that are kept from manifests as they are.
var amongFiles = []*kube.API{VirtualServices, PeerAuthentications, AuthorizationPolicies, ReferenceGrants, NetworkPolicies, Pods}

// manyNamespaces is how many are listed one by one, before one list of all is taken to be cheaper.
const manyNamespaces = 8

// traffic holds what Documents and Lookup return.
type traffic struct {
	// documents has each one twice: in its own namespace, and in metav1.NamespaceAll.
	documents map[place]map[key]*kube.Document
	// madeByOpenShift names the Secrets that a Service among the files asks the service CA for.
	madeByOpenShift sets.Set[key]
	// list is set for a cluster. listed holds, by kind and namespace, "" for a list that succeeded, or why it did not.
	list   func(api *kube.API, namespace string) error
	listed map[*kube.API]map[string]string
}

// place is one kind in one namespace, or in all.
type place struct {
	api       *kube.API
	namespace string
}

func (t *traffic) all(api *kube.API) map[key]*kube.Document {
	return t.documents[place{api, metav1.NamespaceAll}]
}

func (t *traffic) keep(api *kube.API, d kube.Document) {
	if d.Kind, d.ManagedFields = api.Kind, nil; api != Pods {
		// The annotation that kubectl apply leaves on a Secret holds its data.
		d.Annotations, d.Status = nil, nil
	}
	for _, p := range []place{{api, d.Namespace}, {api, metav1.NamespaceAll}} {
		if t.documents[p] == nil {
			t.documents[p] = map[key]*kube.Document{}
		}
		t.documents[p][kube.KeyOf(&d)] = &d
	}
}

// keepManifest keeps d if it bears on requests. A workload stands for its Pods, and an object that has a controller
// make a Secret stands for that Secret.
func (t *traffic) keepManifest(kind schema.GroupKind, d kube.Document) {
	secret := ""
	switch kind.String() {
	case "Secret", "SealedSecret.bitnami.com":
		secret = d.Name
	case "Certificate.cert-manager.io", "ExternalSecret.external-secrets.io", "ExternalSecret.kubernetes-client.io":
		spec, _ := specOf[struct {
			SecretName string            `json:"secretName"`
			Target     metav1.ObjectMeta `json:"target"`
		}](&d) // a fault in it is its controller's to find
		secret = kube.Or(spec.SecretName, spec.Target.Name, d.Name)
	case "Service":
		for _, version := range []string{"alpha", "beta"} {
			t.madeByOpenShift.Insert(key{Namespace: d.Namespace, Name: d.Annotations["service."+version+".openshift.io/serving-cert-secret-name"]})
		}
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "DeploymentConfig.apps.openshift.io", "Rollout.argoproj.io":
		pod, _ := podOf(&d) // a template that does not decode has no labels, so no Service selects it
		t.keep(Pods, pod)
	}
	if secret != "" {
		t.keep(Secrets, kube.Document{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: secret}})
	}
	for _, api := range amongFiles {
		if kind.Kind == api.Kind && kind.Group == api.Group {
			t.keep(api, d)
		}
	}
}

// Lookup returns one object, or nil. unknown says why it may exist even so. Calls must not be concurrent.
func (t *traffic) Lookup(api *kube.API, name key) (_ *kube.Document, unknown string) {
	if api == Secrets && t.madeByOpenShift.Has(name) {
		return &kube.Document{}, ""
	}
	if t.all(api)[name] == nil {
		unknown = t.load(api, name.Namespace)
	}
	return t.all(api)[name], unknown
}

// Documents returns the objects of a kind in one namespace, or in all, in Istio's order: the oldest first, and then by
// name. One that has no creationTimestamp is yet to be made. unknown says why there may be others. Calls must not be concurrent.
func (t *traffic) Documents(api *kube.API, namespace string) (documents []*kube.Document, unknown string) {
	unknown = t.load(api, namespace)
	documents = maps.Values(t.documents[place{api, namespace}])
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
func (t *traffic) load(api *kube.API, namespace string) (unknown string) {
	switch {
	case t.list == nil && t.all(api) == nil:
		return "the files hold no " + api.Kind
	case t.list == nil:
		return ""
	case t.listed[api] == nil:
		t.listed[api] = map[string]string{}
	case len(t.listed[api]) >= manyNamespaces && namespace != metav1.NamespaceAll:
		t.load(api, metav1.NamespaceAll)
	}
	absent := "the cluster has no API for " + api.Resource
	if why, tried := t.listed[api][metav1.NamespaceAll]; tried && (why == "" || why == absent) {
		return why
	}
	if why, tried := t.listed[api][namespace]; tried {
		return why
	}
	switch err := t.list(api, namespace); {
	case apierrors.IsNotFound(err):
		unknown = absent
	case apierrors.IsForbidden(err):
		unknown = fmt.Sprintf("you may not list %s in %s", api.Resource, kube.Or(namespace, "every namespace"))
	case err != nil:
		unknown = err.Error()
	}
	t.listed[api][namespace] = unknown
	return unknown
}
