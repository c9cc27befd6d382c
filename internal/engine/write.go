package engine

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// send makes the one request for a change, and accounts for it.
func (p *pass) send(ctx context.Context, change route.Change) error {
	to, base, verb := targetOf(change), p.base(change), string(change.Action)
	if to.status {
		verb = "update-status"
	}
	if to.status && !labels.Equals(base.Labels, change.Before.Labels) {
		return kube.ErrStale // the labels that would take it off the router were not stored, so the router stays in its status
	}
	if !p.Routes.expect(p.owner, change, base) {
		return kube.ErrStale
	}
	stored, err := write(ctx, p.config.Client, change, base)
	unchanged := stored != nil && base != nil && stored.ResourceVersion == base.ResourceVersion
	if err != nil || unchanged {
		p.Routes.unexpect(to.name, p.stored[to.name])
	}
	if err != nil {
		if !errors.Is(err, kube.ErrFenced) && !errors.Is(err, kube.ErrStale) { // those made no request
			p.metrics.writes.WithLabelValues(verb, string(outcomeOf(change.Action, err))).Inc()
		}
		return err
	}

	p.metrics.writes.WithLabelValues(verb, "success").Inc()
	p.Log.Info("Wrote a Route", "action", verb, "route", to.name.String(), p.config.Name, p.owner.String())
	p.stored[to.name] = stored
	if change.Action == route.Create {
		p.created = append(p.created, stored)
	}
	if p.conflicts.wrote(change, p.Clock.Now()) {
		p.metrics.repairs.Inc()
	}
	before, set := kube.Or(change.Before, change.Replaces), p.result.Routers
	if set != nil && before != nil && stored != nil && p.result.Object.UID != "" {
		if move := routers.DescribeMove(set.Selecting(before), set.Selecting(stored)); move != "" {
			p.recorder.Eventf(&p.result.Object, corev1.EventTypeNormal, routers.ReasonMove, "Route %s %s", to.name, move)
		}
	}
	return nil
}

// write sends a change to the API server, and returns the Route as stored, or nil for a deletion. An update or a delete
// applies only to base: a Route that has since been replaced, or has stopped being ours, gives a conflict.
func write(ctx context.Context, client *kube.Connection, change route.Change, base *route.Route) (*route.Route, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	if change.Action == route.Delete {
		return nil, client.Resource(route.Resource).Namespace(base.Namespace).Delete(ctx, base.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &base.UID, ResourceVersion: &base.ResourceVersion},
		})
	}

	body := *change.After
	body.Status = nil // the server keeps its own
	request := client.Request(http.MethodPost, route.Resource, body.Namespace)
	if change.Action == route.Update {
		request = client.Request(http.MethodPut, route.Resource, body.Namespace).Name(body.Name)
		body.ResourceVersion = base.ResourceVersion
	}
	if targetOf(change).status {
		// OpenShift also stores the metadata of a write to the status, and no webhook sees that. So it is the stored one.
		request, body = request.SubResource("status"), *base
		kept := sets.New(kube.Map(route.AdmissionsOf(change.After), func(a route.Admission) string { return a.Router })...)
		if body.Status, _ = route.StatusKeeping(base, kept.Has); body.Status == nil {
			return nil, kube.ErrStale
		}
	}
	if !claimsFields(change) {
		body.ManagedFields = nil // the server keeps its own, and the cache does not have them all
	}
	stored := &route.Route{}
	if err := submit(ctx, request, runtime.ContentTypeJSON, &body, stored); err != nil {
		return nil, err
	}
	stored.ManagedFields = nil // nothing reads them, and the Route may stay in memory for a while
	return stored, nil
}

// claimsFields reports whether a change edits a Route's managedFields.
func claimsFields(change route.Change) bool {
	return change.Action == route.Update && !reflect.DeepEqual(change.Before.ManagedFields, change.After.ManagedFields)
}

// submit sends body as JSON, and decodes the response into stored.
func submit(ctx context.Context, request *rest.Request, contentType string, body any, stored runtime.Object) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.Param("fieldManager", route.FieldManager).SetHeader("Content-Type", contentType).Body(text).Do(ctx).Into(stored)
}
