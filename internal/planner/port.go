package planner

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// noTranslationLabel marks a Service that Istio ignores when it works out where a server listens.
const noTranslationLabel = "experimental.istio.io/disable-gateway-port-translation"

func translates(service *corev1.Service) bool {
	_, disabled := service.Labels[noTranslationLabel]
	return !disabled
}

// ports says which ports of one Service could serve a host. Each may be nil.
type ports struct {
	// requested is the one that the Gateway names, if that leads to the server.
	requested *corev1.ServicePort
	// stock has the name that stock IOR always uses.
	stock *corev1.ServicePort
	// leading leads to the server.
	leading *corev1.ServicePort
	// listens is where the server listens, in the Pod.
	listens intstr.IntOrString
}

func stockPortName(h *host) string {
	if h.Protocol.NeedsTLS() {
		return "https"
	}
	return "http2"
}

// chosen keeps to stock's name wherever the Service has it, so that an upgrade
// exposes no listener that was hidden.
func (ps ports) chosen() *corev1.ServicePort {
	for _, port := range []*corev1.ServicePort{ps.requested, ps.stock} {
		if port != nil {
			return port
		}
	}
	return ps.leading
}

func findPort(service *corev1.Service, wanted func(*corev1.ServicePort) bool) *corev1.ServicePort {
	for i := range service.Spec.Ports {
		if port := &service.Spec.Ports[i]; (port.Protocol == "" || port.Protocol == corev1.ProtocolTCP) && wanted(port) {
			return port
		}
	}
	return nil
}

func numbered(service *corev1.Service, h *host) *corev1.ServicePort {
	return findPort(service, func(port *corev1.ServicePort) bool { return int64(port.Port) == int64(h.Port) })
}

// called finds a port by its name or number.
func called(service *corev1.Service, text string) *corev1.ServicePort {
	return findPort(service, func(port *corev1.ServicePort) bool {
		return text != "" && (port.Name == text || strconv.Itoa(int(port.Port)) == text)
	})
}

func targetOf(port *corev1.ServicePort) intstr.IntOrString {
	if port.TargetPort == (intstr.IntOrString{}) {
		return intstr.FromInt(int(port.Port))
	}
	return port.TargetPort
}

func (pl *placement) portsOf(service *corev1.Service, h *host) ports {
	if pl.byListenerNumber {
		port := numbered(service, h)
		if port == nil {
			return ports{}
		}
		return ports{leading: port, listens: targetOf(port)}
	}
	ps := ports{stock: called(service, stockPortName(h)), listens: pl.listensOn(service, h)}
	leads := func(port *corev1.ServicePort) bool { return port != nil && targetOf(port) == ps.listens }
	if port := called(service, pl.targetPort); leads(port) {
		ps.requested = port
	}
	if ps.leading = numbered(service, h); !leads(ps.leading) {
		ps.leading = findPort(service, leads)
	}
	return ps
}

// listensOn returns the targetPort of the Service port with the server's number,
// or the number itself if no Service in front of the gateway has one.
func (pl *placement) listensOn(service *corev1.Service, h *host) intstr.IntOrString {
	if port := numbered(service, h); port != nil && translates(service) {
		return targetOf(port)
	}
	listens, first := intstr.FromInt(int(h.Port)), ""
	for _, other := range pl.candidates[service.Namespace] {
		if port := numbered(other, h); port != nil && translates(other) && (first == "" || other.Name < first) {
			listens, first = targetOf(port), other.Name
		}
	}
	return listens
}

// best picks the Service for a host. It returns nil if there is no choice.
func (pl *placement) best(choices []*corev1.Service, h *host) *corev1.Service {
	// The first merit that only one of two Services has decides between them.
	merits := func(service *corev1.Service) [6]bool {
		ps := pl.portsOf(service, h)
		return [...]bool{
			pl.byListenerNumber && pl.isOwner(service) && ps.leading != nil,
			translates(service), ps.requested != nil, ps.stock != nil,
			ps.leading != nil && (ps.stock == nil || targetOf(ps.stock) == ps.listens),
			service.Spec.ClusterIP != corev1.ClusterIPNone,
		}
	}
	better := func(a, b *corev1.Service) bool {
		ofA, ofB := merits(a), merits(b)
		for i := range ofA {
			if ofA[i] != ofB[i] {
				return ofA[i]
			}
		}
		if a.Name != b.Name {
			return a.Name < b.Name
		}
		return a.Namespace < b.Namespace
	}
	var best *corev1.Service
	for _, service := range choices {
		if best == nil || better(service, best) {
			best = service
		}
	}
	return best
}

func (pl *placement) isOwner(service *corev1.Service) bool {
	for _, owner := range service.OwnerReferences {
		if owner.Kind == "Gateway" && owner.Name == pl.gatewayName {
			return true
		}
	}
	return false
}

// checkPort warns if the port that a Route gets does not lead to its server.
func (p *planner) checkPort(h *host, service *corev1.Service, ps ports) {
	name, port := keyOf(service), ps.chosen()
	if requested := p.Source.TargetPort; requested != "" && !p.names.gatewayAPI && called(service, requested) == nil {
		p.warn(route.ReasonInvalidAnnotation, "annotation %s is %.64q, but Service %s has no such port", gateway.TargetPortAnnotation, requested, name)
	}
	switch {
	case port == nil && p.names.gatewayAPI:
		p.warn(route.ReasonNoBackend, "Service %s has no port %d, so host %q leads nowhere", name, h.Port, h.Name)
	case port == nil:
		p.warn(route.ReasonNoBackend, "Service %s has no port named %s or numbered %d, so host %q leads nowhere; add the port", name, stockPortName(h), h.Port, h.Name)
	case h.Protocol == gateway.TCP:
		p.warn(route.ReasonPortMismatch, "host %q has a TCP server, but a router carries only HTTP and TLS, so its Route will not reach it", h.Name)
	case h.Protocol == gateway.RedirectOnly:
		p.warn(route.ReasonPortMismatch, "host %q has a server that only redirects to HTTPS, so its Route leads to port %s of Service %s, "+
			"where this Gateway has no server for it; add a TLS server", h.Name, portName(port), name)
	case targetOf(port) == ps.listens || port.TargetPort.Type != ps.listens.Type && ps.leading == nil:
		// A targetPort that is a name could stand for the server's number.
	case ps.leading != nil:
		p.warn(route.ReasonPortMismatch, "the Route of host %q leads to port %s of Service %s, but its server is behind port %s; to use that, annotate the Gateway with %s: %q",
			h.Name, portName(port), name, portName(ps.leading), gateway.TargetPortAnnotation, portName(ps.leading))
	default:
		p.warn(route.ReasonPortMismatch, "the Route of host %q leads to port %s of Service %s, but its server listens on %s, which no port of that Service leads to; "+
			"change the server's port number, or add a port and name it in %s", h.Name, portName(port), name, ps.listens.String(), gateway.TargetPortAnnotation)
	}
}

func portName(port *corev1.ServicePort) string {
	if port.Name != "" {
		return port.Name
	}
	return strconv.Itoa(int(port.Port))
}
