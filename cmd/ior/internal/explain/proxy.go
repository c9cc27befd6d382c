package explain

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/exp/slices"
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
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file merges the Gateways that select one ingress gateway, as istiod does.

// proxy is an ingress gateway: its servers, by the port of its Pods. unknown says why it may have others.
type proxy struct {
	ports   map[intstr.IntOrString]*listener
	unknown string
	// invalid says what is wrong with each Gateway that Istio would refuse.
	invalid map[simulate.Ref]*finding
}

// port returns the listener on a port of the Pods, which has no server if nothing listens there.
func (p *proxy) port(port intstr.IntOrString) *listener {
	if p.ports[port] == nil {
		p.ports[port] = &listener{
			byHost: map[string][]*server{}, byCertificate: map[string][]*server{},
			taken: map[string]*server{}, bySNI: map[string]*server{}, chosen: map[string]choice{},
		}
	}
	return p.ports[port]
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
	clash   *finding
	// chosen remembers the answers of chooseOnce.
	chosen map[string]choice
}

// server is a server of an Istio Gateway, or in the same terms, a listener of a Gateway API Gateway.
type server struct {
	// Server has the Gateway, the port and the TLS mode.
	Server
	protocol string
	// hosts are as Istio compares them, with a namespace if they are limited to one.
	hosts []string
	// tls is nil if the server has no such settings, and api is nil unless it is a listener.
	tls *networking.ServerTLSSettings
	api *gatewayapi.Listener
	// certificate is the same for two servers that have the same one, and "" if that cannot be told.
	certificate string
	// order is the place among the proxy's servers, and leftOut says why the proxy does not get the server, if it does not.
	order   int
	leftOut *finding
}

var (
	plainProtocols = sets.New("HTTP", "HTTP2", "GRPC", "GRPC-WEB", "HTTP_PROXY")
	tlsProtocols   = sets.New("HTTPS", "TLS")
	otherProtocols = sets.New("TCP", "UDP", "MONGO", "REDIS", "MYSQL")
)

func (s *server) isPlainHTTP() bool   { return plainProtocols.Has(s.protocol) }
func (s *server) hasTLS() bool        { return s.TLSMode != "" }
func (s *server) passesThrough() bool { return strings.HasSuffix(s.TLSMode, "PASSTHROUGH") }
func (s *server) isMutual() bool      { return s.TLSMode == "MUTUAL" || s.TLSMode == "ISTIO_MUTUAL" }

// readsHTTP reports whether the server sees each request, and not just a connection.
func (s *server) readsHTTP() bool {
	return s.isPlainHTTP() || s.protocol == "HTTPS" && !s.passesThrough()
}

// closest returns the name of the most specific of hosts that covers host, or "".
func closest[T ~string](hosts []T, host string) (name string) {
	for _, written := range hosts {
		if next := gateway.Hostname(string(written)); gateway.Covers(next, host) && isCloser(next, name) {
			name = next
		}
	}
	return name
}

// isCloser compares two names that cover one host. Any is closer than "".
func isCloser(a, b string) bool {
	return len(strings.TrimPrefix(a, "*")) > len(strings.TrimPrefix(b, "*")) || a != "" && b == ""
}

// nameInSNI returns the name by which Envoy chooses a server that ends TLS. One that has "*" is chosen by no other.
func (s *server) nameInSNI(host string) string {
	return kube.Or(closest(s.hosts, gateway.AnyHost), closest(s.hosts, host))
}

func (s *server) String() string {
	return fmt.Sprintf("%s on port %d of %s", strings.TrimSpace(s.protocol+" "+s.TLSMode), s.Port, s.Gateway)
}

// proxyOf returns nil if a backend is not known to be an ingress gateway.
func (e *explainer) proxyOf(b *backend) *proxy {
	if b.merged {
		return b.proxy
	}
	b.merged = true
	gateways, unknown := e.gatewaysSelecting(&b.pod)
	apiGateways := e.apiGateways[kube.KeyOf(b)]
	selected := len(b.pod.Spec.Containers) < 2 && !e.hasSidecar(&b.pod) &&
		slices.ContainsFunc(gateways, func(gw config[networking.Gateway]) bool { return len(gw.spec.Selector) > 0 })
	switch {
	case len(apiGateways) > 0:
		unknown = ""
	case !selected && !b.ofGateway && !simulate.IsIngressGateway(&b.pod):
		return nil
	case sets.KeySet(b.pod.Labels).HasAny(gatewayNameLabel, oldGatewayNameLabel):
		unknown = "its Gateway API Gateway was not read"
	}

	b.proxy = &proxy{ports: map[intstr.IntOrString]*listener{}, unknown: unknown, invalid: map[simulate.Ref]*finding{}}
	var servers []*server
	for _, gw := range gateways {
		servers = append(servers, e.serversOf(gw)...)
	}
	for _, plan := range apiGateways {
		servers = append(servers, e.listenersOf(plan)...)
	}
	ports := e.translation(b)
	for i, s := range servers {
		if s.order = i; s.leftOut != nil && s.leftOut.Reason == route.ReasonInvalidGateway {
			b.proxy.invalid[s.Gateway] = s.leftOut
		}
		b.proxy.port(kube.Or(ports[s.Port], intstr.FromInt(int(s.Port)))).add(s)
	}
	return b.proxy
}

// gatewaysSelecting returns the Istio Gateways whose selector fits a Pod, oldest first.
func (e *explainer) gatewaysSelecting(pod *corev1.Pod) (found []config[networking.Gateway], unknown string) {
	all, unknown := read[networking.Gateway](e, input.IstioGateways, metav1.NamespaceAll)
	if e.gateways == nil {
		// The index of each is filed under the last label of its selector, such as istio after app, or under "=" if it has none.
		e.gateways = map[string][]int{}
		for i, gw := range all {
			label := "="
			for _, name := range kube.SortedKeys(gw.spec.Selector) {
				label = name + "=" + gw.spec.Selector[name]
			}
			e.gateways[label] = append(e.gateways[label], i)
		}
	}
	indexes := slices.Clone(e.gateways["="])
	for name, value := range pod.Labels {
		indexes = append(indexes, e.gateways[name+"="+value]...)
	}
	slices.Sort(indexes)
	for _, i := range indexes {
		selector := labels.SelectorFromValidatedSet(all[i].spec.Selector)
		if selector.Matches(labels.Set(pod.Labels)) && e.MayConfigure(all[i].Namespace, pod.Namespace) {
			found = append(found, all[i])
		}
	}
	return found, unknown
}

// translation gives, for the port number of a server, the port on which it listens: where a Service of the Pods leads that number.
func (e *explainer) translation(b *backend) map[uint32]intstr.IntOrString {
	if b.Namespace == "" {
		return nil
	}
	others, _ := e.servicesIn(b.Namespace)
	services := []*corev1.Service{b.Service}
	for _, name := range kube.SortedKeys(others) {
		if gateway.Selects(others[name]) && b.has(others[name].Spec.Selector) {
			services = append(services, others[name])
		}
	}
	ports := map[uint32]intstr.IntOrString{}
	for _, service := range services {
		for _, port := range service.Spec.Ports {
			if !labels.Set(service.Labels).Has(planner.NoTranslationLabel) {
				ports[uint32(port.Port)] = kube.Or(ports[uint32(port.Port)], b.podPort(port))
			}
		}
	}
	return ports
}

// add leaves out, with all of its hosts, a server that clashes with an earlier one.
func (l *listener) add(s *server) {
	const conflict = "Istio leaves out the server for %s, since the older one for %s "
	for _, host := range s.hosts {
		l.byHost[gateway.Hostname(host)] = append(l.byHost[gateway.Hostname(host)], s)
		if other := l.taken[host]; other != nil && s.tls != nil && s.leftOut == nil {
			s.leftOut = failed(reasonServerConflict, conflict+"has the host %.253q too", s, other, host).
				advise("keep the host in one server, and bind its VirtualServices to that Gateway")
		}
	}
	if s.leftOut != nil {
		return
	}
	for _, host := range s.hosts {
		if s.tls != nil {
			l.taken[host] = s
		}
	}
	l.first = kube.Or(l.first, s)
	if sharesPort := l.first.isPlainHTTP() && s.isPlainHTTP() || l.first.hasTLS() && s.hasTLS(); s != l.first && !sharesPort {
		s.leftOut = failed(reasonServerConflict, conflict+"has the port for another protocol", s, l.first).
			advise("give one of them another port")
		return
	}
	l.byCertificate[s.certificate] = append(l.byCertificate[s.certificate], s)
	if s.passesThrough() {
		l.passing = append(l.passing, s)
	} else if s.hasTLS() && s.readsHTTP() {
		for _, host := range s.hosts {
			name := s.nameInSNI(gateway.Hostname(host))
			if other := l.bySNI[name]; other != nil && other != s {
				l.clash = clashOf(other, s, name)
			}
			l.bySNI[name] = s
		}
	}
}

// clashOf is for two servers that Istio keeps, as they spell one host in different ways.
func clashOf(a, b *server, name string) *finding {
	return failed(reasonServerConflict, "the servers for %s and for %s both have the host %s, so Envoy rejects each change to the port, "+
		"and does not open it after a restart", a, b, name).advise("keep the host in one server")
}

// newerSettings matches the TLS settings that the Go type of a Gateway may be too old for.
var newerSettings = regexp.MustCompile(`"(credentialNames|tlsCertificates|OPTIONAL_MUTUAL)"`)

func (e *explainer) serversOf(gw config[networking.Gateway]) (servers []*server) {
	ref := simulate.Ref{Kind: "Gateway", Namespace: gw.Namespace, Name: gw.Name}
	isNewer, portNames := newerSettings.Match(gw.Spec), sets.New[string]()
	// whole is why all of the servers are left out.
	var whole *finding
	if !e.InAMesh(gw.Namespace) {
		whole = failed(reasonOutOfScope, "istiod does not see %s, whose namespace is in no mesh", ref).
			advise("%s", e.Meshes.HowToJoin(gw.Namespace))
	}
	for i, written := range gw.spec.Servers {
		s := newServer(ref, written)
		unusable := whyUnusable(s, isNewer)
		if why := kube.Or(unusable, whyRefused(s, written.GetPort().GetName(), portNames)); why != "" {
			refusal := failed(route.ReasonInvalidGateway, "Istio refuses %s: servers[%d] %s", ref, i, why).advise("correct the Gateway")
			// Validation refuses the whole of a manifest. A Gateway in a cluster has got past it, so istiod uses what it can.
			if gw.UID == "" {
				whole = kube.Or(whole, refusal)
			} else if unusable != "" {
				s.leftOut = refusal
			}
		}
		portNames.Insert(written.GetPort().GetName())
		servers = append(servers, s)
	}
	for _, s := range servers {
		s.leftOut = kube.Or(whole, s.leftOut)
	}
	return servers
}

func newServer(gw simulate.Ref, written *networking.Server) *server {
	port, tls := written.GetPort(), written.GetTls()
	s := &server{
		Server: Server{Gateway: gw, Port: port.GetNumber()}, protocol: strings.ToUpper(port.GetProtocol()),
		tls: tls, certificate: kube.Or(tls.GetCredentialName(), tls.GetServerCertificate()),
	}
	if tls != nil && !s.isPlainHTTP() {
		s.TLSMode = tls.Mode.String()
	}
	for _, host := range written.GetHosts() {
		if name, own := strings.CutPrefix(host, "./"); own {
			host = gw.Namespace + "/" + name
		}
		s.hosts = append(s.hosts, strings.TrimPrefix(host, "*/"))
	}
	if slices.Contains(written.GetHosts(), "*/*") {
		s.hosts = []string{gateway.AnyHost}
	}
	return s
}

// whyUnusable says why Istio can make nothing of a server, or returns "".
func whyUnusable(s *server, newerCertificates bool) string {
	switch ownCertificate := s.TLSMode == "SIMPLE" || s.TLSMode == "MUTUAL"; {
	case s.Port == 0 || s.Port > 65535:
		return "needs a port.number from 1 to 65535"
	case !plainProtocols.Has(s.protocol) && !tlsProtocols.Has(s.protocol) && !otherProtocols.Has(s.protocol):
		return fmt.Sprintf("has the unknown port.protocol %.20q", s.protocol)
	case tlsProtocols.Has(s.protocol) && s.tls == nil:
		return "has the protocol " + s.protocol + ", and no tls"
	case !ownCertificate || s.tls.CredentialName != "" || newerCertificates:
	case s.tls.ServerCertificate == "" || s.tls.PrivateKey == "":
		return "needs tls.credentialName, or a serverCertificate and a privateKey"
	case s.TLSMode == "MUTUAL" && s.tls.CaCertificates == "":
		return "needs tls.caCertificates to check clients by"
	}
	return ""
}

var serverHost = regexp.MustCompile(`^([a-zA-Z0-9-]+/)?(\*|(\*\.)?([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?(\.|$))+)$`)

// whyRefused says why Istio's validation refuses a server that istiod could use, or returns "".
func whyRefused(s *server, portName string, earlierNames sets.Set[string]) string {
	files := s.tls.GetServerCertificate() + s.tls.GetPrivateKey() + s.tls.GetCaCertificates()
	endsTLS := files != "" || !strings.HasSuffix(s.tls.GetMode().String(), "PASSTHROUGH")
	switch host, isBad := kube.Find(s.hosts, func(host string) bool { return !serverHost.MatchString(host) }); {
	case len(validation.IsDNS1123Label(strings.ToLower(s.Gateway.Name))) > 0:
		return "is in a Gateway whose name has a dot, or more than 63 characters"
	case portName == "" || earlierNames.Has(portName):
		return "needs a port.name that no other server has"
	case len(s.hosts) == 0:
		return "has no host"
	case s.tls != nil && otherProtocols.Has(s.protocol), s.isPlainHTTP() && endsTLS:
		return "has tls settings, which the protocol " + s.protocol + " cannot use"
	case s.TLSMode == "ISTIO_MUTUAL" && files+s.tls.CredentialName != "":
		return "has a certificate, which ISTIO_MUTUAL cannot use"
	case isBad:
		return fmt.Sprintf("has the host %.253q, which is no DNS name or wildcard", host)
	}
	return ""
}
