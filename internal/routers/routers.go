// Package routers knows which of OpenShift's routers select a Route, and what
// they have said of it in its status.
package routers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	kjson "sigs.k8s.io/json"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Resource is where the API serves IngressControllers.
var Resource = operatorv1.GroupVersion.WithResource("ingresscontrollers")

// Namespace is the only one in which OpenShift honours an IngressController.
const Namespace = "openshift-ingress-operator"

// Router is what an IngressController says of its router. Its name is the
// routerName in a Route's status.
type Router struct {
	// Spec is what the router should select. Status is what the operator has
	// rolled out, and is nil if the IngressController has no status, and so no Pods.
	Spec   Selectors
	Status *Selectors
	// Domain is the suffix of the hosts that the router gives to subdomains.
	Domain string
	// AllowsWildcards and AllowsInterNamespace are from spec.routeAdmission.
	AllowsWildcards, AllowsInterNamespace bool
}

// Selectors pick Routes by their own labels, and by those of their namespace.
type Selectors struct{ Routes, Namespaces labels.Selector }

// Default returns a router with default settings, which selects every Route.
func Default() Router { return Router{Spec: Selectors{labels.Everything(), labels.Everything()}} }

// section has the fields that an IngressController's spec and status share. The
// status of operatorv1's type lacks the selectors at the version that we use.
type section struct {
	Domain            string                `json:"domain"`
	RouteSelector     *metav1.LabelSelector `json:"routeSelector"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// Parse reads an IngressController, given as JSON.
func Parse(doc json.RawMessage) (r Router, err error) {
	var ic struct {
		Spec struct {
			section        `json:",inline"`
			RouteAdmission operatorv1.RouteAdmissionPolicy `json:"routeAdmission"`
		} `json:"spec"`
		Status section `json:"status"`
	}
	var whole struct {
		Status map[string]json.RawMessage `json:"status"`
	}
	err = errors.Join(kjson.UnmarshalCaseSensitivePreserveInts(doc, &ic), kjson.UnmarshalCaseSensitivePreserveInts(doc, &whole))
	if err != nil {
		return r, err
	}
	r.AllowsWildcards = ic.Spec.RouteAdmission.WildcardPolicy == operatorv1.WildcardPolicyAllowed
	r.AllowsInterNamespace = ic.Spec.RouteAdmission.NamespaceOwnership == operatorv1.InterNamespaceAllowedOwnershipCheck
	r.Domain = kube.Or(ic.Status.Domain, ic.Spec.Domain)
	if r.Spec, err = ic.Spec.selectors("spec"); err != nil || len(whole.Status) == 0 {
		return r, err
	}
	// The operator copies the selectors to the status once it has rolled them out. Until then, the Pods select everything.
	status, err := ic.Status.selectors("status")
	r.Status = &status
	return r, err
}

func (s section) selectors(field string) (compiled Selectors, err error) {
	everything := &metav1.LabelSelector{}
	if compiled.Routes, err = metav1.LabelSelectorAsSelector(kube.Or(s.RouteSelector, everything)); err != nil {
		return compiled, fmt.Errorf("%s.routeSelector: %w", field, err)
	}
	if compiled.Namespaces, err = metav1.LabelSelectorAsSelector(kube.Or(s.NamespaceSelector, everything)); err != nil {
		return compiled, fmt.Errorf("%s.namespaceSelector: %w", field, err)
	}
	return compiled, nil
}

// NoneJustNow is Set.Unreadable for a cluster that has the API and no IngressController, as while one is made again.
const NoneJustNow = "there is no IngressController just now"

// Unparsed is Set.Unreadable for an IngressController that Parse refused.
func Unparsed(name string, err error) string {
	return fmt.Sprintf("IngressController %s cannot be read (%v)", name, err)
}

// Unreadable is Set.Unreadable for a list of IngressControllers that failed. off is the setting by which a user says
// that no router selects by label.
func Unreadable(failure error, off string) string {
	if !apierrors.IsForbidden(failure) {
		return "the IngressControllers could not be listed"
	}
	return fmt.Sprintf("the right to list and watch %s in %s is missing (grant it, or set %s if no router selects by label)",
		Resource.GroupResource(), Namespace, off)
}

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
// spec and its status must say so. With a nil Set, nothing is known.
func (s *Set) HasLeft(r *route.Route, name string) bool {
	if s == nil {
		return false
	}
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
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key })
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

// Reader gives a controller the cluster's routers.
type Reader interface {
	// Cached returns them as a watch has shown them.
	Cached() *Set
	// Live reads them from the API server, with the named Namespaces.
	Live(ctx context.Context, namespaces []string) (*Set, error)
}

// Cached is reader.Cached for a reader that may be nil.
func Cached(reader Reader) *Set {
	if reader == nil {
		return nil
	}
	return reader.Cached()
}
