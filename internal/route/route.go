// Package route holds an OpenShift Route without loss, and the plans that the
// controllers make for Routes.
package route

import (
	"bytes"
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Resource is where the API serves Routes.
var Resource = routev1.GroupVersion.WithResource("routes")

// FieldManager is the name under which the controllers write. It is stored in
// managedFields, where it marks the labels that are ours, so it cannot change.
const FieldManager = "ior"

// Route is an OpenShift Route. The spec and status stay JSON, because an update
// made from a Go type would erase the fields that are newer than the type.
type Route struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            json.RawMessage `json:"status,omitempty"`
	// Parsed may be nil.
	Parsed *Parsed `json:"-"`
}

// Key returns the Route's namespace and name.
func (r *Route) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// DeepCopyObject implements runtime.Object.
func (r *Route) DeepCopyObject() runtime.Object {
	meta := &r.ObjectMeta
	return &Route{TypeMeta: r.TypeMeta, ObjectMeta: *meta.DeepCopy(), Spec: bytes.Clone(r.Spec), Status: bytes.Clone(r.Status)}
}

// FromUnstructured converts a Route that a dynamic client read.
func FromUnstructured(u *unstructured.Unstructured) (*Route, error) {
	r := &Route{}
	return r, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, r)
}
