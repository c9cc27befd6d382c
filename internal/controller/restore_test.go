package controller

import (
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

const (
	restoredRoute = `{apiVersion: route.openshift.io/v1, kind: Route, spec: {host: a.example.com}, metadata: {namespace: istio-system, name: restored,
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: gw, maistra.io/gateway-namespace: app}}}`
	restoredGateway = `{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: app, name: gw},
  spec: {servers: [{hosts: [a.example.com]}]}}`
)

// restoring starts a controller on a clock of the test's, and then restores a Route without its Gateway.
func restoring(t *testing.T) (*fakeapi.API, *testingclock.FakeClock) {
	api, observer, config := configure(t)
	clock := testingclock.NewFakeClock(time.Now())
	config.Clock = clock
	observer.Lead(newController(t, config).Run)
	observer.WaitForTerm(1)
	api.Apply(restoredRoute)
	if !fakeapi.Eventually(func() bool { return observer.Logged("A Route appeared without its Gateway") > 0 }) {
		t.Fatal("the Route was not noticed")
	}
	api.Expect()
	return api, clock
}

func TestARouteWithoutItsGatewayIsLeftForFiveMinutes(t *testing.T) {
	api, clock := restoring(t)
	clock.Step(5*time.Minute - time.Second)
	api.Expect()
	clock.Step(time.Minute)
	api.Expect("get gateways app/gw", "delete routes istio-system/restored")
}

func TestARestoredRouteThenFollowsItsGateway(t *testing.T) {
	api, _ := restoring(t)
	api.Apply(restoredGateway)
	api.Expect("update routes istio-system/restored")
	api.Delete("Gateway", "app", "gw")
	api.Expect("get gateways app/gw", "delete routes istio-system/restored")
}
