package run

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// By default Go lets the heap grow by 100% between collections. Ours is nearly all
// caches, so in a large cluster that would double the memory to save little time.
// In a small one, collecting more often would cost time and save little memory.
const (
	largeHeap          = 48 << 20
	largeHeapGCPercent = 40
)

// tuneGC collects garbage more often once the heap has become large, unless GOGC says how often.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// It ends with an error only if ctx does.
	_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, false, func(context.Context) (bool, error) {
		var stats runtime.MemStats
		if runtime.ReadMemStats(&stats); stats.NextGC < 2*largeHeap {
			return false, nil
		}
		debug.SetGCPercent(largeHeapGCPercent)
		return true, nil
	})
}
