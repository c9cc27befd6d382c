package engine

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/route"
)

// Apply carries plan out and reports its warnings. Only Reconcile may call it.
// A refused write becomes a warning and is tried again later; other failures
// are returned.
func (e *Engine) Apply(ctx context.Context, owner corev1.ObjectReference, plan route.Plan) error {
	key := Key{Namespace: owner.Namespace, Name: owner.Name}
	t := e.currentTerm()
	h := e.history(t, key)
	disturbed := e.routes.takeDisturbed(key, plan.Changes)

	var errs []error
	failedHosts := sets.New[string]()
	// versions holds what this pass did to Routes that it goes on to delete.
	versions := map[Key]string{}
	for _, change := range plan.Changes {
		if change.Action == route.Unchanged || failedHosts.Has(change.Host) {
			continue
		}
		name := change.Route().Key()
		if undoes(change, disturbed[name]) {
			h.repairing.Insert(name)
		}
		if wait := h.delay(change); wait > 0 {
			t.queue.AddAfter(key, wait)
		} else if err := e.write(ctx, key, change, versions); isRefusal(change, err) {
			t.queue.AddAfter(key, h.refuse(change, err))
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s Route %s: %w", change.Action, name, err))
		} else {
			if h.wrote(change) {
				e.metrics.repairs.Inc()
			}
			continue
		}
		if change.Host != "" {
			failedHosts.Insert(change.Host)
		}
	}
	h.prune(plan)
	e.report(t, owner, h, plan)
	e.saveHistory(t, key, h)
	return utilerrors.NewAggregate(errs)
}

// isRefusal reports whether sending the same request again soon is pointless.
func isRefusal(change route.Change, err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsNotFound(err) && change.Action == route.Create
}

func (e *Engine) write(ctx context.Context, owner Key, change route.Change, versions map[Key]string) error {
	name := change.Route().Key()
	if !e.routes.expect(owner, change) {
		return ErrStale
	}
	version, known := versions[name]
	if !known && change.Before != nil {
		version = change.Before.ResourceVersion
	}
	written, err := e.send(ctx, change, version)

	result := "success"
	switch {
	case err == nil:
		e.Log.Info("Wrote a Route", "action", change.Action, "route", name.String(), e.config.Name, owner.String())
		if written != nil {
			if versions[name] = written.GetResourceVersion(); version != "" && versions[name] == version {
				e.routes.unexpect(name) // the server found nothing to change
			} else if !labels.Equals(written.GetLabels(), change.After.Labels) || !labels.Equals(written.GetAnnotations(), change.After.Annotations) {
				e.routes.altered(owner, change.After)
			}
		}
	case isRefusal(change, err):
		result = "refused"
	case isRace(err):
		result = "conflict"
	case apierrors.IsNotFound(err):
		result, err = "conflict", ErrStale
	default:
		result = "error"
	}
	if err != nil {
		e.routes.unexpect(name)
	}
	e.metrics.writes.WithLabelValues(string(change.Action), result).Inc()
	return err
}

// send makes the one request for change. An update or a delete applies only to
// the very Route that was planned from: one that has since been replaced, or
// has stopped being ours, gives a conflict.
func (e *Engine) send(ctx context.Context, change route.Change, version string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	client := e.config.Client.Resource(route.Resource).Namespace(change.Route().Namespace)
	if change.Action == route.Delete {
		return nil, client.Delete(ctx, change.Before.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &change.Before.UID, ResourceVersion: &version},
		})
	}

	after := *change.After
	if change.Before != nil && reflect.DeepEqual(after.ManagedFields, change.Before.ManagedFields) {
		after.ManagedFields = nil // the server keeps its own, and has less to parse
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&after)
	if err != nil {
		return nil, err
	}
	body := &unstructured.Unstructured{Object: fields}
	if change.Action == route.Create {
		return client.Create(ctx, body, metav1.CreateOptions{FieldManager: route.FieldManager})
	}
	return client.Update(ctx, body, metav1.UpdateOptions{FieldManager: route.FieldManager})
}
