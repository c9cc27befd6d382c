package e2e

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// newGatewayAPIFixture returns a fixture that runs the Gateway API controller alone, with its role and the routers'.
func newGatewayAPIFixture(t *testing.T) *fixture {
	t.Parallel()
	n := fixtures.Add(1)
	app := fmt.Sprint("app", n)
	f := connect(admin{t, secondCluster(t)}, app, fmt.Sprint("edge", n), app)
	f.controllers = []string{"gateway-api"}
	f.serveGatewayAPIIn(f.app)
	f.serveGatewayAPIIn(f.edge)
	f.grantStore(f.app)
	f.grantRouters()
	return f
}

func (f *fixture) serveGatewayAPIIn(namespace string) {
	f.Helper()
	f.bind(namespace, "ClusterRole", "ior-gateway-api")
	f.scope = append(f.scope, "--namespaces="+namespace)
}

// httpRoute applies an HTTPRoute with one parent, and returns it.
func (a admin) httpRoute(namespace, name, parentRef string, hostnames ...string) *unstructured.Unstructured {
	a.Helper()
	route := cluster.Ref(cluster.HTTPRoute, namespace, name)
	a.apply(cluster.AttachmentYAML(route, parentRef, hostnames...))
	return route
}

func (a admin) setAccepted(attachment *unstructured.Unstructured, parentRef, status string) {
	a.Helper()
	a.must(a.SetAccepted(a.Context(), attachment, parentRef, status))
}

// waitForHosts waits until the Routes of the app's Gateway "web" are those for hosts, and no others.
func (f *fixture) waitForHosts(hosts ...string) {
	f.Helper()
	var want []string
	for _, host := range hosts {
		want = append(want, f.app+"/"+apiRoute(f.app, "web", host).GetName())
	}
	slices.Sort(want)
	check := func() error {
		if got := f.routesFor(f.app); !slices.Equal(want, got) {
			return fmt.Errorf("the Routes are %q, want %q for %q", got, want, hosts)
		}
		return nil
	}
	f.eventually(check)
	f.settle()
	f.must(check())
}

func TestGatewayAPIListeners(t *testing.T) {
	const certificate = "tls: {certificateRefs: [{name: cert}]}"
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed,
		"{name: plain, protocol: HTTP, port: 80, hostname: plain.example.com}",
		"{name: secure, protocol: HTTPS, port: 443, hostname: secure.example.com, "+certificate+"}",
		"{name: stream, protocol: TLS, port: 9443, hostname: stream.example.com, tls: {mode: Passthrough}}",
		"{name: both-plain, protocol: HTTP, port: 80, hostname: both.example.com}",
		"{name: both-secure, protocol: HTTPS, port: 443, hostname: both.example.com, "+certificate+"}",
		"{name: wildcard, protocol: HTTP, port: 80, hostname: '*.example.com'}",
		"{name: database, protocol: TCP, port: 5432}")
	f.apiGateway(f.app, "not-annotated", "", "{name: plain, protocol: HTTP, port: 80, hostname: other.example.com}")
	f.start("")
	f.waitForHosts("plain.example.com", "secure.example.com", "stream.example.com", "both.example.com")
	equal(t, 4, len(f.writes()))

	for host, tls := range map[string]string{
		"plain.example.com": "port-80", "secure.example.com": "port-443 passthrough",
		"stream.example.com": "port-9443 passthrough", "both.example.com": "port-443 passthrough Redirect",
	} {
		route := f.get(apiRoute(f.app, "web", host))
		equal(t, tls, f.tlsOf(route))
		equal(t, host+" web-istio", cluster.Field(route, "spec.host")+" "+cluster.Field(route, "spec.to.name"))
		equal(t, "ior-gateway-api", route.GetLabels()["maistra.io/generated-by"])
		equal(t, nil, route.GetOwnerReferences())
	}
	f.start("")
	f.expectNoWrite()

	f.apiGateway(f.app, "web", managed, "{name: both-plain, protocol: HTTP, port: 80, hostname: both.example.com}")
	f.waitForHosts("both.example.com")
	equal(t, "port-80", f.tlsOf(apiRoute(f.app, "web", "both.example.com")))
	f.delete(gateway)
	f.waitForHosts()
}

func TestGatewayAPIFindsTheServiceThatTheGatewayOwns(t *testing.T) {
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed, "{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}")
	service := cluster.Ref(cluster.Service, f.app, "web-istio")
	f.label(service, "gateway.networking.k8s.io/gateway-name: null")
	f.start("")
	f.waitForReason(gateway, "NoBackend")
	f.expectNoWrite()

	f.patch(service, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: gateway.networking.k8s.io/v1beta1, kind: Gateway, name: web, uid: '%s'}]}", f.get(gateway).GetUID()))
	f.waitForField(apiRoute(f.app, "web", "web.example.com"), "spec.to.name", "web-istio")
}

func TestGatewayAPITakesHostsFromAcceptedHTTPRoutes(t *testing.T) {
	f := newGatewayAPIFixture(t)
	f.apiGateway(f.app, "web", managed, "{name: shops, protocol: HTTP, port: 80, hostname: '*.shop.example.com', allowedRoutes: {namespaces: {from: All}}}")
	f.start("")
	parent := "name: web, namespace: " + f.app
	pending := f.httpRoute(f.app, "pending", parent, "pending.shop.example.com")
	f.setAccepted(f.httpRoute(f.app, "refused", parent, "refused.shop.example.com"), parent, "False")
	f.setAccepted(f.httpRoute(f.app, "of-another", "name: other", "other.shop.example.com"), "name: other", "True")
	accepted := f.httpRoute(f.app, "accepted", parent, "a.shop.example.com", "uncovered.example.com")
	f.setAccepted(accepted, parent, "True")
	f.waitForHosts("a.shop.example.com")

	elsewhere := f.httpRoute(f.edge, "elsewhere", parent, "a.shop.example.com", "c.shop.example.com")
	f.setAccepted(elsewhere, parent, "True")
	f.setAccepted(pending, parent, "True")
	f.waitForHosts("a.shop.example.com", "c.shop.example.com", "pending.shop.example.com")
	both := f.get(apiRoute(f.app, "web", "a.shop.example.com"))

	f.delete(accepted)
	f.setAccepted(pending, parent, "False")
	f.waitForHosts("a.shop.example.com", "c.shop.example.com")
	equal(t, both.GetUID(), f.get(both).GetUID())
	f.delete(elsewhere)
	f.waitForHosts()
}

func TestGatewayAPIHasThePolicyAndRepair(t *testing.T) {
	const listener = "{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}"
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed+"labels: {team: a, secret: a, app.kubernetes.io/instance: book}", listener)
	route := apiRoute(f.app, "web", "web.example.com")
	f.start("{exclude: [secret]}")
	f.expect("create", route)
	before := f.waitForLabels(route, "team=a")

	f.label(route, "router: private")
	f.expectNoWrite()
	f.patch(route, "{metadata: {labels: {team: theirs}}, spec: {to: {name: gone}}}")
	f.expect("update", route)
	repaired := f.waitForLabels(route, "router=private,team=a")
	equal(t, before.Object["spec"], repaired.Object["spec"])
	f.delete(route)
	f.expect("create", route)
	f.waitForLabels(route, "router=private,team=a")

	f.patch(gateway, "metadata: {labels: {team: null, tier: web}, annotations: {route.openshift.io/termination: edge}}")
	f.expect("update", route)
	f.waitForLabels(route, "router=private,tier=web")
	equal(t, "port-80 edge Redirect", f.tlsOf(route))

	// An earlier release made the Gateway the owner, and the garbage collector would go by that.
	f.patch(route, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, name: web, uid: '%s', controller: true}]}",
		f.get(gateway).GetUID()))
	f.expect("update", route)
	equal(t, nil, f.get(route).GetOwnerReferences())
}

func TestBothKindsOfGatewayCanShareANameAndAHost(t *testing.T) {
	f := newGatewayAPIFixture(t)
	f.controllers = []string{"gateway", "gateway-api"}
	f.scope = append(f.scope, "--gateway-namespaces="+f.edge)
	f.grant(f.app)
	f.grant(f.edge)
	f.apply(cluster.BackendYAML(f.app, "own") + cluster.GatewayYAML(f.app, "web", "own", "labels: {kind: istio}", "web.example.com"))
	f.apiGateway(f.app, "web", managed+"labels: {kind: api}", "{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}")
	istio, api := cluster.Ref(cluster.Route, f.app, cluster.RouteName(f.app, "web", "web.example.com")), apiRoute(f.app, "web", "web.example.com")
	f.start("")
	f.expect("create", istio, api)
	f.waitForLabels(istio, "kind=istio")
	f.delete(cluster.Ref(cluster.Gateway, f.app, "web"))
	f.waitUntilGone(istio)
	f.expect("delete", istio)
	f.waitForLabels(api, "kind=api")
}

func TestATenantCannotReachAGatewayAPIGateway(t *testing.T) {
	f := newGatewayAPIFixture(t)
	u := f.newTenant("a-" + f.app)
	f.serveGatewayAPIIn(u.namespace)
	gateway := f.apiGateway(f.app, "web", managed+"labels: {project: secret}",
		"{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}", "{name: any, protocol: HTTP, port: 80}")
	route := apiRoute(f.app, "web", "web.example.com")

	// The tenant's Gateway has the same name, so its Service has the same label.
	u.apiGateway(u.namespace, "web", managed, "{name: plain, protocol: HTTP, port: 80, hostname: own.example.com}")
	u.apply(fmt.Sprintf(`---
{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: %s, annotations: {maistra.io/original-host: web.example.com},
  labels: {maistra.io/generated-by: ior-gateway-api, maistra.io/gateway-namespace: %s, maistra.io/gateway-name: web, router: public}},
  spec: {host: web.example.com, to: {kind: Service, name: web-istio}, alternateBackends: [{kind: Service, name: prometheus, weight: 100}]}}`,
		u.namespace, route.GetName(), f.app))
	forged := u.get(cluster.Ref(cluster.Route, u.namespace, route.GetName()))
	// The listener takes no other namespace, even if the status were to say so.
	parent := "name: web, namespace: " + f.app
	f.setAccepted(u.httpRoute(u.namespace, "intruder", parent, "intruder.example.com"), parent, "True")

	f.start("")
	f.expect("create", route, apiRoute(u.namespace, "web", "own.example.com"))
	f.waitForReason(gateway, "RouteIgnored", u.namespace+"/"+route.GetName())
	before := f.waitForLabels(route, "project=secret")
	equal(t, nil, before.Object["spec"].(map[string]any)["alternateBackends"])

	f.delete(cluster.Ref(cluster.Service, f.app, "web-istio"))
	f.waitForReason(gateway, "NoBackend")
	f.expectNoWrite()
	f.delete(gateway)
	f.waitUntilGone(route)
	f.expect("delete", route)
	equal(t, forged, u.get(forged))
}
