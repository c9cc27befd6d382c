package report

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

func (b *builder) checkStale(plan *simulate.Plan) {
	for _, change := range plan.IfOptedIn {
		if labels.Equals(change.Before.Labels, change.After.Labels) {
			continue
		}
		message := fmt.Sprintf(`stale labels %s; annotate %s with %s: "true" to update them`,
			list(differing(change.Before.Labels, change.After.Labels)), plan.Ref, route.ReconcileLabelsAnnotation)
		if move := b.describeMove(change.Before, change.After); move != "" {
			message += ", and it " + move
		}
		b.findFor(change.Before, StaleLabels, message)
	}
}

// checkUpgrade finds the labels that we keep on an opted-in Ingress's Route, and OpenShift 4.21 does not.
func (b *builder) checkUpgrade(plan *simulate.Plan, change route.Change) {
	if plan.Ingress == nil || change.Cause == route.CauseOptedOut {
		return
	}
	lost := sets.KeySet(change.After.Labels).Difference(sets.KeySet(plan.Ingress.Labels))
	if lost.Len() == 0 {
		return
	}
	message := fmt.Sprintf("OpenShift 4.21 will remove label %s, which %s lacks", list(lost), plan.Ref)
	upgraded := *change.After
	upgraded.Labels = plan.Ingress.Labels
	if move := b.describeMove(change.After, &upgraded); move != "" {
		message += ", so that the Route " + move
	}
	b.findFor(change.After, LostOnUpgrade, message+"; to keep a label, put it on the Ingress")
}

// meshes lists those that have a valid policy.
func (b *builder) meshes() (meshes []Mesh) {
	for _, m := range b.Meshes.Meshes() {
		if inForce, valid := m.PolicyInForce(); valid && b.Meshes.Finds() {
			meshes = append(meshes, Mesh{*refTo(m.Object), inForce.Block(), inForce.AnnotationsBlock()})
		}
	}
	return meshes
}

func refTo(object corev1.ObjectReference) *simulate.Ref {
	return &simulate.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
}

func (b *builder) checkPolicy() {
	if b.Meshes.Finds() {
		for _, w := range b.Meshes.Warnings() {
			b.find(Finding{Type: w.Reason, Source: refTo(w.On.Object), Message: w.Message})
		}
	}
	if len(b.Scope.Kinds) == 0 {
		return
	}
	labelKeys, annotationKeys := sets.New[string](), sets.New[string]()
	for _, plan := range b.Plans {
		if plan.Gateway != nil && plan.Skipped == "" {
			labelKeys.Insert(sets.KeySet(plan.Gateway.Labels).UnsortedList()...)
			annotationKeys.Insert(sets.KeySet(plan.Gateway.Annotations).UnsortedList()...)
		}
	}
	check := func(whose string, labels, annotations policy.Block) {
		b.checkPatterns(whose+"include", labels.Include, "label", labelKeys)
		b.checkPatterns(whose+"exclude", labels.Exclude, "label", labelKeys)
		b.checkPatterns(whose+"copyAnnotations.include", annotations.Include, "annotation", annotationKeys)
		b.checkPatterns(whose+"copyAnnotations.exclude", annotations.Exclude, "annotation", annotationKeys)
	}
	if b.Meshes.HasOnePolicy() {
		check("", b.Meshes.Policy().Block(), b.Meshes.Policy().AnnotationsBlock())
		return
	}
	for _, m := range b.meshes() {
		check(m.ControlPlane.String()+": ", m.Policy, m.AnnotationPolicy)
	}
}

func (b *builder) checkPatterns(field string, patterns []string, noun string, keys sets.Set[string]) {
	for i, pattern := range patterns {
		if !matchesAny(pattern, keys) {
			b.find(Finding{Type: UnusedPattern, Message: fmt.Sprintf("%s[%d] %q matches no %s of any Gateway", field, i, pattern, noun)})
		}
	}
}

func matchesAny(pattern string, keys sets.Set[string]) bool {
	only := labelsync.MustCompile(labelsync.Rules{Include: []string{pattern}}) // the policy has checked it
	for key := range keys {
		if only.Decide(key).Copy {
			return true
		}
	}
	return false
}
