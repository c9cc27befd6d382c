package routers

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Reader gives a controller the cluster's routers.
type Reader interface {
	// Cached returns them as a watch has shown them.
	Cached() *Set
	// Live reads them from the API server, with the named Namespaces.
	Live(ctx context.Context, namespaces []string) (*Set, error)
}

// Cached is reader.Cached for a reader that may be nil.
func Cached(reader Reader) *Set {
	if reader == nil {
		return nil
	}
	return reader.Cached()
}

// FollowStatus adds to plan what the status of its Routes calls for: a warning
// for each rejection and, with a reader, the removal of stale entries. An entry
// is removed only if a live read agrees. After an error the plan can still be used, and lacks only those removals.
func FollowStatus(ctx context.Context, reader Reader, plan *route.Plan) error {
	cached := Cached(reader)
	plan.Warnings = append(plan.Warnings, cached.Rejections(plan.Changes)...)
	if cached == nil {
		return nil
	}
	namespaces := sets.New[string]()
	for _, i := range managedRoutes(plan.Changes) {
		if _, left := cached.withoutLeft(plan.Changes[i].After); len(left) > 0 {
			namespaces.Insert(plan.Changes[i].After.Namespace)
		}
	}
	if namespaces.Len() == 0 {
		return nil
	}
	current, err := reader.Live(ctx, namespaces.UnsortedList())
	if err == nil {
		plan.Changes = current.PruneStatus(plan.Changes)
	}
	return err
}
