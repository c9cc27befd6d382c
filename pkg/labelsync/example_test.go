package labelsync_test

import (
	"fmt"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Object stands for any Kubernetes object, such as a corev1.Service.
type Object struct{ Labels, Annotations map[string]string }

func (o *Object) GetLabels() map[string]string       { return o.Labels }
func (o *Object) SetLabels(m map[string]string)      { o.Labels = m }
func (o *Object) GetAnnotations() map[string]string  { return o.Annotations }
func (o *Object) SetAnnotations(m map[string]string) { o.Annotations = m }

func ExampleSync() {
	parent := &Object{Labels: map[string]string{"team": "a", "app.kubernetes.io/instance": "shop"}}
	child := &Object{Labels: map[string]string{"audited": "yes"}}

	if labelsync.Sync(parent, child).Changed {
		fmt.Println(child.Labels) // write the child here
	}
	// Output: map[audited:yes team:a]
}

func ExampleNewSyncer() {
	syncer, err := labelsync.NewSyncer(labelsync.Options{
		Labels:      labelsync.Rules{Reserved: []string{"app"}, Exclude: []string{"*/internal"}},
		Annotations: labelsync.Rules{Disabled: true},
	})
	if err != nil {
		panic(err)
	}
	parent := &Object{Labels: map[string]string{"app": "shop", "team": "a", "example.com/internal": "true"}}
	child := &Object{Labels: map[string]string{"app": "shop-cache"}}
	syncer.Sync(parent, child)
	fmt.Println(child.Labels)
	// Output: map[app:shop-cache team:a]
}

func ExampleMerge() {
	parent := map[string]string{"team": "b", "app.kubernetes.io/instance": "shop"}
	child := map[string]string{"team": "a", "tier": "web", "audited": "yes"}
	stored := "team,tier" // from an annotation on the child

	policy := labelsync.MustCompile(labelsync.Rules{Tracking: []string{"app.kubernetes.io/instance"}})
	owned, _ := labelsync.ParseRecord(stored) // a damaged record removes nothing
	if result := labelsync.Merge(parent, child, owned, policy); result.Changed {
		fmt.Println(result.Values, result.Owned) // write both in one update
	}
	// Output: map[audited:yes team:b] team
}

func ExamplePolicy_Decide() {
	policy, err := labelsync.Compile(labelsync.Rules{
		Include: []string{"net.example.com/*"},
		Exclude: []string{"*/internal"},
	})
	if err != nil {
		panic(err)
	}
	for _, key := range []string{"net.example.com/zone", "net.example.com/internal", "team"} {
		fmt.Printf("%s: %+v\n", key, policy.Decide(key))
	}
	// Output:
	// net.example.com/zone: {Copy:true Rule:included Pattern:net.example.com/*}
	// net.example.com/internal: {Copy:false Rule:excluded Pattern:*/internal}
	// team: {Copy:false Rule:not-included Pattern:}
}
