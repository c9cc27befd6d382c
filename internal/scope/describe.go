package scope

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// The reasons for a Warning.
const (
	ReasonInvalidPolicy    = "InvalidPolicy"
	ReasonPolicyConflict   = "PolicyConflict"
	ReasonBuiltInIORActive = "BuiltInIORActive"
)

// Warning is a problem with a control plane.
type Warning struct {
	On              *ControlPlane
	Reason, Message string
}

// Warnings returns those that stand.
func (s *Set) Warnings() (warnings []Warning) {
	for _, m := range s.Meshes {
		if m.Invalid != nil {
			effect := "the last valid one stays in force"
			if m.inForce == nil {
				effect = "none of this mesh's Routes is written"
			}
			warnings = append(warnings, Warning{m.ControlPlane, ReasonInvalidPolicy, fmt.Sprintf(
				"the policy is invalid, so %s until it is fixed: %.500s", effect, m.Invalid)})
		}
		if s.StandsByFor(m) {
			remedy := "to hand over, set spec.gateways.openshiftRoute.enabled: false, and do not set ENABLE_IOR"
			if !m.RunsIOR {
				remedy = fmt.Sprintf("it starts by itself %s after istiod has stopped renewing that", lockLifetime)
			}
			warnings = append(warnings, Warning{m.ControlPlane, ReasonBuiltInIORActive, fmt.Sprintf(
				"ior writes none of this mesh's Routes, as %s; %s", m.Standby, remedy)})
		}
	}
	return append(warnings, s.conflicts()...)
}

// StandsByFor reports whether some of what is in scope is left to a mesh's own IOR.
func (s *Set) StandsByFor(m *Mesh) bool {
	if s.standingBy(m) == "" {
		return false
	}
	for namespace, owner := range s.members {
		if owner == m && s.scope.Contains(namespace) && s.scope.Selects(namespace, s.inventory.namespaces[namespace]) {
			return true
		}
	}
	return s.finds || m.vouchedFor || s.scope.trusts(m.Namespace)
}

// conflicts names no namespace, since one of the two control planes may be a tenant's.
func (s *Set) conflicts() (warnings []Warning) {
	if !s.finds || len(s.Meshes) < 2 || len(s.selecting) == 0 {
		return nil
	}
	compared := sets.New[[2]*Mesh]()
	for _, namespace := range sets.List(sets.KeySet(s.inventory.namespaces).Union(sets.KeySet(s.members))) {
		meshes := s.meshesOf(namespace)
		for i := 1; i < len(meshes); i++ {
			older, newer := meshes[0], meshes[i]
			if compared.Has([2]*Mesh{older, newer}) || older.inForce == nil || newer.inForce == nil {
				continue
			}
			compared.Insert([2]*Mesh{older, newer})
			if older.inForce.policy.Equal(newer.inForce.policy) {
				continue
			}
			message := fmt.Sprintf("%s and %s have different policies, and the namespaces that are in both follow the first, "+
				"which is older; make the two agree before a namespace leaves it", older, newer)
			warnings = append(warnings,
				Warning{older.ControlPlane, ReasonPolicyConflict, message}, Warning{newer.ControlPlane, ReasonPolicyConflict, message})
		}
	}
	return warnings
}

// Note says which meshes were found, and where each policy is from. It is empty if none was looked for.
func (s *Set) Note() string {
	switch {
	case !s.scope.FindsMeshes || !s.finds && !s.inventory.live:
		return ""
	case !s.finds:
		return fmt.Sprintf("the cluster has no API of control planes, so all namespaces count as one mesh (%s; trusting %s)",
			describePolicy(s.policy.From), strings.Join(sets.List(s.scope.Trusted), ", "))
	case len(s.Meshes) == 0:
		return "found no control plane, so no Istio Gateway is served; --all-namespaces serves them without one"
	}
	described := make([]string, len(s.Meshes))
	for i, m := range s.Meshes {
		described[i] = fmt.Sprintf("%s (%s)", m, strings.Join(s.describe(m), "; "))
	}
	return "found " + strings.Join(described, ", ")
}

func (s *Set) describe(m *Mesh) (facts []string) {
	switch {
	case m.assumed:
		facts = append(facts, "assumed to have every namespace, as its member roll is not among the files")
	case !s.inventory.live && m.selectors != nil && !m.selectors.match(nil):
		facts = append(facts, "a Namespace that is not among the files is assumed to match its selectors")
	case m.clusterWide:
		facts = append(facts, "cluster-wide")
	}
	if m.inForce == nil {
		return append(facts, "no valid policy, so no writes")
	}
	facts = append(facts, describePolicy(m.inForce.from))
	if m.Standby != "" && s.inventory.live {
		facts = append(facts, "`ior run` stands by while "+m.Standby)
	}
	return facts
}

func describePolicy(from string) string {
	if from == "" {
		return "the default policy"
	}
	return "policy from " + from
}
