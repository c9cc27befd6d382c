package report

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// claim is a tool's hold on a Route.
type claim struct {
	simulate.Tracker
	keys sets.Set[string]
	// harmless is set if the keys are only annotations, by which the tool deletes nothing.
	harmless bool
}

func (c claim) String() string {
	effect := c.Effect
	if c.harmless {
		effect = c.AnnotationEffect
	}
	return fmt.Sprintf("%s, so %s %s", list(c.keys), c.Name, effect)
}

func (b *builder) claimsOn(plan *simulate.Plan, r *route.Route) (claims []claim) {
	if route.IsReleased(r) {
		return nil // it is meant to be some tool's
	}
	// OpenShift copies every key to an Ingress's Route, and gives it an owner.
	// Only kubectl prunes an object that has one.
	owned := plan.Ingress != nil
	labels, annotations := sets.KeySet(r.Labels), sets.KeySet(r.Annotations)
	for _, t := range b.Trackers {
		if owned && t.Name != "kubectl" {
			continue
		}
		var keys []string
		for key := range labels {
			if t.HasLabel(key) {
				keys = append(keys, key)
			}
		}
		harmless := len(keys) == 0 && t.AnnotationEffect != ""
		for key := range annotations {
			if !owned && t.HasAnnotation(key) && (harmless || t.AnnotationEffect == "") {
				keys = append(keys, key)
			}
		}
		if len(keys) > 0 {
			claims = append(claims, claim{t, sets.New(keys...), harmless})
		}
	}
	return claims
}

func (b *builder) checkPrunable(plan *simulate.Plan, change route.Change) {
	for _, c := range b.claimsOn(plan, change.Before) {
		if !c.harmless {
			b.findFor(change.Before, PrunableToday, "carries "+c.String())
		}
	}
}

func (b *builder) checkTracking(plan *simulate.Plan, change route.Change) {
	for _, c := range b.claimsOn(plan, change.After) {
		message := "would carry " + c.String()
		if c.Custom {
			message += "; add the key to the policy's exclude"
		}
		b.findFor(change.After, TrackingKey, message)
	}
}
