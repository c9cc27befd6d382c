package scope

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// MemberRolls is where the API serves ServiceMeshMemberRolls.
var MemberRolls = schema.GroupVersionResource{Group: "maistra.io", Version: "v1", Resource: "servicemeshmemberrolls"}

// ConfiguredMembers returns the namespaces of a roll's mesh. As in istiod, these are the
// ones that the operator has configured, since only there are rights granted.
func ConfiguredMembers(roll *unstructured.Unstructured) []string {
	configured, _, _ := unstructured.NestedStringSlice(roll.Object, "status", "configuredMembers")
	return sets.List(sets.New(configured...).Insert(roll.GetNamespace()))
}

// OnlyRoll limits a list or a watch to the named roll.
func OnlyRoll(name types.NamespacedName) string {
	return fields.OneTermEqualSelector("metadata.name", name.Name).String()
}

// Roll holds every namespace that a roll mentions.
type Roll sets.Set[string]

// Omits reports whether the roll proves that namespace has left the mesh.
func (n Roll) Omits(namespace string) bool {
	return !sets.Set[string](n).HasAny(namespace, "*")
}

// ReadRoll reads a roll from the API server. It fails unless the roll can serve as
// proof of who has left: the operator drops a member from configuredMembers on
// any error, and empties that list when the control plane is deleted.
func ReadRoll(ctx context.Context, client dynamic.Interface, name types.NamespacedName) (Roll, error) {
	// A list needs no right beyond those of a watch.
	rolls, err := kube.List(ctx, client, MemberRolls, name.Namespace, metav1.ListOptions{FieldSelector: OnlyRoll(name)})
	if err != nil {
		return nil, err
	}
	for i := range rolls {
		if roll := &rolls[i]; roll.GetName() == name.Name {
			return namesIn(roll)
		}
	}
	return nil, fmt.Errorf("member roll %s does not exist", name)
}

func namesIn(roll *unstructured.Unstructured) (Roll, error) {
	if roll.GetDeletionTimestamp() != nil {
		return nil, errors.New("the member roll is being deleted")
	}
	if status, _ := roll.Object["status"].(map[string]any); len(status) == 0 {
		return nil, errors.New("the member roll has no status")
	}
	names := sets.New(roll.GetNamespace())
	for _, path := range [][]string{{"spec", "members"}, {"status", "members"}, {"status", "configuredMembers"}} {
		if value, _, _ := unstructured.NestedFieldNoCopy(roll.Object, path...); value == nil {
			continue
		}
		members, _, err := unstructured.NestedStringSlice(roll.Object, path...)
		if err != nil {
			return nil, fmt.Errorf("the member roll cannot be read: %w", err)
		}
		names.Insert(members...)
	}
	return Roll(names), nil
}
