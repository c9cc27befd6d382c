package kube

import (
	"bytes"
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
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

// UpdateStatus writes d to the status subresource. The API server takes nothing else from it for a custom resource, but
// stores the metadata of a built-in kind.
func UpdateStatus(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, d *Document, manager string) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	objects := client.Resource(resource).Namespace(d.Namespace)
	_, err = objects.UpdateStatus(ctx, &unstructured.Unstructured{Object: fields}, metav1.UpdateOptions{FieldManager: manager})
	return err
}
