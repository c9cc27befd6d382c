package ior

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/managed"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Keys on a Route.
const (
	generatedByLabel      = "maistra.io/generated-by"
	generatedByValue      = "ior"
	gatewayNameLabel      = "maistra.io/gateway-name"
	gatewayNamespaceLabel = "maistra.io/gateway-namespace"
	gatewayVersionLabel   = "maistra.io/gateway-resourceVersion"

	originalHostAnnotation  = "maistra.io/original-host"
	hostGeneratedAnnotation = "openshift.io/host.generated"
	// The ownership record, format version 1.
	copiedLabelsAnnotation      = "maistra.io/copied-labels"
	copiedAnnotationsAnnotation = "maistra.io/copied-annotations"
)

// manageRouteAnnotation on a Gateway turns IOR off for it.
const manageRouteAnnotation = "maistra.io/manageRoute"

var annotationPolicy = func() *labelsync.Policy {
	rules := labelsync.Rules{Reserved: []string{
		manageRouteAnnotation, originalHostAnnotation, hostGeneratedAnnotation, copiedLabelsAnnotation, copiedAnnotationsAnnotation,
	}}
	for _, tool := range copylabels.Tools() {
		rules.Tracking = append(rules.Tracking, tool.Annotations...)
	}
	return labelsync.MustCompile(rules)
}()

// GatewayOf returns the Gateway that a Route was generated from, if it was.
func GatewayOf(r *route.Route) (types.NamespacedName, bool) {
	gateway := types.NamespacedName{Namespace: r.Labels[gatewayNamespaceLabel], Name: r.Labels[gatewayNameLabel]}
	return gateway, generated(r) && gateway.Namespace != "" && gateway.Name != ""
}

func generated(r *route.Route) bool { return r.Labels[generatedByLabel] == generatedByValue }

// syncMetadata sets r's labels and annotations. It replaces the maps and does
// not modify them. It returns the copied labels, and whether anything changed.
func (p *planner) syncMetadata(r *route.Route, h *host, frozen bool) (labelsync.Record, bool) {
	ownedLabels, ownedAnnotations := p.owned(r)
	source := p.Gateway.Labels
	if frozen {
		// The copies stand in for the source, so only the policy can remove one.
		source = map[string]string{}
		for _, key := range ownedLabels.Keys() {
			if value, ok := r.Labels[key]; ok {
				source[key] = value
			}
		}
	}
	copiedLabels := labelsync.Merge(source, r.Labels, ownedLabels, p.Policy.Labels())
	copiedAnnotations := labelsync.Merge(p.Gateway.Annotations, r.Annotations, ownedAnnotations, annotationPolicy)

	newLabels := labels.Merge(copiedLabels.Values, labels.Set{
		generatedByLabel: generatedByValue, gatewayNameLabel: p.key.Name, gatewayNamespaceLabel: p.key.Namespace,
	})
	newAnnotations := labels.Merge(copiedAnnotations.Values, labels.Set{
		originalHostAnnotation:      h.original,
		copiedLabelsAnnotation:      copiedLabels.Owned.String(),
		copiedAnnotationsAnnotation: copiedAnnotations.Owned.String(),
	})
	// A guessed or edited record can claim keys that are not copies.
	carryOver(r.Labels, newLabels, gatewayVersionLabel)
	carryOver(r.Annotations, newAnnotations, hostGeneratedAnnotation)

	_, stamped := r.Labels[gatewayVersionLabel]
	changed := !stamped || !labels.Equals(r.Labels, newLabels) || !labels.Equals(r.Annotations, newAnnotations)
	r.Labels, r.Annotations = newLabels, newAnnotations
	return copiedLabels.Owned, changed
}

func carryOver(from, to map[string]string, key string) {
	if value, ok := from[key]; ok {
		to[key] = value
	}
}

// owned returns the labels and annotations of r that were copied to it.
func (p *planner) owned(r *route.Route) (ownedLabels, ownedAnnotations labelsync.Record) {
	ownedLabels, haveLabels := readRecord(r, copiedLabelsAnnotation)
	ownedAnnotations, haveAnnotations := readRecord(r, copiedAnnotationsAnnotation)
	if haveLabels && haveAnnotations {
		return ownedLabels, ownedAnnotations
	}

	// The Route is from stock IOR, or its record is damaged.
	labelKeys, annotationKeys := shared(p.Gateway.Labels, r.Labels), shared(p.Gateway.Annotations, r.Annotations)
	for _, fields := range managed.ByManager(r.ManagedFields) {
		if fields.Labels.Has(generatedByLabel) {
			labelKeys = append(labelKeys, fields.Labels.UnsortedList()...)
			annotationKeys = append(annotationKeys, fields.Annotations.UnsortedList()...)
		}
	}
	if len(r.ManagedFields) == 0 {
		labelKeys = shared(r.Labels, r.Labels)
	}
	if !haveLabels {
		ownedLabels = labelsync.NewRecord(labelKeys...)
	}
	if !haveAnnotations {
		ownedAnnotations = labelsync.NewRecord(annotationKeys...)
	}
	return ownedLabels, ownedAnnotations
}

func readRecord(r *route.Route, annotation string) (labelsync.Record, bool) {
	text, present := r.Annotations[annotation]
	record, err := labelsync.ParseRecord(text)
	return record, present && err == nil
}

// shared returns the keys that have the same value in a and b.
func shared(a, b map[string]string) []string {
	var keys []string
	for key, value := range a {
		if other, ok := b[key]; ok && other == value {
			keys = append(keys, key)
		}
	}
	return keys
}
