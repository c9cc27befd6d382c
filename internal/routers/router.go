// Package routers knows which of OpenShift's routers select a Route, and what
// they have said of it in its status.
package routers

import (
	"encoding/json"
	"errors"
	"fmt"

	operatorv1 "github.com/openshift/api/operator/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kjson "sigs.k8s.io/json"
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
	r.Domain = ic.Status.Domain
	if r.Domain == "" {
		r.Domain = ic.Spec.Domain
	}
	if r.Spec, err = ic.Spec.selectors(); err != nil {
		return r, fmt.Errorf("spec.%w", err)
	}
	if len(whole.Status) > 0 {
		// The operator copies the selectors there once it has rolled them out. Until then, the Pods select everything.
		status, err := ic.Status.selectors()
		if err != nil {
			return r, fmt.Errorf("status.%w", err)
		}
		r.Status = &status
	}
	return r, nil
}

func (s section) selectors() (compiled Selectors, err error) {
	if compiled.Routes, err = compile(s.RouteSelector); err != nil {
		return compiled, fmt.Errorf("routeSelector: %w", err)
	}
	if compiled.Namespaces, err = compile(s.NamespaceSelector); err != nil {
		return compiled, fmt.Errorf("namespaceSelector: %w", err)
	}
	return compiled, nil
}

func compile(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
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
