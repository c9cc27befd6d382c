package route

import "github.com/maistra/ior-labelsync/pkg/labelsync"

// Plan is what should happen to the Routes of one Gateway or Ingress.
type Plan struct {
	// Changes has an entry for every Route, unchanged ones too, in the order
	// in which to carry them out.
	Changes  []Change
	Warnings []Warning
	// Withheld holds the source's labels that the policy keeps off its Routes.
	Withheld map[string]labelsync.Decision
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

// Change is one step of a Plan. Its Routes may share memory with the planner's
// input, so do not modify them.
type Change struct {
	Action Action
	// Before is nil for Create, and After is nil for Delete.
	Before, After *Route
	// Copied lists the labels of After that come from the source.
	Copied labelsync.Record
	// Host is the Gateway host that the Route serves, as written there. Once a
	// change fails, the later ones for the same Host must be skipped.
	Host string
	// Reason explains a Delete, or why a Route is left alone.
	Reason string
}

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
	// Message says what is wrong and what to do.
	Message string
}

// The reasons for a Warning.
const (
	ReasonNoBackend         = "NoBackend"
	ReasonNameTaken         = "NameTaken"
	ReasonServerShadowed    = "ServerShadowed"
	ReasonInvalidAnnotation = "InvalidAnnotationValue"
	ReasonRefused           = "RouteRefused"
	ReasonContested         = "RouteContested"
)
