package preview

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// tracker recognises one tool's tracking keys.
type tracker struct {
	copylabels.Tool
	labels, annotations *labelsync.Policy
}

var trackers = func() (all []tracker) {
	for _, tool := range copylabels.Tools() {
		all = append(all, tracker{
			Tool:        tool,
			labels:      labelsync.MustCompile(labelsync.Rules{Tracking: tool.Labels}),
			annotations: labelsync.MustCompile(labelsync.Rules{Tracking: tool.Annotations}),
		})
	}
	return all
}()

// toolOf names the tool that tracks objects by label, or returns "".
func toolOf(label string) string {
	for _, t := range trackers {
		if !t.labels.Decide(label).Copy {
			return t.Name
		}
	}
	return ""
}

// keysOn returns the tool's keys on r, which may be nil.
func (t tracker) keysOn(r *route.Route, source Source) sets.Set[string] {
	keys := sets.New[string]()
	// OpenShift copies every key to an Ingress's Route, and gives it an owner.
	// Only kubectl prunes an object that has one.
	owned := source.Kind == "Ingress"
	if r == nil || owned && t.Name != "kubectl" {
		return keys
	}
	for label := range r.Labels {
		if !t.labels.Decide(label).Copy {
			keys.Insert(label)
		}
	}
	for annotation := range r.Annotations {
		if !owned && !t.annotations.Decide(annotation).Copy {
			keys.Insert(annotation)
		}
	}
	return keys
}

func (b *builder) checkTracking(r Route, change route.Change) {
	for _, t := range trackers {
		if keys := t.keysOn(change.Before, r.Source); keys.Len() > 0 {
			b.find(Finding{
				Type: PrunableToday, Source: &r.Source, Route: r.key(),
				Message: fmt.Sprintf("carries %s, so %s %s", list(keys), t.Name, t.Effect),
			})
		}
		if keys := t.keysOn(change.After, r.Source); keys.Len() > 0 {
			b.find(Finding{
				Type: TrackingKey, Source: &r.Source, Route: r.key(), FailsCheck: true,
				Message: fmt.Sprintf("would carry %s, so %s %s", list(keys), t.Name, t.Effect),
			})
		}
	}
}
