package e2e

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestADeletedRouteReturnsPrivate(t *testing.T) {
	const allowlist = "haproxy.router.openshift.io/ip_allowlist"
	f := newFixture(t)
	_, route := f.gateway("web", "labels: {team: a}", "web.example.com")
	f.start("")
	f.expect("create", route)
	f.patch(route, "metadata: {labels: {router: private, app.kubernetes.io/instance: book}, annotations: {"+allowlist+": 10.0.0.0/8, note: mine}}")
	f.expect("update", route) // which gives the list its older name too

	// The second time shows that the label is still known to be foreign.
	for range 2 {
		f.delete(route)
		// One create, so that it is not public for a moment.
		f.expect("create", route)
		returned := f.get(route)
		equal(t, "router=private,team=a", cluster.Labels(returned))
		equal(t, "10.0.0.0/8", returned.GetAnnotations()[allowlist])
		equal(t, "", returned.GetAnnotations()["note"])
	}
}

func TestARouteThatIsRestoredBeforeItsGatewayStays(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "web.example.com")
	f.start("")
	f.expect("create", route)
	f.patch(route, "{metadata: {labels: {router: private}}, spec: {tls: {termination: edge, "+certificateAndKey+"}}}")
	f.expectNoWrite()
	backup := f.get(route)
	f.delete(gateway)
	f.waitUntilGone(route)
	f.expect("delete", route)

	backup.SetResourceVersion("")
	f.must(f.Client.Create(t.Context(), backup, client.FieldOwner("velero-server")))
	f.expectNoWrite()
	f.gateway("web", "labels: {team: b}", "web.example.com")
	restored := f.waitForLabels(route, "router=private,team=b")
	equal(t, backup.GetUID(), restored.GetUID())
	equal(t, backup.Object["spec"], restored.Object["spec"])

	// It has found its Gateway, and so goes with it, after the grace and not after 5 minutes.
	f.delete(gateway)
	f.waitUntilGone(route)
}

func TestNobodysKeyIsErased(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a}", "https://web.example.com")
	f.start("")
	f.expect("create", route)
	f.patch(route, "spec: {tls: {termination: reencrypt, destinationCACertificate: CA, "+certificateAndKey+"}}")
	f.expectNoWrite()
	before := f.get(route)
	f.contains(cluster.Field(before, "spec.tls.key"), keyMaterial)
	f.label(gateway, "team: b")
	equal(t, before.Object["spec"], f.waitForLabels(route, "team=b").Object["spec"])

	// A plain server cannot be reached by reencrypt, but the key still stays.
	f.gateway("web", "labels: {team: c}", "web.example.com")
	f.waitForReason(gateway, "SpecConflict", "spec.tls.key")
	after := f.waitForLabels(route, "team=c")
	equal(t, before.Object["spec"], after.Object["spec"])
	equal(t, before.GetUID(), after.GetUID())
	f.expectNoKeyInEvents()
}

// The API server keeps 10 managers, and merges the older ones into one named ancient-changes.
func TestForeignLabelsOutliveTheMergingOfManagers(t *testing.T) {
	f := newFixture(t)
	ingress, route := f.exposeIngress(f.app, "shop", cluster.OptIn+"labels: {public: 'true'}", "a"), f.ingressRoute("shop-a")
	want := labels.Set{"public": "false"}
	for i := range 12 {
		tool, current := fmt.Sprint("tool-", i), f.get(route)
		want[tool] = "yes"
		current.SetLabels(labels.Merge(current.GetLabels(), labels.Set{tool: "yes"}))
		f.must(f.Client.Update(t.Context(), current, client.FieldOwner(tool)))
	}
	f.contains(fmt.Sprint(f.get(route).GetManagedFields()), "ancient-changes")

	f.start("")
	f.label(ingress, "public: 'false'")
	f.settle()
	equal(t, want.String(), cluster.Labels(f.get(route)))
}
