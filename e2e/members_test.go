package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// newRollFixture returns a fixture whose controller follows a member roll. Its
// app and edge are both the control plane's namespace, which is always in the mesh.
func newRollFixture(t *testing.T) *fixture {
	t.Parallel()
	controlPlane := fmt.Sprint("mesh", fixtures.Add(1))
	f := newFixtureIn(t, controlPlane, controlPlane)
	f.scope = []string{"--member-roll=" + controlPlane + "/default"}
	return f
}

// memberGateway applies a Gateway in a namespace, and returns it and its Route.
func (f *fixture) memberGateway(namespace, name string) (gateway, route *unstructured.Unstructured) {
	f.Helper()
	host := namespace + ".example.com"
	f.apply(cluster.GatewayYAML(namespace, name, "ingressgateway", "labels: {team: a}", host))
	return cluster.Ref(cluster.Gateway, namespace, name), cluster.Ref(cluster.Route, f.edge, cluster.RouteName(namespace, name, host))
}

func TestLeavingTheMeshNeedsProof(t *testing.T) {
	f := newRollFixture(t)
	member := f.app + "-member"
	f.grant(member)
	roll := f.setMembers(f.edge, member)
	gateway, route := f.memberGateway(member, "web")
	f.start("")
	uid := f.waitForLabels(route, "team=a").GetUID()

	patch := func(text string) func() { return func() { f.patch(roll, text) } }
	for i, trouble := range []struct {
		name string
		make func()
	}{
		{"the roll is deleted", func() { f.delete(roll) }},
		{"its status is cleared", patch("{spec: {members: []}, status: null}")},
		{"the member is in error", patch("status: {members: [], configuredMembers: []}")},
		{"it joined by a ServiceMeshMember, and is in error", patch("{spec: {members: []}, status: {configuredMembers: []}}")},
		{"the roll cannot be read", func() {
			f.setIntercept(failing("servicemeshmemberrolls"))
			f.setMembers(f.edge)
		}},
		{"the roll is being deleted", func() {
			f.patch(roll, "metadata: {finalizers: [maistra.io/istio-operator]}")
			f.delete(roll)
			f.setMembers(f.edge)
		}},
	} {
		t.Log(trouble.name)
		trouble.make()
		f.eventually(func() error {
			if _, err := f.Get(t.Context(), route); err == nil && strings.Count(f.ior.Log(), "The Routes of these namespaces stay as they are") <= i {
				return errors.New("the controller has not said why the Routes stay")
			}
			return nil
		})
		f.settle()
		equal(t, uid, f.get(route).GetUID())

		if current, err := f.Get(t.Context(), roll); err == nil && current.GetDeletionTimestamp() != nil {
			f.patch(roll, "metadata: {finalizers: null}")
		}
		f.setMembers(f.edge, member)
		f.label(gateway, fmt.Sprintf("team: t%d", i))
		equal(t, uid, f.waitForLabels(route, fmt.Sprint("team=t", i)).GetUID())
		f.setIntercept(nil)
	}

	// A controller that starts without the roll knows even less.
	f.delete(roll)
	f.start("")
	f.settle()
	equal(t, uid, f.get(route).GetUID())

	f.setMembers(f.edge, member)
	f.label(gateway, "team: last")
	f.waitForLabels(route, "team=last")
	f.setMembers(f.edge)
	f.waitUntilGone(route)
}

func TestACreateInFlightGoesWithItsNamespace(t *testing.T) {
	f := newRollFixture(t)
	member := f.app + "-member"
	f.grant(member)
	f.setMembers(f.edge, member)
	f.start("")
	f.settle()

	inFlight, proceed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(inFlight)
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	})
	f.setIntercept(func(call cluster.Call) cluster.Fault {
		if call.Verb == "create" && call.Resource == "routes" {
			hold()
		}
		return cluster.Pass
	})
	_, route := f.memberGateway(member, "web")
	f.eventually(func() error {
		select {
		case <-inFlight:
			return nil
		default:
			return errors.New("no create has been sent")
		}
	})
	f.setMembers(f.edge)
	f.must(f.ior.WaitForLog(t.Context(), "Following the member roll", 2))
	close(proceed)
	f.must(f.ior.WaitForLog(t.Context(), route.GetName(), 1))
	f.waitUntilGone(route)
	f.expectWrites("create "+route.GetName(), "delete "+route.GetName())
}

func TestAMemberThatMayNotBeListedHoldsUpNoOther(t *testing.T) {
	f := newRollFixture(t)
	closed, open := f.app+"-closed", f.app+"-open"
	f.apply(cluster.NamespaceYAML(closed))
	f.grant(open)
	_, closedRoute := f.memberGateway(closed, "web")
	gateway, route := f.memberGateway(open, "web")
	f.setMembers(f.edge)
	f.start("")
	f.setMembers(f.edge, closed)
	f.must(f.ior.WaitForLog(t.Context(), closed, 1))
	f.setMembers(f.edge, closed, open)
	f.waitForLabels(route, "team=a")

	f.start("")
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)
	f.label(gateway, "team: b")
	f.waitForLabels(route, "team=b")
	f.checkIngressIn(open)
	f.must(f.ior.WaitForLog(t.Context(), closed, 1))
	equal(t, false, slices.Contains(f.writes(), "create "+closedRoute.GetName()))

	f.grant(closed)
	f.waitForLabels(closedRoute, "team=a")
}

func TestARouteGetsNoTwinWhileItsNamespaceIsInError(t *testing.T) {
	f := newRollFixture(t)
	member, edge := f.app+"-member", f.app+"-edge"
	f.grant(member)
	f.grant(edge)
	roll := f.setMembers(f.edge, member, edge)
	f.scope = append(f.scope, "--gateway-namespaces="+f.edge+","+edge)
	f.apply(cluster.BackendYAML(edge, "edge") + cluster.GatewayYAML(member, "web", "edge", "labels: {team: a}", "web.example.com"))
	route := cluster.Ref(cluster.Route, edge, cluster.RouteName(member, "web", "web.example.com"))
	f.start("")
	f.waitForLabels(route, "team=a")
	f.apply(cluster.PodYAML(f.edge, "rival", "istio: edge") + cluster.ServiceYAML(f.edge, "rival", "edge"))
	f.settle()

	f.patch(roll, "status: {configuredMembers: ["+member+"]}")
	f.must(f.ior.WaitForLog(t.Context(), "The Routes of these namespaces stay as they are", 1))
	f.settle()
	f.setMembers(f.edge, member, edge)
	f.label(cluster.Ref(cluster.Gateway, member, "web"), "team: b")
	f.waitForLabels(route, "team=b")
	equal(t, []string{edge + "/" + route.GetName()}, f.routesFor(member))

	// Once the roll proves that the namespace has left, the host needs the other backend.
	f.patch(roll, "status: {configuredMembers: ["+member+"]}")
	f.must(f.ior.WaitForLog(t.Context(), "The Routes of these namespaces stay as they are", 2))
	f.settle()
	equal(t, []string{edge + "/" + route.GetName()}, f.routesFor(member))
	f.setMembers(f.edge, member)
	f.waitForLabels(cluster.Ref(cluster.Route, f.edge, route.GetName()), "team=b")
}
