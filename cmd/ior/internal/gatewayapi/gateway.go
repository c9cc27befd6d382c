// Package gatewayapi describes a Gateway API Gateway, with the ListenerSets and routes that attach to it, as a
// Source. It declares the few fields that it reads, because the release of Gateway API's own module
// that istiod has predates many of them.
//
// The specs decide which hostnames a listener could serve, by the rules that Istio applies. A status can only hold a
// hostname back, so a forged one adds nothing.
package gatewayapi

import (
	"reflect"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

type key = types.NamespacedName

// Group is Gateway API's API group, and ExperimentalGroup is where ListenerSets were before release 1.5.
const (
	Group             = "gateway.networking.k8s.io"
	ExperimentalGroup = "gateway.networking.x-k8s.io"
)

// The kinds, with the versions that some release since 0.6 serves. What we read is the same in each.
var (
	Gateways     = &kube.API{Group: Group, Kind: "Gateway", Resource: "gateways", Versions: []string{"v1", "v1beta1"}}
	httpRoutes   = &kube.API{Group: Group, Kind: "HTTPRoute", Resource: "httproutes", Versions: []string{"v1", "v1beta1"}}
	grpcRoutes   = &kube.API{Group: Group, Kind: "GRPCRoute", Resource: "grpcroutes", Versions: []string{"v1", "v1alpha2"}}
	tlsRoutes    = &kube.API{Group: Group, Kind: "TLSRoute", Resource: "tlsroutes", Versions: []string{"v1", "v1alpha2"}}
	listenerSets = &kube.API{Group: Group, Kind: "ListenerSet", Resource: "listenersets", Versions: []string{"v1"}}

	xListenerSets = &kube.API{
		Group: ExperimentalGroup, Kind: "XListenerSet", Resource: "xlistenersets", Versions: []string{"v1alpha1"},
	}

	// Attachments are the kinds that attach to a Gateway.
	Attachments = []*kube.API{listenerSets, xListenerSets, httpRoutes, grpcRoutes, tlsRoutes}
)

func isListenerSet(api *kube.API) bool { return api == listenerSets || api == xListenerSets }

// Object names one object of Gateway API.
type Object struct {
	API  *kube.API
	Name types.NamespacedName
}

func (o Object) String() string { return o.API.Kind + " " + o.Name.String() }

// groupKind is how one object names the kind of another.
type groupKind struct {
	Group *string `json:"group"`
	Kind  string  `json:"kind"`
}

// is applies the API's defaults, which files lack.
func (k groupKind) is(api *kube.API) bool {
	group := Group
	if k.Group != nil {
		group = *k.Group
	}
	return group == api.Group && kube.Or(k.Kind, Gateways.Kind) == api.Kind
}

// Gateway is a Gateway before its attachments have given it hosts. Nothing modifies one.
type Gateway struct {
	gateway.Source
	spec gatewaySpec
}

type gatewaySpec struct {
	Class          string         `json:"gatewayClassName"`
	Addresses      []address      `json:"addresses"`
	Listeners      []listenerSpec `json:"listeners"`
	Infrastructure struct {
		Annotations   map[string]string `json:"annotations"`
		ParametersRef *struct{}         `json:"parametersRef"`
	} `json:"infrastructure"`
	AllowedListeners struct {
		Namespaces namespaceRule `json:"namespaces"`
	} `json:"allowedListeners"`
	TLS struct {
		Frontend struct {
			Default frontendTLS `json:"default"`
			PerPort []struct {
				Port uint32      `json:"port"`
				TLS  frontendTLS `json:"tls"`
			} `json:"perPort"`
		} `json:"frontend"`
	} `json:"tls"`
}

type frontendTLS struct {
	Validation *struct {
		Mode string `json:"mode"`
	} `json:"validation"`
}

// DecodeGateway reads a Gateway. If its spec does not decode, it returns the
// error together with a Gateway that is marked as invalid.
func DecodeGateway(d *kube.Document) (*Gateway, error) {
	kind := metav1.TypeMeta{APIVersion: kube.Or(d.APIVersion, Gateways.Newest().GroupVersion().String()), Kind: Gateways.Kind}
	g := &Gateway{Source: *gateway.NewSource(kind, d, false)}
	spec, err := gateway.DecodeField[gatewaySpec]("spec", d.Spec)
	if err != nil {
		g.SetInvalid(err)
		return g, err
	}
	g.spec, g.Addresses = spec, servicesNamed(spec.Addresses, g.Namespace)
	_, err = completeListeners(g.spec.Listeners, Object{Gateways, g.Key()}, d)
	return g, err
}

// DeepCopyObject lets an informer hold a Gateway.
func (g *Gateway) DeepCopyObject() runtime.Object {
	return &Gateway{Source: *g.Source.DeepCopyObject().(*gateway.Source), spec: g.spec}
}

// asksTheSameAs reports whether two versions of a Gateway call for the same Routes. Their specs hold what the status
// says of each listener.
func (g *Gateway) asksTheSameAs(other *Gateway) bool {
	return g.UID == other.UID && g.Generation == other.Generation && reflect.DeepEqual(g.spec, other.spec) &&
		labels.Equals(g.Labels, other.Labels) && labels.Equals(g.Annotations, other.Annotations)
}

// SelectsNamespaces reports whether a Namespace's labels could bear on the Gateway's hosts.
func (g *Gateway) SelectsNamespaces() bool {
	hasSelector := func(l listenerSpec) bool { return l.AllowedRoutes.Namespaces.From == fromSelector }
	allowsSets := slices.Contains([]string{fromSame, fromAll, fromSelector}, g.spec.AllowedListeners.Namespaces.From)
	return allowsSets || slices.ContainsFunc(g.spec.Listeners, hasSelector) // a ListenerSet's listener may have one
}
