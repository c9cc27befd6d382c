package scope

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// Set is the meshes at one time, as the controller of Istio's Gateways sees them. It never changes.
type Set struct {
	// Meshes has the oldest first.
	Meshes []*Mesh

	scope     Scope
	policy    PolicyFile
	standBy   bool
	inventory *Inventory
	// finds is unset if all that is in scope counts as one mesh: with a scope flag, or with no API of control planes.
	finds bool
	// expires, if set, is when a lock runs out.
	expires time.Time

	// members has the namespaces that a ServiceMeshControlPlane names, and byNamespace those that one is in.
	members, byNamespace map[string]*Mesh
	// selecting is the Meshes that have selectors.
	selecting []*Mesh
	// formerlyTrusted is where a Gateway outside every mesh may have Routes from before. They go once the Gateway does.
	formerlyTrusted sets.Set[string]
}

// Finds reports whether the meshes decide what is served. Otherwise the scope alone does.
func (s *Set) Finds() bool { return s.finds }

// Policy returns that of the oldest mesh that has one, for a report that has room for one alone.
func (s *Set) Policy() policy.Policy {
	for _, m := range s.Meshes {
		if s.finds && m.inForce != nil {
			return m.inForce.policy
		}
	}
	return s.policy.Policy
}

// HasOnePolicy reports whether Policy is that of every mesh that has one.
func (s *Set) HasOnePolicy() bool {
	for _, m := range s.Meshes {
		if m.inForce != nil && !m.inForce.policy.Equal(s.Policy()) {
			return false
		}
	}
	return true
}

// State implements Found.
func (s *Set) State(namespace string) State {
	switch {
	case !s.finds || len(s.meshesOf(namespace)) > 0:
		return Member
	case s.byNamespace[s.memberOf(namespace)] != nil:
		return Frozen // the operator takes a member off the configured ones at any error
	}
	return Outside
}

// Settings implements Found.
func (s *Set) Settings(namespace string) planner.Mesh {
	if !s.finds {
		return planner.Mesh{
			Policy: s.policy.Policy, Trusted: s.scope.Trusted, Revision: s.scope.Revision, Paused: s.pausedInScope(namespace),
		}
	}
	meshes := s.meshesOf(namespace)
	if m := s.byNamespace[s.memberOf(namespace)]; len(meshes) == 0 && m != nil {
		meshes = []*Mesh{m}
	}
	if len(meshes) == 0 {
		return planner.Mesh{Policy: s.policy.Policy, Trusted: s.formerlyTrusted}
	}

	oldest := meshes[0]
	settings := planner.Mesh{Trusted: oldest.trusted, Paused: s.paused(oldest)}
	settings.Policy, _ = oldest.PolicyInForce()
	// An Istio's revisions and tags come and go, so only a ServiceMeshControlPlane has one name to go by.
	if len(meshes) == 1 && oldest.Object.Kind == ControlPlanes.Name && !oldest.assumed {
		settings.Revision = &oldest.Object.Name
	}
	for _, m := range meshes[1:] {
		settings.Trusted = settings.Trusted.Union(m.trusted)
		if settings.Paused == "" {
			settings.Paused = s.standingBy(m)
		}
	}
	return settings
}

func (s *Set) paused(m *Mesh) string {
	if m.inForce == nil {
		return m.String() + " has no valid policy"
	}
	return s.standingBy(m)
}

func (s *Set) standingBy(m *Mesh) string {
	if !s.standBy || m.Standby == "" {
		return ""
	}
	return "standing by for " + m.String() + ", as " + m.Standby
}

// pausedInScope stands by for a namespace's own mesh, and for one whose namespace its Routes may go to.
func (s *Set) pausedInScope(namespace string) string {
	own := s.members[namespace]
	if own != nil {
		return s.standingBy(own)
	}
	for _, m := range s.Meshes {
		if m.Standby != "" && (s.scope.trusts(m.Namespace) || m.vouchedFor && has(s.meshesOf(namespace), m)) {
			return s.standingBy(m)
		}
	}
	return ""
}

// Roll implements Found.
func (s *Set) Roll(namespace string) *types.NamespacedName {
	m := s.members[namespace]
	if !s.finds || m == nil {
		return nil
	}
	return &types.NamespacedName{Namespace: m.Namespace, Name: rollName}
}

// Keeps implements Found.
func (s *Set) Keeps(namespace string, roll types.NamespacedName) bool {
	m := s.byNamespace[roll.Namespace]
	if m == nil || m.deleting || s.paused(m) != "" {
		return true
	}
	return has(s.meshesOf(namespace), m) || s.inAnIstio(s.selecting, namespace)
}

// GatewayAPI returns the meshes as the controller of Gateway API sees them.
func (s *Set) GatewayAPI() Found { return everywhere{s} }

// everywhere serves the namespaces outside every mesh too. Their Routes are in their own namespace.
type everywhere struct{ *Set }

func (everywhere) State(string) State { return Member }

func (everywhere) Roll(string) *types.NamespacedName { return nil }

func (e everywhere) Settings(namespace string) planner.Mesh {
	settings := e.Set.Settings(namespace)
	if e.finds {
		// The class, not the namespace, says which istiod has such a Gateway.
		settings.Trusted, settings.Revision = nil, nil
	}
	return settings
}
