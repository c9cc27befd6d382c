package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

var (
	gatewayAPIKind = schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "Gateway"}
	httpRouteKind  = gatewayAPIKind.GroupVersion().WithKind("HTTPRoute")
)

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
		"all":         "protocol: HTTPS, port: 443, hostname: '*.all.example.com', tls: {certificateRefs: [{name: cert}]}, allowedRoutes: {namespaces: {from: All}}",
	}
	listenerNames      = slices.Sorted(maps.Keys(listeners))
	httpRouteHostnames = []string{"x.same.example.com", "y.same.example.com", "x.all.example.com", "y.all.example.com", "*.all.example.com", "uncovered.example.com"}
)

type httpRoute struct {
	parent   object
	hostname string
	accepted bool
}

// listenerWants is world.wants for a Gateway API Gateway.
func listenerWants(name object, g gateway, httpRoutes map[object]httpRoute) map[string]want {
	wants := map[string]want{}
	add := func(host, port, termination, insecure string) { wants[host] = want{host, port, termination, insecure} }
	has := g.listeners
	switch {
	case name == unmanaged:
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
	for from, r := range httpRoutes {
		switch first, domain, _ := strings.Cut(r.hostname, "."); {
		case r.parent != name || !r.accepted || first == "*":
		case domain == "same.example.com" && has["same"] && from.namespace == name.namespace:
			add(r.hostname, "http", "", "")
		case domain == "all.example.com" && has["all"]:
			add(r.hostname, "https", "passthrough", "")
		}
	}
	return wants
}

// editGatewayAPI also stands in for Istio, which makes a Gateway's Service and accepts its HTTPRoutes.
func (s *soak) editGatewayAPI() {
	name := s.pickGatewayAPI()
	switch n := s.rand.IntN(100); {
	case n < 50:
		s.editListeners(name)
	case n < 58:
		s.setGatewayService(name, !s.oneIn(4))
	default:
		s.editHTTPRoute(name)
	}
}

func (s *soak) editListeners(name object) {
	g, exists := s.model.now().gateways[name]
	if g.listeners = maps.Clone(g.listeners); !exists {
		g.listeners = map[string]bool{"same": true, "all": true, pick(s, listenerNames): true}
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
	if len(g.listeners) == 0 {
		s.delete(s.cluster, gatewayAPIKind, name)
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
	s.apply(fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: %s, spec: {gatewayClassName: istio, listeners: [%s]}}",
		metadataYAML(name, g, annotations...), strings.Join(items, ", ")))
	if !exists {
		created, err := s.cluster.Get(s.Context(), cluster.Ref(gatewayAPIKind, name.namespace, name.name))
		s.must(err)
		g.uid = created.GetUID()
	}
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

func (s *soak) editHTTPRoute(parent object) {
	name := object{pick(s, append([]string{parent.namespace}, apps...)), parent.namespace + "-" + parent.name}
	r, exists := s.model.now().httpRoutes[name]
	record := func(w *world) { w.httpRoutes[name] = r }
	if s.oneIn(8) {
		s.delete(s.cluster, httpRouteKind, name)
		s.model.change(func(w *world) { delete(w.httpRoutes, name) })
		return
	}
	r.parent, r.hostname = parent, pick(s, httpRouteHostnames)
	s.applyHTTPRoute(s.cluster, name, r)
	s.model.change(record)
	if accepted := !s.oneIn(4); !exists || accepted != r.accepted {
		r.accepted = accepted
		s.setHTTPRouteStatus(s.cluster, name, r)
		s.model.change(record)
	}
}

func parentRefYAML(r httpRoute) string {
	return fmt.Sprintf("{namespace: %s, name: %s}", r.parent.namespace, r.parent.name)
}

func (s *soak) applyHTTPRoute(as *cluster.Cluster, name object, r httpRoute) {
	s.must(as.Apply(s.Context(), fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {namespace: %s, name: %s},"+
		" spec: {parentRefs: [%s], hostnames: ['%s']}}", name.namespace, name.name, parentRefYAML(r), r.hostname)))
}

func (s *soak) setHTTPRouteStatus(as *cluster.Cluster, name object, r httpRoute) {
	status := "False"
	if r.accepted {
		status = "True"
	}
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, "status: {parents: [{parentRef: %s, controllerName: istio.io/gateway-controller,"+
		" conditions: [{type: Accepted, status: '%s', reason: Soak, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]}]}", parentRefYAML(r), status))
	s.must(err)
	s.must(as.Client.Status().Patch(s.Context(), cluster.Ref(httpRouteKind, name.namespace, name.name), client.RawPatch(types.MergePatchType, patch)))
}
