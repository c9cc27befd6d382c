// Package preview works out what the controllers would do, and explains it.
package preview

import (
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Report is the output of `ior plan -o json`. Programs read it: add to its
// fields and values, and never rename or remove one.
type Report struct {
	Policy   copylabels.Block `json:"policy"`
	Routes   []Route          `json:"routes"`
	Findings []Finding        `json:"findings"`
	// Notes say what was assumed or could not be read.
	Notes   []string `json:"notes"`
	Summary Summary  `json:"summary"`
}

// Route is what happens to one Route.
type Route struct {
	Action    route.Action `json:"action"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Source    Source       `json:"source"`
	// Host is the Gateway's host as written, or else the Route's.
	Host   string  `json:"host,omitempty"`
	Reason string  `json:"reason,omitempty"`
	Labels []Label `json:"labels"`
	// OtherChanges names the annotations and spec fields that an update changes.
	OtherChanges []string `json:"otherChanges,omitempty"`
	// Routers is set if any IngressController is known.
	Routers *Routers `json:"routers,omitempty"`
	// Result is the Route afterwards. A deleted one has none.
	Result *route.Route `json:"result,omitempty"`
}

func (r Route) key() string { return r.Namespace + "/" + r.Name }

// Source is a Gateway or an Ingress.
type Source struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (s Source) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// Label is the fate of one label of the source or the Route.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	State State  `json:"state"`
	// Change is set if the write adds, updates or removes the label.
	Change labelsync.Op `json:"change,omitempty"`
	// Previous is the value that an update replaces.
	Previous *string `json:"previous,omitempty"`
	// Rule and Pattern are set if the policy keeps the label off the Route.
	Rule    labelsync.Rule `json:"rule,omitempty"`
	Pattern string         `json:"pattern,omitempty"`
	// Tool is set for a tracking key.
	Tool string `json:"tool,omitempty"`
}

// State says why a label is or is not on the Route afterwards.
type State string

// The states.
const (
	Copied   State = "copied"
	Withheld State = "withheld"
	Removed  State = "removed"
	// Foreign labels are someone else's, and are kept.
	Foreign State = "foreign"
	// Kept labels are on a Route that the controller leaves alone.
	Kept State = "kept"
)

// Routers names the IngressControllers that select a Route.
type Routers struct {
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// Finding is something that the reader should know before going ahead.
type Finding struct {
	// Type is one of the constants below, or the reason of a route.Warning.
	Type    string  `json:"type"`
	Source  *Source `json:"source,omitempty"`
	Route   string  `json:"route,omitempty"`
	Message string  `json:"message"`
	// FailsCheck makes --check exit 1.
	FailsCheck bool `json:"failsCheck"`
}

// The types of Finding that the controllers do not raise.
const (
	RouterMove    = "RouterMove"
	TrackingKey   = "TrackingKey"
	PrunableToday = "PrunableToday"
	StaleLabels   = "StaleLabels"
	UnusedPattern = "UnusedPattern"
	IORDisabled   = "IORDisabled"
)

// Summary counts Routes by action, and the findings that fail --check.
type Summary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Unchanged int `json:"unchanged"`
	Failures  int `json:"failures"`
}

func (s *Summary) count(action route.Action) {
	switch action {
	case route.Create:
		s.Create++
	case route.Update:
		s.Update++
	case route.Delete:
		s.Delete++
	case route.Unchanged:
		s.Unchanged++
	}
}
