package route

import (
	"encoding/json"

	"golang.org/x/exp/maps"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Copies lists the keys of a Route that came from its Gateway. Its other keys,
// but for our own, are additions.
type Copies struct{ Labels, Annotations labelsync.Record }

// HasRecord reports whether both halves of r's ownership record can be read.
func HasRecord(r *Route) bool {
	_, haveLabels := readRecord(r, CopiedLabelsAnnotation)
	_, haveAnnotations := readRecord(r, CopiedAnnotationsAnnotation)
	return haveLabels && haveAnnotations
}

// generators are the field managers of the programs that copy a Gateway's keys: stock istiod, and this one.
var generators = []string{"pilot-discovery", FieldManager}

// CopiesOn reads r's ownership record. Where that is missing or damaged, as on a
// Route from stock IOR, the copies are the tracking keys and the keys that a
// generator wrote. If managedFields names no generator, as after a restore from
// backup, they are the tracking keys and the keys that the Gateway has.
//
// On a Route that was just handed back, the tracking keys count too. They are
// left from the tool that applied its manifest, which could still prune it by them.
func CopiesOn(r *Route, gatewayLabels, gatewayAnnotations map[string]string) Copies {
	var copies Copies
	var haveLabels, haveAnnotations bool
	copies.Labels, haveLabels = readRecord(r, CopiedLabelsAnnotation)
	copies.Annotations, haveAnnotations = readRecord(r, CopiedAnnotationsAnnotation)
	if wasHandedBack(r) {
		copies.Labels = recordOf(r.Labels, sets.New(copies.Labels.Keys()...), OwnLabels, IsTrackingLabel)
		copies.Annotations = recordOf(r.Annotations, sets.New(copies.Annotations.Keys()...), OwnAnnotations, IsTrackingAnnotation)
	}
	if haveLabels && haveAnnotations {
		return copies
	}

	labelKeys, annotationKeys := sets.New[string](), sets.New[string]()
	managers := kube.FieldsByManager(r.ManagedFields)
	for _, generator := range generators {
		if fields := managers[generator]; fields.Labels.Len() > 0 {
			labelKeys, annotationKeys = labelKeys.Union(fields.Labels), annotationKeys.Union(fields.Annotations)
		}
	}
	if labelKeys.Len() == 0 {
		labelKeys, annotationKeys = sets.KeySet(gatewayLabels), sets.KeySet(gatewayAnnotations)
	}
	if !haveLabels {
		copies.Labels = recordOf(r.Labels, labelKeys, OwnLabels, IsTrackingLabel)
	}
	if !haveAnnotations {
		copies.Annotations = recordOf(r.Annotations, annotationKeys, OwnAnnotations, IsTrackingAnnotation)
	}
	return copies
}

// wasHandedBack reports whether the manifest that was last applied to r released it, and r is no longer released.
func wasHandedBack(r *Route) bool {
	applied := r.Annotations[corev1.LastAppliedConfigAnnotation]
	if applied == "" || IsReleased(r) {
		return false
	}
	var manifest Route
	return json.Unmarshal([]byte(applied), &manifest) == nil && IsReleased(&manifest)
}

func recordOf(values map[string]string, copied, own sets.Set[string], isTracking func(string) bool) labelsync.Record {
	isCopy := func(key string) bool { return !own.Has(key) && (copied.Has(key) || isTracking(key)) }
	return labelsync.NewRecord(kube.Filter(maps.Keys(values), isCopy)...)
}

// ReadRecord returns the keys that one of r's annotations lists. A damaged one lists none.
func ReadRecord(r *Route, annotation string) labelsync.Record {
	record, _ := readRecord(r, annotation)
	return record
}

// RuleKeys returns the keys of r that came from a host rule, which may since have gone.
func RuleKeys(r *Route) labelsync.Record { return ReadRecord(r, RuleKeysAnnotation) }

func readRecord(r *Route, annotation string) (labelsync.Record, bool) {
	text, present := r.Annotations[annotation]
	record, err := labelsync.ParseRecord(text)
	return record, present && err == nil
}

// LabelsOnly returns before with the labels of after, and the record of them.
// It is the part of an update that must go ahead even if the rest cannot.
func LabelsOnly(before, after *Route) *Route {
	r := *before
	r.Labels, r.ManagedFields = after.Labels, after.ManagedFields
	if Generator(after) == "" {
		return &r
	}
	r.Annotations = labels.Merge(before.Annotations, nil)
	for _, annotation := range []string{CopiedLabelsAnnotation, RuleKeysAnnotation} {
		record, recorded := after.Annotations[annotation]
		if r.Annotations[annotation] = record; !recorded || apivalidation.ValidateAnnotationsSize(r.Annotations) != nil {
			delete(r.Annotations, annotation)
		}
	}
	return &r
}
