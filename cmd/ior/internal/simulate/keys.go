package simulate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// KeyOutcome is what becomes of one key of the source or the Route.
type KeyOutcome struct {
	Key   string   `json:"key"`
	State KeyState `json:"state"`
	// Change is set if the write adds, updates or removes the key.
	Change labelsync.Op `json:"change,omitempty"`
	// Rule and Pattern are set if the policy or the Gateway keeps the key off the Route.
	Rule    labelsync.Rule `json:"rule,omitempty"`
	Pattern string         `json:"pattern,omitempty"`
	// FromRule is set if a host rule gives the key, and not the source.
	FromRule bool `json:"fromRule,omitempty"`
	// Tool is set for a tracking key.
	Tool string `json:"tool,omitempty"`
}

// Annotation has no value, since one can be large or hold a private key.
type Annotation struct{ KeyOutcome }

// Label is a KeyOutcome with its value.
type Label struct {
	KeyOutcome
	Value string `json:"value"`
	// Previous is the value that an update replaces.
	Previous *string `json:"previous,omitempty"`
}

// KeyState says why a key is or is not on the Route afterwards.
type KeyState string

// The states.
const (
	Copied   KeyState = "copied"
	Withheld KeyState = "withheld"
	Removed  KeyState = "removed"
	// Held labels are withheld, but stay so that the Route enters no other router.
	Held KeyState = "held"
	// Foreign keys are someone else's additions, and stay.
	Foreign KeyState = "foreign"
	// Kept keys are on a Route that the controller leaves alone.
	Kept KeyState = "kept"
)

// Labels returns what a change does with each label, in order. offered are the source's labels, and withheld is from its plan.
func Labels(change route.Change, offered map[string]string, withheld map[string]labelsync.Decision, trackers Trackers) []Label {
	m := keyChange{Change: change, after: change.After.Labels, copied: change.Copied, withheld: withheld, own: route.OwnLabels}
	if change.Before != nil {
		m.before = change.Before.Labels
	}
	keys := m.outcomes(offered)
	labels := make([]Label, len(keys))
	for i, k := range keys {
		k.Tool = trackers.OfLabel(k.Key)
		labels[i] = Label{KeyOutcome: k, Value: m.after[k.Key]}
		switch old := m.before[k.Key]; {
		case k.State == Withheld:
			labels[i].Value = offered[k.Key]
		case k.State == Removed:
			labels[i].Value = old
		case k.Change == labelsync.Updated:
			labels[i].Previous = &old
		}
	}
	return labels
}

// Annotations is Labels for annotations. It has none for an Ingress's Route, since OpenShift looks after those.
func Annotations(change route.Change, offered map[string]string, withheld map[string]labelsync.Decision, trackers Trackers) (annotations []Annotation) {
	if route.Generator(change.After) == "" {
		return nil
	}
	m := keyChange{Change: change, after: change.After.Annotations, copied: change.CopiedAnnotations, withheld: withheld, own: route.OwnAnnotations}
	if change.Before != nil {
		m.before = change.Before.Annotations
	}
	for _, k := range m.outcomes(offered) {
		k.Tool = trackers.ofAnnotation(k.Key)
		annotations = append(annotations, Annotation{k})
	}
	return annotations
}

// keyChange is what a plan has decided of a Route's labels, or of its annotations.
type keyChange struct {
	route.Change
	before, after map[string]string
	copied        labelsync.Record
	withheld      map[string]labelsync.Decision
	own           sets.Set[string]
}

// outcomes leaves out the keys that need no explaining.
func (m keyChange) outcomes(offered map[string]string) (outcomes []KeyOutcome) {
	ruled := route.RuleKeys(m.After)
	leftAlone := m.Cause == route.CauseOptedOut || m.Cause == route.CauseReleased || m.Cause == route.CauseTerminating
	for _, key := range sets.List(sets.KeySet(m.after).Union(sets.KeySet(m.before)).Union(sets.KeySet(offered))) {
		old, had := m.before[key]
		value, has := m.after[key]
		decision, withheld := m.withheld[key]
		k, copied := KeyOutcome{Key: key, Rule: decision.Rule, Pattern: decision.Pattern}, has && m.copied.Has(key)
		k.FromRule = copied && (ruled.Has(key) || route.IsAllowlist(key) && ruled.Has(route.AllowlistAnnotation))
		switch {
		case withheld && (m.own.Has(key) || !had && !has):
			k.State = Withheld
		case m.own.Has(key) || !had && !has:
			continue
		case copied && withheld && !k.FromRule:
			k.State = Held
		case copied:
			if k.State = Copied; !had {
				k.Change = labelsync.Added
			} else if old != value {
				k.Change = labelsync.Updated
			}
		case !has:
			k.State, k.Change = Removed, labelsync.Removed
		case leftAlone:
			k.State = Kept
		default:
			k.State = Foreign
		}
		outcomes = append(outcomes, k)
	}
	return outcomes
}

// Mark returns the sign that a table puts before a key that changes in this way.
func Mark(change labelsync.Op) string {
	return map[labelsync.Op]string{"": "  ", labelsync.Added: "+ ", labelsync.Updated: "~ ", labelsync.Removed: "- "}[change]
}

// Cells returns the label and what becomes of it, for a table.
func (l Label) Cells() (what, why string) {
	what, why = Mark(l.Change)+l.Key+"="+l.Value, l.describe("copyLabels", gateway.ExcludeLabelsAnnotation)
	if l.Previous != nil {
		why += fmt.Sprintf(", was %q", *l.Previous)
	}
	return what, why
}

// Cells returns the annotation and what becomes of it, for a table.
func (a Annotation) Cells() (what, why string) {
	return Mark(a.Change) + "annotation " + a.Key, a.describe("copyAnnotations", gateway.ExcludeAnnotationsAnnotation)
}

func (k KeyOutcome) describe(block, gatewayList string) string {
	switch {
	case k.FromRule:
		return "from a host rule"
	case k.State == Copied:
		return "copied"
	case k.State == Foreign:
		return "added by someone else"
	case k.State == Kept:
		return "left alone"
	}
	why := "no longer on the source"
	switch k.Rule {
	case labelsync.RuleReserved:
		why = k.Pattern + " is reserved"
	case labelsync.RuleDisabled:
		why = block + " is disabled"
	case labelsync.RuleExcluded:
		why = "matches exclude " + k.Pattern
	case labelsync.RuleTracking:
		why = "tracking key of " + k.Tool
	case labelsync.RuleNotIncluded:
		why = "matches nothing in include"
	case route.RuleExcludedByGateway:
		why = "matches " + k.Pattern + " in the Gateway's " + gatewayList
	}
	if k.State == Held {
		why += ", but stays for now"
	}
	return string(k.State) + ": " + why
}
