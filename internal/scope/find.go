package scope

import (
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
)

// lockLifetime is how long istiod's replicas honour a lock that is not renewed.
const lockLifetime = 30 * time.Second

// Mesh is a control plane, and the settings that are in force for it.
type Mesh struct {
	*ControlPlane
	// Invalid says what is wrong with the control plane's own settings.
	Invalid error
	// Standby, if set, says why its own IOR counts as on.
	Standby string

	// rank is its place among the meshes, of which the oldest is first.
	rank int
	// inForce is nil if no valid settings have been seen.
	inForce *inForce
	// selectors is nil for a mesh that has only the members of its roll.
	selectors selectors
	// assumed is set for a multi-tenant mesh whose roll is not among the files.
	assumed bool
	// trusted is inForce.gatewayNamespaces, less those of other meshes.
	trusted sets.Set[string]
}

type inForce struct {
	policy policy.Policy
	// from names the source of policy, and is empty for the default.
	from              string
	gatewayNamespaces sets.Set[string]
}

// PolicyInForce returns false if the mesh has had no valid policy.
func (m *Mesh) PolicyInForce() (_ policy.Policy, valid bool) {
	if m.inForce == nil {
		return policy.Policy{}, false
	}
	return m.inForce.policy, true
}

// Finder finds meshes in one Inventory after another. It is not safe for concurrent use.
type Finder struct {
	Scope Scope
	// Policy, if it was given, takes the place of every control plane's.
	Policy PolicyFile
	// StandBy pauses a mesh whose own IOR is on. The read-only commands leave it unset, to show what happens afterwards.
	StandBy bool

	// installed stays set, so that removing an operator's CRDs cannot widen the scope to all namespaces.
	installed bool
	lastValid map[string]*inForce
}

// Find returns the meshes as they are at now.
func (f *Finder) Find(in *Inventory, now time.Time) *Set {
	controlPlanes := in.withImplied()
	f.installed = f.installed || len(controlPlanes) > 0
	s := &Set{
		scope: f.Scope, policy: f.Policy, standBy: f.StandBy, inventory: in,
		finds: f.Scope.FindsMeshes && (f.installed || in.installed),
	}
	valid := map[string]*inForce{}
	for _, cp := range controlPlanes {
		m := &Mesh{ControlPlane: cp}
		m.selectors, m.assumed = in.reachOf(cp)
		if m.inForce, m.Invalid = f.settingsOf(cp); m.Invalid != nil {
			m.inForce = f.lastValid[cp.String()]
		}
		valid[cp.String()] = m.inForce

		expires := in.locks[cp.Namespace].Add(lockLifetime)
		switch {
		case cp.RunsIOR:
			m.Standby = "its own IOR is on"
		case !cp.isIstio() && now.Before(expires):
			m.Standby = "its own IOR still holds the lock " + locks.only
			if s.expires.IsZero() || expires.Before(s.expires) {
				s.expires = expires
			}
		}
		s.Meshes = append(s.Meshes, m)
	}
	f.lastValid = valid

	sort.SliceStable(s.Meshes, func(i, j int) bool {
		a, b := s.Meshes[i], s.Meshes[j]
		if !a.created.Equal(b.created) {
			return a.created.Before(b.created)
		}
		if a.isIstio() != b.isIstio() {
			return b.isIstio()
		}
		return a.Name < b.Name
	})
	for i, m := range s.Meshes {
		m.rank = i
	}
	s.assignMembers()
	s.assignTrust()
	return s
}

// settingsOf lets the process's settings take the place of a control plane's. With a scope flag they always do.
func (f *Finder) settingsOf(cp *ControlPlane) (*inForce, error) {
	settings := &inForce{policy: f.Policy.Policy, from: f.Policy.From}
	named := f.Scope.GatewayNamespaces
	if f.Scope.FindsMeshes && settings.from == "" {
		if cp.policyErr != nil {
			return nil, cp.policyErr
		} else if cp.Policy != nil {
			settings.policy, settings.from = *cp.Policy, cp.policyFrom
		}
	}
	if f.Scope.FindsMeshes && len(named) == 0 {
		if cp.gatewayNamespacesErr != nil {
			return nil, cp.gatewayNamespacesErr
		}
		named = cp.GatewayNamespaces
	}
	settings.gatewayNamespaces = planner.Trusted(named, cp.Namespace)
	return settings, nil
}

// withImplied returns the control planes. Among files, a member roll stands for one that is kept elsewhere.
func (in *Inventory) withImplied() []*ControlPlane {
	all := append([]*ControlPlane(nil), in.controlPlanes...)
	if in.live {
		return all
	}
	alone := sets.KeySet(in.rolls)
	for _, cp := range all {
		if !cp.isIstio() {
			alone.Delete(cp.Namespace)
		}
	}
	for namespace := range alone {
		cp := &ControlPlane{Name: namespace + "/" + rollName, Namespace: namespace}
		cp.Object.Kind = rolls.Name
		all = append(all, cp)
	}
	return all
}

// reachOf returns the selectors by which a mesh has namespaces that no roll lists.
func (in *Inventory) reachOf(cp *ControlPlane) (_ selectors, assumed bool) {
	if ofRevisions, some := in.revisions[cp.Name]; some && cp.isIstio() {
		return ofRevisions, false
	}
	if cp.isIstio() || cp.clusterWide {
		return cp.selectors, false
	}
	if r, found := in.rolls[cp.Namespace]; found || in.live {
		return r.wanted, false
	}
	return everyNamespace, true
}
