package scope

import (
	"strings"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// This file says which meshes a namespace is in, and which namespaces a mesh trusts. Whoever administers a namespace may
// be able to write anything there: a control plane of either mode, a member roll, their status, and a lock. They cannot
// write a Namespace's labels, an Istio or a creationTimestamp, so those settle every claim on another's namespace.

// memberOfLabel is on each Namespace that the operator has configured. It names the control plane's namespace.
const memberOfLabel = "maistra.io/member-of"

func (s *Set) memberOf(namespace string) string { return s.namespaces[namespace][memberOfLabel] }

// meshesOf returns the meshes that a namespace is in, oldest first. At most one is a ServiceMeshControlPlane's.
func (s *Set) meshesOf(namespace string) []*Mesh {
	istios, smcp, label := s.istiosOf(namespace), s.claimant(namespace), s.memberOf(namespace)
	if smcp == nil {
		smcp, _ = kube.Find(s.selecting, func(m *Mesh) bool {
			return !m.isIstio() && (label == "" || label == m.Namespace) &&
				s.selects(m.reach.selectors, namespace) && m.sharesWith(istios)
		})
	}
	if smcp == nil {
		return istios
	}
	return insertByAge(istios, smcp)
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
	oldest, _ := kube.Find(s.meshes, func(m *Mesh) bool {
		return s.smcps[m.Namespace] == m && (m.Namespace == namespace || lists(m) && (len(istios) == 0 || m.olderThan(istios[0])))
	})
	return oldest
}

func (s *Set) istiosOf(namespace string) []*Mesh {
	return kube.Filter(s.selecting, func(m *Mesh) bool { return m.isIstio() && s.selects(m.reach.selectors, namespace) })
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
	return !m.clusterWide || !slices.ContainsFunc(istios, func(istio *Mesh) bool {
		return istio.Namespace != m.Namespace && (!m.vouchedFor || istio.olderThan(m))
	})
}

// trustedBy returns a mesh's gateway namespaces, less those that it may not name and those of other meshes.
func (s *Set) trustedBy(m *Mesh) []string {
	return kube.Filter(m.inForce.gatewayNamespaces, func(namespace string) bool {
		meshes := s.meshesOf(namespace)
		return s.mayName(m, namespace) && (len(meshes) == 0 || slices.Contains(meshes, m))
	})
}

// mayName reports whether one of a mesh's gatewayNamespaces counts. The controller can publish any Service there, so
// a ServiceMeshControlPlane needs the operator's word that the namespace is a member.
func (s *Set) mayName(m *Mesh, namespace string) bool {
	byAdministrator := m.isIstio() || len(s.config.Scope.GatewayNamespaces) > 0
	if byAdministrator || namespace == m.Namespace || s.memberOf(namespace) == m.Namespace {
		return true
	}
	set, known := s.namespaces[namespace]
	if s.live || known && s.labelled.Len() > 0 {
		return false
	}
	// These manifests do not show the operator's labels, so the roll says which namespaces will get one.
	r := s.rolls[m.Namespace]
	return r.members.Has(namespace) || known && !m.assumed && r.selectors.match(set)
}

// trustedByAny returns where a Gateway outside every mesh may have Routes from before. They go once the Gateway does.
func (s *Set) trustedByAny() sets.Set[string] {
	if saved := s.allTrusted.Load(); saved != nil {
		return *saved
	}
	all := sets.New[string]()
	for _, m := range kube.Filter(s.meshes, s.writesFor) {
		all.Insert(s.trustedBy(m)...)
	}
	s.allTrusted.Store(&all)
	return all
}

// selectors match a namespace if any of them does.
type selectors []labels.Selector

var everyNamespace = selectors{labels.Everything()}

// compile reads discovery selectors. Having none means every namespace, and an invalid one matches no namespace.
func compile(written []metav1.LabelSelector) (compiled selectors) {
	if len(written) == 0 {
		return everyNamespace
	}
	for i := range written {
		if selector, err := metav1.LabelSelectorAsSelector(&written[i]); err == nil {
			compiled = append(compiled, selector)
		}
	}
	return compiled
}

func (s selectors) match(set labels.Set) bool {
	return slices.ContainsFunc(s, func(selector labels.Selector) bool { return selector.Matches(set) })
}

// mayMatch reports whether some selector could match a namespace of which only the name is known.
func (s selectors) mayMatch(namespace string) bool {
	rulesOut := func(r labels.Requirement) bool {
		return r.Key() == corev1.LabelMetadataName && !r.Matches(labels.Set{corev1.LabelMetadataName: namespace})
	}
	return slices.ContainsFunc(s, func(selector labels.Selector) bool {
		requirements, _ := selector.Requirements()
		return !slices.ContainsFunc(requirements, rulesOut)
	})
}

func (s selectors) String() string { return strings.Join(kube.Map(s, labels.Selector.String), " or ") }
