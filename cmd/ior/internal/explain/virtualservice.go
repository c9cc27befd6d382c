package explain

import (
	"fmt"
	"sort"
	"strings"

	"golang.org/x/exp/slices"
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

// bindingKey is a Gateway and a host in lower case.
type bindingKey struct {
	gateway key
	host    string
}

// boundTo returns the VirtualServices of a Gateway and a host. Either may be empty, to stand for any.
func (e *explainer) boundTo(gateway key, host string) []binding {
	if e.bindings == nil {
		e.indexVirtualServices()
	}
	return e.bindings[bindingKey{gateway, host}]
}

// indexVirtualServices reads only the hosts and gateways of each, since a large cluster has many and a host needs few.
// A caller who may not list them all gets those beside the Gateways.
func (e *explainer) indexVirtualServices() {
	all, unknown := e.Documents(input.VirtualServices, metav1.NamespaceAll)
	if unknown != "" && e.asIs {
		for _, plan := range e.Plans {
			e.Documents(input.VirtualServices, plan.Ref.Namespace)
		}
		all, _ = e.Documents(input.VirtualServices, metav1.NamespaceAll)
	}
	e.bindings, e.bindingsUnknown = map[bindingKey][]binding{}, unknown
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
					e.bindings[k] = append(e.bindings[k], binding{d, host, i})
				}
			}
		}
	}
}

// gatewayNamed reads NAME, NAMESPACE/NAME or NAME.NAMESPACE.
func gatewayNamed(text, own string) key {
	text = strings.TrimPrefix(text, "./")
	if namespace, name, both := strings.Cut(text, "/"); both {
		return key{Namespace: namespace, Name: name}
	}
	parts := append(strings.Split(text, "."), own)
	return key{Namespace: parts[1], Name: parts[0]}
}

// rankOf is 0 for a VirtualService that namespace does not see. Istio takes those with a greater rank first: by how
// narrowly they are exported, and then those that do not delegate.
func rankOf(vs *networking.VirtualService, own, namespace string) (rank int) {
	switch to := sets.New(vs.ExportTo...); {
	case to.Len() == 0 || to.Has("*") || namespace == "":
		rank = 2
	case own == namespace && to.HasAny(".", own):
		rank = 6
	case to.Has(namespace):
		rank = 4
	}
	if rank > 0 && slices.ContainsFunc(vs.Http, func(r *networking.HTTPRoute) bool { return r.GetDelegate() != nil }) {
		rank--
	}
	return rank
}

// virtualServicesOf returns the rules that one server of an Istio Gateway has for t's host.
func (e *explainer) virtualServicesOf(s *server, t *trace) (all routing) {
	names := gateway.Covering(t.name)
	if !s.readsHTTP() && !s.passesThrough() {
		names = []string{""} // a tcp rule for any of the server's hosts takes all of its connections
	}
	var found []candidate
	for _, name := range names {
		for _, b := range e.boundTo(s.Gateway.Key(), name) {
			owner := simulate.Ref{Kind: input.VirtualServices.Kind, Namespace: b.Namespace, Name: b.Name}
			if vs, err := decode[networking.VirtualService](e, b.Document); err != nil {
				all.unknown = err.Error()
			} else if rank := rankOf(vs, b.Namespace, t.backend.Namespace); rank > 0 {
				found = append(found, candidate{explainer: e, trace: t, server: s, binding: b, spec: vs, owner: owner, rank: rank})
			}
		}
	}
	sort.SliceStable(found, func(i, j int) bool {
		return found[i].rank > found[j].rank || found[i].rank == found[j].rank && found[i].binding.order < found[j].binding.order
	})
	for _, c := range found {
		if name := shared(s, c.binding, t.name); s.readsHTTP() && name != "" {
			all.add(c.httpRules(name))
		} else if !s.readsHTTP() && shared(s, c.binding, "") != "" {
			all.add(c.connectionRules())
		}
	}
	for _, host := range s.hosts {
		// A host with a namespace is redirected only if a VirtualService has it.
		if s.tls.GetHttpsRedirect() && gateway.Covers(strings.ToLower(host), t.name) {
			all.add(routing{name: strings.ToLower(host)})
		}
	}
	all.unknown = kube.Or(all.unknown, e.bindingsUnknown)
	return all
}

// shared returns the most specific name that both a server and a VirtualService have, or "". Unless host is "", the name
// must cover it. Istio compares the two in the case in which they are written.
func shared(s *server, b binding, host string) (name string) {
	for _, written := range s.hosts {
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
	trace   *trace
	server  *server
	binding binding
	spec    *networking.VirtualService
	owner   simulate.Ref
	rank    int
}

// isFor reports whether a match with this port and these gateways is for the server.
func (c candidate) isFor(port uint32, gateways []string) bool {
	isOurs := func(name string) bool { return gatewayNamed(name, c.owner.Namespace) == c.server.Gateway.Key() }
	return (port == 0 || port == c.server.Port) && (len(gateways) == 0 || slices.ContainsFunc(gateways, isOurs))
}

// connectionRules returns the rule for a server that does not read HTTP, under the name in SNI that it is for.
func (c candidate) connectionRules() (found routing) {
	take := func(sni string, targets []*networking.RouteDestination) {
		if gateway.Covers(sni, c.trace.sni()) && isCloser(sni, found.name) {
			found = routing{name: sni, rules: []rule{{owner: c.owner, kind: byPrefix, destinations: destinationsOf(targets, c.owner)}}}
		}
	}
	for _, r := range c.spec.Tls {
		for _, m := range r.GetMatch() {
			for _, sni := range m.GetSniHosts() {
				if c.server.passesThrough() && c.isFor(m.Port, m.Gateways) {
					take(strings.ToLower(sni), r.Route)
				}
			}
		}
	}
	isFor := func(m *networking.L4MatchAttributes) bool { return c.isFor(m.GetPort(), m.GetGateways()) }
	for _, r := range c.spec.Tcp {
		if !c.server.passesThrough() && (len(r.GetMatch()) == 0 || slices.ContainsFunc(r.Match, isFor)) {
			take(gateway.AnyHost, r.GetRoute())
		}
	}
	return found
}

// httpRules returns a VirtualService's rules up to the first that takes every request, with its delegates' in their places.
func (c candidate) httpRules(name string) (found routing) {
	for _, r := range c.spec.Http {
		if r.GetDelegate() == nil {
			found.rules = append(found.rules, c.rulesOf(r, nil)...)
			continue
		}
		inner := c
		inner.owner.Namespace, inner.owner.Name = kube.Or(r.Delegate.Namespace, c.owner.Namespace), r.Delegate.Name
		d, _ := c.Lookup(input.VirtualServices, inner.owner.Key())
		if d == nil {
			continue
		}
		if delegate, err := decode[networking.VirtualService](c.explainer, d); err != nil {
			found.unknown = err.Error()
		} else if len(delegate.Hosts) == 0 && rankOf(delegate, d.Namespace, c.owner.Namespace) > 0 {
			for _, own := range delegate.Http {
				found.rules = append(found.rules, inner.rulesOf(own, kube.Map(r.Match, c.match))...)
			}
		}
	}
	if last := slices.IndexFunc(found.rules, rule.takesAll); last >= 0 {
		found.rules = found.rules[:last+1]
	}
	if len(found.rules) > 0 {
		found.name = name
	}
	return found
}

// rulesOf returns a rule for each of r's matches that is for the server. outers are the matches of the rule that delegates to r.
func (c candidate) rulesOf(r *networking.HTTPRoute, outers []rule) []rule {
	rules := within(outers, kube.Map(r.GetMatch(), c.match))
	if len(r.GetMatch()) == 0 && len(outers) == 0 {
		rules = []rule{{kind: byPrefix}}
	}
	to := r.GetRedirect()
	for i := range rules {
		rules[i].owner, rules[i].destinations = c.owner, destinationsOf(r.GetRoute(), c.owner)
		rules[i].answers = to != nil || r.GetDirectResponse() != nil
		rules[i].toHTTPS = to.GetScheme() == "https" && to.Uri == "" && (to.Authority == "" || to.Authority == c.trace.name)
	}
	return kube.Filter(rules, func(r rule) bool { return !r.otherServer })
}

// within merges a delegate's matches with those that delegate to it. Each must lie within one of outers, or Istio drops them all.
func within(outers, inners []rule) (merged []rule) {
	if len(outers) == 0 || len(inners) == 0 {
		return append(outers, inners...)
	}
	for _, in := range inners {
		fitting := kube.Filter(outers, func(out rule) bool {
			inside := out.kind != byRegex && in.kind != byRegex && (out.kind != exactly || in.kind == exactly) && out.takes(in.path)
			return out.ignoreCase == in.ignoreCase && (out.path == "" || in.path == "" || inside)
		})
		if len(fitting) == 0 {
			return nil
		}
		for _, r := range fitting {
			if in.path != "" {
				r.kind, r.path = in.kind, in.path
			}
			r.conditional, r.narrow = r.conditional || in.conditional, r.narrow || in.narrow
			r.otherHost, r.otherServer = r.otherHost || in.otherHost, r.otherServer || in.otherServer
			merged = append(merged, r)
		}
	}
	return merged
}

// match returns a rule that takes what m does, and does nothing yet.
func (c candidate) match(m *networking.HTTPMatchRequest) rule {
	r, b := pathRule(m.GetUri()), c.trace.backend
	fromProxy := b.selects(&metav1.LabelSelector{MatchLabels: m.GetSourceLabels()}, true) &&
		(m.GetSourceNamespace() == "" || b.Namespace == "" || m.SourceNamespace == b.Namespace)
	r.ignoreCase, r.narrow = m.GetIgnoreUriCase(), m.GetAuthority() != nil || m.GetMethod() != nil
	r.conditional = len(m.GetHeaders())+len(m.GetQueryParams()) > 0 || m.GetScheme() != nil || !pathRule(m.GetMethod()).takes("GET")
	r.otherHost = !pathRule(m.GetAuthority()).takes(c.trace.name) && !strings.HasPrefix(c.trace.name, "*")
	r.otherServer = !c.isFor(m.GetPort(), m.GetGateways()) || len(m.GetGateways()) == 0 && !fromProxy
	return r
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
func destinationsOf[T weighted](targets []T, owner simulate.Ref) (destinations []destination) {
	for _, target := range targets {
		host := target.GetDestination().GetHost()
		d := destination{service: key{Namespace: owner.Namespace, Name: host}, port: int32(target.GetDestination().GetPort().GetNumber())}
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

// howToBind says how the Istio server that answers for t's host could get a rule for it.
func (e *explainer) howToBind(t *trace) string {
	s, section := t.answering, "tcp"
	if s.readsHTTP() {
		section = "http"
	} else if s.passesThrough() {
		section = "tls"
	}
	needs := fmt.Sprintf("gateways: [%s] and %s rules", s.Gateway.Key(), section)
	for _, b := range e.boundTo(key{}, t.name) {
		name := kube.KeyOf(b)
		switch vs, err := decode[networking.VirtualService](e, b.Document); {
		case err != nil:
		case !e.InAMesh(b.Namespace):
			return fmt.Sprintf("istiod does not see VirtualService %s: %s", name, e.Meshes.HowToJoin(b.Namespace))
		case shared(s, b, t.name) == "":
			return fmt.Sprintf("the server's hosts must take VirtualService %s: check their namespace prefix, and their case", name)
		case rankOf(vs, b.Namespace, t.backend.Namespace) == 0:
			return fmt.Sprintf("add %s to the exportTo of VirtualService %s", t.backend.Namespace, name)
		default:
			return fmt.Sprintf("VirtualService %s has the host, so check that it has %s; "+
				"a Gateway's name alone means the VirtualService's own namespace", name, needs)
		}
	}
	return "add a VirtualService for the host, with " + needs
}
