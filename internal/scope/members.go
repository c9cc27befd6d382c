package scope

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file says which meshes a namespace is in, and which namespaces a mesh trusts. Whoever administers a namespace may
// be able to write anything there: a control plane of either mode, a member roll, their status, and a lock. They cannot
// write a Namespace's labels, an Istio or a creationTimestamp, so those settle every claim on another's namespace.

// memberOfLabel is on each Namespace that the operator has configured. It names the control plane's namespace.
const memberOfLabel = "maistra.io/member-of"

func (s *Set) memberOf(namespace string) string { return s.namespaces[namespace][memberOfLabel] }

// meshesOf returns the meshes that a namespace is in, oldest first. At most one is a ServiceMeshControlPlane's.
func (s *Set) meshesOf(namespace string) (meshes []*Mesh) {
	istios, smcp, label := s.istiosOf(namespace), s.claimant(namespace), s.memberOf(namespace)
	for _, m := range s.selecting {
		if smcp == nil && !m.isIstio() && (label == "" || label == m.Namespace) &&
			s.selects(m.reach.selectors, namespace) && m.sharesWith(istios) {
			smcp = m
		}
	}
	if smcp == nil {
		return istios
	}
	for len(istios) > 0 && istios[0].rank < smcp.rank {
		meshes, istios = append(meshes, istios[0]), istios[1:]
	}
	return append(append(meshes, smcp), istios...)
}

// claimant returns the ServiceMeshControlPlane that is in a namespace or whose roll lists it, if the label agrees.
func (s *Set) claimant(namespace string) *Mesh {
	lists := func(m *Mesh) bool { return !m.clusterWide && s.rolls[m.Namespace].members.Has(namespace) }
	if label := s.memberOf(namespace); label != "" {
		if m := s.smcps[label]; m != nil && (label == namespace || lists(m)) {
			return m
		}
		return nil
	}
	if s.live && (!s.allNamespaces || s.labelled.Len() > 0) {
		return s.smcps[namespace] // a roll alone proves nothing
	}
	// Manifests lack the label, and so does a cluster whose operator has yet to configure any namespace. The oldest
	// claim then counts.
	istios := s.istiosOf(namespace)
	for _, m := range s.meshes {
		if s.smcps[m.Namespace] == m && (m.Namespace == namespace || lists(m) && (len(istios) == 0 || m.rank < istios[0].rank)) {
			return m
		}
	}
	return nil
}

func (s *Set) istiosOf(namespace string) (istios []*Mesh) {
	for _, m := range s.selecting {
		if m.isIstio() && s.selects(m.reach.selectors, namespace) {
			istios = append(istios, m)
		}
	}
	return istios
}

// selects assumes that a Namespace which was not read matches, unless its name rules that out.
func (s *Set) selects(by selectors, namespace string) bool {
	if set, known := s.namespaces[namespace]; known {
		return by.match(set)
	}
	// If all were read, this one is gone, or its event is on the way.
	return !s.allNamespaces && by.mayMatch(namespace)
}

// sharesWith reports whether a cluster-wide mesh may have a namespace that istios have too, as it does while it is
// being replaced by them. A tenant's never may.
func (m *Mesh) sharesWith(istios []*Mesh) bool {
	for _, istio := range istios {
		if m.clusterWide && istio.Namespace != m.Namespace && (!m.vouchedFor || istio.rank < m.rank) {
			return false
		}
	}
	return true
}

// trustedBy returns a mesh's gateway namespaces, less those that it may not name and those of other meshes.
func (s *Set) trustedBy(m *Mesh) sets.Set[string] {
	trusted := sets.New[string]()
	for _, namespace := range m.gatewayNamespaces() {
		if meshes := s.meshesOf(namespace); s.mayName(m, namespace) && (len(meshes) == 0 || slices.Contains(meshes, m)) {
			trusted.Insert(namespace)
		}
	}
	return trusted
}

// mayName reports whether one of a mesh's gatewayNamespaces counts. The controller can publish any Service there, so
// a ServiceMeshControlPlane needs the operator's word that the namespace is a member.
func (s *Set) mayName(m *Mesh, namespace string) bool {
	label := s.memberOf(namespace)
	if !m.inForce.unchecked || namespace == m.Namespace || label == m.Namespace {
		return true
	}
	set, known := s.namespaces[namespace]
	if s.live || known && s.labelled.Len() > 0 {
		return false
	}
	// These manifests do not show the operator's labels, so the roll says which namespaces will get one.
	r := s.rolls[m.Namespace]
	return r.members.Has(namespace) || known && !r.assumed && r.selectors.match(set)
}

// trustedByAny returns where a Gateway outside every mesh may have Routes from before. They go once the Gateway does.
func (s *Set) trustedByAny() sets.Set[string] {
	if saved := s.allTrusted.Load(); saved != nil {
		return *saved
	}
	all := sets.New[string]()
	for _, m := range s.meshes {
		if s.writesFor(m) {
			all.Insert(s.trustedBy(m).UnsortedList()...)
		}
	}
	s.allTrusted.Store(&all)
	return all
}
