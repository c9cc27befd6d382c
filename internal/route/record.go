package route

import (
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Copies lists the keys of a Route that came from its Gateway. Its other keys,
// but for our own, are foreign.
type Copies struct{ Labels, Annotations labelsync.Record }

// HasRecord reports whether both halves of r's ownership record can be read.
func HasRecord(r *Route) bool {
	_, haveLabels := readRecord(r, CopiedLabelsAnnotation)
	_, haveAnnotations := readRecord(r, CopiedAnnotationsAnnotation)
	return haveLabels && haveAnnotations
}

// CopiesOn reads r's ownership record. Where that is missing or damaged, as on
// a Route from stock IOR, the copies are the keys that equal the Gateway's, and
// those that managedFields gives to a Route generator.
func CopiesOn(r *Route, gatewayLabels, gatewayAnnotations map[string]string) Copies {
	var copies Copies
	var haveLabels, haveAnnotations bool
	copies.Labels, haveLabels = readRecord(r, CopiedLabelsAnnotation)
	copies.Annotations, haveAnnotations = readRecord(r, CopiedAnnotationsAnnotation)
	if haveLabels && haveAnnotations {
		return copies
	}

	labelKeys, annotationKeys := equalKeys(gatewayLabels, r.Labels), equalKeys(gatewayAnnotations, r.Annotations)
	for manager, fields := range kube.FieldsByManager(r.ManagedFields) {
		// Whoever applied a manifest of the Route holds its foreign keys too.
		fromManifest := fields.Applied || fields.Annotations.Has(corev1.LastAppliedConfigAnnotation)
		if manager == FieldManager || fields.Labels.Has(GeneratedByLabel) && !fromManifest {
			labelKeys = append(labelKeys, fields.Labels.UnsortedList()...)
			annotationKeys = append(annotationKeys, fields.Annotations.UnsortedList()...)
		}
	}
	if len(r.ManagedFields) == 0 {
		labelKeys = equalKeys(r.Labels, r.Labels)
	}
	if !haveLabels {
		copies.Labels = labelsync.NewRecord(labelKeys...)
	}
	if !haveAnnotations {
		copies.Annotations = labelsync.NewRecord(annotationKeys...)
	}
	return copies
}

func readRecord(r *Route, annotation string) (labelsync.Record, bool) {
	text, present := r.Annotations[annotation]
	record, err := labelsync.ParseRecord(text)
	return record, present && err == nil
}

// equalKeys returns the keys that have the same value in a and b.
func equalKeys(a, b map[string]string) []string {
	var keys []string
	for key, value := range a {
		if other, ok := b[key]; ok && other == value {
			keys = append(keys, key)
		}
	}
	return keys
}

// FitAnnotations reports whether annotations are within Kubernetes' limit on
// their size. To get there it removes the ownership record, for which
// managedFields then stands in.
func FitAnnotations(annotations map[string]string) bool {
	for _, record := range []string{CopiedAnnotationsAnnotation, CopiedLabelsAnnotation} {
		if apivalidation.ValidateAnnotationsSize(annotations) == nil {
			return true
		}
		delete(annotations, record)
	}
	return apivalidation.ValidateAnnotationsSize(annotations) == nil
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
	record, recorded := after.Annotations[CopiedLabelsAnnotation]
	if r.Annotations[CopiedLabelsAnnotation] = record; !recorded || apivalidation.ValidateAnnotationsSize(r.Annotations) != nil {
		delete(r.Annotations, CopiedLabelsAnnotation)
	}
	return &r
}
