package labelsync_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// With those in example_test.go, these examples use every name that docs/library.md has shown. Programs rely on them,
// so if one no longer compiles, change the library and not the example.

func ExampleRules() {
	policy := labelsync.MustCompile(labelsync.Rules{
		Reserved: []string{"app"},
		Disabled: false,
		Exclude:  []string{"*/internal"},
		Include:  []string{"*", "app.kubernetes.io/managed-by"},
		Tracking: append(labelsync.TrackingLabels(), "example.com/instance"),
	})
	for _, key := range []string{"app", "example.com/internal", "example.com/instance", "app.kubernetes.io/managed-by", "team"} {
		decision := policy.Decide(key)
		fmt.Println(key, decision.Copy, decision.Rule)
	}
	// Output:
	// app false reserved
	// example.com/internal false excluded
	// example.com/instance false tracking
	// app.kubernetes.io/managed-by true named
	// team true included
}

func ExampleSyncer_Sync() {
	var syncer *labelsync.Syncer
	syncer, _ = labelsync.NewSyncer(labelsync.Options{})
	parent := &Object{Labels: map[string]string{"team": "a", "not a key": "b"}}
	child := &Object{}

	result := syncer.Sync(parent, child)
	for _, warning := range result.Warnings {
		fmt.Println("a warning names the key:", strings.Contains(warning, "not a key"))
	}
	fmt.Println(result.Changed, child.Labels, child.Annotations["maistra.io/copied-labels"])
	// Output:
	// a warning names the key: true
	// true map[team:a] team
}

func ExampleMerge_changes() {
	var policy *labelsync.Policy
	policy, _ = labelsync.Compile(labelsync.Rules{})
	owned, _ := labelsync.ParseRecord("team,tier")

	result := labelsync.Merge(map[string]string{"team": "b"}, map[string]string{"team": "a", "tier": "web"}, owned, policy)
	for _, change := range result.Changes {
		fmt.Printf("%s %s, from %q to %q\n", change.Op, change.Key, change.Old, change.New)
	}
	// Output:
	// updated team, from "a" to "b"
	// removed tier, from "web" to ""
}

func ExampleRecord() {
	var status struct {
		Copied labelsync.Record `json:"copied"`
	}
	if err := json.Unmarshal([]byte(`{"copied": "team,tier"}`), &status); err != nil {
		panic(err)
	}
	text, _ := json.Marshal(status)
	fmt.Println(status.Copied.String(), string(text))
	// Output: team,tier {"copied":"team,tier"}
}

func ExampleTools() {
	for _, tool := range labelsync.Tools() {
		if tool.Name == "Helm" {
			fmt.Println(tool.Labels, tool.Annotations)
		}
	}
	policy := labelsync.MustCompile(labelsync.Rules{Tracking: labelsync.TrackingAnnotations()})
	fmt.Println(policy.Decide("meta.helm.sh/release-name").Copy)
	// Output:
	// [app.kubernetes.io/managed-by] [meta.helm.sh/release-name meta.helm.sh/release-namespace]
	// false
}
