package gateway

import (
	"encoding/json"
	"fmt"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// IstioResource is a version that every Istio release serves. All versions have the same fields.
var IstioResource = v1alpha3.SchemeGroupVersion.WithResource("gateways")

var kind = metav1.TypeMeta{APIVersion: IstioResource.GroupVersion().String(), Kind: "Gateway"}

// spec has the fields that decide Routes. Istio's own decoder would fail on a
// TLS mode that is newer than itself.
type spec struct {
	Selector labels.Set `json:"selector"`
	Servers  []server   `json:"servers"`
}

type server struct {
	Hosts []string `json:"hosts"`
	Port  struct {
		Number   uint32 `json:"number"`
		Protocol string `json:"protocol"`
	} `json:"port"`
	TLS *serverTLS `json:"tls"`
}

type serverTLS struct {
	HTTPSRedirect bool `json:"httpsRedirect"`
	// Mode is the name or the number of a TLS mode.
	Mode json.RawMessage `json:"mode"`
}

// DecodeIstio describes a Gateway whose spec is JSON. If that does not decode, it
// returns the error together with a Source that is marked as invalid.
func DecodeIstio(meta *metav1.ObjectMeta, rawSpec json.RawMessage) (*Source, error) {
	var decoded spec
	var err error
	if len(rawSpec) > 0 {
		decoded, err = yamltext.Decode[spec](rawSpec)
	}
	s := describe(meta, decoded)
	if err != nil {
		s.SetInvalid(err)
	}
	return s, err
}

// FromIstioDocument is DecodeIstio for an informer, where the Source alone reports a fault.
func FromIstioDocument(d *kube.Document) *Source {
	s, _ := DecodeIstio(&d.ObjectMeta, d.Spec)
	s.Status = d.Status
	return s
}

// FromGateway describes a Gateway of Istio's own type.
func FromGateway(gateway *v1alpha3.Gateway) *Source {
	converted := spec{Selector: gateway.Spec.Selector}
	for _, in := range gateway.Spec.Servers {
		out := server{Hosts: in.GetHosts()}
		out.Port.Number, out.Port.Protocol = in.GetPort().GetNumber(), in.GetPort().GetProtocol()
		if tls := in.GetTls(); tls != nil {
			out.TLS = &serverTLS{HTTPSRedirect: tls.HttpsRedirect, Mode: json.RawMessage(tls.Mode.String())}
		}
		converted.Servers = append(converted.Servers, out)
	}
	s := describe(&gateway.ObjectMeta, converted)
	s.Status, _ = gateway.Status.MarshalJSON() // it was decoded from JSON
	return s
}

func describe(meta *metav1.ObjectMeta, spec spec) *Source {
	s := NewSource(kind, meta, true)
	s.Selector, s.Hosts = spec.Selector, hostsOf(spec.Servers)
	if spec.Selector["istio"] == "egressgateway" {
		s.OptedOut, s.Warnings = "the Gateway selects the egress gateway", nil
	}
	return s
}

// hostsOf returns the distinct hosts in order. Of several servers with one host the first decides.
func hostsOf(servers []server) []Host {
	type position struct{ host, server int }
	var hosts []Host
	first := map[string]position{}
	for i, server := range servers {
		for _, name := range server.Hosts {
			next := Host{Name: name, Protocol: server.protocol(), Port: server.Port.Number, Redirect: server.TLS != nil && server.TLS.HTTPSRedirect}
			at, seen := first[name]
			if !seen {
				first[name] = position{host: len(hosts), server: i}
				hosts = append(hosts, next)
				continue
			}
			switch h := &hosts[at.host]; {
			case h.Protocol == RedirectOnly && next.Protocol.NeedsTLS() && next.Protocol != RedirectOnly:
				// The router does the redirecting, and this server takes the traffic.
				h.Protocol, h.Port = next.Protocol, next.Port
			case h.Protocol.NeedsTLS() != next.Protocol.NeedsTLS() || next.Redirect && !h.Redirect || h.Port != next.Port && !next.Redirect:
				h.Shadowed = append(h.Shadowed, fmt.Sprintf(
					"host %q gets one Route, from servers[%d], so servers[%d] is not exposed; put the server that should decide first, "+
						"with tls.httpsRedirect if HTTP is to lead to HTTPS", name, at.server, i))
			}
		}
	}
	return hosts
}

func (s server) protocol() Protocol {
	var plainHTTP bool
	switch strings.ToUpper(s.Port.Protocol) {
	case "HTTP", "HTTP2", "GRPC", "GRPC-WEB":
		plainHTTP = true
	}
	switch {
	case s.TLS == nil && (plainHTTP || s.Port.Protocol == ""):
		return HTTP
	case s.TLS == nil:
		return TCP
	case plainHTTP:
		return RedirectOnly
	case s.TLS.passesThrough():
		return PassthroughTLS
	}
	return TerminatedTLS
}

func (t *serverTLS) passesThrough() bool {
	mode := strings.Trim(string(t.Mode), `"`)
	for _, passthrough := range []networking.ServerTLSSettings_TLSmode{networking.ServerTLSSettings_PASSTHROUGH, networking.ServerTLSSettings_AUTO_PASSTHROUGH} {
		if mode == passthrough.String() || mode == fmt.Sprint(int32(passthrough)) {
			return true
		}
	}
	return mode == "" || mode == "null" // Istio's default
}
