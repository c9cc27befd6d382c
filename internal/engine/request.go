package engine

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// request sends a change to the API server, and returns the Route as stored, or
// nil for a deletion. An update or a delete applies only to base: a Route that
// has since been replaced, or has stopped being ours, gives a conflict.
func request(ctx context.Context, client dynamic.Interface, change route.Change, base *route.Route) (*route.Route, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	routes := client.Resource(route.Resource).Namespace(change.Route().Namespace)
	if change.Action == route.Delete {
		return nil, routes.Delete(ctx, base.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &base.UID, ResourceVersion: &base.ResourceVersion},
		})
	}

	after := *change.After
	if change.Cause == route.CauseStaleStatus {
		// OpenShift stores the metadata of a write to the status too.
		after = *base
		after.Status = change.After.Status
	}
	if base != nil {
		after.ResourceVersion = base.ResourceVersion
		if change.Cause == route.CauseStaleStatus || reflect.DeepEqual(after.ManagedFields, change.Before.ManagedFields) {
			after.ManagedFields = nil // the server keeps its own, and the cache's may be cut short
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&after)
	if err != nil {
		return nil, err
	}
	body := &unstructured.Unstructured{Object: fields}
	switch update := (metav1.UpdateOptions{FieldManager: route.FieldManager}); {
	case change.Action == route.Create:
		body, err = routes.Create(ctx, body, metav1.CreateOptions{FieldManager: route.FieldManager})
	case change.Cause == route.CauseStaleStatus:
		body, err = routes.UpdateStatus(ctx, body, update)
	default:
		body, err = routes.Update(ctx, body, update)
	}
	if err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(body.Object, "metadata", "managedFields") // nothing reads them, and they are costly to convert
	return route.FromUnstructured(body)
}

func verbOf(change route.Change) string {
	if change.Cause == route.CauseStaleStatus {
		return "update-status"
	}
	return string(change.Action)
}
