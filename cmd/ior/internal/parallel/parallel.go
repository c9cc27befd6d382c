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

// InOrder converts items on every processor, and gives each result to use in the order of items.
// It holds one batch of results at a time, and stops at the first error from use.
func InOrder[Item, Result any](items []Item, batchSize int, convert func(Item) Result, use func(i int, result Result) error) error {
	for first := 0; first < len(items); first += batchSize {
		batch := items[first:]
		if len(batch) > batchSize {
			batch = batch[:batchSize]
		}
		results := make([]Result, len(batch))
		For(len(batch), func(i int) { results[i] = convert(batch[i]) })
		for i, result := range results {
			if err := use(first+i, result); err != nil {
				return err
			}
		}
	}
	return nil
}
