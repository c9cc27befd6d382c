package gateway

import (
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	networking "istio.io/api/networking/v1alpha3"
	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// IstioResource is a version that every Istio release serves. All versions have the same fields.
var IstioResource = v1alpha3.SchemeGroupVersion.WithResource("gateways")

// istioSpec has the fields that decide Routes. Istio's own decoder would fail on a TLS mode that is newer than itself.
type istioSpec struct {
	Selector labels.Set `json:"selector"`
	Servers  []server   `json:"servers"`
}

// server is one of the servers of an Istio Gateway.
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

// DecodeIstio reads an Istio Gateway. If its spec does not decode, it
// returns the error together with a Source that is marked as invalid.
func DecodeIstio(d *kube.Document) (*Source, error) {
	s := NewSource(metav1.TypeMeta{APIVersion: IstioResource.GroupVersion().String(), Kind: "Gateway"}, d, true)
	spec, err := DecodeField[istioSpec]("spec", d.Spec)
	s.Selector = kube.InternMap(spec.Selector)
	if err != nil {
		s.SetInvalid(err)
		return s, err
	}
	s.Hosts = hostsOf(spec.Servers)
	for _, from := range spec.Servers {
		s.Servers = append(s.Servers, Server{Hostnames: from.hostnames(), Port: from.Port.Number, Protocol: from.protocol()})
	}
	return s, nil
}

// FromIstioDocument is DecodeIstio for an informer, where the Source alone reports a fault.
func FromIstioDocument(d *kube.Document) *Source {
	s, _ := DecodeIstio(d)
	return s
}

// hostsOf returns the distinct hosts in order. Of several servers with one host the first decides.
func hostsOf(servers []server) []Host {
	type position struct{ host, server int }
	var hosts []Host
	// first finds a host as it is written. plain finds a plain HTTP host by its DNS name, since its TLS server may spell it otherwise.
	first, plain := map[string]position{}, map[string]position{}
	withoutSNI := portsWithoutSNI(servers)
	for i, server := range servers {
		next := server.describe(withoutSNI)
		for _, name := range server.Hosts {
			next.Name = name
			at, seen := first[name]
			other, respelt := plain[Hostname(name)]
			if !seen && respelt && next.Protocol.speaksTLS() && hosts[other.host].AlsoTLS == nil {
				at, seen = other, true
				first[name] = at
			}
			if seen {
				hosts[at.host].join(next, at.server, i)
				continue
			}
			first[name] = position{host: len(hosts), server: i}
			if !respelt && next.Protocol == HTTP && Hostname(name) != AnyHost {
				plain[Hostname(name)] = first[name]
			}
			hosts = append(hosts, next)
		}
	}
	spreadRedirects(servers, hosts)
	return hosts
}

// join adds next, from servers[later], to a host that servers[first] has already.
func (h *Host) join(next Host, first, later int) {
	shadow := func(remedy string) {
		h.Shadow(remedy, "host %q gets its Route from servers[%d], so servers[%d] is not exposed", h.Name, first, later)
	}
	sameAs := func(other *Host) bool {
		return other != nil && other.Port == next.Port && other.Protocol.NeedsTLS() == next.Protocol.NeedsTLS()
	}
	switch {
	case h.Protocol == RedirectOnly && next.Protocol.speaksTLS():
		// The router does the redirecting, and this server takes the traffic.
		h.Protocol, h.Port, h.NoReencrypt = next.Protocol, next.Port, next.NoReencrypt
	case h.Protocol.NeedsTLS() && next.Protocol == RedirectOnly && next.Redirect:
		h.Redirect = true
	case h.Protocol == HTTP && next.Protocol.speaksTLS() && h.AlsoTLS == nil:
		// A redirect on the second Route would override the first.
		next.Redirect = false
		h.AlsoTLS = &next
	case sameAs(h), sameAs(h.AlsoTLS):
	case h.Protocol.speaksTLS() && next.Protocol == HTTP:
		shadow("put the HTTP server first to serve both schemes, or give it tls.httpsRedirect to lead to HTTPS")
	default:
		shadow("put the server that should decide first")
	}
}

// spreadRedirects gives Redirect to each TLS host that a redirect-only server covers.
func spreadRedirects(servers []server, hosts []Host) {
	redirected := sets.New[string]()
	for _, server := range servers {
		if server.protocol() == RedirectOnly && server.TLS.HTTPSRedirect {
			redirected.Insert(server.hostnames()...)
		}
	}
	if redirected.Len() == 0 {
		return
	}
	used := sets.New[string]()
	for i := range hosts {
		for _, name := range Covering(Hostname(hosts[i].Name)) {
			if hosts[i].Protocol.speaksTLS() && redirected.Has(name) {
				hosts[i].Redirect = true
				used.Insert(name)
			}
		}
	}
	for i := range hosts {
		hosts[i].RedirectsOthers = hosts[i].Protocol == RedirectOnly && used.Has(Hostname(hosts[i].Name))
	}
}

// portsWithoutSNI returns the ports on which the gateway terminates TLS for any client, whatever name it asks for.
func portsWithoutSNI(servers []server) sets.Set[uint32] {
	ports := sets.New[uint32]()
	for _, server := range servers {
		if server.protocol() == TerminatedTLS && !server.TLS.isMutual() && slices.Contains(server.hostnames(), AnyHost) {
			ports.Insert(server.Port.Number)
		}
	}
	return ports
}

// describe returns what all of the server's hosts have in common.
func (s server) describe(withoutSNI sets.Set[uint32]) Host {
	h := Host{Protocol: s.protocol(), Port: s.Port.Number, Redirect: s.TLS != nil && s.TLS.HTTPSRedirect}
	switch {
	case h.Protocol != TerminatedTLS:
	case s.TLS.isMutual():
		h.NoReencrypt = NeedsClientCertificate
	case !withoutSNI.Has(h.Port):
		h.NoReencrypt = NeedsSNI
	}
	return h
}

func (s server) hostnames() []string { return kube.Map(s.Hosts, Hostname) }

func (s server) protocol() Protocol {
	plainHTTP := slices.Contains([]string{"HTTP", "HTTP2", "GRPC", "GRPC-WEB"}, strings.ToUpper(s.Port.Protocol))
	switch {
	case s.TLS == nil && (plainHTTP || s.Port.Protocol == ""):
		return HTTP
	case s.TLS == nil:
		return TCP
	case plainHTTP:
		return RedirectOnly
	case s.TLS.hasMode(networking.ServerTLSSettings_PASSTHROUGH, networking.ServerTLSSettings_AUTO_PASSTHROUGH):
		return PassthroughTLS
	}
	return TerminatedTLS
}

func (t *serverTLS) isMutual() bool {
	return t.hasMode(networking.ServerTLSSettings_MUTUAL, networking.ServerTLSSettings_ISTIO_MUTUAL)
}

func (t *serverTLS) hasMode(modes ...networking.ServerTLSSettings_TLSmode) bool {
	have := strings.Trim(string(t.Mode), `"`)
	if have == "" || have == "null" {
		have = networking.ServerTLSSettings_PASSTHROUGH.String() // Istio's default
	}
	return slices.ContainsFunc(modes, func(mode networking.ServerTLSSettings_TLSmode) bool {
		return have == mode.String() || have == fmt.Sprint(int32(mode))
	})
}
