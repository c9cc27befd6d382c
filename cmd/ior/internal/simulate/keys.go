package simulate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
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

type decisions = map[string]labelsync.Decision

// Labels returns what a change does with each label, in order. offered are the source's labels, and withheld is from its plan.
func Labels(change route.Change, offered map[string]string, withheld decisions, trackers Trackers) []Label {
	before := kube.Or(change.Before, &route.Route{})
	m := keyChange{change, before.Labels, change.After.Labels, change.Copied, route.OwnLabels}
	return m.outcomes(offered, withheld, trackers.OfLabel)
}

// Annotations is Labels for annotations. It has none for an Ingress's Route, since OpenShift looks after those.
func Annotations(change route.Change, offered map[string]string, withheld decisions, trackers Trackers) []Annotation {
	if route.Generator(change.After) == "" {
		return nil
	}
	before := kube.Or(change.Before, &route.Route{})
	m := keyChange{change, before.Annotations, change.After.Annotations, change.CopiedAnnotations, route.OwnAnnotations}
	return kube.Map(m.outcomes(offered, withheld, trackers.ofAnnotation), func(l Label) Annotation { return Annotation{l.KeyOutcome} })
}

// keyChange is what a plan has decided of a Route's labels, or of its annotations.
type keyChange struct {
	route.Change
	before, after map[string]string
	copied        labelsync.Record
	own           sets.Set[string]
}

// outcomes leaves out the keys that need no explaining.
func (m keyChange) outcomes(offered map[string]string, withheld decisions, toolOf func(key string) string) []Label {
	outcomes, ruled := []Label{}, route.RuleKeys(m.After)
	for _, key := range kube.SortedKeys(labels.Merge(offered, labels.Merge(m.before, m.after))) {
		old, had := m.before[key]
		value, has := m.after[key]
		decision, isWithheld := withheld[key]
		copied := has && m.copied.Has(key)
		k := Label{KeyOutcome: KeyOutcome{Key: key, State: Copied, Rule: decision.Rule, Pattern: decision.Pattern}, Value: value}
		k.FromRule = copied && (ruled.Has(key) || route.IsAllowlist(key) && ruled.Has(route.AllowlistAnnotation))
		switch {
		case m.own.Has(key) || !had && !has:
			if !isWithheld {
				continue
			}
			k.State, k.Value = Withheld, offered[key]
		case !has:
			k.State, k.Change, k.Value = Removed, labelsync.Removed, old
		case !copied && (m.Cause == route.CauseOptedOut || m.Cause == route.CauseReleased || m.Cause == route.CauseTerminating):
			k.State = Kept
		case !copied:
			k.State = Foreign
		case isWithheld && !k.FromRule:
			k.State = Held
		case !had:
			k.Change = labelsync.Added
		case old != value:
			k.Change, k.Previous = labelsync.Updated, &old
		}
		k.Tool = toolOf(key)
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
	why := kube.Or(map[labelsync.Rule]string{
		labelsync.RuleReserved:      k.Pattern + " is reserved",
		labelsync.RuleDisabled:      block + " is disabled",
		labelsync.RuleExcluded:      "matches exclude " + k.Pattern,
		labelsync.RuleTracking:      "tracking key of " + k.Tool,
		labelsync.RuleNotIncluded:   "matches nothing in include",
		route.RuleExcludedByGateway: "matches " + k.Pattern + " in the Gateway's " + gatewayList,
	}[k.Rule], "no longer on the source")
	if k.State == Held {
		why += ", but stays for now"
	}
	return string(k.State) + ": " + why
}

// Tracker recognises one tool's tracking keys.
type Tracker struct {
	labelsync.Tool
	// Custom is set for the user's own keys, which the default policy copies.
	Custom              bool
	labels, annotations *labelsync.Policy
}

// Trackers holds a Tracker for each tool.
type Trackers []Tracker

// KnownTrackers returns the tools that labelsync knows.
func KnownTrackers() Trackers { return kube.Map(labelsync.Tools(), newTracker) }

func newTracker(tool labelsync.Tool) Tracker {
	return Tracker{
		Tool:        tool,
		labels:      labelsync.MustCompile(labelsync.Rules{Tracking: tool.Labels}),
		annotations: labelsync.MustCompile(labelsync.Rules{Tracking: tool.Annotations}),
	}
}

// With adds a tool that tracks objects by labels of the user's choosing.
func (t Trackers) With(labels []string) (Trackers, error) {
	var keys []string
	for _, key := range labels {
		if key = strings.TrimSpace(key); len(validation.IsQualifiedName(key)) > 0 {
			return nil, fmt.Errorf("%.100q is not a label key", key)
		}
		if t.OfLabel(key) == "" {
			keys = append(keys, key)
		}
	}
	custom := newTracker(labelsync.Tool{Name: "the tool that tracks by it", Effect: "can prune it", Labels: keys})
	custom.Custom = true
	return append(t[:len(t):len(t)], custom), nil
}

// HasLabel reports whether key is one of the tool's labels.
func (t Tracker) HasLabel(key string) bool { return !t.labels.Decide(key).Copy }

// HasAnnotation reports whether key is one of the tool's annotations.
func (t Tracker) HasAnnotation(key string) bool { return !t.annotations.Decide(key).Copy }

// OfLabel names the tool that tracks by a label, or returns "".
func (t Trackers) OfLabel(key string) string {
	tracker, _ := kube.Find(t, func(tracker Tracker) bool { return tracker.HasLabel(key) })
	if tracker.Custom {
		return "custom"
	}
	return tracker.Name
}

func (t Trackers) ofAnnotation(key string) string {
	tracker, _ := kube.Find(t, func(tracker Tracker) bool { return tracker.HasAnnotation(key) })
	return tracker.Name
}
