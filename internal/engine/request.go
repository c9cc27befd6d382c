package engine

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// request sends a change to the API server, and returns the Route as stored, or
// nil for a deletion. An update or a delete applies only to base: a Route that
// has since been replaced, or has stopped being ours, gives a conflict.
func request(ctx context.Context, client *kube.Connection, change route.Change, base *route.Route) (*route.Route, error) {
	if change.Action == route.Delete {
		ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
		defer cancel()
		return nil, client.Resource(route.Resource).Namespace(base.Namespace).Delete(ctx, base.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &base.UID, ResourceVersion: &base.ResourceVersion},
		})
	}

	write := kube.Write{
		Resource: route.Resource, FieldManager: route.FieldManager,
		Create: change.Action == route.Create, Status: change.Cause == route.CauseStaleStatus,
	}
	body := *change.After
	body.Status = nil // the server keeps its own
	if write.Status {
		pruned, err := withPlannedRouters(ctx, client, change.After)
		if err != nil {
			return nil, err
		}
		body = *pruned
	}
	if base != nil {
		body.ResourceVersion = base.ResourceVersion
		if write.Status || reflect.DeepEqual(body.ManagedFields, change.Before.ManagedFields) {
			body.ManagedFields = nil // the server keeps its own, and the cache does not have them all
		}
	}
	stored := &route.Route{}
	if err := client.Send(ctx, write, &body, stored); err != nil {
		return nil, err
	}
	stored.ManagedFields = nil // nothing reads them, and the Route may stay in memory for a while
	return stored, nil
}

// withPlannedRouters reads a Route, and leaves in its status only the routers that planned has. The cached Route cannot
// be sent: it has only part of each router's entry, and OpenShift also stores the metadata of a write to the status.
func withPlannedRouters(ctx context.Context, client *kube.Connection, planned *route.Route) (*route.Route, error) {
	d, err := kube.GetDocument(ctx, client, route.Resource, planned.Key())
	if err != nil {
		return nil, err
	} else if d == nil {
		return nil, kube.ErrStale
	}
	r := &route.Route{TypeMeta: d.TypeMeta, ObjectMeta: d.ObjectMeta, Spec: d.Spec, Status: d.Status}
	kept := sets.New[string]()
	for _, entry := range route.AdmissionsOf(planned) {
		kept.Insert(entry.Router)
	}
	status, ok := route.StatusKeeping(r, kept.Has)
	if !ok {
		return nil, kube.ErrStale
	}
	r.Status = status
	return r, nil
}

func verbOf(change route.Change) string {
	if change.Cause == route.CauseStaleStatus {
		return "update-status"
	}
	return string(change.Action)
}
