package kube

import (
	"bytes"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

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
