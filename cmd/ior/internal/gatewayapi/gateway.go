// Package gatewayapi describes a Gateway API Gateway, with its HTTPRoutes, as a
// Source. It declares the few fields that it reads, because Gateway API's own
// module needs newer Kubernetes libraries than istiod has.
package gatewayapi

import (
	"fmt"
	"sort"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// Group is Gateway API's API group.
const Group = "gateway.networking.k8s.io"

// Where the API serves the two kinds.
var (
	Gateways   = schema.GroupVersionResource{Group: Group, Version: "v1", Resource: "gateways"}
	HTTPRoutes = schema.GroupVersionResource{Group: Group, Version: "v1", Resource: "httproutes"}
)

// Gateway is a Gateway before its HTTPRoutes have given it hosts. Nothing modifies one.
type Gateway struct {
	gateway.Source
	listeners []listener
}

type listener struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	Port     uint32 `json:"port"`
	Protocol string `json:"protocol"`
	TLS      struct {
		Mode string `json:"mode"`
	} `json:"tls"`
	AllowedRoutes struct {
		Namespaces struct {
			From string `json:"from"`
		} `json:"namespaces"`
		Kinds []struct {
			Kind string `json:"kind"`
		} `json:"kinds"`
	} `json:"allowedRoutes"`
}

// DecodeGateway reads a Gateway. If its spec does not decode, it returns the
// error together with a Gateway that is marked as invalid.
func DecodeGateway(d *kube.Document) (*Gateway, error) {
	g := &Gateway{Source: *gateway.NewSource(metav1.TypeMeta{APIVersion: Gateways.GroupVersion().String(), Kind: "Gateway"}, &d.ObjectMeta, false)}
	g.Status = d.Status
	if len(d.Spec) == 0 {
		return g, nil
	}
	spec, err := yamltext.Decode[struct {
		Listeners []listener `json:"listeners"`
	}](d.Spec)
	if err != nil {
		g.SetInvalid(err)
		return g, err
	}
	g.listeners = spec.Listeners
	return g, nil
}

// DeepCopyObject lets an informer hold a Gateway.
func (g *Gateway) DeepCopyObject() runtime.Object {
	return &Gateway{Source: *g.Source.DeepCopyObject().(*gateway.Source), listeners: g.listeners}
}

// Describe returns the Gateway with its hosts. routes may include HTTPRoutes of other Gateways.
func (g *Gateway) Describe(routes []*HTTPRoute) *gateway.Source {
	s := g.Source
	index := map[string]int{}
	decidedBy := map[string]listener{}
	for _, l := range g.listeners {
		protocol, routable := l.protocol()
		if !routable {
			continue
		}
		for _, name := range g.hostnames(l, routes) {
			next := gateway.Host{Name: name, Protocol: protocol, Port: l.Port}
			i, seen := index[name]
			if !seen {
				index[name], decidedBy[name] = len(s.Hosts), l
				s.Hosts = append(s.Hosts, next)
				continue
			}
			switch h := &s.Hosts[i]; {
			case h.Protocol.NeedsTLS() != protocol.NeedsTLS():
				// A Route has one port, so the TLS listener decides and the router redirects to it.
				if protocol.NeedsTLS() {
					h.Protocol, h.Port, decidedBy[name] = protocol, l.Port, l
				}
				h.Redirect = true
			case h.Port != l.Port:
				h.Shadowed = append(h.Shadowed, fmt.Sprintf("host %q gets one Route, from listener %q, so listener %q is not exposed; "+
					"put the listener that should decide first", name, decidedBy[name].Name, l.Name))
			}
		}
	}
	return &s
}

// protocol returns false for a listener that no router can lead to.
func (l listener) protocol() (gateway.Protocol, bool) {
	switch {
	case l.Protocol == "HTTP":
		return gateway.HTTP, true
	case l.Protocol == "TLS" && l.TLS.Mode == "Passthrough":
		return gateway.PassthroughTLS, true
	}
	return gateway.TerminatedTLS, l.Protocol == "HTTPS" || l.Protocol == "TLS"
}

// takesOtherNamespaces leaves it to the HTTPRoute's status whether a selector matches.
func (l listener) takesOtherNamespaces() bool {
	from := l.AllowedRoutes.Namespaces.From
	return from == "All" || from == "Selector"
}

func isExact(hostname string) bool { return hostname != "" && !strings.HasPrefix(hostname, "*") }

// hostnames returns the listener's own hostname if that is exact, or else the
// exact hostnames that it covers among the HTTPRoutes that it has accepted.
func (g *Gateway) hostnames(l listener, routes []*HTTPRoute) []string {
	if isExact(l.Hostname) {
		return []string{l.Hostname}
	}
	var names []string
	for _, r := range routes {
		if !g.accepted(l, r) {
			continue
		}
		for _, name := range r.hostnames {
			if isExact(name) && strings.HasSuffix(name, strings.TrimPrefix(l.Hostname, "*")) {
				names = append(names, name)
			}
		}
	}
	sort.Strings(names)
	return names
}

// accepted reports whether the Gateway has accepted r on l. A parent that names
// no listener is accepted if any listener takes it, so l's own rules count too.
func (g *Gateway) accepted(l listener, r *HTTPRoute) bool {
	kinds := l.AllowedRoutes.Kinds
	takesKind := len(kinds) == 0
	for _, kind := range kinds {
		takesKind = takesKind || kind.Kind == "HTTPRoute"
	}
	takesNamespace := l.takesOtherNamespaces() || r.Namespace == g.Namespace
	if l.Protocol == "TLS" || !takesKind || !takesNamespace {
		return false
	}
	for _, p := range r.parents {
		if p.gateway == g.Key() && (p.section == "" || p.section == l.Name) && (p.port == 0 || p.port == l.Port) {
			return true
		}
	}
	return false
}

// ListenerOn returns the name of the first listener on port, after which Istio names the Service's port.
func (g *Gateway) ListenerOn(port uint32) string {
	for _, l := range g.listeners {
		if l.Port == port {
			return l.Name
		}
	}
	return ""
}
