package controller_test

import (
	"testing"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

func TestAChangeOfRoutersWakesAGatewayThatWasHeldBack(t *testing.T) {
	const notPrivate = "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}"
	router := func(spec string) string {
		return "{apiVersion: operator.openshift.io/v1, kind: IngressController, " +
			"metadata: {namespace: openshift-ingress-operator, name: default}, spec: {" + spec + "}}"
	}
	zone := func(name string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: istio-system, labels: {zone: " + name + "}}}"
	}
	for name, change := range map[string]string{"the router": router(""), "the ingress gateway's Namespace": zone("lan")} {
		change := change
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := newFixture(t, router(notPrivate+", namespaceSelector: {matchLabels: {zone: dmz}}"), zone("dmz"),
				gw("labels: {router: private}", http(host)))
			f.policy = "exclude: [router]"
			f.start()
			f.ExpectEvents(warning("ExposureHeld"))
			f.Expect()

			f.Apply(change)
			f.Expect(create(host))
		})
	}
}
