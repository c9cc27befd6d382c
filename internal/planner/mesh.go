package planner

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/policy"
)

// DefaultControlPlane is the namespace that is trusted if nothing names another.
const DefaultControlPlane = "istio-system"

// Mesh is the settings that apply to the Gateways of one namespace.
type Mesh struct {
	Policy policy.Policy
	// Trusted are the namespaces of the ingress gateways that tenants share. A
	// Gateway's Routes are in these or in its own, and nowhere else.
	Trusted sets.Set[string]
	// OwnPodsOnly is set if istiod lets a Gateway select only the Pods in its own namespace. Routes that it has in a
	// trusted namespace are still its own, but no Service there leads to it.
	OwnPodsOnly bool
	// Revision, if set, leaves the Gateways of other revisions alone.
	Revision *string
	// Paused, if set, says why none of the namespace's Routes is written.
	Paused string
}

// Trusted returns gatewayNamespaces or, if there are none, the control plane's
// namespace, which may be "" for the usual one.
func Trusted(gatewayNamespaces []string, controlPlane string) sets.Set[string] {
	if len(gatewayNamespaces) > 0 {
		return sets.New(gatewayNamespaces...)
	}
	if controlPlane == "" {
		controlPlane = DefaultControlPlane
	}
	return sets.New(controlPlane)
}

// ParseNamespaces checks a user's list of namespaces, and returns it trimmed and in order.
func ParseNamespaces(names []string) ([]string, error) {
	listed := sets.New[string]()
	for _, name := range names {
		if name = strings.TrimSpace(name); len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%.100q is not a namespace name", name)
		}
		listed.Insert(name)
	}
	return sets.List(listed), nil
}
