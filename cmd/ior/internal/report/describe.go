package report

import (
	"bytes"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
)

// maxKeyRows bounds a source's keys times its Routes. Withheld keys cost the
// cluster nothing, so no other limit keeps them from filling the report.
const maxKeyRows = 100_000

// describeRoutes gives report an entry for each change.
func (b *builder) describeRoutes(report *Report) {
	var results []*route.Route
	for _, plan := range b.Plans {
		for i, change := range plan.Changes {
			if b.Base == nil && b.IsAssumed(change.Route().Key()) {
				continue // OpenShift makes it, and the controller does not
			}
			report.Routes = append(report.Routes, b.describe(plan, i))
			report.Summary.count(change.Action)
			if change.After != nil {
				results = append(results, change.After)
			}
			if change.Cause == route.CauseSourceGone && !b.Live && b.Base == nil {
				b.Note("a Route whose Gateway is not among the inputs is shown as deleted, as it would be if the Gateway were gone")
			}
		}
	}
	b.NoteRouters(results)
}

// describe returns the entry for plan's change number i.
func (b *builder) describe(plan *simulate.Plan, i int) Route {
	change := plan.Changes[i]
	r := Route{
		Action: change.Action, Cause: change.Cause, Namespace: change.Route().Namespace, Name: change.Route().Name,
		Source: plan.Ref, Host: change.Host, Reason: change.Reason, Labels: []simulate.Label{}, Routers: b.routersOf(change),
	}
	if r.Host == "" {
		r.Host = route.SpecOf(change.Route()).Host
	}
	if r.Host == gateway.AnyHost {
		r.GeneratedHost = simulate.AddressOf(b.After.Routers, change.Route()).Host
	}
	if change.After == nil {
		return r
	}
	result := *change.After
	if !b.ShowSecrets {
		result = *redact(&result)
	}
	result.ManagedFields, r.Result = nil, &result

	offered := plan.Meta()
	if i > 0 && (len(offered.Labels)+len(offered.Annotations))*len(plan.Changes) > maxKeyRows {
		offered.Labels, offered.Annotations = nil, nil
		if len(plan.Withheld)+len(plan.WithheldAnnotations) > 0 {
			b.Note("%s has so many keys and hosts that its withheld keys are listed for its first Route only", plan.Ref)
		}
	}
	r.Labels = simulate.Labels(change, offered.Labels, plan.Withheld, b.Trackers)
	r.Annotations = simulate.Annotations(change, offered.Annotations, plan.WithheldAnnotations, b.Trackers)
	if change.Action == route.Update {
		r.OtherChanges = otherChanges(change.Before, change.After)
	}
	return r
}

func annotationChange(key string) string { return "annotation " + key }

func otherChanges(before, after *route.Route) []string {
	var changes []string
	for _, key := range sets.List(differing(before.Annotations, after.Annotations)) {
		if key != route.CopiedLabelsAnnotation && key != route.CopiedAnnotationsAnnotation {
			changes = append(changes, annotationChange(key))
		}
	}
	if !bytes.Equal(before.Spec, after.Spec) {
		var was, is map[string]any
		_, _ = json.Unmarshal(before.Spec, &was), json.Unmarshal(after.Spec, &is) // a spec that is no object has no fields
		for _, field := range sets.List(differing(was, is)) {
			changes = append(changes, "spec."+field)
		}
	}
	if !reflect.DeepEqual(before.OwnerReferences, after.OwnerReferences) {
		changes = append(changes, "metadata.ownerReferences")
	}
	if !bytes.Equal(before.Status, after.Status) {
		changes = append(changes, "status.ingress")
	}
	return changes
}

// differing returns the keys that are in one map only, or have different values.
func differing[T any](a, b map[string]T) sets.Set[string] {
	keys := sets.KeySet(a).SymmetricDifference(sets.KeySet(b))
	for key, value := range a {
		if !reflect.DeepEqual(value, b[key]) {
			keys.Insert(key)
		}
	}
	return keys
}
