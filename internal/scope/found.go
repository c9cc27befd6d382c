package scope

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/planner"
)

// State is how a namespace stands to the mesh.
//
//	Outside -> Joining -> Member -> Frozen -> Outside
//
// A namespace that is listed again goes from any state back to Joining.
type State int

// The states.
const (
	// Outside namespaces are not the controller's.
	Outside State = iota
	// Joining ones are listed, but their objects may still be missing from a cache.
	Joining
	// Member namespaces are served.
	Member
	// Frozen ones were dropped from the list, which proves nothing. Their Routes stay as they are.
	Frozen
)

// Found is what a cluster's control planes say at one time. It never changes, and is safe for concurrent use.
type Found interface {
	// State is Member, Frozen or Outside.
	State(namespace string) State
	// Settings returns those for the Gateways in a namespace, whatever its state.
	Settings(namespace string) planner.Mesh
	// Roll returns the member roll that could prove that a namespace has left its mesh, or nil.
	Roll(namespace string) *types.NamespacedName
	// Keeps reports whether a namespace keeps its Routes even if roll omits it.
	Keeps(namespace string, roll types.NamespacedName) bool
}
