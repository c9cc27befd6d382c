// Package meshes says what part of a cluster the ior command works on.
package meshes

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/planner"
)

// Flags holds the values of the flags that make a Scope.
type Flags struct {
	Controllers, Namespaces, NamespaceSelectors, GatewayNamespaces, MemberRolls []string
	// Revision is nil if the flag was not given.
	Revision *string
	Routers  bool
}

// Scope is the checked form of Flags.
type Scope struct {
	// These say which controllers run. Gateways are Istio's.
	Gateways, GatewayAPI, Ingresses bool
	// Namespaces is metav1.NamespaceAll alone, for all. With a MemberRoll it is
	// the roll's own namespace, which is in the mesh whatever the roll says.
	Namespaces []string
	// MemberRoll is nil if there is none.
	MemberRoll *types.NamespacedName
	// NamespaceSelectors, if there are any, limit Gateways and their backends and
	// Routes to the namespaces that match one. They do not limit Ingresses.
	NamespaceSelectors []labels.Selector
	// Revision, if set, leaves out the Gateways of other revisions.
	Revision *string
	// Trusted are the namespaces of the shared ingress gateways.
	Trusted sets.Set[string]
	// Routers is set if the controllers read IngressControllers and Namespaces.
	Routers bool
}

// ParseScope checks the flags.
func ParseScope(f Flags) (Scope, error) {
	s := Scope{Namespaces: []string{metav1.NamespaceAll}, Revision: f.Revision, Routers: f.Routers}
	if err := s.parseControllers(f.Controllers); err != nil {
		return s, fmt.Errorf("--controllers: %w", err)
	}
	listed, err := planner.ParseNamespaces(f.Namespaces)
	if err != nil {
		return s, fmt.Errorf("--namespaces: %w", err)
	} else if len(listed) > 0 {
		s.Namespaces = listed
	}
	for _, text := range f.NamespaceSelectors {
		selector, err := labels.Parse(text)
		if err != nil {
			return s, fmt.Errorf("--namespace-selector %q: %w", text, err)
		} else if selector.Empty() {
			return s, errors.New("--namespace-selector is empty; give it a value or leave it out")
		}
		s.NamespaceSelectors = append(s.NamespaceSelectors, selector)
	}
	if f.Revision != nil && len(validation.IsValidLabelValue(*f.Revision)) > 0 {
		return s, fmt.Errorf("--revision: %q is not a label value", *f.Revision)
	}
	controlPlane, err := s.parseMemberRoll(f)
	if err != nil {
		return s, err
	}
	trusted, err := planner.ParseNamespaces(f.GatewayNamespaces)
	if err != nil {
		return s, fmt.Errorf("--gateway-namespaces: %w", err)
	}
	s.Trusted = planner.Trusted(trusted, controlPlane)
	return s, nil
}

func (s *Scope) parseControllers(names []string) error {
	for _, name := range names {
		switch strings.TrimSpace(name) {
		case "gateway":
			s.Gateways = true
		case "gateway-api":
			s.GatewayAPI = true
		case "ingress":
			s.Ingresses = true
		default:
			return fmt.Errorf("%q is neither gateway, gateway-api nor ingress", name)
		}
	}
	if len(names) == 0 {
		return errors.New("name gateway, ingress or both; gateway-api is a third choice")
	}
	return nil
}

// parseMemberRoll returns the roll's namespace, or "" if there is no roll.
func (s *Scope) parseMemberRoll(f Flags) (string, error) {
	switch {
	case len(f.MemberRolls) == 0:
		return "", nil
	case len(f.MemberRolls) > 1:
		return "", errors.New("--member-roll is given more than once; run one ior for each mesh")
	case len(f.Namespaces) > 0:
		return "", errors.New("give --namespaces or --member-roll, not both")
	case len(f.NamespaceSelectors) > 0:
		return "", errors.New("give --namespace-selector or --member-roll, not both")
	}
	namespace, name, _ := strings.Cut(f.MemberRolls[0], "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("--member-roll: %q is not NAMESPACE/NAME, such as istio-system/default", f.MemberRolls[0])
	}
	s.MemberRoll, s.Namespaces = &types.NamespacedName{Namespace: namespace, Name: name}, []string{namespace}
	return namespace, nil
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

// Selects reports whether a namespace with these labels passes NamespaceSelectors.
func (s Scope) Selects(namespace string, set labels.Set) bool {
	// The API server adds this label, so a manifest lacks it.
	set = labels.Merge(set, labels.Set{corev1.LabelMetadataName: namespace})
	for _, selector := range s.NamespaceSelectors {
		if selector.Matches(set) {
			return true
		}
	}
	return len(s.NamespaceSelectors) == 0
}
