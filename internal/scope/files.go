package scope

import (
	"fmt"
	"time"
)

// FindInFiles is Find for manifests, where a fault is the user's to fix. given takes the place of every control plane's
// policy if it overrides, and is otherwise for those that set none. With a scope flag, a control plane's policy is that
// of all that is in scope.
func FindInFiles(in *Inventory, scope Scope, given PolicyFile, overrides bool) (*Set, error) {
	copied := *in
	copied.controlPlanes = nil
	// everywhere is the first control plane whose policy would reach every namespace.
	var everywhere *ControlPlane
	for _, original := range in.withImplied() {
		_, assumed := in.reachOf(original)
		switch {
		case overrides:
		case original.policyErr != nil:
			return nil, fmt.Errorf("%s: %s: %w", original.file, original, original.policyErr)
		case scope.FindsMeshes && !assumed, original.Object.Kind == rolls.Name:
		case everywhere == nil:
			everywhere = original
		case !samePolicy(everywhere, original):
			return nil, fmt.Errorf("there are two %ss with different policies, in %s and in %s, and nothing says which namespaces "+
				"each has; add their member rolls, leave one out, or choose with --policy", ControlPlaneKind, everywhere.file, original.file)
		}
		cp := *original
		if cp.Policy == nil {
			cp.Policy, cp.policyFrom = &given.Policy, given.From
		}
		copied.controlPlanes = append(copied.controlPlanes, &cp)
	}

	f := Finder{Scope: scope, Policy: given}
	switch {
	case overrides:
	case scope.FindsMeshes:
		f.Policy.From = ""
	case everywhere != nil && everywhere.Policy != nil:
		f.Policy.Policy = *everywhere.Policy
	}
	s := f.Find(&copied, time.Time{})
	for _, m := range s.Meshes {
		if m.Invalid != nil {
			return nil, fmt.Errorf("%s: %s: %w", m.file, m, m.Invalid)
		}
	}
	return s, nil
}
