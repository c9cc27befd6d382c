package controller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestTheBackendIsStable(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), service("istio-system", "a-headless", "clusterIP: None, "+usualPorts),
			"apiVersion: v1\nkind: Service\nmetadata: {namespace: istio-system, name: a-no-selector}\nspec: {"+usualPorts+"}")
		f.start()
		f.Expect(create(host))
		for edit := 1; edit <= 40; edit++ {
			f.Apply(gw(fmt.Sprintf("labels: {edit: e%d}", edit), http(host)))
			f.Expect(update(host))
			f.expectField(host, "spec.to.name", "istio-ingressgateway")
			if edit%8 == 0 {
				f.restart()
				f.Expect()
			}
		}
		// Even one that would win for a new Route does not displace it.
		f.Apply(service("istio-system", "a-better-one", usualPorts))
		f.Expect()
	})
}

func TestChoiceOfBackendAndPort(t *testing.T) {
	for name, c := range map[string]struct {
		services map[string]string
		to, port string
	}{
		"the port name first": {map[string]string{"a": "ports: [{name: web, port: 80}]", "b": "clusterIP: None, " + usualPorts}, "b", "http2"},
		"then not headless":   {map[string]string{"a": "clusterIP: None, " + usualPorts, "b": usualPorts}, "b", "http2"},
		"then name order":     {map[string]string{"b": usualPorts, "a": usualPorts}, "a", "http2"},
		"port by number":      {map[string]string{"a": "ports: [{name: status, port: 15021}, {name: web, port: 80}]"}, "a", "web"},
		"port with no name":   {map[string]string{"a": "ports: [{port: 80, targetPort: 8080}]"}, "a", "8080"},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t, gw("", http(host)))
			f.Delete("Service", "istio-system", "istio-ingressgateway")
			for name, spec := range c.services {
				f.Apply(service("istio-system", name, spec))
			}
			f.start()
			f.Expect(create(host))
			f.expectField(host, "spec.to.name", c.to)
			f.expectField(host, "spec.port.targetPort", c.port)
			f.ExpectEvents()
		})
	}
}

func TestAGatewayMayPrecedeItsBackend(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)))
		f.Delete("Service", "istio-system", "istio-ingressgateway")
		f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
		f.start()
		f.ExpectEvents(warning("NoBackend"))
		f.Apply(service("istio-system", "late", usualPorts))
		f.Expect()
		f.Apply(pod("istio-system", "late", "istio: ingressgateway"))
		f.Expect(create(host))
		f.ExpectEvents()
	})
}

func TestLabelsFollowWithoutABackend(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
		f.ExpectEvents(warning("NoBackend"))
		f.Delete("Service", "istio-system", "istio-ingressgateway")
		f.Expect()
		f.Apply(gw("labels: {team: b}", http(host, "b.example.com")))
		f.Expect(update(host))
		f.expectLabels(host, "team=b")
		f.expectField(host, "spec.to.name", "istio-ingressgateway")
	})
}

func TestAnEmptySelectorGivesNoRoute(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, strings.Replace(gw("", http(host)), "istio: ingressgateway", "", 1))
		f.start()
		f.ExpectEvents(warning("NoBackend"))
		f.Expect()
	})
}

func TestABackendThatIsGoneIsReplacedInPlace(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(service("istio-system", "second", usualPorts))
		f.Delete("Service", "istio-system", "istio-ingressgateway")
		f.skip(controller.Grace)
		f.Expect(getGateway, "get services istio-system/istio-ingressgateway", update(host))
		f.expectField(host, "spec.to.name", "second")
	})
}

func TestABackendElsewhereGetsItsRouteFirst(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), pod("edge", "p", "istio: edge"),
			strings.Replace(service("edge", "edge", usualPorts), "ingressgateway", "edge", 1))
		f.trusted = []string{"istio-system", "edge"}
		f.start()
		f.Expect(create(host))

		f.Apply(strings.Replace(gw("", http(host)), "ingressgateway", "edge", 1))
		f.Expect(getGateway, "get services istio-system/istio-ingressgateway", getRoute, "create routes edge/"+nameOf(host), remove(host))
	})
}

func TestTheOldRouteStaysIfItsReplacementIsRefused(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), pod("edge", "p", "istio: edge"),
			strings.Replace(service("edge", "edge", usualPorts), "ingressgateway", "edge", 1))
		f.trusted = []string{"istio-system", "edge"}
		f.start()
		f.Expect(create(host))
		f.Fail("create", forbidden)
		f.Apply(strings.Replace(gw("", http(host)), "ingressgateway", "edge", 1))
		f.Expect(getGateway, "get services istio-system/istio-ingressgateway", getRoute, "create routes edge/"+nameOf(host))
		f.ExpectEvents(warning("RouteRefused"))
	})
}

func TestAPodMissingFromTheCacheMovesNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		// By the cache, the Route's Service comes to have a Pod of another kind and none of the gateway's.
		f.Apply(strings.Replace(service("istio-system", "istio-ingressgateway", usualPorts), "istio: ingressgateway", "app: istio-ingressgateway", 1))
		f.Apply(pod("istio-system", "another-kind", "app: istio-ingressgateway"))
		f.Apply(pod("istio-system", "second", "istio: ingressgateway") + "---\n" + service("istio-system", "second", usualPorts))
		f.Apply(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "istio-system", "name": "next",
		"annotations": {"` + fakeapi.Unseen + `": "yes"}, "labels": {"app": "istio-ingressgateway", "istio": "ingressgateway"}}}`)
		f.Expect()
		f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
		proof := []string{getGateway, "get services istio-system/istio-ingressgateway", "list pods istio-system"}
		equal(t, append(proof, proof...), f.Calls(2 * len(proof))[:2*len(proof)])
		f.ExpectMetric(1, "ior_route_writes_total")
	})
}

func TestALookAlikeGetsNothingWhileTheGatewayRestarts(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(pod("tenant", "p", "istio: ingressgateway") + "---\n" + service("tenant", "a", usualPorts))
		f.Expect()
		f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
		f.ExpectEvents(warning("BackendAmbiguous"))
		f.Apply(gw("", http(host, "b.example.com")))
		f.Expect()
		f.Apply(pod("istio-system", "next", "app: istio-ingressgateway, istio: ingressgateway"))
		f.Expect(create("b.example.com"))
	})
}

func TestGatewayNamespacesAreTheOnlyTrustedOnes(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), pod("edge", "p", "istio: ingressgateway"), service("edge", "edge", usualPorts))
		f.trusted = []string{"edge"}
		f.start()
		f.Expect("create routes edge/" + nameOf(host))
	})
}

func TestOtherPodsCauseNoReconcile(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		before := f.Metric("ior_reconcile_duration_seconds")
		f.Apply(pod("app", "web", "app: web"))
		f.Apply(pod("app", "web", "app: shop"))
		f.Delete("Pod", "app", "web")
		// Nor does one more replica of the ingress gateway.
		f.Apply(pod("istio-system", "second", "app: istio-ingressgateway, istio: ingressgateway"))
		f.Expect()
		equal(t, before, f.Metric("ior_reconcile_duration_seconds"))
	})
}
