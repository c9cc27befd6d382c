package run

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// By default Go lets the heap grow by 100% between collections. Ours is nearly all caches, so in a large cluster that
// would double the memory to save little time, and in a small one it would collect often to save little memory.
// It may grow by headroom instead, but by no less and no more than these percentages.
const (
	headroom                   = 24 << 20
	minGCPercent, maxGCPercent = 20, 300
)

// tuneGC keeps the percentage in step with the heap, unless GOGC sets it.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	percent, live := 100, []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		if live[0].Value.Kind() != metrics.KindUint64 {
			return // Go 1.20 does not have it
		}
		wanted := 100 * headroom / float64(live[0].Value.Uint64()+1)
		if next := int(math.Max(minGCPercent, math.Min(wanted, maxGCPercent))); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}, 250*time.Millisecond)
}
