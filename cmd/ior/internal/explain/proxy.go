package explain

import (
	"fmt"
	"regexp"
	"sort"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file merges the Gateways that select one ingress gateway, as istiod does.

// proxy is an ingress gateway: its servers, by the port of its Pods. unknown says why it may have others.
type proxy struct {
	ports   map[intstr.IntOrString]*listener
	unknown string
	// invalid says what is wrong with each Gateway that Istio would refuse.
	invalid map[simulate.Ref]*fault
}

// listener is one port of a proxy. The first server that is not left out decides its protocol.
type listener struct {
	first  *server
	byHost map[string][]*server
	// taken holds the hosts of the servers with tls, as written, and byCertificate those servers by their certificate.
	taken         map[string]*server
	byCertificate map[string][]*server
	// bySNI holds the servers that end TLS, and passing the others. clash is set if two of the first have one name.
	bySNI   map[string]*server
	passing []*server
	clash   *fault
	// chosen remembers the answers of chooseOnce.
	chosen map[string]choice
}

// server is a server of an Istio Gateway, or in the same terms, a listener of a Gateway API Gateway.
type server struct {
	*networking.Server
	gateway simulate.Ref
	// api is set for a listener, and order is the place among the proxy's servers.
	api   *gatewayapi.Listener
	order int
	// leftOut says why the proxy does not get the server, if it does not.
	leftOut *fault
}

var (
	plainProtocols = sets.New("HTTP", "HTTP2", "GRPC", "GRPC-WEB", "HTTP_PROXY")
	tlsProtocols   = sets.New("HTTPS", "TLS")
	otherProtocols = sets.New("TCP", "UDP", "MONGO", "REDIS", "MYSQL")
)

func (s *server) protocol() string  { return strings.ToUpper(s.GetPort().GetProtocol()) }
func (s *server) isPlainHTTP() bool { return plainProtocols.Has(s.protocol()) }
func (s *server) hasTLS() bool      { return s.Tls != nil && !s.isPlainHTTP() }

func (s *server) gatewayKey() key { return key{Namespace: s.gateway.Namespace, Name: s.gateway.Name} }

// mode is the name of the server's TLS mode, or "".
func (s *server) mode() string {
	switch {
	case s.api != nil:
		return s.api.TLSMode
	case s.hasTLS():
		return s.Tls.Mode.String()
	}
	return ""
}

func (s *server) passesThrough() bool { return strings.HasSuffix(s.mode(), "PASSTHROUGH") }
func (s *server) isMutual() bool      { return s.mode() == "MUTUAL" || s.mode() == "ISTIO_MUTUAL" }

// readsHTTP reports whether the server sees each request, and not just a connection.
func (s *server) readsHTTP() bool {
	return s.isPlainHTTP() || s.protocol() == "HTTPS" && !s.passesThrough()
}

// nameInSNI returns the name by which Envoy chooses a server that ends TLS. One that has "*" is chosen by no other.
func (s *server) nameInSNI(host string) string {
	if closest(s, gateway.AnyHost) != "" {
		return gateway.AnyHost
	}
	return closest(s, host)
}

// certificate is the same for two servers that have the same one, and "" if that cannot be told.
func (s *server) certificate() string {
	if s.api != nil && len(s.api.Certificates) > 0 {
		return secretOf(s.api, s.api.Certificates[0]).String()
	} else if name := s.GetTls().GetCredentialName(); name != "" {
		return name
	}
	return s.GetTls().GetServerCertificate()
}

func (s *server) String() string {
	return strings.TrimSpace(s.protocol()+" "+s.mode()) + fmt.Sprintf(" on port %d of %s", s.GetPort().GetNumber(), s.gateway)
}

// istioGateway is a Gateway with its place in Istio's order.
type istioGateway struct {
	config[networking.Gateway]
	order int
}

// gatewaysSelecting returns the Istio Gateways whose selector fits a Pod, oldest first.
func (e *explainer) gatewaysSelecting(pod *corev1.Pod) (found []istioGateway, unknown string) {
	all, unknown := read[networking.Gateway](e, input.IstioGateways, metav1.NamespaceAll)
	if e.gateways == nil {
		// Each is filed under one label of its selector.
		e.gateways = map[[2]string][]istioGateway{}
		for i, gw := range all {
			var label [2]string
			for name, value := range gw.spec.Selector {
				if name > label[0] {
					label = [2]string{name, value}
				}
			}
			e.gateways[label] = append(e.gateways[label], istioGateway{gw, i})
		}
	}
	for name, value := range labels.Merge(pod.Labels, labels.Set{"": ""}) {
		for _, gw := range e.gateways[[2]string{name, value}] {
			if labels.SelectorFromValidatedSet(gw.spec.Selector).Matches(labels.Set(pod.Labels)) && e.MayConfigure(gw.Namespace, pod.Namespace) {
				found = append(found, gw)
			}
		}
	}
	sort.Slice(found, func(i, j int) bool { return found[i].order < found[j].order })
	return found, unknown
}

// proxyOf returns nil if a backend is not known to be an ingress gateway.
func (e *explainer) proxyOf(b *backend) *proxy {
	if b.merged {
		return b.proxy
	}
	b.merged = true
	gateways, unknown := e.gatewaysSelecting(&b.pod)
	apiGateways := e.apiGateways[kube.KeyOf(b)]
	selected := b.ofGateway || len(apiGateways) > 0
	for _, gw := range gateways {
		selected = selected || len(gw.spec.Selector) > 0 && len(b.pod.Spec.Containers) < 2 && !e.hasSidecar(&b.pod)
	}
	if !selected && !simulate.IsIngressGateway(&b.pod) {
		return nil
	}

	b.proxy = &proxy{ports: map[intstr.IntOrString]*listener{}, unknown: unknown, invalid: map[simulate.Ref]*fault{}}
	if len(apiGateways) > 0 {
		b.proxy.unknown = ""
	} else if sets.KeySet(b.pod.Labels).HasAny(gatewayNameLabels...) {
		b.proxy.unknown = "its Gateway API Gateway was not read"
	}
	var servers []*server
	for _, gw := range gateways {
		servers = append(servers, e.serversOf(gw.config)...)
	}
	for _, plan := range apiGateways {
		servers = append(servers, e.listenersOf(plan)...)
	}
	ports := e.translation(b)
	for i, s := range servers {
		port, translated := ports[s.GetPort().GetNumber()]
		if !translated {
			port = intstr.FromInt(int(s.GetPort().GetNumber()))
		}
		if s.order = i; b.proxy.ports[port] == nil {
			b.proxy.ports[port] = &listener{byHost: map[string][]*server{}, taken: map[string]*server{}, byCertificate: map[string][]*server{}, bySNI: map[string]*server{},
				chosen: map[string]choice{}}
		}
		if s.leftOut != nil && s.leftOut.reason == route.ReasonInvalidGateway {
			b.proxy.invalid[s.gateway] = s.leftOut
		}
		b.proxy.ports[port].add(s)
	}
	return b.proxy
}

// translation gives, for the port number of a server, the port on which it listens: where a Service of the Pods leads that number.
func (e *explainer) translation(b *backend) map[uint32]intstr.IntOrString {
	ports := map[uint32]intstr.IntOrString{}
	if b.Namespace == "" {
		return ports
	}
	others, _ := e.servicesIn(b.Namespace)
	services := []*corev1.Service{b.Service}
	for _, name := range sets.List(sets.KeySet(others)) {
		if s := others[name]; gateway.Selects(s) && b.selects(&metav1.LabelSelector{MatchLabels: s.Spec.Selector}) == yes {
			services = append(services, s)
		}
	}
	for _, service := range services {
		_, disabled := service.Labels["experimental.istio.io/disable-gateway-port-translation"]
		for _, port := range service.Spec.Ports {
			if _, has := ports[uint32(port.Port)]; !has && !disabled {
				ports[uint32(port.Port)] = b.podPort(port)
			}
		}
	}
	return ports
}

// add leaves out, with all of its hosts, a server that clashes with an earlier one.
func (l *listener) add(s *server) {
	conflict := func(other *server, clash, remedy string) {
		s.leftOut = &fault{reason: reasonServerConflict, remedy: remedy,
			cause: fmt.Sprintf("Istio leaves out the server for %s, since the older one for %s %s", s, other, clash)}
	}
	for _, host := range s.Hosts {
		l.byHost[gateway.Hostname(host)] = append(l.byHost[gateway.Hostname(host)], s)
		if other := l.taken[host]; other != nil && s.Tls != nil && s.leftOut == nil {
			conflict(other, fmt.Sprintf("has the host %.253q too", host), "keep the host in one server, and bind its VirtualServices to that Gateway")
		}
	}
	if s.leftOut != nil {
		return
	}
	for _, host := range s.Hosts {
		if s.Tls != nil {
			l.taken[host] = s
		}
	}
	switch {
	case l.first == nil:
		l.first = s
	case l.first.isPlainHTTP() && s.isPlainHTTP(), l.first.hasTLS() && s.hasTLS():
	default:
		conflict(l.first, "has the port for another protocol", "give one of them another port")
		return
	}
	l.byCertificate[s.certificate()] = append(l.byCertificate[s.certificate()], s)
	if s.passesThrough() {
		l.passing = append(l.passing, s)
	}
	for _, host := range s.Hosts {
		if name := s.nameInSNI(gateway.Hostname(host)); s.hasTLS() && s.readsHTTP() {
			if other := l.bySNI[name]; other != nil && other != s {
				l.clash = clashOf(other, s, name)
			}
			l.bySNI[name] = s
		}
	}
}

// clashOf is for two servers that Istio keeps, as they spell one host in different ways.
func clashOf(a, b *server, name string) *fault {
	return &fault{reason: reasonServerConflict, remedy: "keep the host in one server", cause: fmt.Sprintf(
		"the servers for %s and for %s both have the host %s, so Envoy rejects each change to the port, and does not open it after a restart", a, b, name)}
}

func (e *explainer) serversOf(gw config[networking.Gateway]) (servers []*server) {
	ref := simulate.Ref{Kind: "Gateway", Namespace: gw.Namespace, Name: gw.Name}
	refuse := func(why string) *fault {
		return &fault{reason: route.ReasonInvalidGateway, remedy: "correct the Gateway", cause: fmt.Sprintf("Istio refuses %s: %s", ref, why)}
	}
	var whole *fault
	portNames := sets.New[string]()
	for i, written := range gw.spec.Servers {
		s := &server{gateway: ref, Server: &networking.Server{Port: written.GetPort(), Tls: written.GetTls()}}
		for _, host := range written.GetHosts() {
			if name, own := strings.CutPrefix(host, "./"); own {
				host = gw.Namespace + "/" + name
			}
			if s.Hosts = append(s.Hosts, strings.TrimPrefix(host, "*/")); host == "*/*" {
				s.Hosts = []string{gateway.AnyHost}
				break
			}
		}
		why := whyUnusable(s, isNewer(gw.Document))
		if why != "" {
			s.leftOut = refuse(fmt.Sprintf("servers[%d] %s", i, why))
		} else {
			why = whyRefused(s, portNames)
		}
		// Validation refuses the whole of a manifest. A Gateway that a cluster has got past it, so istiod uses what it can.
		if why != "" && whole == nil && gw.UID == "" {
			whole = refuse(fmt.Sprintf("servers[%d] %s", i, why))
		}
		servers = append(servers, s)
	}
	if !e.InAMesh(gw.Namespace) {
		whole = &fault{reason: reasonOutOfScope, remedy: e.Meshes.HowToJoin(gw.Namespace), cause: fmt.Sprintf("istiod does not see %s, whose namespace is in no mesh", ref)}
	}
	for _, s := range servers {
		if whole != nil {
			s.leftOut = whole
		}
	}
	return servers
}

// isNewer reports whether a Gateway has TLS settings that the Go type may be too old for.
func isNewer(gw *kube.Document) bool { return newerSettings.Match(gw.Spec) }

var newerSettings = regexp.MustCompile(`"(credentialNames|tlsCertificates|OPTIONAL_MUTUAL)"`)

// whyUnusable says why Istio can make nothing of a server, or returns "".
func whyUnusable(s *server, newerCertificates bool) string {
	tls := s.GetTls()
	switch ownCertificate := s.mode() == "SIMPLE" || s.mode() == "MUTUAL"; {
	case s.GetPort().GetNumber() == 0 || s.Port.Number > 65535:
		return "needs a port.number from 1 to 65535"
	case !plainProtocols.Has(s.protocol()) && !tlsProtocols.Has(s.protocol()) && !otherProtocols.Has(s.protocol()):
		return fmt.Sprintf("has the unknown port.protocol %.20q", s.Port.Protocol)
	case tlsProtocols.Has(s.protocol()) && tls == nil:
		return "has the protocol " + s.protocol() + ", and no tls"
	case !ownCertificate || tls.CredentialName != "" || newerCertificates:
	case tls.ServerCertificate == "" || tls.PrivateKey == "":
		return "needs tls.credentialName, or a serverCertificate and a privateKey"
	case s.mode() == "MUTUAL" && tls.CaCertificates == "":
		return "needs tls.caCertificates to check clients by"
	}
	return ""
}

var serverHost = regexp.MustCompile(`^([a-zA-Z0-9-]+/)?(\*|(\*\.)?([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?(\.|$))+)$`)

// whyRefused says why Istio's validation refuses a server that istiod could use, or returns "". It adds to portNames.
func whyRefused(s *server, portNames sets.Set[string]) string {
	defer portNames.Insert(s.Port.Name)
	tls := s.GetTls()
	files := tls.GetServerCertificate() + tls.GetPrivateKey() + tls.GetCaCertificates()
	switch {
	case len(validation.IsDNS1123Label(strings.ToLower(s.gateway.Name))) > 0:
		return "is in a Gateway whose name has a dot, or more than 63 characters"
	case s.Port.Name == "" || portNames.Has(s.Port.Name):
		return "needs a port.name that no other server has"
	case len(s.Hosts) == 0:
		return "has no host"
	case tls != nil && otherProtocols.Has(s.protocol()), s.isPlainHTTP() && (files != "" || !strings.HasSuffix(tls.GetMode().String(), "PASSTHROUGH")):
		return "has tls settings, which the protocol " + s.protocol() + " cannot use"
	case s.mode() == "ISTIO_MUTUAL" && files+tls.CredentialName != "":
		return "has a certificate, which ISTIO_MUTUAL cannot use"
	}
	for _, host := range s.Hosts {
		if !serverHost.MatchString(host) {
			return fmt.Sprintf("has the host %.253q, which is no DNS name or wildcard", host)
		}
	}
	return ""
}

func (e *explainer) listenersOf(plan *simulate.Plan) (servers []*server) {
	name := plan.Gateway.Key()
	for _, l := range e.APIGateways[name].Listeners(e.Surroundings(name)) {
		s := &server{gateway: plan.Ref, api: l, Server: &networking.Server{
			Hosts: []string{l.Hostname}, Port: &networking.Port{Number: l.Port, Protocol: l.Protocol},
		}}
		if l.TLSMode != "" {
			s.Tls = &networking.ServerTLSSettings{}
		}
		if why := whyUnusable(s, true); why != "" {
			s.leftOut = &fault{reason: route.ReasonInvalidGateway, remedy: "correct the listener", cause: fmt.Sprintf("a listener of %s %s", plan.Ref, why)}
		} else if l.Refusal != "" {
			s.leftOut = &fault{reason: route.ReasonHostNotAccepted, cause: l.Refusal, remedy: l.Remedy}
		}
		servers = append(servers, s)
	}
	return servers
}
