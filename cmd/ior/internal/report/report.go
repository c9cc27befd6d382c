// Package report prints a simulate.Run: as the report of `ior plan`, with the findings that its gate judges, as the
// table of `ior list`, and as the manifests of `ior export`.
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

// Mesh is a control plane that was found, and the policy that is in force for it.
type Mesh struct {
	ControlPlane     simulate.Ref `json:"controlPlane"`
	Policy           policy.Block `json:"policy"`
	AnnotationPolicy policy.Block `json:"annotationPolicy"`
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
	Admission map[string]string `json:"admission"`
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
	// Standing is set if the base has the finding too, so that it is not this change's doing.
	Standing bool `json:"standing,omitempty"`

	// rival is the other source in a finding about a host, for which it can be waived too.
	rival *simulate.Ref
	// file is the input that a finding is about, if it is about no object.
	file string
	// declared is set for a move to routers that a host rule names.
	declared bool
	// err is set for a manifest that cannot be read.
	err error
}

// identity is equal for the same finding on both sides of a change.
type identity struct {
	findingType, route, message string
	source                      simulate.Ref
}

func (f Finding) identity() identity {
	id := identity{findingType: f.Type, route: f.Route, message: f.Message}
	if f.Source != nil {
		id.source = *f.Source
	}
	return id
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
	NotServed      = "NotServed"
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
