package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// Listeners with no hostname, less their closing brace.
const (
	anyHTTP  = "{name: http, protocol: HTTP, port: 80"
	anyHTTPS = "{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}"
	anyTLS   = "{name: tls, protocol: TLS, port: 9443, tls: {mode: Passthrough}"
	fromAll  = ", allowedRoutes: {namespaces: {from: All}}}"
)

// web is the parentRef of the app's Gateway "web", or of one of its listeners.
func (f *fixture) web(listener ...string) string {
	return strings.Join(append([]string{"name: web, namespace: " + f.app}, listener...), ", sectionName: ")
}

// attach applies an accepted route for one host, and returns it.
func (a admin) attach(kind schema.GroupVersionKind, namespace, name, parentRef, host string) *unstructured.Unstructured {
	a.Helper()
	route := cluster.Ref(kind, namespace, name)
	a.apply(cluster.AttachmentYAML(route, parentRef, host))
	a.setAccepted(route, parentRef, "True")
	return route
}

func (f *fixture) allowListenerSets(from string) {
	f.Helper()
	f.patch(cluster.Ref(cluster.APIGateway, f.app, "web"), "spec: {allowedListeners: {namespaces: {from: "+from+"}}}")
}

// webRoutes returns the port and TLS of each Route of the Gateway "web", by its host.
func (f *fixture) webRoutes() map[string]string {
	f.Helper()
	found := map[string]string{}
	for _, name := range f.routesFor(f.app) {
		route := cluster.Ref(cluster.Route, f.app, strings.TrimPrefix(name, f.app+"/"))
		found[f.get(route).GetAnnotations()["maistra.io/original-host"]] = f.tlsOf(route)
	}
	return found
}

// expectPlanToAgree checks that `ior plan` finds nothing to do that the controller has left undone.
func (f *fixture) expectPlanToAgree() {
	f.Helper()
	p, err := f.Cluster.Run(f.proxy.Config(), "", slices.Concat([]string{cluster.IOR(), "plan", "--controllers=gateway-api"}, f.scope)...)
	f.must(err)
	f.must(p.Wait())
	f.contains(p.Log(), "0 to create, 0 to update, 0 to delete")
}

func TestGatewayAPIServesEveryKindOfAttachment(t *testing.T) {
	f := newGatewayAPIFixture(t)
	paid := ", allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {paid: " + f.app + "}}}}}"
	f.apiGateway(f.app, "web", managed, anyHTTP+fromAll, anyHTTPS+paid, anyTLS+fromAll)
	f.allowListenerSets("All")
	f.start("")

	f.attach(cluster.HTTPRoute, f.edge, "web", f.web(), "web.example.com")
	f.attach(cluster.GRPCRoute, f.edge, "rpc", f.web(), "*.rpc.example.com")
	f.attach(cluster.TLSRoute, f.edge, "stream", f.web(), "stream.example.com")
	set := cluster.Ref(cluster.ListenerSet, f.edge, "docs")
	f.apply(cluster.ListenerSetYAML(set, f.web(), anyHTTPS+", hostname: '*.docs.example.com'}"))
	f.attach(cluster.HTTPRoute, f.edge, "docs", "kind: ListenerSet, name: docs", "v1.docs.example.com")
	f.waitForHosts("web.example.com", "*.rpc.example.com", "stream.example.com")
	f.setAccepted(set, "", "True")
	f.waitForHosts("web.example.com", "*.rpc.example.com", "stream.example.com", "v1.docs.example.com")
	equal(t, map[string]string{
		"web.example.com": "port-80", "*.rpc.example.com": "port-80",
		"stream.example.com": "port-9443 passthrough", "v1.docs.example.com": "port-443 passthrough",
	}, f.webRoutes())
	equal(t, "Subdomain", cluster.Field(f.get(apiRoute(f.app, "web", "*.rpc.example.com")), "spec.wildcardPolicy"))
	f.expectPlanToAgree()

	f.label(cluster.Ref(cluster.Namespace, "", f.edge), "paid: "+f.app)
	f.waitForField(apiRoute(f.app, "web", "web.example.com"), "spec.tls.insecureEdgeTerminationPolicy", "Redirect")
	redirect := f.attach(cluster.HTTPRoute, f.app, "redirect", f.web("http"), "stream.example.com")
	f.patch(redirect, "spec: {hostnames: null, rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}")
	f.waitForField(apiRoute(f.app, "web", "v1.docs.example.com"), "spec.tls.insecureEdgeTerminationPolicy", "Redirect")

	f.allowListenerSets("Same")
	f.delete(cluster.Ref(cluster.GRPCRoute, f.edge, "rpc"))
	f.delete(cluster.Ref(cluster.TLSRoute, f.edge, "stream"))
	f.waitForHosts("web.example.com")
}

func TestAFlappingStatusChangesNoRoute(t *testing.T) {
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed, anyHTTP+"}", anyHTTPS+"}", anyTLS+"}")
	flapping := map[*unstructured.Unstructured]string{}
	attach := func(kind schema.GroupVersionKind, name, listener, host string) {
		flapping[f.attach(kind, f.app, name, f.web(listener), host)] = f.web(listener)
	}
	attach(cluster.HTTPRoute, "http", "http", "http.example.com")
	attach(cluster.GRPCRoute, "grpc", "https", "grpc.example.com")
	attach(cluster.TLSRoute, "tls", "tls", "tls.example.com")
	attach(cluster.HTTPRoute, "secure", "https", "both.example.com")
	f.attach(cluster.HTTPRoute, f.app, "plain", f.web("http"), "both.example.com")
	attach(cluster.HTTPRoute, "redirected", "http", "redirected.example.com")
	f.attach(cluster.TLSRoute, f.app, "steady", f.web("tls"), "redirected.example.com")
	swapped := f.attach(cluster.HTTPRoute, f.app, "swapped", f.web("https"), "swapped.example.com")
	f.attach(cluster.HTTPRoute, f.app, "swapped-plain", f.web("http"), "swapped.example.com")
	refused := f.attach(cluster.HTTPRoute, f.app, "refused", f.web("http"), "refused.example.com")
	f.start("")
	f.waitForHosts("http.example.com", "grpc.example.com", "tls.example.com", "both.example.com",
		"redirected.example.com", "swapped.example.com", "refused.example.com")
	equal(t, 7, len(f.writes()))
	before := f.webRoutes()

	for _, status := range []string{"", "True", "False", "Unknown", "True", ""} {
		for route, parent := range flapping {
			f.setAccepted(route, parent, status)
		}
		f.expectNoWrite()
	}
	f.delete(swapped)
	f.expectNoWrite()
	f.attach(cluster.GRPCRoute, f.app, "swapped", f.web("https"), "swapped.example.com")
	f.patchStatus(gateway, "{listeners: [{name: https, attachedRoutes: 0, conditions: "+cluster.ConditionYAML("Programmed", "False")+"}]}")
	f.attach(cluster.HTTPRoute, f.app, "late", f.web("https"), "late.example.com")
	f.waitForReason(gateway, "HostNotAccepted", `listener "https"`, "Programmed=False", "late.example.com")

	// This one outlasts the grace of all the others.
	f.setAccepted(refused, f.web("http"), "False")
	f.waitUntilGone(apiRoute(f.app, "web", "refused.example.com"))
	f.expect("delete", apiRoute(f.app, "web", "refused.example.com"))
	delete(before, "refused.example.com")
	equal(t, before, f.webRoutes())
	f.start("")
	f.expectNoWrite()
	f.expectPlanToAgree()
}

func TestHostsLeaveASharedListenerOnTheProofOfAFewPagedLists(t *testing.T) {
	const gateways = 8
	f := newGatewayAPIFixture(t)
	f.apiGateway(f.app, "web", managed, anyHTTP+fromAll)
	var routes []*unstructured.Unstructured
	for i := range gateways {
		name := fmt.Sprint("other", i)
		f.apiGateway(f.app, name, managed, anyHTTP+fromAll)
		routes = append(routes, f.attach(cluster.HTTPRoute, f.edge, name, "name: "+name+", namespace: "+f.app, name+".example.com"))
	}
	swapped := f.attach(cluster.HTTPRoute, f.edge, "swapped", f.web(), "swapped.example.com")
	f.start("")
	f.waitForField(apiRoute(f.app, "web", "swapped.example.com"), "spec.host", "swapped.example.com")
	equal(t, gateways+1, len(f.writes()))

	// The cache never learns of the GRPCRoute that takes the host over.
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Verb == "watch" && call.Resource == "grpcroutes" {
			return http.StatusTooManyRequests
		}
		return cluster.Pass
	})
	f.proxy.DropWatches()
	f.settle()
	f.attach(cluster.GRPCRoute, f.edge, "swapped", f.web(), "swapped.example.com")
	f.delete(swapped)
	f.settle()
	f.takeCalls()
	for _, route := range routes {
		f.delete(route)
	}
	f.waitForHosts("swapped.example.com")

	lists := 0
	for _, call := range f.takeCalls() {
		if call.Verb == "list" && call.Resource == "httproutes" && call.Namespace == f.edge {
			equal(t, true, call.Paged)
			lists++
		}
	}
	if lists == 0 || lists >= gateways {
		t.Errorf("%d hosts left on %d lists", gateways, lists)
	}
}

func TestAKindThatMayNotBeListedTakesNoHostAway(t *testing.T) {
	f := newGatewayAPIFixture(t)
	const named = "{name: named, protocol: HTTP, port: 80, hostname: named.example.org}"
	listeners := []string{anyHTTP + ", hostname: '*.example.com'}", anyHTTPS + ", hostname: '*.example.com'}"}
	gateway := f.apiGateway(f.app, "web", managed, append(listeners, named)...)
	grpc := f.attach(cluster.GRPCRoute, f.app, "rpc", f.web("https"), "rpc.example.com")
	f.attach(cluster.GRPCRoute, f.app, "both", f.web("https"), "both.example.com")
	f.attach(cluster.HTTPRoute, f.app, "both", f.web("http"), "both.example.com")
	f.start("")
	f.waitForHosts("rpc.example.com", "both.example.com", "named.example.org")
	equal(t, 3, len(f.writes()))

	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if slices.Contains([]string{"grpcroutes", "tlsroutes", "listenersets", "xlistenersets"}, call.Resource) {
			return http.StatusForbidden
		}
		return cluster.Pass
	})
	f.start("")
	f.waitForReason(gateway, "HostsUnknown", "rpc.example.com", "grpcroutes.gateway.networking.k8s.io")
	f.attach(cluster.HTTPRoute, f.app, "new", f.web("http"), "new.example.com")
	f.apiGateway(f.app, "web", managed, listeners...)
	f.waitForHosts("rpc.example.com", "both.example.com", "new.example.com")
	f.expectWrites("create "+apiRoute(f.app, "web", "new.example.com").GetName(), "delete "+apiRoute(f.app, "web", "named.example.org").GetName())
	f.expectPlanToAgree()

	f.delete(grpc)
	f.setIntercept(nil)
	f.waitUntilGone(apiRoute(f.app, "web", "rpc.example.com"))
}

func TestKindsThatArriveLateOrUnderOlderVersions(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{NoIstio: true, GatewayAPI: true})
	a.kubectl("", "apply", "-k", "../deploy/base")
	f := connect(a, "app", "edge", "app")
	f.controllers = []string{"gateway-api"}
	f.serveGatewayAPIIn(f.app)
	f.serveGatewayAPIIn(f.edge)
	f.apiGateway(f.app, "web", managed, anyHTTP+"}", anyTLS+fromAll)
	f.allowListenerSets("All")
	web := f.attach(cluster.HTTPRoute, f.app, "web", f.web(), "web.example.com")
	f.start("")
	f.waitForHosts("web.example.com")

	f.must(f.InstallExperimental())
	f.attach(cluster.AlphaTLSRoute, f.edge, "stream", f.web(), "stream.example.com")
	set := cluster.Ref(cluster.XListenerSet, f.edge, "docs")
	f.apply(cluster.ListenerSetYAML(set, f.web(), anyHTTPS+", hostname: docs.example.com}"))
	f.setAccepted(set, "", "True")
	// There are still no GRPCRoutes, so none can have this host.
	f.delete(web)
	f.waitForHosts("stream.example.com", "docs.example.com")
	f.expectPlanToAgree()
	if log := f.ior.Log(); strings.Contains(log, "grpcroutes") {
		t.Errorf("the log complains of a kind that is not installed:\n%s", log)
	}

	// Gateway API before 1.0 has no v1.
	f.attach(cluster.HTTPRoute, f.app, "old", f.web(), "old.example.com")
	f.waitForHosts("stream.example.com", "docs.example.com", "old.example.com")
	f.must(f.ior.Stop())
	route := apiRoute(f.app, "web", "old.example.com")
	f.delete(route)
	for _, resource := range []string{"gateways", "httproutes"} {
		f.kubectl("", "patch", "crd", resource+".gateway.networking.k8s.io", "--type=json",
			`--patch=[{"op": "replace", "path": "/spec/versions/0/served", "value": false}]`)
	}
	f.eventually(func() error {
		if _, err := f.List(f.Context(), cluster.HTTPRoute, f.app); err == nil {
			return fmt.Errorf("%s is still served", cluster.HTTPRoute)
		}
		return nil
	})
	f.start("")
	f.waitForField(route, "spec.host", "old.example.com")
	f.expectPlanToAgree()
}

func TestNoKindOfAttachmentLetsATenantIn(t *testing.T) {
	f := newGatewayAPIFixture(t)
	const chosen = ", allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {chosen: 'true'}}}}}"
	f.apiGateway(f.app, "web", managed, anyHTTP+"}", anyHTTPS+chosen, anyTLS+"}")
	f.allowListenerSets("Same")
	f.attach(cluster.HTTPRoute, f.app, "web", f.web("http"), "web.example.com")
	f.start("")
	f.expect("create", apiRoute(f.app, "web", "web.example.com"))

	// Each has a forged status. Some ask for a new host, and some for TLS on the owner's.
	for i, host := range []string{"intruder.example.com", "web.example.com", "*.example.com"} {
		name := fmt.Sprint("intruder", i)
		for _, kind := range []schema.GroupVersionKind{cluster.HTTPRoute, cluster.GRPCRoute, cluster.TLSRoute} {
			f.attach(kind, f.edge, name, f.web(), host)
		}
		set := cluster.Ref(cluster.ListenerSet, f.edge, name)
		f.apply(cluster.ListenerSetYAML(set, f.web(), anyHTTPS+", hostname: '"+host+"'}"))
		f.setAccepted(set, "", "True")
		f.attach(cluster.HTTPRoute, f.edge, name+"-on-set", "kind: ListenerSet, name: "+name, host)
	}
	// Each kind has a watch of its own, so each needs its own barrier.
	hosts := []string{"web.example.com", "set.example.com"}
	for _, kind := range []schema.GroupVersionKind{cluster.HTTPRoute, cluster.GRPCRoute, cluster.TLSRoute} {
		hosts = append(hosts, strings.ToLower(kind.Kind)+".example.com")
		f.attach(kind, f.app, "own", f.web(), hosts[len(hosts)-1])
	}
	set := cluster.Ref(cluster.ListenerSet, f.app, "own")
	f.apply(cluster.ListenerSetYAML(set, f.web(), anyHTTP+", hostname: set.example.com}"))
	f.setAccepted(set, "", "True")
	f.waitForHosts(hosts...)
	equal(t, len(hosts)-1, len(f.writes()))
	equal(t, "port-80", f.webRoutes()["web.example.com"])
	equal(t, nil, f.events(cluster.Ref(cluster.APIGateway, f.app, "web"), "HostNotAccepted"))
}

func TestGatewayAPIFollowsSpecAddresses(t *testing.T) {
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed, anyHTTPS+", hostname: web.example.com}")
	route := apiRoute(f.app, "web", "web.example.com")
	f.start("")
	f.expect("create", route)

	f.patch(gateway, "spec: {addresses: [{type: Hostname, value: istio-ingressgateway."+f.edge+".svc.cluster.local}]}")
	f.expectNoWrite()
	f.patch(gateway, "spec: {addresses: [{type: Hostname, value: istio-own."+f.app+".svc.cluster.local}]}")
	f.expectNoWrite()
	f.apply(cluster.ServiceYAML(f.app, "istio-own", "own"))
	f.waitForField(route, "spec.to.name", "istio-own")
	f.expect("update", route)
	equal(t, "https passthrough", f.tlsOf(route))
	f.expectPlanToAgree()
}

func TestATenantOnASharedListenerCannotRedirectTheOwnersHost(t *testing.T) {
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed, anyHTTP+"}", anyHTTPS+fromAll, anyTLS+fromAll)
	f.attach(cluster.HTTPRoute, f.app, "web", f.web("http"), "web.example.com")
	f.start("")
	f.waitForHosts("web.example.com")
	f.takeCalls()

	f.attach(cluster.GRPCRoute, f.edge, "web", f.web(), "web.example.com")
	f.waitForReason(gateway, "ServerShadowed", `listener "https"`)
	f.attach(cluster.TLSRoute, f.edge, "web", f.web(), "web.example.com")
	f.waitForReason(gateway, "ServerShadowed", `listener "tls"`)
	f.expectNoWrite()
}
