package ior_test

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/ior"
	"github.com/maistra/ior-labelsync/pkg/route"
)

var getRoute = "get routes istio-system/" + nameOf(host)

func TestANamespaceJoins(t *testing.T) {
	f := running(t, "labels: {team: a}")
	f.members = []string{"istio-system"}
	f.restart()
	// The Gateway is alive outside this mesh, so its Route may be another mesh's.
	f.Expect(getGateway)

	heal := f.Fail("informer list gateways app", forbidden)
	f.Apply(gw("labels: {team: b}", http(host)))
	f.controller.SetNamespaces([]string{"istio-system", "app"})
	f.edit(host, "metadata: {labels: {poke: p}}")
	f.Expect()
	equal(t, false, f.controller.HasSynced())

	heal()
	f.Expect(update(host))
	f.expectLabels(host, "poke=p,team=b")
}

func TestTheBackendsNamespaceJoinsWithItsRoutesLate(t *testing.T) {
	f := running(t, "")
	f.members = []string{"app"}
	f.restart()
	f.ExpectEvents(warning("NoBackend"))

	heal := f.Fail("informer list routes istio-system", forbidden)
	f.controller.SetNamespaces([]string{"istio-system", "app"})
	f.Expect()
	heal()
	f.Apply(gw("labels: {team: b}", http(host)))
	f.Expect(update(host))
}

func TestANamespaceLeaves(t *testing.T) {
	f := newFixture(t, gw("", http(host)))
	f.members = []string{"istio-system", "app"}
	f.start()
	f.Expect(create(host))

	f.controller.SetNamespaces([]string{"istio-system"})
	equal(t, []string{getRoute, remove(host), getRoute}, f.Calls(3))
	f.controller.SetNamespaces([]string{"istio-system", "app"})
	f.Expect(create(host))
}

func TestANamespaceLeavesWhileAnotherReplicaLeads(t *testing.T) {
	f := newFixture(t, gw("", http(host)))
	f.members = []string{"istio-system", "app"}
	f.start()
	f.Expect(create(host))
	f.resign()
	f.controller.SetNamespaces([]string{"istio-system"})
	f.Expect()
	f.Lead(f.controller.Run)
	f.Expect(getRoute, remove(host), getRoute)
}

func TestAnotherRevisionsRoutesStay(t *testing.T) {
	f := newFixture(t, gw("labels: {istio.io/rev: basic}", http(host)))
	revision := "basic"
	f.revision, f.members = &revision, []string{"istio-system", "app"}
	f.start()
	f.Expect(create(host))

	f.Apply(gw("labels: {istio.io/rev: canary}", http("b.example.com")))
	f.Expect()
	f.restart()
	f.Expect()
	f.controller.SetNamespaces([]string{"istio-system"})
	for _, call := range f.Calls(1) {
		equal(t, getGateway, call)
	}
	f.expectLabels(host, "istio.io/rev=basic")
}

func TestTheRouteAPIAppearsLate(t *testing.T) {
	f := newFixture(t, gw("", http(host)))
	heal := f.Fail("informer list routes", apierrors.NewNotFound(route.Resource.GroupResource(), ""))
	f.launch()
	f.Expect()
	equal(t, false, f.controller.HasSynced())
	heal()
	f.Expect(create(host))
}

func TestDiscoverySelectors(t *testing.T) {
	namespace := func(name, mesh string) string {
		return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: {mesh: " + mesh + "}}"
	}
	f := newFixture(t, gw("", http(host)), namespace("istio-system", "one"), namespace("app", "two"))
	f.discovery = true
	f.start()
	must(t, f.controller.SetDiscoverySelectors([]*metav1.LabelSelector{{MatchLabels: map[string]string{"mesh": "one"}}}))
	f.Expect()

	f.Apply(namespace("app", "one"))
	f.Expect(create(host))
	f.Apply(namespace("app", "two"))
	f.Expect(getRoute, remove(host), getRoute)

	bad := []*metav1.LabelSelector{{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "mesh", Operator: "Near"}}}}
	equal(t, true, f.controller.SetDiscoverySelectors(bad) != nil)
	f.Expect()
	must(t, f.controller.SetDiscoverySelectors(nil))
	f.Expect(create(host))
}

func TestAnInvalidPolicyIsReported(t *testing.T) {
	observer, options := fakeapi.New(t, nil).Observe()
	observer.Lead(func(ctx context.Context) {
		ior.ReportInvalidPolicy(ctx, errors.New("exclude[0] is bad"), options.Log, options.Metrics)
	})
	equal(t, true, fakeapi.Eventually(func() bool { return observer.Logged("exclude[0] is bad") == 1 }))
	equal(t, 0.0, observer.Metric("ior_policy_valid"))
	equal(t, 1.0, running(t, "").Metric("ior_policy_valid"))
}
