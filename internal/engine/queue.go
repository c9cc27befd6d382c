package engine

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

// queue is the work queue of a term: client-go's delays and rate limiter, in
// front of a priorityQueue. A delayed owner never goes to the backlog.
type queue struct {
	*priorityQueue
	delaying workqueue.RateLimitingInterface
	metrics  *metrics
}

func newQueue(clock clock.WithTicker, m *metrics) *queue {
	q := &queue{priorityQueue: newPriorityQueue(clock, m.latency.Observe), metrics: m}
	q.delaying = workqueue.NewRateLimitingQueueWithConfig(
		workqueue.NewItemExponentialFailureRateLimiter(20*time.Millisecond, 30*time.Second),
		workqueue.RateLimitingQueueConfig{DelayingQueue: workqueue.NewDelayingQueueWithConfig(workqueue.DelayingQueueConfig{Clock: clock, Queue: untyped{q.priorityQueue}})})
	return q
}

func (q *queue) addAfter(owner Key, delay time.Duration) {
	q.metrics.retries.Inc()
	q.delaying.AddAfter(owner, delay)
}

// retry adds owner after a delay that grows until forget is called.
func (q *queue) retry(owner Key) {
	q.metrics.retries.Inc()
	q.delaying.AddRateLimited(owner)
}

func (q *queue) forget(owner Key) { q.delaying.Forget(owner) }

func (q *queue) shutDown() { q.delaying.ShutDown() }

// untyped makes a priorityQueue a workqueue.Interface.
type untyped struct{ *priorityQueue }

func (q untyped) Add(item any)       { q.add(item.(Key), false) }
func (q untyped) Done(item any)      { q.done(item.(Key)) }
func (q untyped) ShutDownWithDrain() { q.ShutDown() }

func (q untyped) Get() (any, bool) {
	owner, ok := q.get()
	return owner, !ok
}
