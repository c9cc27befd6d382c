package explain

import (
	"sort"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// checkServer passes if the ingress gateway has a server that takes the Route's connections for its host. If it has none,
// the planner's warning says best why the Route of a Gateway does not lead to it.
func (e *explainer) checkServer(t *trace) *finding {
	certain, likely := []string{route.ReasonNoBackend}, []string{route.ReasonPortMismatch}
	if t.server == nil || t.server.Unconfirmed {
		certain = append(certain, route.ReasonHostNotAccepted)
	} else if t.server.Protocol.NeedsTLS() != t.EncryptsToBackend() {
		likely = append(likely, route.ReasonHostNotAccepted, route.ReasonSpecConflict)
	}
	if t.TLS == routev1.TLSTerminationReencrypt {
		likely = append(likely, route.ReasonReencryptUnserved)
	}
	if f := kube.Or(e.staleFault(t), faultAmong(t.warnings, certain...)); f != nil {
		return f
	}
	planners, found := faultAmong(t.warnings, likely...), e.findServer(t)
	answered := found.result == Passed && !t.reported && (t.answering == nil || t.answering.protocol != "TCP")
	otherCause := found.result == Failed && found.Reason != ReasonNoServer && found.Reason != reasonMutualTLS
	if answered || otherCause {
		return found
	}
	return kube.Or(planners, found)
}

// staleFault finds a Route on a cluster that no longer fits its Gateway, as during the grace or with no controller.
func (e *explainer) staleFault(t *trace) *finding {
	switch change := t.change; {
	case !e.asIs || change == nil || t.plan.Ingress != nil:
	case change.Cause == route.CauseSourceGone || change.Cause == route.CauseHostGone:
		return failed("SourceGone", "Route %s is about to be deleted: %s", t.route.Key(), change.Reason).
			advise("give a Gateway the host again")
	case change.After == nil || t.server == nil || e.planIsBlind():
	case simulate.ExposureOf(change.After, t.Host).EncryptsToBackend() != t.EncryptsToBackend():
		return failed("OutOfDate", "the TLS of Route %s does not suit the Gateway's server", t.route.Key()).advise(checkController)
	}
	return nil
}

func (e *explainer) findServer(t *trace) *finding {
	if t.reported && t.server != nil && t.plan.Ref.Group == "" {
		// Only the Gateway's own server can be followed, on Pods whose namespace is not known.
		t.backend = &backend{Service: &corev1.Service{}, ofGateway: true}
		t.backend.pod.Labels, t.port = t.gateway().Selector, &intstr.IntOrString{IntVal: int32(t.server.Port)}
	}
	switch {
	case t.backend == nil:
		return notChecked("the Service is not known")
	case e.proxyOf(t.backend) == nil:
		return &finding{result: Passed, detail: "none is needed: the Service is not known to be an ingress gateway", last: true}
	case t.port == nil:
		return notChecked("the port is not known")
	}
	if f := e.refusalOf(t); f != nil {
		return f
	}
	t.listener = t.backend.proxy.port(*t.port)
	t.choice = e.chooseOnce(t)
	switch s := t.answering; {
	case s == nil:
		return e.whyNoServer(t)
	case t.clash != nil:
		return t.clash
	case s.isMutual() && t.TLS == routev1.TLSTerminationReencrypt:
		return failed(reasonMutualTLS, "the server for %s %s", s, gateway.NeedsClientCertificate).advise("use a passthrough Route")
	case t.routing.redirects && s.isPlainHTTP():
		return e.checkRedirect(t, "the server for "+s.String())
	}
	return passed("%s", t.answering)
}

// refusalOf says why Istio would refuse the manifest of t's own Gateway, if it would. No other server can then stand in.
func (e *explainer) refusalOf(t *trace) *finding {
	if t.gateway() == nil || t.plan.Ref.Group != "" || t.gateway().UID != "" {
		return nil
	}
	d, _ := e.Lookup(input.IstioGateways, t.plan.Ref.Key())
	if _, err := decode[networking.Gateway](e, d); err != nil && !newerSettings.Match(d.Spec) {
		return failed(route.ReasonInvalidGateway, "%v", err).advise("correct the Gateway")
	}
	return t.backend.proxy.invalid[t.plan.Ref]
}

// choice is what a port does with the requests for a host.
type choice struct {
	// answering is nil if no server takes them, and clash is set if two do.
	answering *server
	clash     *finding
	// routing has the rules in the order in which Envoy tries them, and takers sums them up.
	routing routing
	takers  []Taker
}

// chooseOnce finds the server and the rules for t's host. Many Gateways on one port can have "*", so the hosts that are
// closest to one name of a server or a VirtualService share their answer.
func (e *explainer) chooseOnce(t *trace) choice {
	l := t.listener
	if l.first == nil {
		return choice{}
	}
	name, _ := kube.Find(gateway.Covering(t.name), func(name string) bool {
		return len(l.byHost[name]) > 0 || len(e.boundTo(key{}, name)) > 0
	})
	id := name + " " + string(t.TLS)
	if c, done := l.chosen[id]; done {
		return c
	}
	c := e.choose(t, e.serversFor(l, t))
	dependsOnHost := len(l.passing) > 0 || len(e.apiGateways[kube.KeyOf(t.backend)]) > 0 ||
		slices.ContainsFunc(c.routing.rules, func(r rule) bool { return r.narrow || r.answers })

	rules := kube.Filter(c.routing.rules, func(r rule) bool { return !r.otherHost })
	sort.SliceStable(rules, func(i, j int) bool { return !rules[i].takesAll() && rules[j].takesAll() })
	c.routing.rules, c.takers = rules, takersOf(rules)
	if !dependsOnHost {
		l.chosen[id] = c
	}
	return c
}

// choose returns the one among servers that answers for t's host. The plain servers of a port share their rules. Among
// those with TLS, the most specific name in SNI decides.
func (e *explainer) choose(t *trace, servers []*server) (c choice) {
	best := ""
	for _, s := range servers {
		own := e.routingOf(s, t)
		name := own.name
		if s.hasTLS() && !s.passesThrough() && (name != "" || s.readsHTTP()) {
			name = s.nameInSNI(t.name)
		}
		closer := c.answering == nil || isCloser(name, best) ||
			best == "" && isCloser(closest(s.hosts, t.name), closest(c.answering.hosts, t.name))
		if closer {
			c.answering, c.clash, best = s, nil, name
		} else if name == best && name != "" && s.hasTLS() && (!s.passesThrough() || !c.answering.passesThrough()) {
			c.clash = clashOf(c.answering, s, name)
		}
		if s.isPlainHTTP() {
			c.routing.add(own)
		} else if closer {
			c.routing = own
		}
	}
	return c
}

// routingOf returns one server's rules for t's host. Where they cannot be read, it is taken to have some for its hosts.
func (e *explainer) routingOf(s *server, t *trace) (own routing) {
	if s.api != nil {
		own = e.routesOf(s.api, t.name)
	} else {
		own = e.virtualServicesOf(s, t)
	}
	if own.name == "" && own.unknown != "" {
		own.name = closest(s.hosts, t.name)
	}
	own.redirects = s.tls.GetHttpsRedirect()
	return own
}

// serversFor returns the servers that can take t's connections and cover its host, in Istio's order.
func (e *explainer) serversFor(l *listener, t *trace) []*server {
	switch {
	case l.first == nil:
		return nil
	case !l.first.isPlainHTTP() && !l.first.hasTLS():
		return []*server{l.first} // a TCP server takes every connection
	case l.first.hasTLS() != t.EncryptsToBackend():
		return nil
	}
	isKept := func(s *server) bool { return s.leftOut == nil }
	servers := kube.Filter(l.covering(t.sni()), isKept)
	if t.sni() != gateway.AnyHost && slices.ContainsFunc(l.byHost[t.sni()], isKept) {
		return servers
	}
	// A VirtualService's sniHosts can reach beyond the hosts of a server that passes TLS on.
	return append(servers, kube.Filter(l.passing, func(s *server) bool {
		return s.api == nil && closest(s.hosts, t.sni()) == "" && e.virtualServicesOf(s, t).name != ""
	})...)
}

// sni is the name that the gateway gets in SNI. A router that re-encrypts sends none, which only "*" covers.
func (t *trace) sni() string {
	if t.TLS == routev1.TLSTerminationReencrypt {
		return gateway.AnyHost
	}
	return t.name
}

// covering returns the servers that have host or a wildcard over it, even if they are left out.
func (l *listener) covering(host string) (servers []*server) {
	for _, name := range gateway.Covering(host) {
		servers = append(servers, l.byHost[name]...)
	}
	sort.Slice(servers, func(i, j int) bool { return servers[i].order < servers[j].order })
	return slices.Compact(servers)
}

// leftOutFor says why a server that covers host is left out, if one is.
func (l *listener) leftOutFor(host string) *finding {
	return kube.Or(kube.Map(l.covering(host), func(s *server) *finding { return s.leftOut })...)
}

func (e *explainer) whyNoServer(t *trace) *finding {
	if f := t.listener.leftOutFor(t.name); f != nil {
		return f
	}
	b, first := t.backend, t.listener.first
	var elsewhere []string
	for _, l := range b.proxy.ports {
		for _, s := range l.covering(t.name) {
			if s.leftOut != nil && s.leftOut.Reason == route.ReasonInvalidGateway {
				return s.leftOut
			}
			elsewhere = append(elsewhere, s.String())
		}
	}
	remedy := "add the host to a server of a Gateway that selects those Pods"
	switch {
	case b.proxy.unknown != "":
		return notChecked("%s", b.proxy.unknown)
	case t.isVague() && first != nil && first.hasTLS() == t.EncryptsToBackend():
		return notChecked("it depends on the name that is asked for")
	case t.port.Type == intstr.String && len(t.listener.byHost) == 0:
		return notChecked("the number of the Pods' port %s is not known", t.port)
	case t.TLS == routev1.TLSTerminationReencrypt:
		remedy = `use a passthrough Route: with reencrypt the router sends no SNI, so only a TLS server for "*" takes its connections`
	case len(elsewhere) > 0:
		slices.Sort(elsewhere)
		remedy = "give the Route the port and the TLS termination that suit the server for " + elsewhere[0]
	}
	for _, other := range b.Spec.Ports {
		if len(e.serversFor(b.proxy.port(b.podPort(other)), t)) > 0 && t.server == nil {
			t.warn(failed(route.ReasonPortMismatch, "the host's server is behind the Service's port %s", b.describePort(other)))
		}
	}
	protocol := "plain HTTP"
	if t.EncryptsToBackend() {
		protocol = "TLS"
	}
	return failed(ReasonNoServer, "the Route sends %s to port %s of the ingress gateway %s, where no server takes that for the host",
		protocol, t.port, kube.KeyOf(b)).advise("%s", remedy)
}

// checkRedirect judges a gateway that gets plain HTTP, and redirects it to HTTPS.
func (e *explainer) checkRedirect(t *trace, by string) *finding {
	if t.TLS != "" && strings.Contains(t.backend.pod.Annotations["proxy.istio.io/config"], "numTrustedProxies") {
		return notChecked("%s redirects, unless it trusts the router's X-Forwarded-Proto", by)
	} else if t.TLS != "" {
		return failed(reasonRedirectLoop, "the router ends TLS and sends plain HTTP, which %s redirects to HTTPS again", by).
			advise("remove that redirect and let the Route's insecureEdgeTerminationPolicy: Redirect do it, or use a passthrough Route")
	}
	t.redirected = true
	if e.terminationsOf(wildcardAndHost(t.name)...).Len() == 0 && !e.Refused.Has(route.Resource) {
		return failed(reasonSchemeNotServed, "%s redirects to HTTPS, and the host has no Route with TLS", by).
			advise("give the host a Route with TLS")
	}
	return &finding{result: Passed, detail: by + " redirects to HTTPS", last: true}
}

// terminationsOf returns the kinds of TLS that the Routes for hosts have.
func (e *explainer) terminationsOf(hosts ...string) sets.Set[routev1.TLSTerminationType] {
	found := sets.New[routev1.TLSTerminationType]()
	for _, host := range hosts {
		for _, r := range e.claimants[host] {
			found.Insert(simulate.ExposureOf(r, host).TLS)
		}
	}
	return found.Delete("")
}

// checkCertificate passes if the Secret that the server names exists where Istio reads it.
func (e *explainer) checkCertificate(t *trace) *finding {
	s, b := t.answering, t.backend
	switch {
	case s == nil:
		return notChecked("the server is not known")
	case !s.hasTLS() || s.passesThrough() || s.TLSMode == "ISTIO_MUTUAL":
		return passed("none is needed")
	case s.api != nil:
		return e.checkCertificateRefs(s.api)
	case s.tls.CredentialName == "" || strings.Contains(s.tls.CredentialName, "://"):
		return notChecked("the server does not name a Secret in tls.credentialName")
	case t.reported:
		return notChecked("the namespace of the gateway's Pods is not known")
	}
	name := key{Namespace: b.Namespace, Name: strings.TrimPrefix(s.tls.CredentialName, b.Namespace+"/")}
	remedy := "create the Secret in " + b.Namespace + ": Istio reads it from the namespace of the gateway's Pods, not from the Gateway's"
	if strings.Contains(name.Name, "/") {
		return failed(reasonCertificateMissing, "Istio refuses the credentialName %.300q, which is in another namespace", name.Name).
			advise("%s", remedy)
	}
	if b.assumed && b.pod.Labels["istio"] != "ingressgateway" {
		return notChecked("the namespace of the gateway's Pods is only assumed")
	}
	return e.checkSecret(name, remedy)
}

func (e *explainer) checkSecret(name key, remedy string) *finding {
	switch secret, unknown := e.Lookup(input.Secrets, name); {
	case secret != nil:
		return passed("Secret %s", name)
	case unknown != "":
		return notChecked("%s", unknown)
	}
	return failed(reasonCertificateMissing, "there is no Secret %s%s, so the gateway resets each connection", name, e.where()).
		advise("%s", remedy)
}
