package preview

import (
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// explain describes one change of plan.
func explain(source Source, sourceLabels map[string]string, plan route.Plan, change route.Change) Route {
	r := Route{
		Action: change.Action, Namespace: change.Route().Namespace, Name: change.Route().Name,
		Source: source, Host: change.Host, Reason: change.Reason, Labels: []Label{},
	}
	if r.Host == "" {
		r.Host = specOf(change.Route()).Host
	}
	if change.After == nil {
		return r
	}
	result := *change.After
	result.ManagedFields = nil
	r.Result = &result

	before := &route.Route{}
	if change.Before != nil {
		before = change.Before
	}
	for _, key := range sets.List(sets.KeySet(sourceLabels).Union(sets.KeySet(before.Labels)).Union(sets.KeySet(result.Labels))) {
		if label, ok := explainLabel(key, sourceLabels, before.Labels, plan, change); ok {
			r.Labels = append(r.Labels, label)
		}
	}
	if change.Action == route.Update {
		r.OtherChanges = otherChanges(before, change.After)
	}
	return r
}

// ownLabels are those that IOR sets for itself, which need no explaining.
var ownLabels = sets.New("maistra.io/generated-by", "maistra.io/gateway-name", "maistra.io/gateway-namespace", "maistra.io/gateway-resourceVersion")

func explainLabel(key string, source, before map[string]string, plan route.Plan, change route.Change) (Label, bool) {
	old, had := before[key]
	value, has := change.After.Labels[key]
	decision, withheld := plan.Withheld[key]
	label := Label{Key: key, Value: value, Rule: decision.Rule, Pattern: decision.Pattern, Tool: toolOf(key)}
	switch {
	case change.Copied.Has(key):
		label.State = Copied
		if !had {
			label.Change = labelsync.Added
		} else if old != value {
			label.Change, label.Previous = labelsync.Updated, &old
		}
	case had && !has:
		label.State, label.Change, label.Value = Removed, labelsync.Removed, old
	case withheld && (!has || ownLabels.Has(key)):
		label.State, label.Value = Withheld, source[key]
	case !has || ownLabels.Has(key):
		return label, false
	case change.Reason != "":
		label.State = Kept
	default:
		label.State = Foreign
	}
	return label, true
}

func otherChanges(before, after *route.Route) []string {
	var changes []string
	for _, key := range sets.List(differing(before.Annotations, after.Annotations)) {
		if !strings.HasPrefix(key, "maistra.io/copied-") {
			changes = append(changes, "annotation "+key)
		}
	}
	var was, is map[string]any
	_, _ = json.Unmarshal(before.Spec, &was), json.Unmarshal(after.Spec, &is) // a spec that is no object has no fields
	for _, field := range sets.List(differing(was, is)) {
		changes = append(changes, "spec."+field)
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

type spec struct {
	Host string `json:"host"`
	To   struct {
		Name string `json:"name"`
	} `json:"to"`
}

func specOf(r *route.Route) (s spec) {
	_ = json.Unmarshal(r.Spec, &s) // a field that does not fit stays empty
	return s
}
