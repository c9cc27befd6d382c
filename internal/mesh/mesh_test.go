package mesh_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/mesh"
)

func TestANamespaceGoesThroughEveryState(t *testing.T) {
	m := mesh.New(true, false)
	for _, step := range []struct {
		name string
		do   func()
		want mesh.State
	}{
		{"at first", func() {}, mesh.Outside},
		{"listed", func() { m.SetList([]string{"app"}) }, mesh.Joining},
		{"synced", func() { m.Move("app", mesh.Joining, mesh.Member) }, mesh.Member},
		{"listed again", func() { m.SetList([]string{"app", "other"}) }, mesh.Member},
		{"dropped", func() { m.SetList(nil) }, mesh.Frozen},
		{"synced too late", func() { m.Move("app", mesh.Joining, mesh.Member) }, mesh.Frozen},
		{"proven to have left", func() { m.Move("app", mesh.Frozen, mesh.Outside) }, mesh.Outside},
		{"back", func() { m.SetList([]string{"app"}) }, mesh.Joining},
		{"proven too late", func() { m.Move("app", mesh.Frozen, mesh.Outside) }, mesh.Joining},
		{"all are listed", func() { m.SetList([]string{""}); m.Move("", mesh.Joining, mesh.Member) }, mesh.Member},
		{"a shorter list proves nothing of it", func() { m.SetList([]string{"other"}) }, mesh.Outside},
	} {
		if step.do(); m.State("app") != step.want {
			t.Fatalf("%s: the state is %d, want %d", step.name, m.State("app"), step.want)
		}
	}
}

func TestSelectorsNarrowTheMesh(t *testing.T) {
	m := mesh.New(false, true)
	if m.SetLabels("app", labels.Set{"mesh": "one"}); m.State("app") != mesh.Outside {
		t.Error("it is in before the selectors are known")
	}
	m.SetSelectors([]labels.Selector{labels.Set{"mesh": "two"}.AsSelector(), labels.Set{"mesh": "one"}.AsSelector()})
	if m.State("app") != mesh.Member || m.State("unknown") != mesh.Outside {
		t.Error("the selectors do not decide")
	}
	if before, now := m.SetLabels("app", labels.Set{}); !before || now || m.State("app") != mesh.Outside {
		t.Error("it did not leave with its label")
	}
}
