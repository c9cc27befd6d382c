// Package ingress keeps the labels of the Routes that OpenShift makes from an
// Ingress in step with it, if the Ingress is annotated
// route.openshift.io/reconcile-labels: "true".
//
// It runs beside OpenShift's route-controller-manager, and stays out of its
// way. That controller reverts any annotation that the Ingress lacks, so there
// is no ownership record here, and from release 4.21 it mirrors all labels
// itself, so there is no filter.
package ingress

import (
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Resource is where the API serves Ingresses.
var Resource = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}

// ownerVersions are those that route-controller-manager recognises.
var ownerVersions = sets.New("networking.k8s.io/v1", "networking.k8s.io/v1beta1", "extensions.k8s.io/v1beta1")

func ownerRef(r *route.Route) *metav1.OwnerReference {
	if ref := metav1.GetControllerOfNoCopy(r); ref != nil && ref.Kind == "Ingress" && ownerVersions.Has(ref.APIVersion) {
		return ref
	}
	return nil
}

// OwnerOf returns the name of the Ingress that controls a Route, if one does.
func OwnerOf(r *route.Route) (types.NamespacedName, bool) {
	if ref := ownerRef(r); ref != nil {
		return types.NamespacedName{Namespace: r.Namespace, Name: ref.Name}, true
	}
	return types.NamespacedName{}, false
}

// Plan works out the label changes for those of routes that ingress controls,
// by UID. It does not modify its arguments.
func Plan(ingress metav1.Object, routes []*route.Route) route.Plan {
	var plan route.Plan
	var enabled bool
	enabled, plan.Warnings = route.BoolAnnotation(ingress.GetAnnotations(), route.ReconcileLabelsAnnotation, false)
	for _, r := range routes {
		if ref := ownerRef(r); ref == nil || ref.UID != ingress.GetUID() {
			continue
		}
		if enabled {
			plan.Changes = append(plan.Changes, planRoute(ingress, r))
		} else {
			plan.Changes = append(plan.Changes, route.Change{
				Action: route.Unchanged, Cause: route.CauseOptedOut, Before: r, After: r, Reason: route.ReconcileLabelsAnnotation + " is not true",
			})
		}
	}
	sort.Slice(plan.Changes, func(i, j int) bool { return plan.Changes[i].Before.Name < plan.Changes[j].Before.Name })
	return plan
}

func planRoute(ingress metav1.Object, r *route.Route) route.Change {
	owned := ownedLabels(r, ingress.GetUID())
	merged := labelsync.Merge(ingress.GetLabels(), r.Labels, labelsync.NewRecord(owned.UnsortedList()...), nil)

	// Someone else set these to the value that the Ingress now has. They have
	// to become ours, or they would stay when the Ingress drops them.
	var unclaimed []string
	for key, value := range ingress.GetLabels() {
		if have, ok := r.Labels[key]; ok && have == value && !owned.Has(key) {
			unclaimed = append(unclaimed, key)
		}
	}
	if len(merged.Changes) == 0 && len(unclaimed) == 0 {
		return route.Change{Action: route.Unchanged, Cause: route.CauseSync, Before: r, After: r, Copied: merged.Owned}
	}
	after := *r
	after.Labels = merged.Values
	if len(unclaimed) > 0 {
		after.ManagedFields = kube.ClaimLabels(r.ManagedFields, route.FieldManager, route.Resource.GroupVersion().String(), unclaimed)
	}
	return route.Change{Action: route.Update, Cause: route.CauseSync, Before: r, After: &after, Copied: merged.Owned}
}

// countStale counts the Routes of a plan that are left alone, and whose labels would otherwise change.
func countStale(ingress metav1.Object, plan route.Plan) (stale int) {
	for _, change := range plan.Changes {
		r := change.Before
		if change.Cause == route.CauseOptedOut && !labels.Equals(r.Labels, ingress.GetLabels()) && !labels.Equals(r.Labels, planRoute(ingress, r).After.Labels) {
			stale++
		}
	}
	return stale
}

// ownedLabels returns the labels of the manager that set the ownerReference,
// and our own. With no managedFields, that is all of them.
func ownedLabels(r *route.Route, ingress types.UID) sets.Set[string] {
	if len(r.ManagedFields) == 0 {
		return sets.KeySet(r.Labels)
	}
	owned := sets.New[string]()
	for manager, fields := range kube.FieldsByManager(r.ManagedFields) {
		if manager == route.FieldManager || fields.Owners.Has(ingress) {
			owned = owned.Union(fields.Labels)
		}
	}
	return owned
}
