package planner

import (
	"fmt"
	"strconv"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// NoTranslationLabel marks a Service that Istio ignores when it works out where a server listens.
const NoTranslationLabel = "experimental.istio.io/disable-gateway-port-translation"

func translates(service *corev1.Service) bool {
	_, disabled := service.Labels[NoTranslationLabel]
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
	return kube.Or(ps.requested, ps.stock, ps.leading)
}

// reach reports whether the chosen port leads to the server, as far as can be told.
func (ps ports) reach(h *host) bool {
	port := ps.chosen()
	if port == nil || h.Protocol == gateway.RedirectOnly {
		return port != nil // the router does the redirecting
	}
	// A targetPort that is a name could stand for the server's number.
	return targetOf(port) == ps.listens || port.TargetPort.Type != ps.listens.Type && ps.leading == nil
}

func isTCP(port *corev1.ServicePort) bool {
	return port.Protocol == "" || port.Protocol == corev1.ProtocolTCP
}

func findPort(service *corev1.Service, wanted func(*corev1.ServicePort) bool) *corev1.ServicePort {
	for i := range service.Spec.Ports {
		if port := &service.Spec.Ports[i]; isTCP(port) && wanted(port) {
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
	if pl.dedicated {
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
	if other := pl.listenersIn(service.Namespace)[int32(h.Port)]; other != nil {
		return targetOf(numbered(other, h))
	}
	return intstr.FromInt(int(h.Port))
}

// listenersIn returns, for each port number, the first candidate by name that Istio translates it by.
func (pl *placement) listenersIn(namespace string) map[int32]*corev1.Service {
	if known, ok := pl.listeners[namespace]; ok {
		return known
	}
	first := map[int32]*corev1.Service{}
	for _, service := range pl.candidates[namespace] {
		for i := range service.Spec.Ports {
			port := &service.Spec.Ports[i]
			if earlier := first[port.Port]; isTCP(port) && translates(service) && (earlier == nil || service.Name < earlier.Name) {
				first[port.Port] = service
			}
		}
	}
	pl.listeners[namespace] = first
	return first
}

// choice is all that decides which Service is best.
type choice struct {
	namespace   string
	port        uint32
	protocol    gateway.Protocol
	leadingOnly bool
}

// best picks the Service for a host among the candidates in a namespace, or in anyHome. It returns nil if there is none.
func (pl *placement) best(namespace string, h *host) *corev1.Service {
	return pl.choose(choice{namespace: namespace, port: h.Port, protocol: h.Protocol}, h)
}

// bestLeading is best among the Services with a port that leads to the host's server.
func (pl *placement) bestLeading(namespace string, h *host) *corev1.Service {
	return pl.choose(choice{namespace: namespace, port: h.Port, protocol: h.Protocol, leadingOnly: true}, h)
}

func (pl *placement) choose(c choice, h *host) *corev1.Service {
	if known, ok := pl.bests[c]; ok {
		return known
	}
	var best rankedService
	for _, service := range pl.candidatesIn(c.namespace) {
		if pl.isInternal(service) {
			continue
		}
		ps := pl.portsOf(service, h)
		if next := pl.rank(service, ps); (!c.leadingOnly || ps.reach(h)) && (best.Service == nil || next.beats(best)) {
			best = next
		}
	}
	pl.bests[c] = best.Service
	return best.Service
}

// rankedService has a Service's merits. The first that only one of two Services has decides between them.
type rankedService struct {
	*corev1.Service
	merits [7]bool
}

func (pl *placement) rank(service *corev1.Service, ps ports) rankedService {
	return rankedService{Service: service, merits: [...]bool{
		ps.chosen() != nil,
		pl.dedicated && pl.isOwner(service),
		translates(service), ps.requested != nil, ps.stock != nil,
		ps.leading != nil && (ps.stock == nil || targetOf(ps.stock) == ps.listens),
		service.Spec.ClusterIP != corev1.ClusterIPNone,
	}}
}

func (a rankedService) beats(b rankedService) bool {
	for i := range a.merits {
		if a.merits[i] != b.merits[i] {
			return a.merits[i]
		}
	}
	return a.Name < b.Name || a.Name == b.Name && a.Namespace < b.Namespace
}

func (pl *placement) isOwner(service *corev1.Service) bool {
	return slices.ContainsFunc(service.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Gateway" && owner.Name == pl.gateway.Name
	})
}

// checkPort warns if the port that a Route gets does not lead to its server.
func (v *view) checkPort(r *row, ps ports) {
	service := r.service
	name, port := kube.KeyOf(service), ps.chosen()
	if requested := v.Source.TargetPort; requested != "" && !v.Kind.Dedicated && called(service, requested) == nil {
		r.warnings = append(r.warnings, warning(route.ReasonInvalidAnnotation, "name one of its ports",
			"annotation %s is %.64q, but Service %s has no such port", gateway.TargetPortAnnotation, requested, name)...)
	}
	switch {
	case port == nil && v.Kind.Dedicated:
		r.warn(route.ReasonNoBackend, "add the port", "Service %s has no port %d, so host %q leads nowhere", name, r.Port, r.Name)
	case port == nil:
		r.warn(route.ReasonNoBackend, "add the port", "Service %s has no port named %s or numbered %d, so host %q leads nowhere",
			name, stockPortName(r.host), r.Port, r.Name)
	case r.Protocol == gateway.TCP:
		r.warn(route.ReasonPortMismatch, "", "host %q has a TCP server, but a router carries only HTTP and TLS, so its Route will not reach it", r.Name)
	case r.Protocol == gateway.RedirectOnly && !r.RedirectsOthers:
		r.warn(route.ReasonPortMismatch, "add a TLS server", "host %q has a server that only redirects to HTTPS, so its Route leads to port %s of Service %s, "+
			"where this Gateway has no server for it", r.Name, portName(port), name)
	case ps.reach(r.host):
	case ps.leading != nil:
		remedy := fmt.Sprintf("to use that, annotate the Gateway with %s: %q", gateway.TargetPortAnnotation, portName(ps.leading))
		r.warn(route.ReasonPortMismatch, remedy, "the Route of host %q leads to port %s of Service %s, but its server is behind port %s",
			r.Name, portName(port), name, portName(ps.leading))
	default:
		r.warn(route.ReasonPortMismatch, "change the server's port number, or add a port and name it in "+gateway.TargetPortAnnotation,
			"the Route of host %q leads to port %s of Service %s, but its server listens on %s, which no port of that Service leads to",
			r.Name, portName(port), name, ps.listens.String())
	}
}

func portName(port *corev1.ServicePort) string {
	return kube.Or(port.Name, strconv.Itoa(int(port.Port)))
}

// portsBehind returns the ports of the Pods that r leads to. A Route that names none leads to all of its Service's.
func (pl *placement) portsBehind(r *route.Route) (behind []intstr.IntOrString) {
	service, named := pl.services[route.ServiceOf(r)], route.SpecOf(r).Port
	for i := 0; service != nil && i < len(service.Spec.Ports); i++ {
		if port := &service.Spec.Ports[i]; named == nil || named.TargetPort == intstr.FromString(port.Name) {
			behind = append(behind, targetOf(port))
		}
	}
	if len(behind) == 0 && named != nil {
		behind = append(behind, named.TargetPort)
	}
	return behind
}

// portsOfServers returns the ports on which servers take requests, in the Pods behind r.
func (pl *placement) portsOfServers(r *route.Route, servers []*gateway.Server) sets.Set[intstr.IntOrString] {
	ports, service := sets.New[intstr.IntOrString](), pl.services[route.ServiceOf(r)]
	for _, server := range servers {
		if service != nil && server.Protocol != gateway.RedirectOnly {
			ports.Insert(pl.listensOn(service, &host{Host: gateway.Host{Port: server.Port}}))
		}
	}
	return ports
}
