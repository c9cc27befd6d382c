package gatewayapi

import (
	"errors"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// Gateway is a Gateway before its attachments have given it hosts. Nothing modifies one.
type Gateway struct {
	gateway.Source
	spec gatewaySpec
}

type gatewaySpec struct {
	Class          string     `json:"gatewayClassName"`
	Addresses      []address  `json:"addresses"`
	Listeners      []listener `json:"listeners"`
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
	kind := metav1.TypeMeta{APIVersion: d.APIVersion, Kind: Gateways.Kind}
	if kind.APIVersion == "" {
		kind.APIVersion = Gateways.Newest().GroupVersion().String()
	}
	g := &Gateway{Source: *gateway.NewSource(kind, &d.ObjectMeta, false)}
	g.Status = d.Status
	spec, err := decode[gatewaySpec]("spec", d.Spec)
	if err != nil {
		g.SetInvalid(errors.Unwrap(err))
		return g, err
	}
	status, err := decode[listenersStatus]("status", d.Status)
	completeListeners(spec.Listeners, ref{Gateways, g.Key()}, status, d.Generation)
	g.spec = spec
	g.Addresses = servicesNamed(spec.Addresses, g.Namespace)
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
	from := g.spec.AllowedListeners.Namespaces.From
	selects := from == fromSame || from == fromAll || from == fromSelector // a ListenerSet may have a selector
	for i := range g.spec.Listeners {
		selects = selects || g.spec.Listeners[i].AllowedRoutes.Namespaces.From == fromSelector
	}
	return selects
}

// noReencrypt is gateway.Host.NoReencrypt for one of the Gateway's listeners.
func (g *Gateway) noReencrypt(l *listener) string {
	if l.protocol() != gateway.TerminatedTLS || l.TLS == nil {
		return ""
	}
	frontend := g.spec.TLS.Frontend.Default
	for _, entry := range g.spec.TLS.Frontend.PerPort {
		if entry.Port == l.Port {
			frontend = entry.TLS
		}
	}
	validates := frontend.Validation != nil && frontend.Validation.Mode != "AllowInsecureFallback"
	switch mode := l.TLS.Options["gateway.istio.io/tls-terminate-mode"]; {
	case mode == "MUTUAL" || mode == "ISTIO_MUTUAL" || validates && mode == "":
		return gateway.NeedsClientCertificate
	case l.Hostname != gateway.AnyHost:
		return gateway.NeedsSNI
	}
	return ""
}
