package ingress

import (
	"fmt"
	"sort"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Resource is where the API serves Ingresses.
var Resource = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}

// Generator is the field manager that makes Routes from Ingresses. It sets no name, so the API server takes its
// program's. Before OpenShift 4.12 that was openshift-controller-manager.
const Generator = "route-controller-manager"

// copiers are the field managers whose labels on such a Route are all copies of its Ingress's.
var copiers = []string{Generator, "openshift-controller-manager", route.FieldManager}

// AsGenerated returns the managedFields by which a Route's labels are known to be those that Generator copied.
func AsGenerated(copied map[string]string) []metav1.ManagedFieldsEntry {
	return kube.ClaimLabels(nil, Generator, route.Resource.GroupVersion().String(), kube.SortedKeys(copied))
}

// ownerVersions are those that route-controller-manager recognises.
var ownerVersions = sets.New("networking.k8s.io/v1", "networking.k8s.io/v1beta1", "extensions.k8s.io/v1beta1")

func ownerRef(r *route.Route) *metav1.OwnerReference {
	ref := metav1.GetControllerOfNoCopy(r)
	if ref == nil || ref.Kind != "Ingress" || !ownerVersions.Has(ref.APIVersion) || route.Generator(r) != "" {
		return nil
	}
	return ref
}

// OwnerOf returns the name of the Ingress that controls a Route, if one does. A Route that is marked as a Gateway's has
// none, whatever its owner references say.
func OwnerOf(r *route.Route) (types.NamespacedName, bool) {
	if ref := ownerRef(r); ref != nil {
		return types.NamespacedName{Namespace: r.Namespace, Name: ref.Name}, true
	}
	return types.NamespacedName{}, false
}

func optedIn(ingress metav1.Object) (bool, []route.Warning) {
	return route.BoolAnnotation(ingress.GetAnnotations(), route.ReconcileLabelsAnnotation, false)
}

// Plan works out the label changes for those of routes that ingress controls, by UID, as a controller would that has
// just started. set may be nil. It does not modify its arguments.
func Plan(ingress metav1.Object, routes []*route.Route, set *routers.Set) route.Plan {
	return planner{ingress: ingress, routers: set}.plan(routes)
}

// planner plans for one Ingress.
type planner struct {
	ingress metav1.Object
	routers *routers.Set
	// seen holds, by the name of a Route, what this process has seen of its labels.
	seen map[string]watchedRoute
}

func (p planner) plan(routes []*route.Route) route.Plan {
	enabled, warnings := optedIn(p.ingress)
	plan := route.Plan{Warnings: warnings}
	routes = slices.Clone(routes)
	sort.Slice(routes, func(i, j int) bool { return routes[i].Name < routes[j].Name })
	for _, r := range routes {
		switch ref := ownerRef(r); {
		case ref == nil || ref.UID != p.ingress.GetUID():
		case enabled:
			change := p.follow(r)
			plan.Changes, plan.Warnings = append(plan.Changes, change), append(plan.Warnings, p.unexplainedGuards(change.After)...)
		default:
			plan.Changes = append(plan.Changes, route.Change{
				Action: route.Unchanged, Cause: route.CauseOptedOut, Before: r, After: r,
				Reason: route.ReconcileLabelsAnnotation + " is not true",
			})
		}
	}
	return plan
}

// follow brings one Route's labels in step.
func (p planner) follow(r *route.Route) route.Change {
	written, fields := sets.New[string](), kube.FieldsByManager(r.ManagedFields)
	for _, manager := range copiers {
		written = written.Union(fields[manager].Labels)
	}
	after, copied := *r, []string(nil)
	after.Labels = map[string]string{}
	for key, value := range r.Labels {
		isTracking := route.IsTrackingLabel(key) && !p.routers.SelectsBy(key)
		if !written.Has(key) && !isTracking && !p.seen[r.Name].dropped.Has(key) {
			after.Labels[key] = value
		}
	}

	// An update makes us the field manager only of the labels whose value it changes. We claim the others too.
	// Otherwise, after a restart, they would look like additions and stay when the Ingress drops them.
	var unclaimed []string
	for key, value := range p.ingress.GetLabels() {
		if route.IsOwnLabel(key) {
			// Copying it could make the Route a Gateway's.
			if have, ok := r.Labels[key]; ok {
				after.Labels[key] = have
			}
			continue
		}
		after.Labels[key], copied = value, append(copied, key)
		if have, ok := r.Labels[key]; ok && have == value && !written.Has(key) && len(r.ManagedFields) > 0 {
			unclaimed = append(unclaimed, key)
		}
	}

	change := route.Change{Action: route.Update, Cause: route.CauseSync, Before: r, After: &after, Copied: labelsync.NewRecord(copied...)}
	switch {
	case len(unclaimed) > 0:
		after.ManagedFields = kube.ClaimLabels(r.ManagedFields, route.FieldManager, route.Resource.GroupVersion().String(), unclaimed)
	case labels.Equals(r.Labels, after.Labels):
		change.Action, change.After = route.Unchanged, r
	}
	return change
}

// unexplainedGuards warns of each guard that is on r and not on the Ingress, unless we saw someone add it.
// Someone may have edited a copy, and the Ingress dropped it, while no controller was watching.
func (p planner) unexplainedGuards(r *route.Route) (warnings []route.Warning) {
	for _, key := range kube.SortedKeys(r.Labels) {
		if labels.Set(p.ingress.GetLabels()).Has(key) || p.seen[r.Name].added.Has(key) || !p.routers.IsGuard(key) {
			continue
		}
		warnings = append(warnings, route.Warning{
			Reason: route.ReasonKeyConflict, Host: route.ServedHost(route.SpecOf(r)),
			Message: fmt.Sprintf("label %s stays on Route %s, where it can decide the routers; the Ingress lacks it, "+
				"and it is not known whether the Ingress once had it", key, r.Key()),
			Remedy: "put it on the Ingress, or remove it from the Route",
		})
	}
	return warnings
}

// countStale counts the Routes of a plan that are left alone, and whose labels would otherwise change.
func (p planner) countStale(plan route.Plan) (stale int) {
	for _, change := range plan.Changes {
		r := change.Before
		differs := change.Cause == route.CauseOptedOut && !labels.Equals(r.Labels, p.ingress.GetLabels())
		if differs && !labels.Equals(r.Labels, p.follow(r).After.Labels) {
			stale++
		}
	}
	return stale
}
