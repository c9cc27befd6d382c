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
	// Foreign keys are someone else's, and are kept.
	Foreign KeyState = "foreign"
	// Kept keys are on a Route that the controller leaves alone.
	Kept KeyState = "kept"
)

// Labels returns the fates of a change's labels, in order. offered are the
// source's labels, and withheld is from its plan.
func Labels(change route.Change, offered map[string]string, withheld map[string]labelsync.Decision, trackers Trackers) []Label {
	m := keyChange{after: change.After.Labels, copied: change.Copied, withheld: withheld, isOwn: route.IsOwnLabel, leftAlone: isLeftAlone(change)}
	if change.Before != nil {
		m.before = change.Before.Labels
	}
	keys := m.fates(offered)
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

// Annotations is Labels for annotations. An Ingress's Route has no fates, as OpenShift looks after those.
func Annotations(change route.Change, offered map[string]string, withheld map[string]labelsync.Decision, trackers Trackers) (annotations []Annotation) {
	if route.Generator(change.After) == "" {
		return nil
	}
	m := keyChange{after: change.After.Annotations, copied: change.CopiedAnnotations, withheld: withheld, isOwn: route.IsOwnAnnotation, leftAlone: isLeftAlone(change)}
	if change.Before != nil {
		m.before = change.Before.Annotations
	}
	for _, k := range m.fates(offered) {
		k.Tool = trackers.ofAnnotation(k.Key)
		annotations = append(annotations, Annotation{k})
	}
	return annotations
}

func isLeftAlone(change route.Change) bool {
	return change.Cause == route.CauseOptedOut || change.Cause == route.CauseReleased || change.Cause == route.CauseTerminating
}

// keyChange is what a change does to a Route's labels, or to its annotations.
type keyChange struct {
	before, after map[string]string
	copied        labelsync.Record
	withheld      map[string]labelsync.Decision
	isOwn         func(key string) bool
	leftAlone     bool
}

func (m keyChange) fates(offered map[string]string) (fates []KeyOutcome) {
	keys := sets.KeySet(m.after)
	for _, more := range []map[string]string{m.before, offered} {
		for key := range more {
			keys.Insert(key)
		}
	}
	for _, key := range sets.List(keys) {
		if k := m.fate(key); k.State != "" {
			fates = append(fates, k)
		}
	}
	return fates
}

// fate has no State for a key that needs no explaining.
func (m keyChange) fate(key string) KeyOutcome {
	old, had := m.before[key]
	value, has := m.after[key]
	decision, withheld := m.withheld[key]
	k := KeyOutcome{Key: key, Rule: decision.Rule, Pattern: decision.Pattern}
	switch copied := has && m.copied.Has(key); {
	case withheld && m.isOwn(key):
		k.State = Withheld
	case m.isOwn(key):
	case copied && withheld:
		k.State = Held
	case copied:
		if k.State = Copied; !had {
			k.Change = labelsync.Added
		} else if old != value {
			k.Change = labelsync.Updated
		}
	case had && !has:
		k.State, k.Change = Removed, labelsync.Removed
	case withheld && !has:
		k.State = Withheld
	case !has:
	case m.leftAlone:
		k.State = Kept
	default:
		k.State = Foreign
	}
	return k
}

// Mark returns the sign that a table puts before a key that changes in this way.
func Mark(change labelsync.Op) string {
	return map[labelsync.Op]string{"": "  ", labelsync.Added: "+ ", labelsync.Updated: "~ ", labelsync.Removed: "- "}[change]
}

// Cells returns the label and its fate, for a table.
func (l Label) Cells() (what, why string) {
	what = Mark(l.Change) + l.Key + "=" + l.Value
	if l.Previous != nil {
		return what, fmt.Sprintf("copied, was %q", *l.Previous)
	}
	return what, l.describe("copyLabels", gateway.ExcludeLabelsAnnotation)
}

// Cells returns the annotation and its fate, for a table.
func (a Annotation) Cells() (what, why string) {
	return Mark(a.Change) + "annotation " + a.Key, a.describe("copyAnnotations", gateway.ExcludeAnnotationsAnnotation)
}

func (k KeyOutcome) describe(block, gatewayList string) string {
	switch k.State {
	case Foreign:
		return "foreign, kept"
	case Copied, Kept:
		return string(k.State)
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
