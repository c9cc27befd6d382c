// Package scope says what part of a cluster the ior command works on.
package scope

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MemberRolls is where the API serves ServiceMeshMemberRolls.
var MemberRolls = schema.GroupVersionResource{Group: "maistra.io", Version: "v1", Resource: "servicemeshmemberrolls"}

// Scope is the checked form of --controllers, --namespaces and --member-roll.
type Scope struct {
	Gateways, Ingresses bool
	// Namespaces is metav1.NamespaceAll alone, for all. With a MemberRoll it is
	// the roll's own namespace, which is in the mesh whatever the roll says.
	Namespaces []string
	// MemberRoll is nil if there is none.
	MemberRoll *types.NamespacedName
}

// Parse checks the values of the three flags.
func Parse(controllers, namespaces []string, memberRoll string) (Scope, error) {
	s := Scope{Namespaces: []string{metav1.NamespaceAll}}
	for _, name := range controllers {
		switch strings.TrimSpace(name) {
		case "gateway":
			s.Gateways = true
		case "ingress":
			s.Ingresses = true
		default:
			return s, fmt.Errorf("--controllers: %q is neither gateway nor ingress", name)
		}
	}
	if !s.Gateways && !s.Ingresses {
		return s, errors.New("--controllers: name gateway, ingress or both")
	}

	listed := sets.New[string]()
	for _, namespace := range namespaces {
		if namespace = strings.TrimSpace(namespace); len(validation.IsDNS1123Label(namespace)) > 0 {
			return s, fmt.Errorf("--namespaces: %q is not a namespace name", namespace)
		}
		listed.Insert(namespace)
	}
	if listed.Len() > 0 {
		s.Namespaces = sets.List(listed)
	}

	if memberRoll == "" {
		return s, nil
	}
	if listed.Len() > 0 {
		return s, errors.New("give --namespaces or --member-roll, not both")
	}
	namespace, name, _ := strings.Cut(memberRoll, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return s, fmt.Errorf("--member-roll: %q is not NAMESPACE/NAME, such as istio-system/default", memberRoll)
	}
	s.MemberRoll, s.Namespaces = &types.NamespacedName{Namespace: namespace, Name: name}, []string{namespace}
	return s, nil
}

// Members returns the namespaces of a roll's mesh. As in istiod, these are the
// ones that the operator has configured, since only there are rights granted.
func Members(roll *unstructured.Unstructured) []string {
	configured, _, _ := unstructured.NestedStringSlice(roll.Object, "status", "configuredMembers")
	return sets.List(sets.New(configured...).Insert(roll.GetNamespace()))
}

// Contains reports whether namespace is among s.Namespaces.
func (s Scope) Contains(namespace string) bool {
	for _, listed := range s.Namespaces {
		if listed == namespace || listed == metav1.NamespaceAll {
			return true
		}
	}
	return false
}
