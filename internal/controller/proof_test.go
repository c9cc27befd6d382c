package controller_test

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

var forbidden = apierrors.NewForbidden(route.Resource.GroupResource(), "", errors.New("no"))

func TestDeletesAfterALiveRead(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(gw("", http("b.example.com")))
		f.Expect(getRoute, create("b.example.com"))
		f.skip(controller.Grace)
		f.Expect(getGateway, remove(host))
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace)
		f.Expect(getGateway, remove("b.example.com"))
	})
}

func TestDeletesForAGatewayThatVanishedWhileDown(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.stop()
		f.Delete("Gateway", "app", "gw")
		f.start()
		f.skip(controller.Grace)
		f.Expect(getGateway, remove(host))
	})
}

func TestAnAPIErrorIsNoProof(t *testing.T) {
	for name, err := range map[string]error{
		"500":                  apierrors.NewInternalError(errors.New("etcd is down")),
		"404 for the resource": apierrors.NewNotFound(schema.GroupResource{}, ""),
		"404 from a proxy":     apierrors.NewGenericServerResponse(404, "GET", gateway.IstioResource.GroupResource(), "gw", "not found", 0, true),
	} {
		err := err
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := running(t, "")
			heal := f.Fail("get gateways", err)
			f.Delete("Gateway", "app", "gw")
			f.skip(controller.Grace)
			for _, call := range f.Calls(2) {
				equal(t, getGateway, call)
			}
			heal()
			equal(t, true, fakeapi.Eventually(func() bool { return len(f.List("Route")) == 0 }))
		})
	}
}

func TestACacheMissIsNoProof(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const unseen = "annotations: {" + fakeapi.Unseen + ": 'yes'}"
		f := running(t, "")
		f.resign()
		f.Delete("Gateway", "app", "gw")
		f.Apply(gw(unseen, http(host)))
		f.Expect()
		f.Lead(f.controller.Run)
		f.skip(controller.Grace)
		f.Expect(getGateway)

		// The Gateway's events never came, so only looking again shows that it is gone.
		f.Delete("Gateway", "app", "gw")
		f.edit(host, "metadata: {labels: {poke: p}}")
		f.Expect(getGateway, remove(host))
	})
}

func TestAStaleGatewayLosesNoHost(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.resign()
		f.Apply(gw(""))
		f.Apply(gw("annotations: {"+fakeapi.Unseen+": 'yes'}", http(host)))
		f.Expect()
		f.Lead(f.controller.Run)
		f.skip(controller.Grace)
		for _, call := range f.Calls(2) {
			equal(t, getGateway, call)
		}
	})
}

func TestARouteThatIsNotOursIsNeverTouched(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host, "b.example.com")), "apiVersion: route.openshift.io/v1\nkind: Route\nmetadata: {namespace: istio-system, name: "+
			nameOf(host)+", labels: {maistra.io/gateway-name: gw, maistra.io/gateway-namespace: app}}")
		f.start()
		f.Expect(create("b.example.com"))
		f.ExpectEvents(warning("NameTaken"))
		f.Delete("Route", "istio-system", nameOf(host))
		f.Expect(create(host))

		f.edit(host, "metadata: {labels: {maistra.io/generated-by: null}}")
		f.ExpectEvents("patch") // the same Event, counted again
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace)
		f.Expect(getGateway, remove("b.example.com"))
	})
}

func TestTwoGatewaysThatWantOneName(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		contested := "routes istio-system/a-b-c" + strings.TrimPrefix(nameOf(host), "app-gw")
		f := newFixture(t, named("a/b-c", http(host)))
		f.start()
		f.Expect("create " + contested)
		f.Apply(named("a-b/c", http(host)))
		f.ExpectEvents("Warning HostOwned Gateway a-b/c")
		f.Delete("Gateway", "a", "b-c")
		f.skip(controller.Grace)
		f.Expect("get gateways a-b/c", "get gateways a/b-c", "get "+contested, "update "+contested)
	})
}

func TestARefusalIsNotRetriedHot(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host, "b.example.com")))
		heal := f.Fail(create(host), forbidden)
		f.start()
		f.Expect(create(host), create("b.example.com"))
		f.ExpectEvents(warning("RouteRefused"))
		f.edit("b.example.com", "metadata: {labels: {poke: p}}")
		f.Expect()
		f.ExpectMetric(1, "ior_route_writes_total", "create", "refused")

		heal()
		f.Expect(create(host))
	})
}

func TestAFailedWriteIsRetried(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		heal := f.Fail("update", apierrors.NewInternalError(errors.New("etcd is down")))
		f.Apply(gw("labels: {team: a}", http(host)))
		equal(t, []string{update(host), update(host)}, f.Calls(2)[:2])
		heal()
		equal(t, true, fakeapi.Eventually(func() bool { return f.route(host).GetLabels()["team"] == "a" }))
	})
}

func TestTheLogServesWhereEventsAreForbidden(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Fail("create events", forbidden)
		f.Apply(gw("labels: {team: a}", https(host), http(host)))
		f.Expect(update(host))
		f.ExpectEvents(warning("ServerShadowed"))
		equal(t, 1, f.Logged("ServerShadowed"))
	})
}

func TestARouteThatIsBeingDeletedReturnsAfterwards(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [foregroundDeletion]}")
		f.Expect()
		f.Delete("Route", "istio-system", nameOf(host))
		f.Expect(create(host))
	})
}

func TestLeadershipLostAndRegained(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		f.ExpectMetric(1, "ior_leader")
		f.resign()
		f.ExpectMetric(0, "ior_leader")
		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect()

		f.Lead(f.controller.Run)
		f.Expect(update(host))
		f.Apply(gw("labels: {team: c}", http(host)))
		f.Expect(update(host))
		f.expectLabels(host, "team=c")
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace)
		f.Expect(getGateway, remove(host))
	})
}
