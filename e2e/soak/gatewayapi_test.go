package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// attachmentKinds are the kinds that attach to a Gateway, and give it hosts.
var attachmentKinds = []string{"HTTPRoute", "HTTPRoute", "GRPCRoute", "TLSRoute", "ListenerSet"}

// unmanaged is the one Gateway API Gateway that does not ask for Routes.
var unmanaged = object{leaver, "api1"}

func isGatewayAPI(name object) bool { return strings.HasPrefix(name.name, "api") }

func (s *soak) pickGatewayAPI() object { return s.pickObject("api", 2) }

var (
	listeners = map[string]string{
		"http":        "protocol: HTTP, port: 80, hostname: c.example.com",
		"https":       "protocol: HTTPS, port: 443, hostname: c.example.com, tls: {certificateRefs: [{name: cert}]}",
		"passthrough": "protocol: TLS, port: 8443, hostname: d.example.com, tls: {mode: Passthrough}",
		"same":        "protocol: HTTP, port: 80, hostname: '*.same.example.com'",
		"tls":         "protocol: TLS, port: 8443, hostname: '*.tls.example.com', tls: {mode: Passthrough}",
		"all":         "protocol: HTTPS, port: 443, hostname: '*.all.example.com', tls: {certificateRefs: [{name: cert}]}, allowedRoutes: {namespaces: {from: All}}",
	}
	listenerNames       = slices.Sorted(maps.Keys(listeners))
	attachmentHostnames = []string{
		"x.same.example.com", "y.same.example.com", "x.all.example.com", "y.all.example.com", "*.all.example.com",
		"x.tls.example.com", "y.tls.example.com", "uncovered.example.com",
	}
)

// attachment is a route with one hostname, or a ListenerSet with one plain listener.
type attachment struct {
	kind     string
	parent   object
	hostname string
	accepted bool
}

func (a attachment) ref(name object) *unstructured.Unstructured {
	return cluster.Ref(cluster.APIGateway.GroupVersion().WithKind(a.kind), name.namespace, name.name)
}

// listenerHostname is the hostname of a ListenerSet's listener, which none of the Gateway's own covers.
func (a attachment) listenerHostname() string {
	first, _, _ := strings.Cut(strings.TrimPrefix(a.hostname, "*."), ".")
	return first + ".set.example.com"
}

// listenerWants is world.wants for a Gateway API Gateway.
func listenerWants(name object, g gateway, attachments map[object]attachment) map[string]want {
	wants := map[string]want{}
	add := func(host, port, termination, insecure string) {
		wants[host] = want{routeHost(host), port, termination, insecure}
	}
	has := g.listeners
	switch {
	case name == unmanaged || len(has) == 0:
		return nil
	case has["http"] && has["https"]:
		add("c.example.com", "https", "passthrough", "Redirect")
	case has["https"]:
		add("c.example.com", "https", "passthrough", "")
	case has["http"]:
		add("c.example.com", "http", "", "")
	}
	if has["passthrough"] {
		add("d.example.com", "tls", "passthrough", "")
	}
	for from, a := range attachments {
		local := from.namespace == name.namespace
		switch _, domain, _ := strings.Cut(a.hostname, "."); {
		case a.parent != name || !a.accepted:
		case a.kind == "ListenerSet":
			if local {
				add(a.listenerHostname(), "http", "", "")
			}
		case a.kind == "TLSRoute":
			if domain == "tls.example.com" && has["tls"] && local {
				add(a.hostname, "tls", "passthrough", "")
			}
		case domain == "same.example.com" && has["same"] && local:
			add(a.hostname, "http", "", "")
		case domain == "all.example.com" && has["all"]:
			add(a.hostname, "https", "passthrough", "")
		}
	}
	return wants
}

// editGatewayAPI also stands in for Istio, which makes a Gateway's Service and accepts what attaches to it.
func (s *soak) editGatewayAPI() {
	name := s.pickGatewayAPI()
	switch n := s.rand.IntN(100); {
	case n < 40:
		s.editListeners(name)
	case n < 48:
		s.setGatewayService(name, !s.oneIn(4))
	default:
		s.editAttachment(name)
	}
}

func (s *soak) editListeners(name object) {
	g, exists := s.model.now().gateways[name]
	if g.listeners = maps.Clone(g.listeners); !exists {
		g.listeners = map[string]bool{"same": true, "all": true, "tls": true, pick(s, listenerNames): true}
	}
	switch n := s.rand.IntN(100); {
	case n < 35:
		g.labels = s.relabelled(g.labels)
	case n < 45:
		g.note = pick(s, []string{"", s.fresh()})
	case n < 78:
		g.listeners[pick(s, listenerNames)] = true
	case n < 95:
		delete(g.listeners, pick(s, listenerNames))
	default:
		g.listeners = nil
	}
	s.trace("Gateway %v is now %+v", name, g)
	if len(g.listeners) == 0 {
		s.delete(s.cluster, cluster.APIGateway, name)
		s.model.change(func(w *world) { delete(w.gateways, name) })
		return
	}

	var items, annotations []string
	for _, listener := range slices.Sorted(maps.Keys(g.listeners)) {
		items = append(items, "{name: "+listener+", "+listeners[listener]+"}")
	}
	if name != unmanaged {
		annotations = []string{"maistra.io/manageRoute: 'true'"}
	}
	s.apply(fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: %s,"+
		" spec: {gatewayClassName: istio, allowedListeners: {namespaces: {from: Same}}, listeners: [%s]}}",
		metadataYAML(name, g, annotations...), strings.Join(items, ", ")))
	if s.model.change(func(w *world) { w.gateways[name] = g }); !exists {
		s.setGatewayService(name, true)
	}
}

func (s *soak) setGatewayService(gateway object, exists bool) {
	name := object{gateway.namespace, backends(gateway)[0]}
	s.setService(name, exists, gatewayServiceYAML(name, gateway.name))
}

func gatewayServiceYAML(name object, gateway string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s, labels: {%s}}, spec: {selector: {%[3]s},"+
		" ports: [{name: http, port: 80}, {name: https, port: 443}, {name: tls, port: 8443}]}}",
		name.namespace, name.name, "gateway.networking.k8s.io/gateway-name: "+gateway)
}

func (s *soak) pickAttachment(parent object) (name object, kind string) {
	kind = pick(s, attachmentKinds)
	namespace := pick(s, []string{parent.namespace, parent.namespace, pick(s, apps())})
	// A Gateway takes nothing from another mesh, and Istio would not accept it.
	if controlPlaneOf(namespace) != controlPlaneOf(parent.namespace) {
		namespace = parent.namespace
	}
	return object{namespace, strings.ToLower(kind) + "-" + parent.namespace + "-" + parent.name}, kind
}

func (s *soak) editAttachment(parent object) {
	name, kind := s.pickAttachment(parent)
	a, exists := s.model.now().attachments[name]
	record := func(w *world) { w.attachments[name] = a }
	a.kind, a.parent, a.hostname = kind, parent, pick(s, attachmentHostnames)
	if s.oneIn(8) {
		s.trace("%v is gone", name)
		s.delete(s.cluster, a.ref(name).GroupVersionKind(), name)
		s.model.change(func(w *world) { delete(w.attachments, name) })
		return
	}
	s.applyAttachment(s.cluster, name, a)
	s.model.change(record)
	if accepted := !s.oneIn(4); !exists || accepted != a.accepted {
		a.accepted = accepted
		s.setAttachmentStatus(s.cluster, name, a)
		s.model.change(record)
	}
	s.trace("%v is now %+v", name, a)
}

// flapStatus empties a status for a while, as the istiods of two revisions do to each other. That proves nothing.
func (s *soak) flapStatus() {
	name, _ := s.pickAttachment(s.pickGatewayAPI())
	s.startTrouble("status of "+name.String(), func() {
		if a, exists := s.model.now().attachments[name]; exists && a.kind == "ListenerSet" {
			s.must(s.cluster.SetStatus(s.Context(), a.ref(name), "{conditions: "+conditionsYAML("Unknown")+"}"))
		} else if exists {
			s.must(s.cluster.SetStatus(s.Context(), a.ref(name), "{parents: []}"))
		}
	}, func() {
		if a, exists := s.model.now().attachments[name]; exists {
			s.setAttachmentStatus(s.cluster, name, a)
		}
	})
}

func (a attachment) parentRefYAML() string {
	return fmt.Sprintf("{namespace: %s, name: %s}", a.parent.namespace, a.parent.name)
}

func (s *soak) applyAttachment(as *cluster.Cluster, name object, a attachment) {
	spec := fmt.Sprintf("parentRefs: [%s], hostnames: ['%s']", a.parentRefYAML(), a.hostname)
	switch a.kind {
	case "TLSRoute":
		spec += ", rules: [{backendRefs: [{name: web, port: 443}]}]"
	case "ListenerSet":
		spec = fmt.Sprintf("parentRef: %s, listeners: [{name: plain, protocol: HTTP, port: 80, hostname: %s}]", a.parentRefYAML(), a.listenerHostname())
	}
	s.must(as.Apply(s.Context(), fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		a.kind, name.namespace, name.name, spec)))
}

func conditionsYAML(accepted string) string {
	return "[{type: Accepted, status: '" + accepted + "', reason: Soak, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]"
}

func (s *soak) setAttachmentStatus(as *cluster.Cluster, name object, a attachment) {
	conditions := conditionsYAML("False")
	if a.accepted {
		conditions = conditionsYAML("True")
	}
	status := fmt.Sprintf("{parents: [{parentRef: %s, controllerName: istio.io/gateway-controller, conditions: %s}]}", a.parentRefYAML(), conditions)
	if a.kind == "ListenerSet" {
		status = "{conditions: " + conditions + "}"
	}
	s.must(as.SetStatus(s.Context(), a.ref(name), status))
}
