package controller

import (
	"fmt"
	"testing"
)

func routeOf(gateway, more string) string {
	return fmt.Sprintf(`{apiVersion: route.openshift.io/v1, kind: Route, spec: {host: a.example.com}, metadata: {namespace: istio-system, name: %[1]s,
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: %[1]s, maistra.io/gateway-namespace: app}}, %[2]s}`, gateway, more)
}

func gatewayOf(name string) string {
	return `{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: app, name: ` + name + `}, spec: {servers: [{hosts: [a.example.com]}]}}`
}

// A router that allows wildcards looks at a rejected Route again only when that changes.
func TestARenamedGatewaysRouteIsWrittenOnceTheOldOneHasGone(t *testing.T) {
	const rejected = `status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: "False", reason: HostAlreadyClaimed}]}]}`
	api, observer, config := configure(t)
	observer.Lead(newController(t, config).Run)
	observer.WaitForTerm(1)
	api.Apply(gatewayOf("old"))
	api.Apply(routeOf("old", ""))
	api.Expect("update routes istio-system/old")
	api.Apply(gatewayOf("new"))
	api.Apply(routeOf("new", rejected))
	api.Expect("update routes istio-system/new")

	// No router answers here, so the mark is removed at once. Then the writes end.
	api.Delete("Gateway", "app", "old")
	api.Expect("get gateways app/old", "delete routes istio-system/old", "update routes istio-system/new", "update routes istio-system/new")
	api.Expect()
}
