package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

const allowlist = "haproxy.router.openshift.io/ip_allowlist"

// Routes and Gateways come from different servers, so an edit of a Gateway can overtake an earlier one of its Route.
func TestANewRouteHasTheGuardThatTheWatchHasYetToShow(t *testing.T) {
	ownGateway := []string{pod("app", "own", "istio: ingressgateway"), service("app", "own", usualPorts)}
	for name, c := range map[string]struct {
		objects []string
		edit    string
		routes  int
	}{
		"a renamed host":  {edit: gw("", http("b.example.com")), routes: 0},
		"a second scheme": {edit: gw("", http(host), https(host)), routes: 2},
		"a move": {
			objects: ownGateway, routes: 1,
			edit: strings.Replace(gw("", http(host)), "selector: {", "selector: {app: istio-ingressgateway, ", 1),
		},
		"a second Gateway": {edit: named("app/second", http(host)), routes: 2},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t, append(c.objects, gw("", http(host)))...)
			f.start()
			time.Sleep(time.Second)
			editFirst := func(patch string) {
				r := &f.List("Route")[0]
				merge(r.Object, parse(t, "metadata: {annotations: {"+patch+"}}"))
				f.Put(r)
			}
			editFirst(allowlist + ": 10.0.0.0/8, " + fakeapi.Unseen + ": 'yes'")
			f.Apply(c.edit)
			time.Sleep(2 * controller.Grace)
			equal(t, 1, len(f.List("Route")))

			editFirst(fakeapi.Unseen + ": null")
			time.Sleep(10 * time.Minute)
			equal(t, c.routes, len(f.List("Route")))
			for _, r := range f.List("Route") {
				equal(t, "10.0.0.0/8", r.GetAnnotations()[allowlist])
			}
		})
	}
}

func TestLabelsFollowWhileANewRouteWaitsForTheWatch(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const other = "other.example.com"
		f := newFixture(t, gw("", http(host, other)))
		f.start()
		time.Sleep(time.Second)
		f.edit(host, "metadata: {annotations: {"+fakeapi.Unseen+": 'yes'}}")
		f.Apply(gw("labels: {router: private}", http("b.example.com", other)))
		time.Sleep(time.Second)
		equal(t, 2, len(f.List("Route")))
		f.expectLabels(other, "router=private")
	})
}

func TestASecondRouteThatWasRefusedStartsWithTheLatestGuard(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.edit(host, "metadata: {annotations: {"+allowlist+": 0.0.0.0/0}}")
		time.Sleep(time.Second)
		heal := f.Fail("create routes", forbidden)
		f.Apply(gw("", http(host), https(host)))
		time.Sleep(time.Second)
		f.edit(host, "metadata: {annotations: {"+allowlist+": 10.0.0.0/8}}")
		time.Sleep(time.Second)
		heal()
		time.Sleep(10 * time.Minute)
		equal(t, 2, len(f.List("Route")))
		for _, r := range f.List("Route") {
			equal(t, "10.0.0.0/8", r.GetAnnotations()[allowlist])
		}
	})
}

func TestANewRouteHasTheRuleThatTheWatchHasYetToShow(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		const rules = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ior-system, name: ior-host-rules, annotations: {%s}}, " +
			"data: {rules.yaml: '[{hosts: [" + host + "], labels: {router: private}}]'}}"
		f := newFixture(t)
		f.start()
		f.Apply(fmt.Sprintf(rules, fakeapi.Unseen+": 'yes'"))
		f.Apply(gw("", http(host)))
		f.skip(time.Minute)
		f.Expect()
		f.Apply(fmt.Sprintf(rules, ""))
		f.Expect(create(host))
		f.expectLabels(host, "router=private")
	})
}
