package controller_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// found is one mesh in istio-system. Namespace app may be in its roll, in its successor, in both or in neither.
type found struct {
	inRoll, inSuccessor bool
	policy              policy.Policy
	paused              string
}

func (f found) State(namespace string) scope.State {
	if namespace == "app" && !f.Keeps(namespace, types.NamespacedName{}) {
		return scope.Outside
	}
	return scope.Member
}

func (f found) Settings(string) planner.Mesh {
	return planner.Mesh{Policy: f.policy, Trusted: sets.New("istio-system"), Paused: f.paused}
}

func (f found) Roll(string) *types.NamespacedName {
	if !f.inRoll {
		return nil
	}
	return &types.NamespacedName{Namespace: "istio-system", Name: "default"}
}

func (f found) Keeps(string, types.NamespacedName) bool { return f.inRoll || f.inSuccessor }

func TestAChangeOfTheMeshesQueuesOnlyWhatItBearsOn(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := running(t, "labels: {team: a, tier: b}")
		f.controller.SetMeshes(found{inRoll: true, paused: "standing by"})
		f.Apply(gw("labels: {team: b, tier: b}", http(host)))
		f.Expect()
		f.controller.SetMeshes(found{inRoll: true})
		f.Expect(update(host))

		withholding, err := policy.Parse("exclude: [tier]")
		must(t, err)
		f.controller.SetMeshes(found{inRoll: true, policy: withholding})
		f.Expect(update(host))
		f.expectLabels(host, "team=b")

		before := f.reconciles()
		f.controller.SetMeshes(found{inRoll: true, inSuccessor: true, policy: withholding})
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
		var inSuccessor atomic.Bool
		inSuccessor.Store(true)
		f := newFixture(t, gw("", http(host)), rollWithoutApp)
		f.readMeshes = func(context.Context) (scope.Found, error) { return found{inSuccessor: inSuccessor.Load()}, nil }
		f.start()
		f.Expect(create(host))
		f.controller.SetMeshes(found{inRoll: true})
		f.controller.SetMeshes(found{})
		time.Sleep(time.Minute)
		equal(t, nil, f.writes())

		// Once the namespace is in the next mesh, the roll has no say in whether it leaves that.
		f.controller.SetMeshes(found{inSuccessor: true})
		inSuccessor.Store(false)
		f.controller.SetMeshes(found{})
		time.Sleep(time.Minute)
		equal(t, nil, f.writes())

		f.controller.SetMeshes(found{inRoll: true})
		f.controller.SetMeshes(found{})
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
