package controller_test

import (
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

// controlPlane writes a ServiceMeshControlPlane. settings is its annotation, and applied its status.appliedSpec.
func controlPlane(namespace, settings, applied string) string {
	return "{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, metadata: {namespace: " + namespace + ", name: basic," +
		" annotations: {maistra.io/openshift-route: '{" + settings + "}'}}, status: {appliedSpec: {" + applied + "}}}"
}

const successor = "{apiVersion: sailoperator.io/v1, kind: Istio, metadata: {name: default}, spec: {namespace: istio-system}}"

var rollWithApp = roll("", "members: [app]", "members: [app], configuredMembers: [app]")

// inFoundMesh is running, for a controller that finds a multi-tenant mesh in istio-system with the member app.
func inFoundMesh(t *testing.T, metadata string, prepare ...func(*fixture)) *fixture {
	f := newFixture(t, gw(metadata, http(host)), controlPlane("istio-system", "", ""), rollWithApp,
		"{apiVersion: v1, kind: Namespace, metadata: {name: app}}", "{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}")
	f.findsMeshes = true
	for _, step := range prepare {
		step(f)
	}
	f.start()
	f.Expect(create(host))
	return f
}

// setMesh applies an object, and waits until the scope has taken it in.
func (f *fixture) setMesh(object string) {
	f.Apply(object)
	time.Sleep(time.Second)
}

func TestAChangeOfTheMeshesQueuesOnlyWhatItBearsOn(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := inFoundMesh(t, "labels: {team: a, tier: b}")
		f.setMesh(controlPlane("istio-system", "", "gateways: {openshiftRoute: {enabled: true}}"))
		f.Apply(gw("labels: {team: b, tier: b}", http(host)))
		f.Expect()
		f.setMesh(controlPlane("istio-system", "", ""))
		f.Expect(update(host))

		f.setMesh(controlPlane("istio-system", "copyLabels: {exclude: [tier]}", ""))
		f.Expect(update(host))
		f.expectLabels(host, "team=b")

		before := f.reconciles()
		f.setMesh(controlPlane("istio-system", "copyLabels: {exclude: [tier], enabled: true}", ""))
		f.setMesh(controlPlane("west", "copyLabels: {enabled: false}", ""))
		f.Expect()
		equal(t, before, f.reconciles())
	})
}

func (f *fixture) reconciles() uint64 {
	f.t.Helper()
	families, err := f.Metrics.Gather()
	must(f.t, err)
	for _, family := range families {
		if family.GetName() == "ior_reconcile_duration_seconds" {
			return family.Metric[0].Histogram.GetSampleCount()
		}
	}
	f.t.Fatal("no reconcile was timed")
	return 0
}

func TestARollsEventThatOvertakesTheNextMeshsDeletesNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		// Without a watch, the scope hears of an Istio only at each new list.
		f := inFoundMesh(t, "", func(f *fixture) { f.Fail("informer watch istios", apierrors.NewServiceUnavailable("no watch")) })
		time.Sleep(5 * time.Minute)
		f.Apply(successor)
		f.Apply(rollWithoutApp)
		time.Sleep(5 * time.Minute)
		equal(t, 1, f.Logged("they are still in a mesh"))
		equal(t, nil, f.writes())

		// Once the namespace is in the next mesh, the roll has no say in whether it leaves that.
		f.Delete("Istio", "", "default")
		time.Sleep(5 * time.Minute)
		equal(t, nil, f.writes())

		f.setMesh(rollWithApp)
		f.setMesh(rollWithoutApp)
		f.expectOnlyTheDeletion()
	})
}

func TestOnlyALeaderRemembersADepartureForLong(t *testing.T) {
	for name, leads := range map[string]bool{"leading": true, "standing by": false} {
		leads := leads
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := member(t, roll("", "members: [app]", "members: [app]"))
			if !leads {
				f.resign()
			}
			f.wiring.SetNamespaces([]string{"istio-system"})
			time.Sleep(time.Hour + time.Second)
			f.Apply(rollWithoutApp)
			f.wiring.SetNamespaces([]string{"istio-system"})
			if leads {
				f.expectOnlyTheDeletion()
				return
			}
			f.Lead(f.controller.Run)
			time.Sleep(time.Minute)
			equal(t, nil, f.writes())
		})
	}
}

func TestAGatewayThatMaySelectOnlyItsOwnPodsLeavesTheSharedGateway(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := inFoundMesh(t, "")
		f.setMesh(controlPlane("istio-system", "", "runtime: {components: {pilot: {container: {env: {PILOT_SCOPE_GATEWAY_TO_NAMESPACE: 'true'}}}}}"))
		f.ExpectEvents(warning("NoBackend"))

		// The Route that it has stays and follows its labels, but a new host gets none.
		f.Apply(gw("labels: {router: private}", http(host, "b.example.com")))
		time.Sleep(time.Minute)
		equal(t, []string{update(host)}, f.writes())
		f.expectLabels(host, "router=private")

		f.Apply(pod("app", "own", "istio: ingressgateway"))
		f.Apply(service("app", "own", usualPorts))
		time.Sleep(time.Minute)
		routes := f.List("Route")
		equal(t, 2, len(routes))
		for _, r := range routes {
			equal(t, "app", r.GetNamespace())
		}
	})
}
