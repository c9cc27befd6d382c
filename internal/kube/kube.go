// Package kube is how labelsync reads and writes Kubernetes objects: informers that keep only what their user reads,
// the handlers that feed a controller's own indexes from them, live reads for what a cache cannot prove, managedFields,
// and YAML. It knows nothing of Gateways or Routes.
package kube

import (
	"bytes"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Where the API serves the core kinds that the controllers read.
var (
	Services   = corev1.SchemeGroupVersion.WithResource("services")
	Pods       = corev1.SchemeGroupVersion.WithResource("pods")
	Namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
	ConfigMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
)

// Key names an object.
type Key = types.NamespacedName

// KeyOf returns an object's namespace and name.
func KeyOf(obj metav1.Object) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Document is an object whose spec and status are still JSON. A CRD can accept
// what a Go type cannot hold, and one such object would fail a whole typed list.
type Document struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            json.RawMessage `json:"status,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (d *Document) DeepCopyObject() runtime.Object {
	meta := &d.ObjectMeta
	return &Document{TypeMeta: d.TypeMeta, ObjectMeta: *meta.DeepCopy(), Spec: bytes.Clone(d.Spec), Status: bytes.Clone(d.Status)}
}

// DocumentFromUnstructured converts an object that a dynamic client read.
func DocumentFromUnstructured(u *unstructured.Unstructured) (*Document, error) {
	d := &Document{}
	return d, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, d)
}

// IsBefore orders objects by their namespace, and then by their name.
func IsBefore(a, b Key) bool {
	return a.Namespace < b.Namespace || a.Namespace == b.Namespace && a.Name < b.Name
}
