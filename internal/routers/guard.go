package routers

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/route"
)

// IsGuard reports whether a label may decide which routers serve a Route. With a
// nil Set none does. While the routers are not all known, any label may, but for
// tracking keys and those that Maistra reserves.
func (s *Set) IsGuard(key string) bool {
	return s.SelectsBy(key) || s != nil && s.Incomplete && !route.IsTrackingLabel(key) && !strings.HasPrefix(key, "maistra.io/")
}

// SelectsBy reports whether one of the known routers selects by a label, other than one of our own.
func (s *Set) SelectsBy(key string) bool { return len(s.LookingAt(key)) > 0 }

// LookingAt names, in no order, the routers that SelectsBy goes by.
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
