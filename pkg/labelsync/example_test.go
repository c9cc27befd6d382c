package labelsync_test

import (
	"fmt"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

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
