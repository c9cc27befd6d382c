package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestAGatewayThatDoesNotDecodeHarmsOnlyItself(t *testing.T) {
	f := newSecondFixture(t)
	broken, brokenRoute := f.gateway("broken", "labels: {public: 'true'}", "broken.example.com")
	sound, soundRoute := f.gateway("sound", "labels: {team: a}", "sound.example.com")
	f.start("")
	f.expect("create", brokenRoute, soundRoute)
	before := f.get(brokenRoute)

	f.patch(broken, "spec: {servers: [{hosts: [other.example.com], port: {name: http, number: -1, protocol: HTTP}}]}")
	f.label(sound, "team: b")
	f.waitForLabels(soundRoute, "team=b")
	f.waitForReason(broken, "InvalidGateway")

	f.start("")
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)
	f.label(sound, "team: c")
	f.waitForLabels(soundRoute, "team=c")
	f.checkIngressIn(f.app)
	f.contains(f.ior.Log(), `gateway="`+f.app+`/broken" reason="InvalidGateway"`)
	f.label(broken, "public: 'false'")
	after := f.waitForLabels(brokenRoute, "public=false")
	equal(t, before.GetUID(), after.GetUID())
	equal(t, before.Object["spec"], after.Object["spec"])

	_, mended := f.gateway("broken", "labels: {public: 'false'}", "other.example.com")
	f.waitForLabels(mended, "public=false")
	f.waitUntilGone(brokenRoute)
}

func TestAMissingAPIStopsOnlyItsOwnController(t *testing.T) {
	f := newFixture(t) // whose cluster has no Gateway API
	f.bind(f.app, "ClusterRole", "ior-gateway-api")
	f.bind(f.edge, "ClusterRole", "ior-gateway-api")
	_, route := f.gateway("web", "", "web.example.com")
	f.start("", "--controllers=gateway-api")
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)
	f.expect("create", route)
	f.checkIngressIn(f.app)
	f.must(f.ior.WaitForLog(t.Context(), `controller="gateway-api" because="its API is not installed"`, 1))
	equal(t, 0, f.metric(`ior_leader{controller="gateway-api"}`))
}

func TestLabelsWaitForNothingElse(t *testing.T) {
	t.Parallel()
	var manyKeys []string
	for i := range 2200 {
		manyKeys = append(manyKeys, fmt.Sprintf("k%062d: ''", i))
	}
	annotate := func(annotations string) func(*fixture) string {
		return func(*fixture) string { return "annotations: {" + annotations + "}" }
	}
	for name, test := range map[string]struct {
		// obstruct returns more metadata for the Gateway.
		obstruct     func(*fixture) string
		host, reason string
	}{
		"annotations near 256 KiB": {annotate("large: " + strings.Repeat("x", 256<<10-len("large"))), "web.example.com", "RouteRefused"},
		// These fit on the Route, but not twice, as its ownership record would need.
		"2,200 annotations": {annotate(strings.Join(manyKeys, ", ")), "web.example.com", ""},
		"a path, which passthrough does not allow": {func(f *fixture) string {
			f.patch(f.route("web", "web.example.com"), "spec: {path: /shop}")
			return ""
		}, "https://web.example.com", "SpecConflict"},
		"an annotation that a webhook refuses": {func(f *fixture) string {
			f.webhook(denyAnnotation("refused"))
			return "annotations: {refused: 'yes'}"
		}, "web.example.com", "RouteRefused"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			gateway, route := f.gateway("web", "labels: {public: 'true'}", "web.example.com")
			f.start("")
			f.expect("create", route)
			metadata := test.obstruct(f)
			before := f.get(route)

			f.gateway("web", "labels: {public: 'false'}, "+metadata, test.host)
			after := f.waitForLabels(route, "public=false")
			equal(t, before.GetUID(), after.GetUID())
			equal(t, before.Object["spec"], after.Object["spec"])
			if test.reason != "" {
				f.waitForReason(gateway, test.reason)
			}
			// So does the next edit, though the first may still be backing off.
			f.label(gateway, "public: null")
			f.waitForLabels(route, "")
		})
	}
}

func TestALeaderThatWakesAfterItsLeaseWritesNothing(t *testing.T) {
	f := newSecondFixture(t)
	f.controllers = []string{"gateway"}
	f.bind("ior-system", "Role", "ior-leader")
	f.grantStore("ior-system")
	elect := []string{"--leader-elect", "--leader-elect-namespace=ior-system", "--leader-elect-lease-duration=6s"}
	edited, editedRoute := f.gateway("edited", "labels: {public: 'true'}", "a.example.com")
	deleted, deletedRoute := f.gateway("deleted", "", "b.example.com")
	f.start("", append(elect, "-v=5")...)
	f.expect("create", editedRoute, deletedRoute)
	sleeper := f.ior

	// When it wakes, it is to hear of the Routes before it hears of their Gateways.
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Resource == "gateways" && call.Verb != "get" {
			return http.StatusInternalServerError
		}
		return cluster.Pass
	})
	f.proxy.DropWatches()
	f.eventually(func() error {
		if !slices.ContainsFunc(f.takeCalls(), func(call cluster.Call) bool {
			return call.Verb == "watch" && call.Resource == "routes" && call.Namespace == f.edge
		}) {
			return errors.New("the watch of Routes has not resumed")
		}
		return nil
	})
	// Paused in the middle of a renewal, it would give up as soon as it woke. Between two, it goes on for seconds.
	const renewed = "uccessfully renewed lease" // the first letter's case depends on the version of client-go
	f.must(sleeper.WaitForLog(t.Context(), renewed, strings.Count(sleeper.Log(), renewed)+1))
	f.must(sleeper.Pause())
	t.Cleanup(func() { _ = sleeper.Resume() }) // it may have exited
	stopped := strings.Count(sleeper.Log(), "Controller stopped")

	successor := connect(f.admin, f.app, f.edge, f.app)
	successor.controllers, successor.scope, successor.barriers = f.controllers, f.scope, f.barriers
	successor.start("", elect...)
	f.label(edited, "public: 'false'")
	f.delete(deleted)
	private := f.waitForLabels(editedRoute, "public=false")
	f.waitUntilGone(deletedRoute)

	f.takeCalls()
	f.must(sleeper.Resume())
	f.must(sleeper.WaitForLog(t.Context(), "Controller stopped", stopped+1))
	equal(t, nil, slices.DeleteFunc(f.takeCalls(), func(call cluster.Call) bool { return !call.Writes() || call.Resource == "leases" }))
	equal(t, private.GetResourceVersion(), f.get(editedRoute).GetResourceVersion())
	successor.expectWrites("update "+editedRoute.GetName(), "delete "+deletedRoute.GetName())
}
