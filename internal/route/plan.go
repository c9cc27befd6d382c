package route

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Plan is what should happen to the Routes of one Gateway or Ingress.
type Plan struct {
	// Changes has an entry for every Route, unchanged ones too, in the order
	// in which to carry them out.
	Changes  []Change
	Warnings []Warning
	// Withheld holds the source's labels that the policy keeps off its Routes.
	Withheld map[string]labelsync.Decision
	// WithheldAnnotations is the same for its annotations.
	WithheldAnnotations map[string]labelsync.Decision
}

// Serving returns the Routes that have a host once the plan is carried out.
func (p *Plan) Serving() (routes []*Route) {
	last := make(map[types.NamespacedName]int, len(p.Changes))
	for i, change := range p.Changes {
		last[change.Route().Key()] = i
	}
	for i, change := range p.Changes {
		if change.After != nil && last[change.After.Key()] == i && change.Cause != CauseHostGone && change.Cause != CauseSourceGone {
			routes = append(routes, change.After)
		}
	}
	return routes
}

// Action is what a Change does.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
)

// RuleExcludedByGateway is the rule of a Decision that the Gateway's own
// maistra.io/exclude-labels or maistra.io/exclude-annotations made.
const RuleExcludedByGateway labelsync.Rule = "excluded-by-gateway"

// Cause says why a Change is what it is.
type Cause string

// The causes.
const (
	// CauseSync is the usual one: the Route is made from its source, or follows it.
	CauseSync Cause = "Sync"
	// CauseReplacement marks the Create of a Route that takes over from
	// another, and the Delete of that other.
	CauseReplacement Cause = "Replacement"
	// CauseSourceGone and CauseHostGone mark the other Deletes.
	CauseSourceGone Cause = "SourceGone"
	CauseHostGone   Cause = "HostGone"
	// CauseServiceGone and CauseRejected mark a Route whose spec is yet to follow,
	// because its Service may return or its Gateway's status may change again.
	CauseServiceGone Cause = "ServiceGone"
	CauseRejected    Cause = "Rejected"
	// CauseStaleStatus marks an Update of the status subresource alone, which
	// removes the entries of routers that no longer select the Route.
	CauseStaleStatus Cause = "StaleStatus"
	// CauseOptedOut marks a Route that is left alone because its source says so.
	CauseOptedOut Cause = "OptedOut"
	// CauseReleased marks a Route that was handed over to someone else.
	CauseReleased Cause = "Released"
	// CauseTerminating marks a Route that is being deleted already.
	CauseTerminating Cause = "Terminating"
	// CauseInvalidSource marks a Route that is kept because its source has a
	// fault, which a Warning names.
	CauseInvalidSource Cause = "InvalidSource"
)

// Change is one step of a Plan. Its Routes may share memory with the planner's
// input, so do not modify them.
type Change struct {
	Action Action
	Cause  Cause
	// Before is nil for Create, and After is nil for Delete.
	Before, After *Route
	// Replaces is set on a Create with CauseReplacement, to the old Route.
	Replaces *Route
	// Copied and CopiedAnnotations list the keys of After that come from the source.
	Copied, CopiedAnnotations labelsync.Record
	// Guards are those of After, in the order of their keys.
	Guards []Guard
	// Host is the Gateway host that the Route serves, as written there. Once a
	// change fails, the later ones for the same Host must be skipped.
	Host string
	// Reason puts into words why a Route is deleted or left alone.
	Reason string
}

// Guard is something on a Route that limits who can reach it.
type Guard struct {
	// Key is that of a label which some router selects by, or AllowlistAnnotation for either name, or PathKey.
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin Origin `json:"origin"`
}

// PathKey stands for a Route's path among its guards.
const PathKey = "spec.path"

// Origin says who asked for a key.
type Origin string

// The origins. An allowlist that both a rule and the Gateway limit is the rule's. A guard whose rule has gone is an addition.
const (
	FromRule    Origin = "rule"
	FromGateway Origin = "gateway"
	Added       Origin = "added"
)

// Route returns the Route that the change is about.
func (c Change) Route() *Route {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// Warning is a problem that the owner of the Gateway or Ingress can fix.
type Warning struct {
	// Reason is one of the constants below, and becomes an Event's reason.
	Reason string
	// Host is the host that it is about, as its source has it. It is empty if it is about all.
	Host string
	// ServerPort is set if the host has two servers, and the warning is that a Route does not lead to the one on this port.
	ServerPort uint32
	// Message says what is wrong, and Remedy says what to do, if anything can be done.
	Message, Remedy string
	// NoRoute is set if it keeps the host from getting a Route, or every host that has none yet.
	NoRoute bool
	// Rule is the host rule, as YAML, that would end an ExposureHeld. It can show another team's guards, so it goes
	// into no Event, condition or log.
	Rule string
}

// String returns the whole text, as an Event has it.
func (w Warning) String() string {
	if w.Remedy == "" {
		return w.Message
	}
	return w.Message + "; " + w.Remedy
}

// The reasons for a Warning.
const (
	ReasonNoBackend         = "NoBackend"
	ReasonNameTaken         = "NameTaken"
	ReasonServerShadowed    = "ServerShadowed"
	ReasonInvalidAnnotation = "InvalidAnnotationValue"
	ReasonRefused           = "RouteRefused"
	ReasonContested         = "RouteContested"
	ReasonBackendAmbiguous  = "BackendAmbiguous"
	ReasonMoveBlocked       = "MoveBlocked"
	ReasonSpecConflict      = "SpecConflict"
	ReasonPortMismatch      = "PortMismatch"
	ReasonRouteIgnored      = "RouteIgnored"
	ReasonInvalidGateway    = "InvalidGateway"
	ReasonNotAdmitted       = "RouteNotAdmitted"
	ReasonExposureHeld      = "ExposureHeld"
	ReasonKeyConflict       = "KeyConflict"
	ReasonCertificateLost   = "CertificateLost"
	ReasonInternalGateway   = "InternalGateway"
	ReasonReencryptUnserved = "ReencryptUnserved"
	ReasonHostNotAccepted   = "HostNotAccepted"
	ReasonHostsUnknown      = "HostsUnknown"
	ReasonNoHosts           = "NoHosts"
	ReasonHostOwned         = "HostOwned"
	ReasonRuleBroken        = "RuleBroken"
	ReasonSideDoor          = "SideDoor"
	ReasonInvalidAllowlist  = "InvalidAllowlist"
	ReasonStoreFailed       = "StoreFailed"
)
