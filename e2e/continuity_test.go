package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestAHostPassesBetweenGatewaysInPlace(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	// Each takes the Gateway of a host, and returns the one that has the host in the end.
	type handover func(old *unstructured.Unstructured, host string) *unstructured.Unstructured
	add := func(name, host string) *unstructured.Unstructured {
		gateway, _ := g.gateway(name, "", host)
		g.settle()
		return gateway
	}
	remove := func(gateway *unstructured.Unstructured) {
		g.delete(gateway)
		g.settle()
	}
	handovers := map[string]handover{
		"recreated": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			remove(old)
			return add(old.GetName(), host)
		},
		"deleted-first": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			remove(old)
			return add(old.GetName()+"-2", host)
		},
		"created-first": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			defer remove(old)
			return add(old.GetName()+"-2", host)
		},
		"split-off-first": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			g.gateway(old.GetName(), "", host, "stays."+host)
			add(old.GetName(), "stays."+host)
			return add(old.GetName()+"-2", host)
		},
		"split-off-last": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			g.gateway(old.GetName(), "", host, "stays."+host)
			defer add(old.GetName(), "stays."+host)
			return add(old.GetName()+"-2", host)
		},
		"there-and-back": func(old *unstructured.Unstructured, host string) *unstructured.Unstructured {
			remove(old)
			between := add(old.GetName()+"-2", host)
			g.waitForOnlyRoute(between, host)
			defer remove(between)
			return add(old.GetName(), host)
		},
	}
	heirs := map[*unstructured.Unstructured]*unstructured.Unstructured{}
	for name, pass := range handovers {
		old, route := g.guardedGateway(name)
		heirs[route] = pass(old, name+".example.com")
	}

	g.outlastGrace()
	for route, heir := range heirs {
		host := cluster.Field(route, "spec.host")
		g.expectSameRoute(heir, route)
		g.expectProtection(host, unprotected, fullyProtected)
		g.expectNoGap(host)
	}
	// Under whatever name, it is the new Gateway's Route, to a new process too.
	g.writes()
	g.start("")
	g.expectNoWrite()
	for route, heir := range heirs {
		g.label(heir, "team: heirs")
		g.waitForLabels(route, "router=private,team=heirs")
	}
}

func TestAGatewayThatIsRenamedWhileNoControllerRunsKeepsItsRoute(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	old, route := g.guardedGateway("web")
	g.must(g.ior.Stop())
	g.delete(old)
	renamed, _ := g.gateway("renamed", "", "web.example.com")
	g.start("")
	g.expectSameRoute(renamed, route)
	g.expectProtection("web.example.com", unprotected, fullyProtected)
}

// A router that allows wildcards does not look again at a Route that it has rejected, until that is written.
func TestARejectedRouteIsServedOnceItsHostIsFree(t *testing.T) {
	const host = "web.example.com"
	g := newGuarded(t)
	// Within one namespace of Routes, the host would pass in place.
	g.apply(cluster.BackendYAML(g.app, "own") + cluster.GatewayYAML(g.app, "web", "own", "", host))
	old, oldRoute := cluster.Ref(cluster.Gateway, g.app, "web"), cluster.Ref(cluster.Route, g.app, cluster.RouteName(g.app, "web", host))
	g.start("")
	g.admit(g.waitForLabels(oldRoute, ""), g.public)
	moved := g.otherGateway("web", "", host)
	waiting := g.waitForLabels(cluster.Ref(cluster.Route, g.edge, cluster.RouteName(g.other, "web", host)), "")
	g.patchStatus(waiting, "{ingress: [{routerName: "+g.public+", conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed}]}]}")
	g.waitForReason(moved, "RouteNotAdmitted")

	g.writes()
	g.delete(old)
	g.waitUntilGone(oldRoute)
	equal(t, []string{"delete " + oldRoute.GetName(), "update " + waiting.GetName()}, slices.Compact(g.writes()))
	g.expectSameRoute(moved, waiting)
}

// serviceYAML writes a Service for the Pods labelled istio=<istio>, with one port.
func serviceYAML(namespace, name, istio, port string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {selector: {istio: %s}, ports: [{%s}]}}\n",
		namespace, name, istio, port)
}

func TestARouteLeavesAMissingServiceOnlyForOneThatCanServeIt(t *testing.T) {
	g := newGuarded(t)
	// Each Gateway selects an ingress gateway of the same name, with a Service of that name.
	routes := map[string]*unstructured.Unstructured{}
	for name, namespace := range map[string]string{"blinks": g.edge, "metrics": g.edge, "spare": g.edge, "own": g.app} {
		g.apply(cluster.PodYAML(namespace, name, "istio: "+name) + cluster.ServiceYAML(namespace, name, name))
		routes[name] = cluster.Ref(cluster.Route, namespace, cluster.RouteName(g.app, name, name+".example.com"))
		g.apply(cluster.GatewayYAML(g.app, name, name, "", name+".example.com"))
	}
	g.start("")
	for name, route := range routes {
		g.waitForField(route, "spec.to.name", name)
	}
	g.apply(cluster.ServiceYAML(g.edge, "blinks-2", "blinks") + cluster.ServiceYAML(g.edge, "spare-2", "spare") +
		serviceYAML(g.edge, "metrics-2", "metrics", "name: http-envoy-prom, port: 15090") +
		cluster.PodYAML(g.edge, "shared", "istio: own") + cluster.ServiceYAML(g.edge, "shared", "own"))
	g.writes()

	for name, route := range routes {
		g.delete(cluster.Ref(cluster.Service, route.GetNamespace(), name))
	}
	g.settle()
	g.apply(cluster.ServiceYAML(g.edge, "blinks", "blinks"))
	g.outlastGrace()
	g.waitForReason(cluster.Ref(cluster.Gateway, g.app, "metrics"), "NoBackend")
	g.waitForField(routes["spare"], "spec.to.name", "spare-2")
	g.expect("update", routes["spare"])
}

func TestARouteLeavesAServiceThatCannotServeIt(t *testing.T) {
	g := newGuarded(t)
	_, route := g.gateway("web", "", "web.example.com")
	g.start("")
	before := g.waitForLabels(route, "")
	g.apply(cluster.ServiceYAML(g.edge, "spare", "ingressgateway") +
		serviceYAML(g.edge, "istio-ingressgateway", "ingressgateway", "name: http-envoy-prom, port: 15090"))
	equal(t, before.GetUID(), g.waitForField(route, "spec.to.name", "spare").GetUID())
}

func TestLabelsFollowOnARouteWhoseDeletionIsUnproven(t *testing.T) {
	g := newGuarded(t)
	web, dropped := g.gateway("web", "labels: {router: public}", "dropped.example.com", "kept.example.com")
	g.start("")
	g.waitForLabels(dropped, "router=public")
	g.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Resource == "gateways" && call.Verb == "get" {
			return http.StatusInternalServerError
		}
		return cluster.Pass
	})
	g.gateway("web", "labels: {router: private}", "kept.example.com")
	g.waitForLabels(dropped, "router=private")

	// The grace ends, and the proof cannot be had.
	g.takeCalls()
	g.eventually(func() error {
		if !slices.ContainsFunc(g.takeCalls(), func(call cluster.Call) bool { return call.Resource == "gateways" && call.Verb == "get" }) {
			return errors.New("the Gateway has not been read")
		}
		return nil
	})
	g.label(web, "team: a")
	g.waitForLabels(dropped, "router=private,team=a")
	g.setIntercept(nil)
	g.waitUntilGone(dropped)
}

func TestAYoungRouteWaitsForItsGatewayAcrossARestart(t *testing.T) {
	g := newGuarded(t)
	g.must(g.Create(t.Context(), "velero-server", g.stockRouteYAML("web.example.com", "web.example.com")))
	restored := g.get(g.route("web", "web.example.com"))
	g.start("")
	g.outlastGrace()
	g.expectNoWrite()
	web, _ := g.gateway("web", "labels: {team: a}", "web.example.com")
	g.expectSameRoute(web, restored)
	g.expectProtection("web.example.com", fullyProtected)
}
