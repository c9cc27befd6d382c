// Package gatewayapi describes a Gateway API Gateway, with the ListenerSets and routes that attach to it, as a
// Source. It declares the few fields that it reads, because the release of Gateway API's own module
// that istiod has predates many of them.
//
// The specs decide which hostnames a listener could serve, by the rules that Istio applies. A status can only hold a
// hostname back, so a forged one adds nothing.
package gatewayapi

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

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

// ref names an object of one of the kinds.
type ref struct {
	api  *kube.API
	name key
}

func (r ref) String() string { return r.api.Kind + " " + r.name.String() }

// groupKind is how one object names the kind of another.
type groupKind struct {
	Group *string `json:"group"`
	Kind  string  `json:"kind"`
}

// is applies the API's defaults, which files lack.
func (k groupKind) is(api *kube.API) bool {
	group, kind := Group, Gateways.Kind
	if k.Group != nil {
		group = *k.Group
	}
	if k.Kind != "" {
		kind = k.Kind
	}
	return group == api.Group && kind == api.Kind
}

// decode reads an object's spec or status, which may be absent. On an error it also returns what it could read.
func decode[T any](field string, raw json.RawMessage) (value T, err error) {
	if len(raw) == 0 {
		return value, nil
	}
	if value, err = kube.Decode[T](raw); err != nil {
		err = fmt.Errorf("%s: %w", field, err)
	}
	return value, err
}
