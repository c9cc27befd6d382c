package scope

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// MemberRolls is where the API serves ServiceMeshMemberRolls.
var MemberRolls = maistraV1.WithResource("servicemeshmemberrolls")

// roll is a ServiceMeshMemberRoll.
type roll struct {
	// members are the ones that the operator has configured. As in istiod only those count, since only there are
	// rights granted. In a manifest with no status, the spec's members and selectors stand in for them.
	members   sets.Set[string]
	selectors selectors
}

// rollFields is the spec or the status of a roll.
type rollFields struct {
	Members           []string               `json:"members"`
	ConfiguredMembers []string               `json:"configuredMembers"`
	MemberSelectors   []metav1.LabelSelector `json:"memberSelectors"`
}

// parseRoll takes a field that does not decode to name no member.
func parseRoll(d *kube.Document, live bool) roll {
	if status, _ := decode[rollFields](d.Status); live || status.ConfiguredMembers != nil {
		return roll{members: sets.New(status.ConfiguredMembers...).Delete(metav1.NamespaceAll)}
	}
	spec, _ := decode[rollFields](d.Spec)
	r := roll{members: sets.New(spec.Members...)}
	if len(spec.MemberSelectors) > 0 || r.members.Has("*") {
		r.selectors = compile(spec.MemberSelectors)
	}
	return r
}

// ConfiguredMembers returns the namespaces of a roll's mesh, its own among them.
func ConfiguredMembers(roll *unstructured.Unstructured) []string {
	configured, _, _ := unstructured.NestedStringSlice(roll.Object, "status", "configuredMembers")
	return sets.List(sets.New(configured...).Insert(roll.GetNamespace()))
}

// RollOmits reads a roll from the API server, and returns those of namespaces that it names in no field. It fails
// unless the roll can serve as proof of who has left: the operator drops a member from configuredMembers on any error,
// and empties that list when the control plane is deleted.
func RollOmits(ctx context.Context, client dynamic.Interface, name kube.Key, namespaces ...string) ([]string, error) {
	// A list needs no right beyond those of a watch.
	found, err := kube.List(ctx, client, MemberRolls, name.Namespace, named(name.Name, metav1.ListOptions{}))
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, fmt.Errorf("member roll %s does not exist", name)
	} else if found[0].GetDeletionTimestamp() != nil {
		return nil, errors.New("the member roll is being deleted")
	} else if status, _ := found[0].Object["status"].(map[string]any); len(status) == 0 {
		return nil, errors.New("the member roll has no status")
	}
	d, err := kube.DocumentFromUnstructured(&found[0])
	spec, specErr := decode[rollFields](d.Spec)
	status, statusErr := decode[rollFields](d.Status)
	if err := errors.Join(err, specErr, statusErr); err != nil {
		return nil, fmt.Errorf("the member roll cannot be read: %w", err)
	}
	mentioned := sets.New(name.Namespace).Insert(spec.Members...).Insert(status.Members...).Insert(status.ConfiguredMembers...)
	return kube.Filter(namespaces, func(namespace string) bool { return !mentioned.HasAny(namespace, "*") }), nil
}
