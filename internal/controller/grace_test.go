package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

const (
	guards   = "{metadata: {labels: {router: private}}, spec: {tls: {termination: edge, key: KEY}}}"
	rejected = `status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed}]}]}`
)

// named is gw for a Gateway of another name, as namespace/name.
func named(name string, servers ...string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return strings.Replace(gw("", servers...), "namespace: app, name: gw", "namespace: "+namespace+", name: "+name, 1)
}

// routeOf names the Route that such a Gateway makes for host.
func routeOf(name string) string {
	return strings.Replace(name, "/", "-", 1) + strings.TrimPrefix(nameOf(host), "app-gw")
}

func (f *fixture) reject(name string) {
	r := f.Get("Route", "istio-system", name)
	merge(r.Object, parse(f.t, rejected))
	f.Put(r)
}

func TestAGatewayThatReturnsWithinTheGraceCausesNoWrite(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace / 2)
		f.Apply(gw("", http(host)))
		f.skip(controller.Grace)

		// The next deletion has a whole grace of its own.
		f.Delete("Gateway", "app", "gw")
		f.skip(controller.Grace / 2)
		f.skip(controller.Grace / 2)
		f.Expect(getGateway, remove(host))
	})
}

func TestAServiceThatReturnsWithinTheGraceKeepsItsRoutes(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(service("istio-system", "second", usualPorts))
		f.Delete("Service", "istio-system", "istio-ingressgateway")
		f.skip(controller.Grace / 2)
		f.Apply(service("istio-system", "istio-ingressgateway", usualPorts))
		f.skip(controller.Grace)
		f.Expect()
	})
}

func TestARouteThatIsPointedAtNoServiceIsRepairedAtOnce(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "spec: {to: {name: nothing}}")
		f.Expect(getGateway, "get services istio-system/nothing", update(host))
	})
}

func TestARenamedGatewayTakesOverTheRoute(t *testing.T) {
	for _, newFirst := range []bool{false, true} {
		newFirst := newFirst
		fakeapi.Subtest(t, fmt.Sprint("the new one first: ", newFirst), func(t *testing.T) {
			f := running(t, "")
			f.edit(host, guards)
			f.Expect()
			uid, calls := f.route(host).GetUID(), []string{"get gateways app/new", getGateway, update(host)}
			if newFirst {
				f.Apply(named("app/new", http(host)))
				f.Expect(getRoute, "create routes istio-system/"+routeOf("app/new"))
				f.reject(routeOf("app/new"))
				f.Expect()
				f.Delete("Gateway", "app", "gw")
				calls = append(calls, "delete routes istio-system/"+routeOf("app/new"))
			} else {
				f.Delete("Gateway", "app", "gw")
				f.Expect()
				f.Apply(named("app/new", http(host)))
			}
			f.Expect(calls...)
			f.skip(controller.Grace)
			f.Expect()
			equal(t, uid, f.route(host).GetUID())
			equal(t, "new", f.route(host).GetLabels()["maistra.io/gateway-name"])
			f.expectField(host, "spec.tls.key", "KEY")

			// The old Gateway can have the host again, though the name of its Route is in use.
			f.Apply(gw("", http(host)))
			f.Expect(getRoute, create(host+"#1"))
			f.expectLabels(host+"#1", "router=private")
		})
	}
}

func TestLabelsFollowWhileADeletionIsUnproven(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {router: public}")
		f.Fail("get gateways", forbidden)
		f.Apply(gw("labels: {router: public}"))
		f.skip(controller.Grace)
		f.Calls(1)
		f.Apply(gw("labels: {team: a}"))
		equal(t, true, fakeapi.Eventually(func() bool { return f.route(host).GetLabels()["team"] == "a" }))
		f.expectLabels(host, "team=a")
	})
}

func TestARouteWithoutItsGatewayIsLeftUntilItIsFiveMinutesOld(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.stop()
		f.Delete("Gateway", "app", "gw")
		f.edit(host, "metadata: {creationTimestamp: '"+time.Now().UTC().Add(-time.Minute).Format(time.RFC3339)+"'}")
		f.start()
		f.skip(3 * time.Minute)
		f.skip(time.Minute)
		f.Expect(getGateway, remove(host))
	})
}

func TestARouteThatWaitsForTheHostEndsTheGrace(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Apply(pod("other", "own", "istio: ingressgateway"))
		f.Apply(service("other", "own", usualPorts))
		f.Delete("Gateway", "app", "gw")
		f.Expect()
		f.Apply(named("other/gw", http(host)))
		f.Expect(getRoute, "create routes other/"+routeOf("other/gw"))

		// A router that allows wildcards looks at a rejected Route again only when that changes.
		r := f.Get("Route", "other", routeOf("other/gw"))
		merge(r.Object, parse(t, rejected))
		f.Put(r)
		touch := "update routes other/" + routeOf("other/gw")
		f.Expect(getGateway, remove(host), touch, touch)
	})
}

func TestADeletionWaitsForTheStoreOnlySoLong(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Fail("create configmaps", apierrors.NewBadRequest("refused"))
		f.edit(host, guards)
		time.Sleep(10 * time.Second)
		f.ExpectEvents(warning("StoreFailed"))
		f.Delete("Gateway", "app", "gw")
		f.skip(2 * controller.Grace)
		f.skip(controller.Grace)
		f.Expect(getGateway, remove(host))
	})
}
