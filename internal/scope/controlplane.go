package scope

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// ControlPlaneKind is that of Service Mesh 2.
const ControlPlaneKind = "ServiceMeshControlPlane"

// ControlPlane is what a ServiceMeshControlPlane or an Istio says of its mesh.
type ControlPlane struct {
	// Object is what Events refer to.
	Object corev1.ObjectReference
	// Name is NAMESPACE/NAME, as far as the object has a namespace.
	Name string
	// Namespace is istiod's.
	Namespace string
	// RunsIOR reports whether its settings turn on the IOR in istiod.
	RunsIOR bool
	Declared

	// file is the manifest's, if it is from one.
	file     string
	created  time.Time
	deleting bool
	// clusterWide is set for a ServiceMeshControlPlane that needs no member roll. It is vouchedFor if spec.mode says so,
	// which the operator accepts from a cluster's administrator alone. Anyone can name a profile that sets the mode.
	clusterWide, vouchedFor bool
	// selectors limit a cluster-wide ServiceMeshControlPlane, or an Istio that has no revision yet.
	selectors selectors
}

func newControlPlane(kind *Kind, d *kube.Document) *ControlPlane {
	cp := &ControlPlane{
		Object: corev1.ObjectReference{APIVersion: kind.Resource.GroupVersion().String(), Kind: kind.Name, Name: d.Name, UID: d.UID},
		Name:   d.Name, created: d.CreationTimestamp.Time, deleting: d.DeletionTimestamp != nil,
	}
	if kind.namespaced && d.Namespace != "" {
		cp.Object.Namespace, cp.Name = d.Namespace, d.Namespace+"/"+d.Name
	}
	return cp
}

func (cp *ControlPlane) String() string { return cp.Object.Kind + " " + cp.Name }

func (cp *ControlPlane) isIstio() bool { return cp.Object.Kind == Istios.Name }

// selectors match a namespace if any of them does.
type selectors []labels.Selector

var everyNamespace = selectors{labels.Everything()}

// compile reads discovery selectors. Having none means every namespace, and an invalid one matches no namespace.
func compile(written []metav1.LabelSelector) selectors {
	if len(written) == 0 {
		return everyNamespace
	}
	var compiled selectors
	for i := range written {
		if selector, err := metav1.LabelSelectorAsSelector(&written[i]); err == nil {
			compiled = append(compiled, selector)
		}
	}
	return compiled
}

func (s selectors) match(set labels.Set) bool {
	for _, selector := range s {
		if selector.Matches(set) {
			return true
		}
	}
	return false
}

// MatchByName judges a namespace of which only the name is known. It is possible that some selector matches unless
// the name rules that out, and certain if the selector asks for nothing else.
func MatchByName(selectors []labels.Selector, namespace string) (possible, certain bool) {
	name := labels.Set{corev1.LabelMetadataName: namespace}
	for _, selector := range selectors {
		requirements, _ := selector.Requirements()
		fits, onlyName := true, true
		for _, requirement := range requirements {
			isName := requirement.Key() == corev1.LabelMetadataName
			fits = fits && (!isName || requirement.Matches(name))
			onlyName = onlyName && isName
		}
		possible, certain = possible || fits, certain || fits && onlyName
	}
	return possible, certain
}
