package gatewayapi

import (
	"sort"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// Listener is what it takes to follow a request through one listener of a Gateway or of its ListenerSets.
type Listener struct {
	// Owner is the Gateway or the ListenerSet.
	Owner              Object
	Hostname, Protocol string
	Port               uint32
	// TLSMode is in Istio's words, such as SIMPLE. It is "" if the listener has no tls.
	TLSMode      string
	Certificates []v1beta1.SecretObjectReference
	// Refusal says why Istio leaves the listener out, if it does, and Remedy says what to do.
	Refusal, Remedy string
	// Routes holds the attached routes by hostname, oldest first.
	Routes map[string][]Object
}

// Object names one object of Gateway API.
type Object struct {
	API  *kube.API
	Name types.NamespacedName
}

// Listeners returns the Gateway's listeners, in their order of precedence.
func (g *Gateway) Listeners(around Surroundings) []*Listener {
	s := g.survey(around)
	listeners := make([]*Listener, len(s.listeners))
	for i, l := range s.listeners {
		listeners[i] = &Listener{
			Owner: Object{l.owner.api, l.owner.name}, Hostname: l.Hostname, Protocol: l.Protocol, Port: l.Port, Routes: map[string][]Object{},
		}
		if l.verdict.standing == refused {
			listeners[i].Refusal, listeners[i].Remedy = l.verdict.objection, l.verdict.remedy
		}
		if l.hasTLS() && l.TLS != nil {
			listeners[i].TLSMode, listeners[i].Certificates = g.tlsMode(&l.listener), l.TLS.CertificateRefs
		}
	}
	for hostname, claims := range s.claims {
		var attached []claim
		for _, c := range claims {
			if c.route != nil && c.verdict.standing != refused {
				attached = append(attached, c)
			}
		}
		sort.Slice(attached, func(i, j int) bool { return attached[i].route.precedes(attached[j].route) })
		for _, c := range attached {
			routes := listeners[c.order].Routes
			routes[hostname] = append(routes[hostname], Object{c.route.ref.api, c.route.ref.name})
		}
	}
	return listeners
}

func (g *Gateway) tlsMode(l *listener) string {
	switch option := l.TLS.Options["gateway.istio.io/tls-terminate-mode"]; {
	case l.protocol() == gateway.PassthroughTLS:
		return "PASSTHROUGH"
	case option == "ISTIO_MUTUAL" || option == "OPTIONAL_MUTUAL":
		return option
	case g.noReencrypt(l) == gateway.NeedsClientCertificate:
		return "MUTUAL"
	}
	return "SIMPLE"
}
