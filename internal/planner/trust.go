package planner

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultControlPlane is the namespace that is trusted if nothing names another.
const DefaultControlPlane = "istio-system"

// trustSetting is how messages refer to the list of trusted namespaces.
const trustSetting = "--gateway-namespaces (IOR_GATEWAY_NAMESPACES in istiod)"

// Trust says which namespaces hold the ingress gateways that tenants share.
type Trust struct {
	Namespaces sets.Set[string]
	// Exclusive keeps Routes out of every other namespace but the Gateway's own.
	// Without it, a Route may go to one whose Services have no rival.
	Exclusive bool
}

// NewTrust trusts gatewayNamespaces alone. If there are none, it trusts the
// control plane's namespace, which may be "" for the usual one.
func NewTrust(gatewayNamespaces []string, controlPlane string) Trust {
	if len(gatewayNamespaces) > 0 {
		return Trust{Namespaces: sets.New(gatewayNamespaces...), Exclusive: true}
	}
	if controlPlane == "" {
		controlPlane = DefaultControlPlane
	}
	return Trust{Namespaces: sets.New(controlPlane)}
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

func (p *planner) trust() Trust {
	if p.names.gatewayAPI {
		return Trust{Exclusive: true} // such a Gateway's Service is in its own namespace
	}
	return p.Trust
}
