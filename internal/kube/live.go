package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// RequestTimeout bounds each API request, so that one cannot hold a worker.
const RequestTimeout = 30 * time.Second

// ErrStale says that a cache is behind the API server. The work is retried quietly.
var ErrStale = errors.New("the cache is behind the API server")

// Get reads an object. It returns nil if the API server says that there is no
// such object; a 404 for the whole resource, or from a proxy, does not say so.
func Get(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, key Key) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	u, err := client.Resource(resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err == nil {
		return u, nil
	}
	var status *apierrors.StatusError
	if errors.As(err, &status) && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == key.Name {
		return nil, nil
	}
	return nil, fmt.Errorf("get %s %s: %w", resource.Resource, key, err)
}

// GetDocument is Get for an object whose spec and status are to stay JSON.
func GetDocument(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, key Key) (*Document, error) {
	u, err := Get(ctx, client, resource, key)
	if u == nil {
		return nil, err
	}
	return DocumentFromUnstructured(u)
}

// List reads the objects in a namespace, or in all for "".
func List(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, namespace string, opts metav1.ListOptions) ([]unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	list, err := client.Resource(resource).Namespace(namespace).List(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", resource.Resource, err)
	}
	return list.Items, nil
}

// LacksAPI reports whether a request for a resource failed because the cluster has no such API. The API server refuses
// a request before it looks for the resource, so after a refusal this asks for the API's discovery document, which is
// at the path without a resource, and which every user may read.
func LacksAPI(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, failure error) bool {
	if apierrors.IsForbidden(failure) {
		_, failure = List(ctx, client, resource.GroupVersion().WithResource(""), "", metav1.ListOptions{})
	}
	return apierrors.IsNotFound(failure)
}
