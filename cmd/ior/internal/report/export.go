package report

import (
	"bytes"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Manifests returns a manifest for each Route that a Gateway has once run's
// plans are carried out. It notes on run what it leaves out. Applying a manifest
// releases the Route: it keeps its UID, and the controller leaves it alone.
func Manifests(run *simulate.Run) []*route.Route {
	var manifests []*route.Route
	var unpinned, altered []string
	for _, plan := range run.Plans {
		if plan.Ingress != nil {
			run.Note("the Routes of an Ingress are OpenShift's to manage, and are not exported")
			continue
		}
		for _, warning := range plan.Warnings {
			run.Note("%s: %s: %s", warning.Reason, plan.Ref, warning.String())
		}
		for _, change := range plan.Changes {
			if change.Cause == route.CauseSourceGone {
				run.Note("a Route whose Gateway was not found is not exported")
			}
			r := change.After
			if r == nil || r != run.After.Routes[r.Key()] || r.DeletionTimestamp != nil {
				continue
			}
			manifest, removed := release(r)
			manifests = append(manifests, manifest)
			if keys := dropUnfitAnnotations(manifest); len(keys) > 0 {
				run.Note("the manifest of Route %s leaves out the annotations that kustomize would refuse or change (%s); "+
					"applying it keeps them, but a Route that is made anew from it lacks them", r.Key(), route.Some(keys))
			}
			if len(removed) > 0 {
				run.Note("the manifest of Route %s leaves out its key and certificates (%s); applying it keeps them, but a Route that is made anew from it lacks them",
					r.Key(), strings.Join(removed, ", "))
			}
			if spec := route.SpecOf(r); spec.Host == "" && spec.Subdomain == "" {
				unpinned = append(unpinned, r.Key().String())
			}
			if before := run.Before.Routes[r.Key()]; before == nil && run.Live || before != nil && differ(before, manifest) {
				altered = append(altered, r.Key().String())
			}
		}
	}
	if len(unpinned) > 0 {
		run.Note("OpenShift has not yet generated a host for Route %s, so none is pinned; export from the cluster to get it", route.Some(unpinned))
	}
	if len(altered) > 0 {
		run.Note("Route %s is exported as the controller would make it, which is not as it is now; "+
			"check that the policy and flags are the controller's, and see `ior plan`", route.Some(altered))
	}
	if len(manifests) == 0 {
		run.Note("no Gateway has a Route to export")
	}
	return manifests
}

// differ reports whether manifest says anything else than the manifest of r would.
func differ(r, manifest *route.Route) bool {
	now, _ := release(r)
	dropUnfitAnnotations(now)
	return !labels.Equals(now.Labels, manifest.Labels) || !labels.Equals(now.Annotations, manifest.Annotations) || !bytes.Equal(now.Spec, manifest.Spec)
}

var (
	// A tool sets its own tracking keys, and another's would have that one claim the Route.
	exportedLabels = labelsync.MustCompile(labelsync.Rules{
		Reserved: []string{route.GatewayVersionLabel}, Tracking: labelsync.TrackingLabels(),
	})
	exportedAnnotations = labelsync.MustCompile(labelsync.Rules{
		Reserved: []string{route.HostGeneratedAnnotation, route.CopiedLabelsAnnotation, route.CopiedAnnotationsAnnotation,
			route.ReplacesAnnotation, route.RuleKeysAnnotation, route.SharedGuardsAnnotation},
		Tracking: labelsync.TrackingAnnotations(),
	})
	tlsMaterial = sets.New("key", "certificate", "caCertificate", "destinationCACertificate")
)

// release returns r's manifest, and names the keys and certificates that it leaves out.
func release(r *route.Route) (manifest *route.Route, removed []string) {
	manifest = &route.Route{TypeMeta: r.TypeMeta, ObjectMeta: metav1.ObjectMeta{
		Namespace: r.Namespace, Name: r.Name, Labels: filter(r.Labels, exportedLabels), Annotations: filter(r.Annotations, exportedAnnotations),
	}}
	manifest.Labels[route.GeneratedByLabel] = route.Released

	spec := route.EditSpec(r.Spec)
	for _, field := range spec.Fields("tls") {
		if tlsMaterial.Has(field) {
			spec.Remove("tls", field)
			removed = append(removed, "spec.tls."+field)
		}
	}
	manifest.Spec = spec.JSON()
	for _, key := range sets.List(sets.New(secretAnnotations(r)...)) {
		if _, kept := manifest.Annotations[key]; kept {
			delete(manifest.Annotations, key)
			removed = append(removed, "annotation "+key)
		}
	}
	return manifest, removed
}

func filter(values map[string]string, policy *labelsync.Policy) map[string]string {
	kept := make(map[string]string, len(values))
	for key, value := range values {
		if policy.Decide(key).Copy {
			kept[key] = value
		}
	}
	return kept
}
