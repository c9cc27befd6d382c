package scope

import "k8s.io/apimachinery/pkg/util/sets"

// This file says which meshes a namespace is in. Whoever administers a namespace may be able to write anything there: a
// control plane of either mode, a member roll, their status, and a lock. They cannot write a Namespace's labels, an
// Istio or a creationTimestamp, so those settle every claim on another's namespace.

// memberOfLabel is on each Namespace that the operator has configured. It names the control plane's namespace.
const memberOfLabel = "maistra.io/member-of"

// assignMembers gives each ServiceMeshControlPlane its own namespace and its roll's, as far as the labels agree.
func (s *Set) assignMembers() {
	in := s.inventory
	// Manifests lack the label. On a cluster, it takes an operator that has yet to configure any namespace.
	labelled := in.live && in.namespaces == nil
	for _, set := range in.namespaces {
		labelled = labelled || in.live && set.Has(memberOfLabel)
	}
	s.members, s.byNamespace = map[string]*Mesh{}, map[string]*Mesh{}
	for _, m := range s.Meshes {
		if m.selectors != nil {
			s.selecting = append(s.selecting, m)
		}
		if m.isIstio() || s.byNamespace[m.Namespace] != nil {
			continue
		}
		s.byNamespace[m.Namespace] = m
		claims := []string{m.Namespace}
		if !m.clusterWide {
			claims = append(claims, in.rolls[m.Namespace].configured...)
		}
		for _, namespace := range claims {
			label := s.memberOf(namespace)
			unopposed := label == "" && (namespace == m.Namespace || !labelled && !s.inAnIstio(s.selecting, namespace))
			if s.members[namespace] == nil && (label == m.Namespace || unopposed) {
				s.members[namespace] = m
			}
		}
	}
}

func (s *Set) memberOf(namespace string) string {
	return s.inventory.namespaces[namespace][memberOfLabel]
}

func (s *Set) inAnIstio(among []*Mesh, namespace string) bool {
	for _, m := range among {
		if m.isIstio() && s.selects(m, namespace) {
			return true
		}
	}
	return false
}

// selects assumes that a Namespace which is not among the files matches, unless its name rules that out.
func (s *Set) selects(m *Mesh, namespace string) bool {
	if set, known := s.inventory.namespaces[namespace]; known {
		return m.selectors.match(set)
	}
	if s.inventory.live && s.inventory.namespaces != nil {
		return false // it is gone, or its event is on the way
	}
	possible, _ := MatchByName(m.selectors, namespace)
	return possible
}

// meshesOf returns the meshes that a namespace is in, oldest first. At most one is a ServiceMeshControlPlane's.
func (s *Set) meshesOf(namespace string) (meshes []*Mesh) {
	var istios []*Mesh
	for _, m := range s.selecting {
		if m.isIstio() && s.selects(m, namespace) {
			istios = append(istios, m)
		}
	}
	second := s.members[namespace]
	for _, m := range s.selecting {
		label := s.memberOf(namespace)
		if second == nil && !m.isIstio() && (label == "" || label == m.Namespace) && s.selects(m, namespace) && m.sharesWith(istios) {
			second = m
		}
	}
	if second == nil {
		return istios
	}
	for len(istios) > 0 && istios[0].rank < second.rank {
		meshes, istios = append(meshes, istios[0]), istios[1:]
	}
	return append(append(meshes, second), istios...)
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

// assignTrust keeps each mesh's Routes out of the namespaces of other meshes, whatever its settings name.
func (s *Set) assignTrust() {
	s.formerlyTrusted = sets.New[string]()
	for _, m := range s.Meshes {
		if m.inForce == nil {
			continue
		}
		m.trusted = m.inForce.gatewayNamespaces.Clone()
		for namespace := range m.trusted {
			if meshes := s.meshesOf(namespace); len(meshes) > 0 && !has(meshes, m) {
				m.trusted.Delete(namespace)
			} else if s.paused(m) == "" {
				s.formerlyTrusted.Insert(namespace)
			}
		}
	}
}

func has(meshes []*Mesh, wanted *Mesh) bool {
	for _, m := range meshes {
		if m == wanted {
			return true
		}
	}
	return false
}
