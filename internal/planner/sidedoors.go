package planner

import (
	"fmt"
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// SideDoors returns a warning for each kind of side door that there is to a guarded host among routes. Those lead to the
// ingress gateway of in.Source, and take the place of the Routes of the same names in in.Cluster.
func SideDoors(in Input, routes []*route.Route) (warnings []route.Warning) {
	s := &survey{view: &view{Input: in}, own: map[key]*route.Route{}, byHost: map[string][]*route.Route{}, found: map[question]bool{}}
	for _, r := range routes {
		s.own[r.Key()] = r
		s.byHost[route.HostOf(r)] = append(s.byHost[route.HostOf(r)], r)
	}
	for _, r := range routes {
		guarded := s.guardsOf(r)
		rule := in.Rules.For(hostnameOf(r), in.Gateway.Namespace)
		if !s.routersKnown() {
			// Any label might be a guard, so only those count that an administrator has given the host.
			guarded = s.guardsAmong(route.Additions{Labels: s.additionsOn(r).Labels, Annotations: r.Annotations, Path: guarded[route.PathKey]})
		}
		if _, ignored := route.AllowlistOf(r.Annotations); ignored {
			delete(guarded, route.AllowlistAnnotation)
		}
		if route.Generator(r) == "" {
			delete(guarded, route.PathKey) // hand-written Routes share a host out by paths
		}
		// A Route that is not as its rule says is reported for that.
		rule.Allowlist, rule.Routers, rule.Labels = nil, nil, kube.Pick(r.Labels, labels.Set(rule.Labels).Has)
		e := s.exposureOf(hostnameOf(r), r, guarded, rule)
		if e.routes = s.byHost[route.HostOf(r)]; e.isGuarded() {
			warnings = append(warnings, s.doorsTo(r, e)...)
		}
	}
	return kube.Distinct(warnings)
}

// survey looks for the doors to the Routes of one Gateway.
type survey struct {
	*view
	own    map[key]*route.Route
	byHost map[string][]*route.Route
	// found remembers the answers that take a pass over many Routes, since the hosts of a Gateway are mostly guarded alike.
	found map[question]bool
}

// question holds all that such an answer depends on.
type question struct {
	server          *gateway.Server
	service         key
	ports, exposure string
}

// target is a guarded Route, with the ports of the gateway's Pods on which its host is served.
type target struct {
	exposure
	route   *route.Route
	service key
	servers []*gateway.Server
	ports   sets.Set[intstr.IntOrString]
}

// doorKinds are the kinds of side door.
var doorKinds = []struct {
	exists func(*survey, target) bool
	door
}{
	{(*survey).hasSibling, door{"a passthrough Route of another host leads to a TLS server that answers for it too", siblingDoor.remedy}},
	{(*survey).hasWildcard, door{"a router that lacks its Route falls back to a wildcard Route to the same port",
		"ask an administrator to guard or delete the wildcard Route, or use an ingress gateway of its own"}},
	{(*survey).hasOthersRoute, door{"someone else's Route for it leads to the same port without its guards", "ask an administrator to guard or delete that Route"}},
	{(*survey).hasAnyHost, door{`its port has a server for "*", which answers for every name, and a Route without its guards`,
		`name the hosts in place of "*", or use a port or an ingress gateway of its own`}},
	{(*survey).hasOpenService, door{"a NodePort or LoadBalancer Service leads to the same port, and passes no router",
		"make the Service a ClusterIP, which for Gateway API takes the annotation networking.istio.io/service-type: ClusterIP, or give it loadBalancerSourceRanges"}},
}

func (s *survey) doorsTo(r *route.Route, e exposure) (warnings []route.Warning) {
	if s.placement == nil {
		s.placement = newPlacement(s.Input)
	}
	t := target{exposure: e, route: r, service: route.ServiceOf(r), servers: s.servers().Covering(e.hostname)}
	t.ports = s.placement.portsOfServers(r, t.servers).Insert(s.placement.portsBehind(r)...)
	host := kube.Or(r.Annotations[route.OriginalHostAnnotation], e.hostname)
	for _, kind := range doorKinds {
		if kind.exists(s, t) {
			warnings = append(warnings, route.Warning{
				Reason: route.ReasonSideDoor, Host: host, Message: fmt.Sprintf("host %.300q is guarded, but %s", host, kind.how), Remedy: kind.remedy,
			})
		}
	}
	return warnings
}

// anyOpens reports whether one of the Routes with a topic is a door of some kind to t.
func (s *survey) anyOpens(t target, topic route.Topic, isDoor func(*route.Route) bool) bool {
	routes, _ := s.Cluster.Routes(topic)
	for _, r := range routes {
		if planned := s.own[r.Key()]; planned != nil {
			r = planned
		}
		if r.Key() != t.route.Key() && r.Namespace == t.route.Namespace && s.leadsToSamePods(r, t) && t.ports.HasAny(s.placement.portsBehind(r)...) && isDoor(r) {
			return true
		}
	}
	return false
}

func (s *survey) leadsToSamePods(r *route.Route, t target) bool {
	return route.ServiceOf(r) == t.service || s.placement.verdicts[route.ServiceOf(r)] == candidate
}

// opens is exposure.opens on the routers that select r.
func (s *survey) opens(t target, r *route.Route) bool { return t.opens(r, s.routersOf(r)) }

// anyToPodsOpens is anyOpens for all the Routes that lead to t's Pods.
func (s *survey) anyToPodsOpens(t target, topic func(key) route.Topic, isDoor func(*route.Route) bool) bool {
	services := sets.New(t.service)
	for _, service := range s.placement.candidates[t.route.Namespace] {
		services.Insert(kube.KeyOf(service))
	}
	return slices.ContainsFunc(services.UnsortedList(), func(service key) bool { return s.anyOpens(t, topic(service), isDoor) })
}

// once returns the answer to a question about t, which it asks only the first time.
func (s *survey) once(t target, server *gateway.Server, ask func() bool) bool {
	q := question{server: server, service: t.service, ports: fmt.Sprint(t.ports), exposure: t.signature()}
	if _, asked := s.found[q]; !asked {
		s.found[q] = ask()
	}
	return s.found[q]
}

func (s *survey) hasSibling(t target) bool {
	return slices.ContainsFunc(t.servers, func(server *gateway.Server) bool {
		return server.Protocol == gateway.TerminatedTLS && s.once(t, server, func() bool { return s.hasSiblingIn(t, server) })
	})
}

func (s *survey) hasSiblingIn(t target, server *gateway.Server) bool {
	hostnames := sets.New(server.Hostnames...)
	isDoor := func(r *route.Route) bool {
		// The Route's name, given in SNI, chooses the server. Another Gateway's host has a server of its own.
		ofAnother := route.Generator(r) != "" && !route.IsReleased(r) && !s.isOwn(r) && !hostnames.Has(hostnameOf(r))
		return isPassthrough(route.SpecOf(r)) && !ofAnother && slices.Contains(s.servers().For(hostnameOf(r)), server) && s.opens(t, r)
	}
	if slices.ContainsFunc(server.Hostnames, func(hostname string) bool { return strings.HasPrefix(hostname, "*") }) {
		return s.anyToPodsOpens(t, route.ToService, isDoor)
	}
	return slices.ContainsFunc(server.Hostnames, func(hostname string) bool { return s.anyOpens(t, route.ForHost(hostname), isDoor) })
}

func (s *survey) hasWildcard(t target) bool {
	return !strings.HasPrefix(t.hostname, "*") && s.anyOpens(t, route.WildcardFor(route.DomainOf(t.hostname)), func(r *route.Route) bool {
		return s.opensAsWildcard(t.exposure, r)
	})
}

// hasOthersRoute leaves out the Routes of the team's Gateways, which may ask for different routers.
func (s *survey) hasOthersRoute(t target) bool {
	h := &host{rule: s.Rules.For(t.hostname, s.Gateway.Namespace)}
	// A wildcard's server answers for each name in its domain that no Gateway has.
	landsHere := func(r *route.Route) bool { return s.opens(t, r) && !s.isAskedFor(hostnameOf(r)) }
	if strings.HasPrefix(t.hostname, "*.") && s.anyOpens(t, route.InDomain(route.DomainOf(t.hostname)), landsHere) {
		return true
	}
	return s.anyOpens(t, route.ForHost(route.HostOf(t.route)), func(r *route.Route) bool {
		teams := isGenerated(t.route) && isGenerated(r) && s.inTeam(h, teamOf(r))
		return !teams && hostnameOf(r) == t.hostname && s.opens(t, r)
	})
}

// hasAnyHost finds a door through a server for "*". If that server answers the guarded host, any Route to its port is one.
// Otherwise only the Route of that server is.
func (s *survey) hasAnyHost(t target) bool {
	isDoor := func(r *route.Route) bool { return s.opens(t, r) }
	if s.Kind.Dedicated {
		return false // its routes name their hosts
	}
	for _, server := range s.servers().For(t.hostname) {
		if slices.Contains(server.Hostnames, gateway.AnyHost) && (t.hostname == gateway.AnyHost || !s.isOwn(t.route)) {
			return s.once(t, nil, func() bool { return s.anyToPodsOpens(t, route.ToService, isDoor) })
		}
	}
	return s.anyToPodsOpens(t, route.ForAnyHost, isDoor)
}

func (s *survey) hasOpenService(t target) bool {
	for _, service := range s.placement.candidates[t.route.Namespace] {
		ranges := route.AddressesIn(strings.Join(service.Spec.LoadBalancerSourceRanges, " "))
		open := service.Spec.Type == corev1.ServiceTypeNodePort || service.Spec.Type == corev1.ServiceTypeLoadBalancer && ranges.Covers(everyIPv4)
		if open && findPort(service, func(port *corev1.ServicePort) bool { return t.ports.Has(targetOf(port)) }) != nil {
			return true
		}
	}
	return false
}

var everyIPv4 = route.AddressesIn("0.0.0.0/0")
