package controller_test

import (
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestANamespaceJoins(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a}")
		f.members = []string{"istio-system"}
		f.restart()
		// The Gateway is alive outside this mesh, so its Route may be another mesh's.
		f.skip(controller.Grace)
		f.Expect(getGateway)

		heal := f.Fail("informer list gateways app", forbidden)
		f.Apply(gw("labels: {team: b}", http(host)))
		f.wiring.SetNamespaces([]string{"istio-system", "app"})
		f.edit(host, "metadata: {labels: {poke: p}}")
		f.Expect()
		// A namespace that may not be listed holds up no other.
		equal(t, true, f.controller.HasSynced())

		heal()
		f.Expect(update(host))
		f.expectLabels(host, "poke=p,team=b")
	})
}

func TestTheBackendsNamespaceJoinsWithItsRoutesLate(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "")
		f.members = []string{"app"}
		f.restart()
		f.ExpectEvents(warning("NoBackend"))

		heal := f.Fail("informer list routes istio-system", forbidden)
		f.wiring.SetNamespaces([]string{"istio-system", "app"})
		f.Expect()
		heal()
		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect(update(host))
	})
}

const listRolls = "list servicemeshmemberrolls istio-system"

// roll writes the member roll. Its fields are flow-style YAML.
func roll(metadata, spec, status string) string {
	return "apiVersion: maistra.io/v1\nkind: ServiceMeshMemberRoll\nmetadata: {namespace: istio-system, name: default, " + metadata + "}\n" +
		"spec: {" + spec + "}\nstatus: {" + status + "}"
}

var rollWithoutApp = roll("", "members: [other]", "members: [other], configuredMembers: [other]")

// member starts a controller whose mesh has namespace app, and returns once that has its Route.
func member(t *testing.T, objects ...string) *fixture {
	f := newFixture(t, append(objects, gw("", http(host)))...)
	f.members, f.roll = []string{"istio-system", "app"}, &types.NamespacedName{Namespace: "istio-system", Name: "default"}
	f.start()
	f.Expect(create(host))
	return f
}

// writes waits until the controller has been quiet for a moment, and returns the calls that were no reads.
func (f *fixture) writes() (writes []string) {
	for calls := f.Calls(0); len(calls) > 0; calls = f.Calls(0) {
		for _, call := range calls {
			if !strings.HasPrefix(call, "get ") && !strings.HasPrefix(call, "list ") {
				writes = append(writes, call)
			}
		}
	}
	return writes
}

func (f *fixture) expectOnlyTheDeletion() {
	f.t.Helper()
	equal(f.t, true, fakeapi.Eventually(func() bool { return len(f.List("Route")) == 0 }))
	equal(f.t, []string{remove(host)}, f.writes())
}

func TestANamespaceLeaves(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		f.wiring.SetNamespaces([]string{"istio-system"})
		f.expectOnlyTheDeletion()
		f.wiring.SetNamespaces([]string{"istio-system", "app"})
		equal(t, true, fakeapi.Eventually(func() bool { return len(f.List("Route")) == 1 }))
	})
}

func TestARuleThatGoesWhileItsNamespaceIsAwayOpensNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		f.applyRules("[{hosts: [" + host + "], allowlist: [10.0.0.0/8]}]")
		f.Expect(update(host))
		f.wiring.SetNamespaces([]string{"istio-system"})
		f.expectOnlyTheDeletion()
		f.applyRules("[]")
		time.Sleep(time.Second)
		f.wiring.SetNamespaces([]string{"istio-system", "app"})
		time.Sleep(time.Minute)
		equal(t, "10.0.0.0/8", f.route(host).GetAnnotations()[allowlist])
	})
}

func TestLeavingNeedsProof(t *testing.T) {
	for name, c := range map[string]struct{ roll, why string }{
		"no roll":             {"", "does not exist"},
		"being deleted":       {roll("deletionTimestamp: '2026-01-01T00:00:00Z'", "", "members: []"), "is being deleted"},
		"no status":           {roll("", "", ""), "has no status"},
		"still in the spec":   {roll("", "members: [app]", "members: []"), "still names them"},
		"a member in error":   {roll("", "", "members: [app], configuredMembers: []"), "still names them"},
		"still configured":    {roll("", "", "configuredMembers: [app]"), "still names them"},
		"all are members":     {roll("", "members: ['*']", "members: []"), "still names them"},
		"an unreadable field": {roll("", "members: app", "members: []"), "cannot be read"},
	} {
		c := c
		fakeapi.Subtest(t, name, func(t *testing.T) {
			f := member(t, c.roll)
			f.wiring.SetNamespaces([]string{"istio-system"})
			equal(t, true, fakeapi.Eventually(func() bool { return f.Logged(c.why) == 1 }))
			equal(t, nil, f.writes())

			f.Apply(rollWithoutApp)
			f.wiring.SetNamespaces([]string{"istio-system"})
			f.expectOnlyTheDeletion()
		})
	}
}

func TestARollThatCannotBeReadProvesNothing(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		f.Fail(listRolls, forbidden)
		f.wiring.SetNamespaces([]string{"istio-system"})
		equal(t, true, fakeapi.Eventually(func() bool { return f.Logged("stay as they are") == 1 }))
		equal(t, nil, f.writes())
	})
}

func TestWithoutARollNoNamespaceLeaves(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		f.roll = nil
		f.restart()
		f.Expect()
		f.wiring.SetNamespaces([]string{"istio-system"})
		f.skip(controller.Grace)
		equal(t, getGateway, f.Calls(1)[0])
		equal(t, nil, f.writes())
	})
}

func TestANamespaceLeavesWhileAnotherReplicaLeads(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		f.resign()
		f.wiring.SetNamespaces([]string{"istio-system"})
		f.Expect()
		f.Lead(f.controller.Run)
		f.expectOnlyTheDeletion()
	})
}

func TestACreateInFlightWhenItsNamespaceLeavesIsNotOrphaned(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := member(t, rollWithoutApp)
		sent, dropped := make(chan struct{}), make(chan struct{})
		f.Delay(create("b.example.com"), func() {
			close(sent)
			<-dropped
		})
		f.Apply(gw("", http(host, "b.example.com")))
		<-sent
		f.wiring.SetNamespaces([]string{"istio-system"})
		close(dropped)
		equal(t, true, fakeapi.Eventually(func() bool { return f.Logged("Wrote a Route") == 4 }))
		equal(t, 0, len(f.List("Route")))
	})
}

func TestAnotherRevisionsRoutesStay(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("labels: {istio.io/rev: basic}", http(host)), rollWithoutApp)
		revision := "basic"
		f.roll = &types.NamespacedName{Namespace: "istio-system", Name: "default"}
		f.revision, f.members = &revision, []string{"istio-system", "app"}
		f.start()
		f.Expect(create(host))

		f.Apply(gw("labels: {istio.io/rev: canary}", http("b.example.com")))
		f.Expect()
		f.restart()
		f.Expect()
		f.wiring.SetNamespaces([]string{"istio-system"})
		f.Calls(1)
		equal(t, nil, f.writes())
		f.expectLabels(host, "istio.io/rev=basic")
	})
}

func TestTheRouteAPIAppearsLate(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)))
		heal := f.Fail("informer list routes", apierrors.NewNotFound(route.Resource.GroupResource(), ""))
		f.launch()
		f.Expect()
		equal(t, false, f.controller.HasSynced())
		heal()
		f.Expect(create(host))
	})
}

func namespace(name, mesh string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: {mesh: " + mesh + "}}"
}

func TestDiscoverySelectors(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), namespace("istio-system", "one"), namespace("app", "two"))
		f.discovery = true
		f.start()
		f.scope.SetSelectors([]labels.Selector{labels.Set{"mesh": "one"}.AsSelector()})
		f.Expect()

		f.Apply(namespace("app", "one"))
		f.Expect(create(host))
		f.Apply(namespace("app", "two"))
		equal(t, true, fakeapi.Eventually(func() bool { return f.Logged("their Routes stay as they are") == 1 }))
		f.Apply(gw("labels: {team: b}", http(host)))
		f.Expect()

		f.scope.SetSelectors(nil)
		f.Expect(update(host))
	})
}

func TestAGatewayGetsItsRouteOnceATrustedNamespaceMatches(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)), namespace("istio-system", "two"), namespace("app", "one"))
		f.discovery = true
		f.start()
		f.scope.SetSelectors([]labels.Selector{labels.Set{"mesh": "one"}.AsSelector()})
		f.ExpectEvents(warning("NoBackend"))
		time.Sleep(time.Minute)
		f.Expect()

		f.Apply(namespace("istio-system", "one"))
		f.Expect(create(host))
	})
}
