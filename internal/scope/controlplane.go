package scope

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
)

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

	// file is where its manifest was read. It is empty on a cluster.
	file     string
	created  time.Time
	deleting bool
	// clusterWide is set for a ServiceMeshControlPlane that needs no member roll. Anyone can get that mode by naming a
	// profile. vouchedFor is set if spec.mode asks for it, which the operator accepts only from a cluster's administrator.
	clusterWide, vouchedFor bool
	// own is what its own object says. A roll or a revision may say more.
	own reach
}

// reach says which namespaces an istiod has, and which Pods their Gateways may select.
type reach struct {
	// selectors is nil for a mesh that has only the members of its roll.
	selectors selectors
	// assumed is set for a multi-tenant mesh whose roll is not among the files.
	assumed     bool
	ownPodsOnly bool
}

// OwnPodsOnlyEnvVar is the variable by which istiod lets a Gateway select Pods in its own namespace alone.
const OwnPodsOnlyEnvVar = "PILOT_SCOPE_GATEWAY_TO_NAMESPACE"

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

func (cp *ControlPlane) olderThan(other *ControlPlane) bool {
	if !cp.created.Equal(other.created) {
		return cp.created.Before(other.created)
	}
	if cp.isIstio() != other.isIstio() {
		return other.isIstio()
	}
	return cp.Name < other.Name
}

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

// mayMatch reports whether some selector could match a namespace of which only the name is known.
func (s selectors) mayMatch(namespace string) bool {
	name := labels.Set{corev1.LabelMetadataName: namespace}
	for _, selector := range s {
		requirements, _ := selector.Requirements()
		fits := true
		for _, requirement := range requirements {
			fits = fits && (requirement.Key() != corev1.LabelMetadataName || requirement.Matches(name))
		}
		if fits {
			return true
		}
	}
	return false
}

func (s selectors) String() string {
	texts := make([]string, len(s))
	for i, selector := range s {
		texts[i] = selector.String()
	}
	return strings.Join(texts, " or ")
}
