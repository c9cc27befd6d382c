package routers

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Set is a cluster's routers. A nil one means that no router selects by label. Nothing modifies a Set once it is in use.
type Set struct {
	Routers map[string]Router
	// NamespaceLabels returns a Namespace's labels, and false if it was not read.
	NamespaceLabels func(name string) (labels.Set, bool)
	// Incomplete is set if there may be routers that are not among Routers, so that any label may be a guard.
	Incomplete bool
	// Unreadable says why, as a clause for a warning.
	Unreadable string
	// AppsDomain is the domain of generated hosts, if that is not the default router's.
	AppsDomain string
}

// Selecting returns the routers whose spec selects r, which may be nil. A
// Namespace that was not read is assumed to match.
func (s *Set) Selecting(r *route.Route) sets.Set[string] {
	names := sets.New[string]()
	for name, router := range s.Routers {
		if r != nil && s.selects(router.Spec, r) {
			names.Insert(name)
		}
	}
	return names
}

// Selects reports whether the spec of the named router, which must be one of Routers, selects r.
func (s *Set) Selects(name string, r *route.Route) bool { return s.selects(s.Routers[name].Spec, r) }

func (s *Set) selects(selectors Selectors, r *route.Route) bool {
	if !selectors.Routes.Matches(labels.Set(r.Labels)) {
		return false
	}
	if selectors.Namespaces.Empty() {
		return true
	}
	namespace, known := s.NamespaceLabels(r.Namespace)
	if known && !namespace.Has(corev1.LabelMetadataName) {
		// The API server adds this label, so a manifest lacks it.
		namespace = labels.Merge(namespace, labels.Set{corev1.LabelMetadataName: r.Namespace})
	}
	return !known || selectors.Namespaces.Matches(namespace)
}

// SelectsByNamespace reports whether any router has a namespace selector.
func (s *Set) SelectsByNamespace() bool {
	if s == nil {
		return false
	}
	for _, router := range s.Routers {
		if !router.Spec.Namespaces.Empty() || router.Status != nil && !router.Status.Namespaces.Empty() {
			return true
		}
	}
	return false
}

// HasLeft reports whether the named router is known not to select r: both its
// spec and its status must say so.
func (s *Set) HasLeft(r *route.Route, name string) bool {
	router, known := s.Routers[name]
	return known && !s.selects(router.Spec, r) && (router.Status == nil || !s.selects(*router.Status, r))
}

// ReasonMove is the reason of the Event for a Route that changes routers.
const ReasonMove = "RouterMove"

// DescribeMove words the difference between two results of Selecting. It
// returns "" if there is none.
func DescribeMove(before, after sets.Set[string]) string {
	var parts []string
	if left := before.Difference(after); left.Len() > 0 {
		parts = append(parts, "leaves router "+strings.Join(sets.List(left), ", "))
	}
	if entered := after.Difference(before); entered.Len() > 0 {
		parts = append(parts, "enters router "+strings.Join(sets.List(entered), ", "))
	}
	if after.Len() == 0 && before.Len() > 0 {
		parts = append(parts, "is then on no router")
	}
	return strings.Join(parts, " and ")
}

// IsGuard reports whether a label may decide which routers serve a Route. With a
// nil Set none does. While the routers are not all known, any label may, but for
// tracking keys and those that Maistra reserves.
func (s *Set) IsGuard(key string) bool {
	return s.SelectsBy(key) || s != nil && s.Incomplete && !route.IsTrackingLabel(key) && !strings.HasPrefix(key, "maistra.io/")
}

// SelectsBy reports whether one of the known routers selects by a label, other than one of our own.
func (s *Set) SelectsBy(key string) bool { return len(s.LookingAt(key)) > 0 }

// LookingAt names, in no order, the routers that select by a label, other than one of our own.
func (s *Set) LookingAt(key string) (names []string) {
	if s == nil || route.IsOwnLabel(key) {
		return nil
	}
	for name, router := range s.Routers {
		if looksAt(router.Spec.Routes, key) || router.Status != nil && looksAt(router.Status.Routes, key) {
			names = append(names, name)
		}
	}
	return names
}

func looksAt(selector labels.Selector, key string) bool {
	requirements, _ := selector.Requirements()
	for i := range requirements {
		if requirements[i].Key() == key {
			return true
		}
	}
	return false
}

// TreatsAlike reports whether it is certain that a Route would be on the same
// routers in namespace as it is in its own.
func (s *Set) TreatsAlike(r *route.Route, namespace string) bool {
	if s == nil {
		return true
	}
	for _, router := range s.Routers {
		if router.Spec.Namespaces.Empty() {
			continue
		}
		_, knownHere := s.NamespaceLabels(r.Namespace)
		_, knownThere := s.NamespaceLabels(namespace)
		if !knownHere || !knownThere {
			return false
		}
	}
	moved := *r
	moved.Namespace = namespace
	return !s.Incomplete && s.Selecting(r).Equal(s.Selecting(&moved))
}
