package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// watchRoutes returns a function that stops the watch at the event for a Route
// that is yet to be made, and returns the events before it, as "TYPE name".
func (a admin) watchRoutes() func(last *unstructured.Unstructured) []string {
	a.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(cluster.Route)
	w, err := a.Client.Watch(a.Context(), list)
	a.must(err)
	a.Cleanup(w.Stop)
	return func(last *unstructured.Unstructured) (events []string) {
		a.Helper()
		a.waitForLabels(last, "")
		for event := range w.ResultChan() {
			route, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				break
			}
			if route.GetName() == last.GetName() {
				return events
			}
			events = append(events, fmt.Sprint(event.Type, " ", route.GetName()))
		}
		a.Fatal("the watch ended early")
		return nil
	}
}

// This follows docs/service-mesh-3.md, for a mesh that keeps the controller.
func TestTheMoveToServiceMesh3DeletesNoRoute(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{})
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.BackendYAML("blog", "own") + cluster.NamespaceYAML("bookinfo", "outsider"))
	service := cluster.Ref(cluster.Service, "istio-system", "istio-ingressgateway")
	a.patch(service, "metadata: {labels: {app.kubernetes.io/managed-by: maistra-istio-operator},"+
		" ownerReferences: [{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, name: basic, uid: '1'}]}")
	roll := a.setMembers("istio-system", "bookinfo", "blog")
	a.apply(cluster.GatewayYAML("bookinfo", "web", "ingressgateway", "labels: {step: s0}", "*", "https://books.example.com") +
		cluster.GatewayYAML("blog", "web", "own", "labels: {step: s0}", "blog.example.com"))
	a.gatewayIn("outsider", "web", "")
	routes := []*unstructured.Unstructured{
		cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "web", "*")),
		cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "web", "books.example.com")),
		cluster.Ref(cluster.Route, "blog", cluster.RouteName("blog", "web", "blog.example.com")),
	}
	stopWatching := a.watchRoutes()
	old := a.runDeployment(a.applyKustomization("../deploy/member-roll"))
	for i, route := range routes {
		routes[i] = a.waitForLabels(route, "step=s0")
	}
	steps := 0
	stillFollow := func() {
		t.Helper()
		steps++
		for _, namespace := range []string{"bookinfo", "blog"} {
			a.label(cluster.Ref(cluster.Gateway, namespace, "web"), fmt.Sprint("step: s", steps))
		}
		for _, before := range routes {
			equal(t, before.Object["spec"], a.waitForLabels(before, fmt.Sprint("step=s", steps)).Object["spec"])
		}
	}

	// An injected gateway takes over behind the same Service. Here there is even a moment with no Pod.
	a.delete(cluster.Ref(cluster.Pod, "istio-system", "istio-ingressgateway-0"))
	a.waitForReason(cluster.Ref(cluster.Gateway, "bookinfo", "web"), "NoBackend")
	stillFollow()
	a.apply(cluster.PodYAML("istio-system", "injected", "istio: ingressgateway, sidecar.istio.io/inject: 'true', maistra.io/expose-route: 'true'"))
	a.patch(service, "metadata: {labels: {app.kubernetes.io/managed-by: null}, ownerReferences: null}")
	stillFollow()

	// The scope changes in a rolling update. One namespace is forgotten at first.
	a.kubectl("", "label", "namespace", "istio-system", "bookinfo", "istio-discovery=enabled")
	current := a.runDeployment(a.applyKustomization("../deploy/service-mesh-3"))
	a.must(old.Stop())
	a.must(current.WaitForLog(t.Context(), "Controller started", 2))
	a.checkGatewayIn("istio-system")
	a.kubectl("", "label", "namespace", "blog", "istio-discovery=enabled")
	stillFollow()

	// The 2.6 control plane goes: its members leave, and then the roll and its API.
	a.setMembers("istio-system")
	stillFollow()
	a.delete(roll)
	a.kubectl("", "delete", "crd", "servicemeshmemberrolls.maistra.io")
	a.kubectl("", "delete", "-f", "../deploy/member-roll/rbac.yaml")
	stillFollow()

	// A label that is removed by mistake is no proof of leaving either.
	a.kubectl("", "label", "namespace", "bookinfo", "istio-system", "istio-discovery-")
	a.must(current.WaitForLog(t.Context(), "no longer match", 2))
	a.kubectl("", "label", "namespace", "istio-system", "bookinfo", "istio-discovery=enabled")
	stillFollow()

	_, last := a.gatewayIn("bookinfo", "last", "")
	var want []string
	for _, route := range routes {
		want = append(want, "ADDED "+route.GetName())
	}
	got := slices.DeleteFunc(stopWatching(last), func(event string) bool {
		return strings.HasPrefix(event, "MODIFIED") || strings.Contains(event, " istio-system-web-") // of checkGatewayIn
	})
	equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func TestRevisionLeavesOtherRevisionsAlone(t *testing.T) {
	f := newFixture(t)
	_, unlabelled := f.gateway("unlabelled", "", "a.example.com")
	moves, movesRoute := f.gateway("moves", "labels: {istio.io/rev: blue, team: a}", "b.example.com")
	f.gateway("other", "labels: {istio.io/rev: green}", "c.example.com")
	f.start("", "--revision=blue")
	f.expect("create", unlabelled, movesRoute)
	f.label(moves, "istio.io/rev: green, team: b")
	f.expectNoWrite()
}
