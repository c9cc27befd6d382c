package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

const (
	// publishLabel on a ConfigMap asks for a copy.
	publishLabel = "mirror.example.com/publish"
	// sourceLabel marks a copy as ours, and names its parent's namespace.
	sourceLabel = "mirror.example.com/source"
)

type reconciler struct {
	client   client.Client
	syncer   *labelsync.Syncer
	from, to string
}

// addTo watches parents and copies alike. A copy has its parent's name.
func (r *reconciler) addTo(mgr manager.Manager) error {
	toParent := func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: r.from, Name: object.GetName()}}}
	}
	return builder.ControllerManagedBy(mgr).Named("mirror").
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(toParent)).
		Complete(r)
}

// Reconcile creates, updates or deletes the copy of one ConfigMap.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	parent := &corev1.ConfigMap{}
	if err := r.client.Get(ctx, request.NamespacedName, parent); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.to, Name: request.Name}}
	if parent.Labels[publishLabel] != "true" {
		return reconcile.Result{}, client.IgnoreNotFound(r.deleteCopy(ctx, child))
	}

	_, err := controllerutil.CreateOrUpdate(ctx, r.client, child, func() error {
		if child.ResourceVersion != "" && child.Labels[sourceLabel] != r.from {
			return reconcile.TerminalError(fmt.Errorf("ConfigMap %s/%s is someone else's", child.Namespace, child.Name))
		}
		for _, warning := range r.syncer.Sync(parent, child).Warnings {
			log.FromContext(ctx).Info("Metadata was not fully copied", "warning", warning)
		}
		metav1.SetMetaDataLabel(&child.ObjectMeta, sourceLabel, r.from)
		child.Data, child.BinaryData = parent.Data, parent.BinaryData
		return nil
	})
	return reconcile.Result{}, err
}

func (r *reconciler) deleteCopy(ctx context.Context, child *corev1.ConfigMap) error {
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(child), child); err != nil {
		return err
	}
	if child.Labels[sourceLabel] != r.from {
		return nil
	}
	return r.client.Delete(ctx, child, client.Preconditions{UID: &child.UID})
}
