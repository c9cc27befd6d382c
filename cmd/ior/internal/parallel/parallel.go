// Package parallel spreads independent pieces of work over every processor.
package parallel

import (
	"context"
	"runtime"

	"k8s.io/client-go/util/workqueue"
)

// For calls do with each number below n, in no order, and returns when all have finished.
func For(n int, do func(i int)) {
	// Handing out one number at a time would cost more than small pieces do.
	const chunks = 256
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), n, do, workqueue.WithChunkSize(n/chunks+1))
}
