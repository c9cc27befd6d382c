package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

const routesReady = "maistra.io/RoutesReady"

func conditionsOf(gateway *unstructured.Unstructured) (ours map[string]any, others []any) {
	conditions, _, _ := unstructured.NestedSlice(gateway.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields := condition.(map[string]any); fields["type"] == routesReady {
			ours = fields
		} else {
			others = append(others, fields)
		}
	}
	return ours, others
}

// waitForCondition waits until RoutesReady is of the Gateway's generation and has a status and a reason, such as
// "True Admitted". It returns the message. For "" it waits until there is no such condition.
func (a admin) waitForCondition(gateway *unstructured.Unstructured, want string) (message string) {
	a.Helper()
	a.eventually(func() error {
		now := a.get(gateway)
		ours, _ := conditionsOf(now)
		if ours == nil && want == "" {
			return nil
		}
		if fmt.Sprint(ours["status"], " ", ours["reason"]) != want || ours["observedGeneration"] != now.GetGeneration() {
			return fmt.Errorf("generation %d has the condition %v, want %q", now.GetGeneration(), ours, want)
		}
		message = ours["message"].(string)
		return nil
	})
	return message
}

// allWrites returns every write but for Events since it was last called, as "resource[/subresource] name". Conditions are
// written in order, so it first waits for that of a Gateway which it makes for the purpose.
func (f *fixture) allWrites() (writes []string) {
	f.Helper()
	f.settle()
	name := fmt.Sprint("barrier-", f.barriers)
	f.apply(cluster.GatewayYAML(f.app, name, "absent", "", "barrier.example.com"))
	f.waitForCondition(cluster.Ref(cluster.Gateway, f.app, name), "False NoBackend")
	for _, call := range f.takeCalls() {
		if call.Writes() && call.Resource != "events" {
			writes = append(writes, strings.TrimSuffix(call.Resource+"/"+call.Subresource, "/")+" "+call.Name)
		}
	}
	return writes
}

func TestTheConditionFollowsAGatewaysRoutes(t *testing.T) {
	const statusWrite = "gateways/status web"
	for name, fixtureOf := range map[string]func(*testing.T) *fixture{"first cluster": newFixture, "second cluster": newSecondFixture} {
		t.Run(name, func(t *testing.T) {
			f := fixtureOf(t)
			gateway, route := f.gateway("web", "labels: {team: a}, finalizers: [example.com/x]", "https://web.example.com")
			f.patchStatus(gateway, "{conditions: [{type: Reconciled, status: 'True'}], observedGeneration: '1'}")
			before := f.get(gateway)
			f.start("")
			equal(t, "host web.example.com: routers=none tls=passthrough", strings.TrimSuffix(f.waitForCondition(gateway, "False Pending"), " http=Redirect"))
			equal(t, []string{"routes " + route.GetName(), statusWrite}, f.allWrites())

			f.admit(route, "default", "internal")
			message := f.waitForCondition(gateway, "True Admitted")
			equal(t, true, strings.HasPrefix(message, "host web.example.com: routers=default,internal tls=passthrough"))
			equal(t, []string{statusWrite}, f.allWrites())
			f.kubectl("", "wait", "-n", f.app, "gateways.networking.istio.io/web", "--for=condition="+routesReady, "--timeout=0")

			f.start("")
			f.label(gateway, "app.kubernetes.io/instance: irrelevant")
			// An older istiod writes the status back without the fields that it does not know.
			f.kubectl("", "patch", "-n", f.app, "gateways.networking.istio.io/web", "--subresource=status", "--type=json",
				"-p", `[{"op": "remove", "path": "/status/conditions/1/observedGeneration"}]`)
			equal(t, nil, f.allWrites())

			f.patch(gateway, "metadata: {annotations: {maistra.io/target-port: absent}}")
			equal(t, true, strings.Contains(f.waitForCondition(gateway, "False InvalidAnnotationValue"), "maistra.io/target-port"))
			f.patch(gateway, "metadata: {labels: {app.kubernetes.io/instance: null}, annotations: {maistra.io/manageRoute: 'false'}}")
			f.waitForCondition(gateway, "")
			after := f.get(gateway)
			equal(t, before.Object["status"], after.Object["status"])
			equal(t, before.Object["spec"], after.Object["spec"])
			equal(t, before.GetLabels(), after.GetLabels())
			equal(t, before.GetFinalizers(), after.GetFinalizers())
		})
	}
}

// An update of the status with less than the whole object would take its keys from their field manager.
func TestAfterAConditionAServerSideApplyStillRemovesALabel(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "labels: {team: a, router: public}", "web.example.com")
	f.start("")
	f.admit(f.waitForLabels(route, "router=public,team=a"), "default")
	f.waitForCondition(gateway, "True Admitted")
	f.gateway("web", "labels: {team: a}", "web.example.com")
	equal(t, "team=a", cluster.Labels(f.get(gateway)))
}

func TestRoutesAreMadeWithoutTheRightToWriteTheCondition(t *testing.T) {
	f := newFixture(t)
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Resource == "gateways" && call.Subresource == "status" {
			return http.StatusForbidden
		}
		return cluster.Pass
	})
	f.start("")
	var routes []*unstructured.Unstructured
	for _, name := range []string{"a", "b", "c"} {
		_, route := f.gateway(name, "", name+".example.com")
		f.waitForLabels(route, "")
		f.admit(route, "default")
		routes = append(routes, route)
	}
	f.must(f.ior.WaitForLog(f.Context(), "patch on gateways/status in networking.istio.io", 1))
	f.expect("create", routes...)
	equal(t, 1, strings.Count(f.ior.Log(), "may not be written"))
}

func TestTheConditionOfAGatewayAPIGateway(t *testing.T) {
	const listener = "{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}"
	theirs := func(n int) string {
		var conditions []string
		for i := range n {
			conditions = append(conditions,
				fmt.Sprintf("{type: Theirs%d, status: 'True', reason: Test, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}", i))
		}
		return "{conditions: [" + strings.Join(conditions, ", ") + "]}"
	}
	f := newGatewayAPIFixture(t)
	gateway, route := f.apiGateway(f.app, "web", managed, listener), apiRoute(f.app, "web", "web.example.com")
	unmanaged := f.apiGateway(f.app, "unmanaged", "", listener)
	// The API allows no ninth.
	f.patchStatus(gateway, theirs(8))
	f.start("")
	f.expect("create", route)
	f.admit(route, "default")
	f.must(f.ior.WaitForLog(f.Context(), "A status could not be written", 1))

	// Its controller drops what it does not know, twice.
	for range 2 {
		f.patchStatus(gateway, theirs(7))
		equal(t, "host web.example.com: routers=default tls=none", f.waitForCondition(gateway, "True Admitted"))
		_, others := conditionsOf(f.get(gateway))
		equal(t, 7, len(others))
	}
	f.expectNoWrite()
	f.waitForCondition(unmanaged, "")
}

func TestAGatewayThatLeavesTheMeshLosesItsCondition(t *testing.T) {
	f := newRollFixture(t)
	member := f.app + "-member"
	f.grant(member)
	f.setMembers(f.edge, member)
	gateway, route := f.memberGateway(member, "web")
	f.start("")
	f.waitForLabels(route, "team=a")
	f.admit(route, "default")
	f.waitForCondition(gateway, "True Admitted")
	f.setMembers(f.edge)
	f.waitForCondition(gateway, "")
}
