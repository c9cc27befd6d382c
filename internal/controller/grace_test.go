package controller_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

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

func TestARouteThatWaitsForTheHostEndsTheGrace(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.Delete("Gateway", "app", "gw")
		f.Expect()
		f.Apply(named("other/gw", http(host)))
		f.Expect(getRoute, "create routes istio-system/"+routeOf("other/gw"))

		// A router that allows wildcards looks at a rejected Route again only when that changes.
		f.reject(routeOf("other/gw"))
		f.Expect(getGateway, remove(host), "update routes istio-system/"+routeOf("other/gw"))
	})
}

func TestAHostThatIsAddedLaterInheritsNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, guards)
		f.Expect()
		f.Apply(gw("", http("renamed.example.com")))
		f.Expect(getRoute, create("renamed.example.com"))
		f.expectField("renamed.example.com", "spec.tls", "{termination: edge}")
		f.Apply(gw("", http("renamed.example.com", "added.example.com")))
		f.Expect(getRoute, create("added.example.com"))
		f.expectField("added.example.com", "spec.tls", "null")
	})
}

func TestARenamedHostThatHasToWaitForItsRouteStillGetsTheGuards(t *testing.T) {
	const renamed = "renamed.example.com"
	for name, meanwhile := range map[string]func(*fixture){
		"for longer than the grace": func(*fixture) { time.Sleep(2 * controller.Grace) },
		"across a restart": func(f *fixture) {
			time.Sleep(2 * controller.Grace)
			f.restart()
			time.Sleep(2 * time.Hour)
		},
		"and is renamed again within the grace": func(f *fixture) { f.Apply(gw("", http("between.example.com"))) },
	} {
		for cause, obstruct := range map[string]func(*fixture){
			"for a typo": func(f *fixture) { f.Apply(gw("", http("re_named.example.com"))) },
			"for a Pod": func(f *fixture) {
				f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
				time.Sleep(time.Second)
				f.Apply(gw("", http(renamed)))
			},
		} {
			meanwhile, obstruct := meanwhile, obstruct
			fakeapi.Subtest(t, cause+" "+name, func(t *testing.T) {
				f := running(t, "")
				f.edit(host, guards)
				f.Expect()
				for _, step := range []func(*fixture){obstruct, meanwhile, func(f *fixture) { f.Apply(gw("", http(renamed))) }} {
					step(f)
					time.Sleep(time.Second)
				}
				f.Apply(readFile(t, "../../testdata/stock-routes/backend.yaml"))
				time.Sleep(2 * controller.Grace)
				f.expectField(renamed, "spec.tls", "{termination: edge}")

				f.Apply(gw("", http(renamed, "added.example.com")))
				time.Sleep(time.Second)
				f.expectField("added.example.com", "spec.tls", "null")
			})
		}
	}
}

func TestAHostThatIsRenamedDuringALiveReadGetsTheGuards(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, guards)
		f.Expect()
		f.Apply(gw("", http("second.example.com")))
		var once sync.Once
		f.Delay(getGateway, func() { once.Do(func() { f.Apply(gw("", http("third.example.com"))) }) })
		time.Sleep(2 * controller.Grace)
		f.expectField("third.example.com", "spec.tls", "{termination: edge}")
	})
}

func TestAWaitingHostKeepsItsOwnGuardsBeforeThoseOfTheHostThatItReplaces(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const second, allowlist = "second.example.com", "haproxy.router.openshift.io/ip_allowlist"
		f := running(t, "")
		f.Apply(named("app/other", http(second)))
		time.Sleep(time.Second)
		f.edit(host, "metadata: {annotations: {"+allowlist+": 10.1.0.0/16}}")
		theirs := f.Get("Route", "istio-system", strings.Replace(nameOf(second), "-gw-", "-other-", 1))
		merge(theirs.Object, parse(t, "metadata: {annotations: {"+allowlist+": 10.2.0.0/16}}"))
		f.Put(theirs)

		f.Delete("Pod", "istio-system", "istio-ingressgateway-0")
		time.Sleep(time.Second)
		f.Apply(gw("", http(second)))
		time.Sleep(time.Second)
		f.Apply(readFile(t, "../../testdata/stock-routes/backend.yaml"))
		time.Sleep(time.Second)
		equal(t, "10.2.0.0/16", f.route(second).GetAnnotations()[allowlist])
	})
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
