package explain

import (
	"fmt"
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkServer passes if the ingress gateway has a server that takes the Route's connections for its host. If it has none,
// the planner's warning says best why the Route of a Gateway does not lead to it.
func (e *explainer) checkServer(t *trace) finding {
	certain, likely := []string{route.ReasonNoBackend}, []string{route.ReasonPortMismatch}
	if t.server == nil || t.server.Unconfirmed {
		certain = append(certain, route.ReasonHostNotAccepted)
	} else if t.server.Protocol.NeedsTLS() != t.EncryptsToBackend() {
		likely = append(likely, route.ReasonHostNotAccepted, route.ReasonSpecConflict)
	}
	if t.TLS == routev1.TLSTerminationReencrypt {
		likely = append(likely, route.ReasonReencryptUnserved)
	}
	if f := e.staleFault(t); f != nil {
		return failedBy(f)
	} else if f := faultAmong(t.warnings, certain...); f != nil {
		return failedBy(f)
	}
	planners, found := faultAmong(t.warnings, likely...), e.findServer(t)
	answered := found.result == Passed && !t.reported && (t.answering == nil || t.answering.protocol() != "TCP")
	otherCause := found.result == Failed && found.fault.reason != ReasonNoServer && found.fault.reason != reasonMutualTLS
	if planners != nil && !answered && !otherCause {
		return failedBy(planners)
	}
	return found
}

func (e *explainer) findServer(t *trace) finding {
	if t.reported && t.server != nil && t.plan.Ref.Group == "" {
		// Only the Gateway's own server can be followed, on Pods whose namespace is not known.
		t.backend = &backend{Service: &corev1.Service{}, ofGateway: true}
		t.backend.pod.Labels, t.ports = t.plan.Gateway.Selector, []corev1.ServicePort{{Port: int32(t.server.Port)}}
	}
	b := t.backend
	switch {
	case b == nil:
		return notChecked("the Service is not known")
	case e.proxyOf(b) == nil:
		return finding{result: Passed, detail: "none is needed: the Service is not known to be an ingress gateway", last: true}
	case len(t.ports) == 0:
		return notChecked("the port is not known")
	}
	if f := e.refusalOf(t); f != nil {
		return failedBy(f)
	}
	port := b.podPort(t.ports[0])
	t.listener = b.proxy.ports[port]
	clash := e.chooseOnce(t)
	switch s := t.answering; {
	case s == nil:
		return e.whyNoServer(t, port)
	case clash != nil:
		return failedBy(clash)
	case s.isMutual() && t.TLS == routev1.TLSTerminationReencrypt:
		return failed(reasonMutualTLS, "use a passthrough Route", "the server for %s %s", s, gateway.NeedsClientCertificate)
	case t.routing.redirects && s.isPlainHTTP():
		return e.checkRedirect(t, "the server for "+s.String())
	}
	return passed("%s", t.answering)
}

// choice is what choose has found for the requests of one kind.
type choice struct {
	server  *server
	routing routing
	clash   *fault
}

// chooseOnce is choose. Many Gateways on one port can have "*", so it shares its answer among the hosts that nothing names.
func (e *explainer) chooseOnce(t *trace) (clash *fault) {
	l, class := t.listener, ""
	if l == nil {
		return nil
	}
	for _, name := range gateway.Covering(t.name) {
		if class == "" && (len(l.byHost[name]) > 0 || len(e.bindings().byHost[bindingKey{host: name}]) > 0) {
			class = name + " " + string(t.TLS)
		}
	}
	c, done := l.chosen[class]
	if !done {
		c.clash = e.choose(t, e.serversFor(l, t))
		c.server, c.routing = t.answering, t.routing
	}
	if !done && len(e.apiGateways[kube.KeyOf(t.backend)]) == 0 && !c.routing.byAuthority && len(l.passing) == 0 {
		l.chosen[class] = c
	}
	t.answering, t.routing = c.server, c.routing
	return c.clash
}

// refusalOf says why Istio would refuse the manifest of t's own Gateway, if it would. No other server can then stand in.
func (e *explainer) refusalOf(t *trace) *fault {
	if t.plan == nil || t.plan.Gateway == nil || t.plan.Ref.Group != "" || t.plan.Gateway.UID != "" {
		return nil
	}
	d, _ := e.Lookup(input.IstioGateways, t.plan.Gateway.Key())
	if _, err := decode[networking.Gateway](e, d); err != nil && !isNewer(d) {
		return &fault{reason: route.ReasonInvalidGateway, cause: err.Error(), remedy: "correct the Gateway"}
	}
	return t.backend.proxy.invalid[t.plan.Ref]
}

// serversFor returns the servers that can take t's connections and cover its host, in Istio's order. l may be nil.
func (e *explainer) serversFor(l *listener, t *trace) (servers []*server) {
	switch {
	case l == nil || l.first == nil:
		return nil
	case !l.first.isPlainHTTP() && !l.first.hasTLS():
		return []*server{l.first} // a TCP server takes every connection
	case l.first.hasTLS() != t.EncryptsToBackend():
		return nil
	}
	servers = kube.Filter(l.covering(t.sni()), func(s *server) bool { return s.leftOut == nil })
	if t.sni() != gateway.AnyHost && len(kube.Filter(l.byHost[t.sni()], func(s *server) bool { return s.leftOut == nil })) > 0 {
		return servers
	}
	// A VirtualService's sniHosts can reach beyond the hosts of a server that passes TLS on.
	return append(servers, kube.Filter(l.passing, func(s *server) bool {
		return s.api == nil && closest(s, t.sni()) == "" && e.virtualServicesOf(s, t).name != ""
	})...)
}

// sni is the name that the gateway gets in SNI. A router that re-encrypts sends none, which only "*" covers.
func (t *trace) sni() string {
	if t.TLS == routev1.TLSTerminationReencrypt {
		return gateway.AnyHost
	}
	return t.name
}

// covering returns the servers that have host or a wildcard over it, even if they are left out. l may be nil.
func (l *listener) covering(host string) []*server {
	found := sets.New[*server]()
	for _, name := range gateway.Covering(host) {
		if l != nil {
			found.Insert(l.byHost[name]...)
		}
	}
	servers := found.UnsortedList()
	sort.Slice(servers, func(i, j int) bool { return servers[i].order < servers[j].order })
	return servers
}

// leftOutFor says why a server that covers host is left out, if one is.
func (l *listener) leftOutFor(host string) *fault {
	for _, s := range l.covering(host) {
		if s.leftOut != nil {
			return s.leftOut
		}
	}
	return nil
}

// closest returns the most specific of a server's hosts that covers host.
func closest(s *server, host string) (name string) {
	for _, written := range s.Hosts {
		if next := gateway.Hostname(written); gateway.Covers(next, host) && isCloser(next, name) {
			name = next
		}
	}
	return name
}

// isCloser compares two names that cover one host. Any is closer than "".
func isCloser(a, b string) bool {
	return len(strings.TrimPrefix(a, "*")) > len(strings.TrimPrefix(b, "*")) || a != "" && b == ""
}

func (e *explainer) whyNoServer(t *trace, port intstr.IntOrString) finding {
	p, remedy := t.backend.proxy, "add the host to a server of a Gateway that selects those Pods"
	if f := t.listener.leftOutFor(t.name); f != nil {
		return failedBy(f)
	}
	var elsewhere []string
	for _, l := range p.ports {
		for _, s := range l.covering(t.name) {
			if s.leftOut != nil && s.leftOut.reason == route.ReasonInvalidGateway {
				return failedBy(s.leftOut)
			}
			elsewhere = append(elsewhere, s.String())
		}
	}
	switch {
	case p.unknown != "":
		return notChecked("%s", p.unknown)
	case t.isVague() && t.listener != nil && t.listener.first != nil && t.listener.first.hasTLS() == t.EncryptsToBackend():
		return notChecked("it depends on the name that is asked for")
	case port.Type == intstr.String && t.listener == nil:
		return notChecked("the number of the Pods' port %s is not known", port.StrVal)
	case t.TLS == routev1.TLSTerminationReencrypt:
		remedy = `use a passthrough Route: with reencrypt the router sends no SNI, so only a TLS server for "*" takes its connections`
	case len(elsewhere) > 0:
		sort.Strings(elsewhere)
		remedy = "give the Route the port and the TLS termination that suit the server for " + elsewhere[0]
	}
	for _, other := range t.backend.Spec.Ports {
		if len(e.serversFor(p.ports[t.backend.podPort(other)], t)) > 0 && t.server == nil {
			t.warn(&fault{reason: route.ReasonPortMismatch, cause: "the host's server is behind the Service's port " + t.backend.describePort(other)})
		}
	}
	protocol := "plain HTTP"
	if t.EncryptsToBackend() {
		protocol = "TLS"
	}
	return failed(ReasonNoServer, remedy, "the Route sends %s to port %s of the ingress gateway %s/%s, where no server takes that for the host",
		protocol, port.String(), t.backend.Namespace, t.backend.Name)
}

// checkRedirect judges a gateway that gets plain HTTP, and redirects it to HTTPS.
func (e *explainer) checkRedirect(t *trace, by string) finding {
	if t.TLS != "" && strings.Contains(t.backend.pod.Annotations["proxy.istio.io/config"], "numTrustedProxies") {
		t.routing.redirects = false
		return notChecked("%s redirects, unless it trusts the router's X-Forwarded-Proto", by)
	} else if t.TLS != "" {
		return failed(reasonRedirectLoop, "remove that redirect and let the Route's insecureEdgeTerminationPolicy: Redirect do it, or use a passthrough Route",
			"the router ends TLS and sends plain HTTP, which %s redirects to HTTPS again", by)
	}
	t.redirected = true
	if e.terminationsOf(t.name, simulate.WildcardOver(t.name)).Len() == 0 && !e.Refused.Has(route.Resource) {
		return failed(reasonSchemeNotServed, "give the host a Route with TLS", "%s redirects to HTTPS, and the host has no Route with TLS", by)
	}
	return finding{result: Passed, detail: by + " redirects to HTTPS", last: true}
}

// terminationsOf returns the kinds of TLS that the Routes for hosts have.
func (e *explainer) terminationsOf(hosts ...string) sets.Set[routev1.TLSTerminationType] {
	found := sets.New[routev1.TLSTerminationType]()
	for _, host := range hosts {
		for _, name := range e.claimants[host] {
			found.Insert(simulate.ExposureOf(e.state.Routes[name], host).TLS)
		}
	}
	return found.Delete("")
}

// staleFault finds a Route on a cluster that no longer fits its Gateway, as during the grace or with no controller.
func (e *explainer) staleFault(t *trace) *fault {
	switch change := t.change; {
	case !e.asIs || change == nil || t.plan.Ingress != nil:
	case change.Cause == route.CauseSourceGone || change.Cause == route.CauseHostGone:
		return &fault{reason: reasonSourceGone, remedy: "give a Gateway the host again",
			cause: fmt.Sprintf("Route %s is about to be deleted: %s", t.route.Key(), change.Reason)}
	case change.After == nil || t.server == nil || e.planIsBlind():
	case simulate.ExposureOf(change.After, t.Host).EncryptsToBackend() != t.EncryptsToBackend():
		return &fault{reason: reasonOutOfDate, remedy: checkController,
			cause: fmt.Sprintf("the TLS of Route %s does not suit the Gateway's server", t.route.Key())}
	}
	return nil
}

// checkCertificate passes if the Secret that the server names exists where Istio reads it.
func (e *explainer) checkCertificate(t *trace) finding {
	s := t.answering
	switch {
	case s == nil:
		return notChecked("the server is not known")
	case !s.hasTLS() || s.passesThrough() || s.mode() == "ISTIO_MUTUAL":
		return passed("none is needed")
	case s.api != nil:
		return e.checkCertificateRefs(s.api)
	case s.Tls.CredentialName == "" || strings.Contains(s.Tls.CredentialName, "://"):
		return notChecked("the server does not name a Secret in tls.credentialName")
	case t.reported:
		return notChecked("the namespace of the gateway's Pods is not known")
	}
	name := key{Namespace: t.backend.Namespace, Name: strings.TrimPrefix(s.Tls.CredentialName, t.backend.Namespace+"/")}
	remedy := fmt.Sprintf("create the Secret in %s: Istio reads it from the namespace of the gateway's Pods, not from the Gateway's", name.Namespace)
	if strings.Contains(name.Name, "/") {
		return failed(reasonCertificateMissing, remedy, "Istio refuses the credentialName %.300q, which is in another namespace", name.Name)
	}
	if t.backend.assumed && t.backend.pod.Labels["istio"] != "ingressgateway" {
		return notChecked("the namespace of the gateway's Pods is only assumed")
	}
	return e.checkSecret(name, remedy)
}

func (e *explainer) checkSecret(name key, remedy string) finding {
	switch secret, unknown := e.Lookup(input.Secrets, name); {
	case secret != nil:
		return passed("Secret %s", name)
	case unknown != "":
		return notChecked("%s", unknown)
	}
	return failed(reasonCertificateMissing, remedy, "there is no Secret %s%s, so the gateway resets each connection", name, e.where())
}

func (e *explainer) checkCertificateRefs(l *gatewayapi.Listener) (found finding) {
	found = failed(reasonCertificateMissing, "name a Secret in tls.certificateRefs", "the listener for %s names no certificate", l.Hostname)
	for i := len(l.Certificates) - 1; i >= 0; i-- {
		ref := l.Certificates[i]
		if valueOr(ref.Kind, "Secret") != "Secret" || valueOr(ref.Group, "") != "" {
			return failed(reasonCertificateMissing, "name a Secret", "Istio takes a listener's certificate only from a Secret")
		}
		if found = e.checkGrant(l.Owner, "Secret", secretOf(l, ref)); found.result == Passed {
			found = e.checkSecret(secretOf(l, ref), "create the Secret, or correct tls.certificateRefs")
		}
		if found.result == Failed {
			break
		}
	}
	return found
}

func secretOf(l *gatewayapi.Listener, ref v1beta1.SecretObjectReference) key {
	return key{Namespace: valueOr(ref.Namespace, l.Owner.Name.Namespace), Name: string(ref.Name)}
}

// checkGrant passes if an object of Gateway API may refer to one of the core group.
func (e *explainer) checkGrant(from gatewayapi.Object, kind string, to key) finding {
	if from.Name.Namespace == to.Namespace {
		return passed("")
	}
	grants, unknown := read[v1beta1.ReferenceGrantSpec](e, input.ReferenceGrants, to.Namespace)
	wanted := v1beta1.ReferenceGrantFrom{Group: v1beta1.Group(from.API.Group), Kind: v1beta1.Kind(from.API.Kind), Namespace: v1beta1.Namespace(from.Name.Namespace)}
	for _, grant := range grants {
		for _, target := range grant.spec.To {
			if target.Group == "" && string(target.Kind) == kind && valueOr(target.Name, to.Name) == to.Name && sets.New(grant.spec.From...).Has(wanted) {
				return passed("")
			}
		}
	}
	if unknown != "" && e.Live {
		return notChecked("%s", unknown)
	}
	return failed(reasonRefNotPermitted, fmt.Sprintf("add a ReferenceGrant in %s, from the kind %s in %s to the kind %s", to.Namespace, from.API.Kind, from.Name.Namespace, kind),
		"no ReferenceGrant lets %s %s use %s %s", from.API.Kind, from.Name, kind, to)
}

// valueOr applies the default of one of Gateway API's optional fields.
func valueOr[T ~string](field *T, otherwise string) string {
	if field == nil {
		return otherwise
	}
	return string(*field)
}
