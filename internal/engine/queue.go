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
	// putOff is given 1 for each owner that is added with a delay.
	putOff func(float64)
}

func newQueue(clock clock.WithTicker, waited, putOff func(float64)) *queue {
	q := &queue{priorityQueue: newPriorityQueue(clock, waited), putOff: putOff}
	delays := workqueue.NewDelayingQueueWithConfig(workqueue.DelayingQueueConfig{Clock: clock, Queue: untyped{q.priorityQueue}})
	q.delaying = workqueue.NewRateLimitingQueueWithConfig(
		workqueue.NewItemExponentialFailureRateLimiter(20*time.Millisecond, 30*time.Second),
		workqueue.RateLimitingQueueConfig{DelayingQueue: delays})
	return q
}

func (q *queue) addAfter(owner Key, delay time.Duration) {
	q.putOff(1)
	q.delaying.AddAfter(owner, delay)
}

// retry adds owner after a delay that grows until forget is called.
func (q *queue) retry(owner Key) {
	q.putOff(1)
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
	e, ok := q.get()
	return e.owner, !ok
}
