// Package report is the report of `ior plan`: what happens to each Route, and what deserves a second look.
package report

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Report is the output of `ior plan -o json`. Programs read it: add to its
// fields and values, and never rename or remove one.
type Report struct {
	// Policy is the copyLabels block, and AnnotationPolicy the copyAnnotations block.
	// Where meshes were found, they are the oldest one's, and Meshes has those of each.
	Policy           policy.Block `json:"policy"`
	AnnotationPolicy policy.Block `json:"annotationPolicy"`
	Meshes           []Mesh       `json:"meshes,omitempty"`
	Routes           []Route      `json:"routes"`
	Findings         []Finding    `json:"findings"`
	// Notes say what was assumed or could not be read.
	Notes   []string `json:"notes"`
	Summary Summary  `json:"summary"`
}

// Route is what happens to one Route.
type Route struct {
	Action    route.Action `json:"action"`
	Cause     route.Cause  `json:"cause"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Source    simulate.Ref `json:"source"`
	// Host is the Gateway's host as written, or else the Route's.
	Host string `json:"host,omitempty"`
	// GeneratedHost is the name that OpenShift gives to the host *.
	GeneratedHost string                `json:"generatedHost,omitempty"`
	Reason        string                `json:"reason,omitempty"`
	Labels        []simulate.Label      `json:"labels"`
	Annotations   []simulate.Annotation `json:"annotations,omitempty"`
	// OtherChanges names the annotations, spec fields, owners and status that an update changes.
	OtherChanges []string `json:"otherChanges,omitempty"`
	// Routers is set if any IngressController is known.
	Routers *Routers `json:"routers,omitempty"`
	// Result is the Route afterwards. A deleted one has none.
	Result *route.Route `json:"result,omitempty"`
}

func (r Route) key() string { return r.Namespace + "/" + r.Name }

// Routers names the IngressControllers that select a Route.
type Routers struct {
	Before []string `json:"before"`
	After  []string `json:"after"`
	// Admission holds the answer of each router in After.
	Admission map[string]simulate.Outcome `json:"admission"`
}

// Finding is something that the reader should know before going ahead.
type Finding struct {
	// Type is one of the constants below, or the reason of a route.Warning.
	Type    string        `json:"type"`
	Source  *simulate.Ref `json:"source,omitempty"`
	Route   string        `json:"route,omitempty"`
	Message string        `json:"message"`
	// FailsCheck makes --check exit 1.
	FailsCheck bool `json:"failsCheck"`
	// Allowed is set if --allow has waived the finding.
	Allowed bool `json:"allowed,omitempty"`

	// rival is the other source in a finding about a host, for which it can be waived too.
	rival *simulate.Ref
	// file is the input that a finding is about, if it is about no object.
	file string
}

// The types of Finding that are not a route.Warning.
const (
	RouterMove     = routers.ReasonMove
	TrackingKey    = "TrackingKey"
	PrunableToday  = "PrunableToday"
	StaleLabels    = "StaleLabels"
	UnusedPattern  = "UnusedPattern"
	ProtectionLost = "ProtectionLost"
	Unjudged       = "Unjudged"
	NotAdmitted    = "NotAdmitted"
	NoRouter       = "NoRouter"
	HostTakeover   = "HostTakeover"
	NewHost        = "NewHost"
	HostRemoved    = "HostRemoved"
	LostOnUpgrade  = "LostOnUpgrade"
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
