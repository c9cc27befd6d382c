package controller

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/scope"
)

func TestANamespaceGoesThroughEveryState(t *testing.T) {
	m := newNamespaceStates(true, false)
	for _, step := range []struct {
		name string
		do   func()
		want scope.State
	}{
		{"at first", func() {}, scope.Outside},
		{"listed", func() { m.SetList([]string{"app"}) }, scope.Joining},
		{"synced", func() { m.Move("app", scope.Joining, scope.Member) }, scope.Member},
		{"listed again", func() { m.SetList([]string{"app", "other"}) }, scope.Member},
		{"dropped", func() { m.SetList(nil) }, scope.Frozen},
		{"synced too late", func() { m.Move("app", scope.Joining, scope.Member) }, scope.Frozen},
		{"proven to have left", func() { m.Move("app", scope.Frozen, scope.Outside) }, scope.Outside},
		{"back", func() { m.SetList([]string{"app"}) }, scope.Joining},
		{"proven too late", func() { m.Move("app", scope.Frozen, scope.Outside) }, scope.Joining},
		{"all are listed", func() { m.SetList([]string{""}); m.Move("", scope.Joining, scope.Member) }, scope.Member},
		{"a shorter list proves nothing of it", func() { m.SetList([]string{"other"}) }, scope.Outside},
	} {
		if step.do(); m.State("app") != step.want {
			t.Fatalf("%s: the state is %d, want %d", step.name, m.State("app"), step.want)
		}
	}
}

func TestSelectorsNarrowTheMesh(t *testing.T) {
	m := newNamespaceStates(false, true)
	if m.SetLabels("app", labels.Set{"mesh": "one"}); m.State("app") != scope.Outside {
		t.Error("it is in before the selectors are known")
	}
	m.SetSelectors([]labels.Selector{labels.Set{"mesh": "two"}.AsSelector(), labels.Set{"mesh": "one"}.AsSelector()})
	if m.State("app") != scope.Member || m.State("unknown") != scope.Outside {
		t.Error("the selectors do not decide")
	}
	if before, now := m.SetLabels("app", labels.Set{}); !before || now || m.State("app") != scope.Outside {
		t.Error("it did not leave with its label")
	}
}
