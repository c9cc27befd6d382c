package simulate

import (
	"fmt"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// MaxMiB limits the labels and annotations that the plans add to Routes, in
// all. A small input can ask for a great deal, as each key goes to each host.
const MaxMiB = 64

// bareRouteBytes is for the seven keys that every generated Route has.
const bareRouteBytes = 7 * planner.MinKeyBytes

// budget counts bytes against MaxMiB.
type budget struct {
	spent int
	err   error
}

// allows reports whether there is room for size more. Once there is not, the Run has failed.
func (b *budget) allows(size int) bool {
	if b.err == nil && b.spent+size > MaxMiB<<20 {
		b.err = fmt.Errorf("the labels and annotations to add to Routes pass the limit of %d MiB; "+
			"take fewer objects at a time, as with --namespaces", MaxMiB)
	}
	return b.err == nil
}

func (b *budget) spend(size int) bool {
	b.spent += size
	return b.allows(0)
}

func (b *budget) spendOn(changes []route.Change) {
	for _, change := range changes {
		if change.After == nil || change.Action == route.Unchanged {
			continue
		}
		size := planner.SizeOf(change.After.Labels) + planner.SizeOf(change.After.Annotations)
		if change.Before != nil {
			size -= planner.SizeOf(change.Before.Labels) + planner.SizeOf(change.Before.Annotations)
		}
		if size > 0 {
			b.spend(size)
		}
	}
}
