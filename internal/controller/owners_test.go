package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestAHostPassesToAnotherTeamInPlaceAfterTheGrace(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {router: private}")
		uid := f.route(host).GetUID()
		f.Apply(named("other/gw", http(host)))
		f.ExpectEvents("Warning HostOwned Gateway other/gw")

		// The owner may be about to return.
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace / 2)
		f.Apply(gw("labels: {router: private}", http(host)))
		f.skip(2 * controller.Grace)

		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace)
		f.Expect("get gateways other/gw", getGateway, getRoute, update(host))
		f.skip(2 * controller.Grace)
		equal(t, uid, f.route(host).GetUID())
		equal(t, "other", f.route(host).GetLabels()["maistra.io/gateway-namespace"])
		f.expectLabels(host, "")
	})
}

func TestADeletedRouteReturnsToItsOwnerBeforeARivalGetsTheHost(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(named("a/first", http(host)))
		f.Expect()
		heal := f.Fail("create routes", forbidden)
		f.Delete("Route", "istio-system", nameOf(host))
		time.Sleep(time.Minute)
		heal()
		time.Sleep(10 * time.Minute)
		equal(t, 1, len(f.List("Route")))
		f.route(host)
	})
}

func TestAHostIsFreeOnceAnOlderRivalWithoutARouteHasLeftTheMesh(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		// The rival's allowlist keeps it from getting a Route.
		rival := gw("annotations: {haproxy.router.openshift.io/ip_allowlist: office}", http(host))
		f := newFixture(t, strings.Replace(rival, "namespace: app", "namespace: a", 1), gw("", http(host)),
			namespace("istio-system", "one"), namespace("app", "one"), namespace("a", "one"))
		f.discovery = true
		f.start()
		f.scope.SetSelectors([]labels.Selector{labels.Set{"mesh": "one"}.AsSelector()})
		f.skip(time.Minute)

		f.Apply(namespace("a", "two"))
		f.Expect(create(host))
	})
}

func TestOfGatewaysThatComeAtOnceOnlyOneGetsTheHost(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t)
		f.workers = 8
		f.start()
		// Each comes while the Route of the first is on its way, and would be the older by its name.
		f.Delay("create routes istio-system/"+routeOf("n9/gw"), func() { time.Sleep(100 * time.Millisecond) })
		for i := 9; i > 5; i-- {
			f.Apply(named(fmt.Sprintf("n%d/gw", i), http(host)))
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		equal(t, 1, len(f.List("Route")))
	})
}

func TestARenamedHostIsHeldUntilItHasTheSameGuards(t *testing.T) {
	const renamed, list = "renamed.example.com", "annotations: {" + allowlist + ": 10.0.0.0/8}"
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "metadata: {"+list+"}")
		f.Expect(update(host))
		f.Apply(gw(""))
		time.Sleep(2 * controller.Grace)
		f.restart()
		f.Apply(gw("", http(renamed)))
		f.ExpectEvents(warning("ExposureHeld"))
		equal(t, 0, len(f.List("Route")))

		f.Apply(gw(list, http(renamed)))
		time.Sleep(time.Second)
		equal(t, "10.0.0.0/8", f.route(renamed).GetAnnotations()[allowlist])
	})
}

func TestAStandbyBringsBackAGuardThatNoLeaderSaw(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.resign()
		f.edit(host, "metadata: {labels: {router: private}}")
		time.Sleep(time.Second)
		f.Delete("Route", "istio-system", nameOf(host))
		f.skip(time.Minute)
		f.Lead(f.controller.Run)
		f.Expect(create(host))
		f.expectLabels(host, "router=private")
	})
}

func TestAGuardedHostHearsOfADoorThatComesAndGoes(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "annotations: {"+allowlist+": 10.0.0.0/8}")
		f.Apply("{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: istio-system, name: api}, " +
			"spec: {host: " + host + ", path: /api, to: {name: istio-ingressgateway}, port: {targetPort: http2}}}")
		f.ExpectEvents(warning("SideDoor"))
		f.ExpectMetric(1, "ior_warnings", "gateway", "SideDoor")
		f.Delete("Route", "istio-system", "api")
		f.ExpectMetric(0, "ior_warnings", "gateway", "SideDoor")
	})
}
