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
			body.ManagedFields = nil // the server keeps its own, and the cache's may be cut short
		}
	}
	stored := &route.Route{}
	if err := client.Send(ctx, write, &body, stored); err != nil {
		return nil, err
	}
	stored.ManagedFields = nil // nothing reads them, and the Route may be kept for a while
	return stored, nil
}

// withPlannedRouters reads a Route, and keeps in its status the routers that planned has. The cache holds only a part of
// each entry, and OpenShift stores the metadata of a write to the status too.
func withPlannedRouters(ctx context.Context, client *kube.Connection, planned *route.Route) (*route.Route, error) {
	u, err := kube.Get(ctx, client, route.Resource, planned.Key())
	if err != nil {
		return nil, err
	}
	if u == nil {
		return nil, kube.ErrStale
	}
	r, err := route.FromUnstructured(u)
	if err != nil {
		return nil, err
	}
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
