package explain

import (
	"fmt"
	"sort"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// binding is one host of a VirtualService, as written, on one Gateway.
type binding struct {
	*kube.Document
	host  string
	order int
}

// bindingKey is a Gateway and a host in lower case. Either may be empty, to stand for any.
type bindingKey struct {
	gateway key
	host    string
}

// virtualServiceIndex finds the VirtualServices for a host. unknown says why there may be others.
type virtualServiceIndex struct {
	byHost  map[bindingKey][]binding
	unknown string
}

// bindings reads only the hosts and gateways of each VirtualService, since a large cluster has many and a host needs few.
// A caller who may not list them all gets those beside the Gateways.
func (e *explainer) bindings() virtualServiceIndex {
	if e.virtualServices.byHost != nil {
		return e.virtualServices
	}
	all, unknown := e.Documents(input.VirtualServices, metav1.NamespaceAll)
	if unknown != "" && e.asIs {
		for _, plan := range e.Plans {
			e.Documents(input.VirtualServices, plan.Ref.Namespace)
		}
		all, _ = e.Documents(input.VirtualServices, metav1.NamespaceAll)
	}
	e.virtualServices = virtualServiceIndex{map[bindingKey][]binding{}, unknown}
	for i, d := range all {
		spec, _ := kube.Decode[struct {
			Hosts    []string `json:"hosts"`
			Gateways []string `json:"gateways"`
		}](d.Spec) // Istio binds nothing that does not decode
		names := sets.New(key{})
		for _, name := range spec.Gateways {
			if name != "mesh" && e.InAMesh(d.Namespace) {
				names.Insert(gatewayNamed(name, d.Namespace))
			}
		}
		for _, host := range spec.Hosts {
			for name := range names {
				for _, k := range []bindingKey{{name, strings.ToLower(host)}, {gateway: name}} {
					e.virtualServices.byHost[k] = append(e.virtualServices.byHost[k], binding{d, host, i})
				}
			}
		}
	}
	return e.virtualServices
}

// gatewayNamed reads NAME, NAMESPACE/NAME or NAME.NAMESPACE.
func gatewayNamed(text, own string) key {
	if namespace, name, both := strings.Cut(strings.TrimPrefix(text, "./"), "/"); both {
		return key{Namespace: namespace, Name: name}
	}
	parts := append(strings.Split(strings.TrimPrefix(text, "./"), "."), own)
	return key{Namespace: parts[1], Name: parts[0]}
}

// exportRank is 0 for a VirtualService that namespace does not see. Istio takes those with a greater rank first.
func exportRank(vs *networking.VirtualService, own, namespace string) int {
	switch to := sets.New(vs.ExportTo...); {
	case to.Len() == 0 || to.Has("*") || namespace == "":
		return 1
	case own == namespace && to.HasAny(".", own):
		return 3
	case to.Has(namespace):
		return 2
	}
	return 0
}

// virtualServicesOf returns the rules that one server of an Istio Gateway has for t's host.
func (e *explainer) virtualServicesOf(s *server, t *trace) (all routing) {
	all.unknown = e.bindings().unknown
	type bound struct {
		routing
		rank, order int
	}
	var found []bound
	names := gateway.Covering(t.name)
	if !s.readsHTTP() && !s.passesThrough() {
		names = []string{""} // a tcp rule for any of the server's hosts takes all of its connections
	}
	for _, name := range names {
		for _, b := range e.bindings().byHost[bindingKey{s.gatewayKey(), name}] {
			vs, err := decode[networking.VirtualService](e, b.Document)
			if err != nil {
				all.unknown = err.Error()
				continue
			}
			next := bound{routing{name: shared(s, b, t.name)}, 2 * exportRank(vs, b.Namespace, t.backend.Namespace), b.order}
			if !s.readsHTTP() {
				next.name = shared(s, b, "")
			}
			if next.name == "" || next.rank == 0 {
				continue
			}
			c := candidate{e, t, s, simulate.Ref{Kind: input.VirtualServices.Kind, Namespace: b.Namespace, Name: b.Name}}
			if s.readsHTTP() {
				next.rules, next.unknown = c.httpRules(vs)
			} else {
				next.name, next.rules = c.connectionRules(vs)
			}
			for _, r := range vs.Http {
				if r.GetDelegate() != nil {
					next.rank = 2*exportRank(vs, b.Namespace, t.backend.Namespace) - 1 // Istio takes these after the others
				}
			}
			if next.redirects = s.GetTls().GetHttpsRedirect(); len(next.rules) == 0 {
				next.name = ""
			}
			found = append(found, next)
		}
	}
	sort.SliceStable(found, func(i, j int) bool {
		return found[i].rank > found[j].rank || found[i].rank == found[j].rank && found[i].order < found[j].order
	})
	for _, next := range found {
		all.add(next.routing)
	}
	for _, host := range s.Hosts {
		// A host with a namespace is redirected only if a VirtualService has it.
		if s.GetTls().GetHttpsRedirect() && gateway.Covers(strings.ToLower(host), t.name) {
			all.add(routing{name: strings.ToLower(host), redirects: true})
		}
	}
	return all
}

// shared returns the most specific name that covers host, if that is not "", and that both a server and a VirtualService have, or "".
// Istio compares the two in the case in which they are written.
func shared(s *server, b binding, host string) (name string) {
	for _, written := range s.Hosts {
		own := strings.TrimPrefix(written, b.Namespace+"/")
		if gateway.Covers(own, b.host) {
			own = b.host
		} else if !gateway.Covers(b.host, own) || strings.Contains(own, "/") {
			continue
		}
		if own = strings.ToLower(own); (host == "" || gateway.Covers(own, host)) && isCloser(own, name) {
			name = own
		}
	}
	return name
}

// candidate is a VirtualService that is bound to a server for a trace's host.
type candidate struct {
	*explainer
	trace  *trace
	server *server
	owner  simulate.Ref
}

// isFor reports whether a match with this port and these gateways is for the server.
func (c candidate) isFor(port uint32, gateways []string) bool {
	named := len(gateways) == 0
	for _, name := range gateways {
		named = named || gatewayNamed(name, c.owner.Namespace) == c.server.gatewayKey()
	}
	return named && (port == 0 || port == c.server.Port.Number)
}

// connectionRules returns the rule for a server that does not read HTTP, and the name in SNI that it is for.
func (c candidate) connectionRules(vs *networking.VirtualService) (name string, rules []rule) {
	take := func(sni string, targets []*networking.RouteDestination) {
		if gateway.Covers(sni, c.trace.sni()) && isCloser(sni, name) {
			name, rules = sni, []rule{{owner: c.owner, kind: byPrefix, destinations: destinationsOf(targets, c.owner.Namespace)}}
		}
	}
	for _, r := range vs.Tls {
		for _, m := range r.GetMatch() {
			for _, sni := range m.GetSniHosts() {
				if c.server.passesThrough() && c.isFor(m.Port, m.Gateways) {
					take(strings.ToLower(sni), r.Route)
				}
			}
		}
	}
	for _, r := range vs.Tcp {
		applies := len(r.GetMatch()) == 0
		for _, m := range r.GetMatch() {
			applies = applies || c.isFor(m.GetPort(), m.GetGateways())
		}
		if applies && !c.server.passesThrough() {
			take(gateway.AnyHost, r.GetRoute())
		}
	}
	return name, rules
}

// httpRules returns a VirtualService's rules up to the first that takes every request, with its delegates' in their places.
func (c candidate) httpRules(vs *networking.VirtualService) (rules []rule, unknown string) {
	for _, r := range vs.Http {
		if r.GetDelegate() == nil {
			rules = append(rules, c.rulesOf(r, nil)...)
			continue
		}
		inner := c
		if inner.owner.Name = r.Delegate.Name; r.Delegate.Namespace != "" {
			inner.owner.Namespace = r.Delegate.Namespace
		}
		d, _ := c.Lookup(input.VirtualServices, key{Namespace: inner.owner.Namespace, Name: inner.owner.Name})
		if d == nil {
			continue
		}
		delegate, err := decode[networking.VirtualService](c.explainer, d)
		if err != nil {
			unknown = err.Error()
		} else if len(delegate.Hosts) == 0 && exportRank(delegate, d.Namespace, c.owner.Namespace) > 0 {
			for _, own := range delegate.Http {
				rules = append(rules, inner.rulesOf(own, c.within(r.Match))...)
			}
		}
	}
	for i, r := range rules {
		if r.takesAll() {
			return rules[:i+1], unknown
		}
	}
	return rules, unknown
}

// outer is a match of a rule that delegates, and whether it is for the server.
type outer struct {
	rule
	hasPath, applies bool
}

func (c candidate) within(matches []*networking.HTTPMatchRequest) (outers []outer) {
	for _, m := range matches {
		r, applies := c.match(m)
		outers = append(outers, outer{r, m.GetUri() != nil, applies})
	}
	return outers
}

// rulesOf returns a rule for each of r's matches. In a delegate, each must lie within one of outers, or Istio drops them all.
func (c candidate) rulesOf(r *networking.HTTPRoute, outers []outer) (rules []rule) {
	matches := c.within(r.GetMatch())
	if len(matches) == 0 {
		matches, outers = outers, nil
	}
	if len(matches) == 0 {
		matches = c.within([]*networking.HTTPMatchRequest{{}})
	}
	for _, m := range matches {
		fits := len(outers) == 0
		if fits && m.applies {
			rules = append(rules, m.rule)
		}
		for _, o := range outers {
			inside := o.kind != byRegex && m.kind != byRegex && (o.kind != exactly || m.kind == exactly) && o.takes(m.path)
			if o.ignoreCase != m.ignoreCase || o.hasPath && m.hasPath && !inside {
				continue
			}
			merged := m.rule
			if !m.hasPath {
				merged = o.rule
			}
			merged.conditional, merged.narrow, merged.otherHost = m.conditional || o.conditional, m.narrow || o.narrow, m.otherHost || o.otherHost
			if fits = true; m.applies && o.applies {
				rules = append(rules, merged)
			}
		}
		if !fits {
			return nil
		}
	}
	to := r.GetRedirect()
	for i := range rules {
		rules[i].owner, rules[i].destinations = c.owner, destinationsOf(r.GetRoute(), c.owner.Namespace)
		rules[i].answers = to != nil || r.GetDirectResponse() != nil
		rules[i].toHTTPS = to.GetScheme() == "https" && to.Uri == "" && (to.Authority == "" || to.Authority == c.trace.name)
	}
	return rules
}

// match also reports whether m is for the server.
func (c candidate) match(m *networking.HTTPMatchRequest) (r rule, applies bool) {
	r, b := pathRule(m.GetUri()), c.trace.backend
	r.ignoreCase = m.GetIgnoreUriCase()
	r.conditional = len(m.GetHeaders())+len(m.GetQueryParams()) > 0 || m.GetScheme() != nil || !pathRule(m.GetMethod()).takes("GET")
	fromProxy := b.selects(&metav1.LabelSelector{MatchLabels: m.GetSourceLabels()}) != no &&
		(m.GetSourceNamespace() == "" || b.Namespace == "" || m.SourceNamespace == b.Namespace)
	r.narrow = m.GetAuthority() != nil || m.GetMethod() != nil
	r.otherHost = !pathRule(m.GetAuthority()).takes(c.trace.name) && !strings.HasPrefix(c.trace.name, "*")
	return r, c.isFor(m.GetPort(), m.GetGateways()) && (len(m.GetGateways()) > 0 || fromProxy)
}

func pathRule(m *networking.StringMatch) rule {
	switch {
	case m.GetExact() != "":
		return rule{kind: exactly, path: m.GetExact()}
	case m.GetRegex() != "":
		return rule{kind: byRegex, path: m.GetRegex()}
	}
	return rule{kind: byPrefix, path: m.GetPrefix()}
}

type weighted interface {
	GetDestination() *networking.Destination
	GetWeight() int32
}

// destinationsOf returns those of targets that get a share of the requests.
func destinationsOf[T weighted](targets []T, namespace string) (destinations []destination) {
	for _, target := range targets {
		host := target.GetDestination().GetHost()
		d := destination{service: key{Namespace: namespace, Name: host}, port: int32(target.GetDestination().GetPort().GetNumber())}
		if short, full := strings.CutSuffix(host, ".svc.cluster.local"); full && strings.Count(short, ".") == 1 {
			d.service.Name, d.service.Namespace, _ = strings.Cut(short, ".")
		} else if strings.Contains(host, ".") {
			d.other = host
		}
		if len(targets) == 1 || target.GetWeight() > 0 {
			destinations = append(destinations, d)
		}
	}
	return destinations
}

// howToBind says how the server that answers for t's host could get a rule for it.
func (e *explainer) howToBind(t *trace) string {
	s := t.answering
	if s.api != nil {
		return fmt.Sprintf("attach a route for the host: its parentRefs must name %s, and the listener's allowedRoutes must take its namespace", s.gateway)
	}
	section := map[bool]string{true: "tls", false: "tcp"}[s.passesThrough()]
	if s.readsHTTP() {
		section = "http"
	}
	needs := fmt.Sprintf("gateways: [%s] and %s rules", s.gatewayKey(), section)
	for _, b := range e.bindings().byHost[bindingKey{host: t.name}] {
		name := kube.KeyOf(b)
		switch vs, err := decode[networking.VirtualService](e, b.Document); {
		case err != nil:
		case !e.InAMesh(b.Namespace):
			return fmt.Sprintf("istiod does not see VirtualService %s: %s", name, e.Meshes.HowToJoin(b.Namespace))
		case shared(s, b, t.name) == "":
			return fmt.Sprintf("the server's hosts must take VirtualService %s: check their namespace prefix, and their case", name)
		case exportRank(vs, b.Namespace, t.backend.Namespace) == 0:
			return fmt.Sprintf("add %s to the exportTo of VirtualService %s", t.backend.Namespace, name)
		default:
			return fmt.Sprintf("VirtualService %s has the host, so check that it has %s; a Gateway's name alone means the VirtualService's own namespace", name, needs)
		}
	}
	return "add a VirtualService for the host, with " + needs
}
