package scope

import (
	"github.com/maistra/ior-labelsync/internal/policy"
)

// Mesh is a control plane, and the settings that are in force for it.
type Mesh struct {
	*ControlPlane
	// Invalid says what is wrong with the control plane's own settings.
	Invalid error
	// inForce is nil if no valid settings have been seen.
	inForce *inForce

	// These change under the Set's lock. rank is the mesh's place by age, with 0 for the oldest.
	rank  int
	reach reach
}

type inForce struct {
	policy policy.Policy
	// from names the source of policy, and is empty for the default.
	from              string
	gatewayNamespaces []string
	// unchecked is set if gatewayNamespaces is from a ServiceMeshControlPlane, which a tenant may have written.
	unchecked bool
}

// newMesh lets the process's settings take the place of a control plane's. With a scope flag they always do.
func newMesh(config Config, cp *ControlPlane) *Mesh {
	settings := &inForce{policy: config.Policy.Policy, from: config.Policy.From, gatewayNamespaces: config.Scope.GatewayNamespaces}
	if config.Scope.FindsMeshes && settings.from == "" {
		if cp.policyErr != nil {
			return &Mesh{ControlPlane: cp, Invalid: cp.policyErr}
		} else if cp.Policy != nil {
			settings.policy, settings.from = *cp.Policy, cp.policyFrom
		}
	}
	if config.Scope.FindsMeshes && len(settings.gatewayNamespaces) == 0 {
		if cp.gatewayNamespacesErr != nil {
			return &Mesh{ControlPlane: cp, Invalid: cp.gatewayNamespacesErr}
		}
		settings.gatewayNamespaces, settings.unchecked = cp.GatewayNamespaces, !cp.isIstio()
	}
	if len(settings.gatewayNamespaces) == 0 {
		settings.gatewayNamespaces = []string{cp.Namespace}
	}
	return &Mesh{ControlPlane: cp, inForce: settings}
}

// PolicyInForce returns false if the mesh has had no valid policy.
func (m *Mesh) PolicyInForce() (_ policy.Policy, valid bool) {
	if m.inForce == nil {
		return policy.Policy{}, false
	}
	return m.inForce.policy, true
}

func (m *Mesh) gatewayNamespaces() []string {
	if m.inForce == nil {
		return nil
	}
	return m.inForce.gatewayNamespaces
}

// ownIOR says why the IOR in a mesh's istiod counts as on, or returns "".
func (s *Set) ownIOR(m *Mesh) string {
	switch _, locked := s.locks[m.Namespace]; {
	case m.RunsIOR:
		return "its own IOR is on"
	case locked && !m.isIstio():
		return "its own IOR still holds the lock " + locks.only
	}
	return ""
}

// standingBy says why this process leaves a mesh to its own IOR, or returns "".
func (s *Set) standingBy(m *Mesh) string {
	if why := s.ownIOR(m); s.config.StandBy && why != "" {
		return "standing by for " + m.String() + ", as " + why
	}
	return ""
}

func (s *Set) writesFor(m *Mesh) bool { return m.inForce != nil && s.standingBy(m) == "" }
