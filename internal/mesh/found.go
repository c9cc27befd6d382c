package mesh

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/planner"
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
