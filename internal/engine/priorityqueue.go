package engine

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
)

// backlogShare is how often the backlog gets a turn while changes keep coming, so that it still finishes.
const backlogShare = 8

// priorityQueue serves changes ahead of the backlog. Like client-go's queue, which
// has no priorities at istiod's version, it holds an owner once and never gives
// it to two workers.
type priorityQueue struct {
	clock clock.PassiveClock
	// observe is told how many seconds each owner waited.
	observe func(float64)

	// cond tells of an owner that was added, and taken of one that a worker took. They have one lock.
	cond, taken      *sync.Cond
	changes, backlog list.List
	waiting          map[Key]*entry
	processing       sets.Set[Key]
	served           int
	shuttingDown     bool
}

type entry struct {
	owner   Key
	backlog bool
	added   time.Time
	// element is nil while a worker has the owner.
	element *list.Element
}

func newPriorityQueue(clock clock.PassiveClock, observe func(float64)) *priorityQueue {
	mu := &sync.Mutex{}
	return &priorityQueue{
		clock: clock, observe: observe, cond: sync.NewCond(mu), taken: sync.NewCond(mu),
		waiting: map[Key]*entry{}, processing: sets.New[Key](),
	}
}

func (q *priorityQueue) add(owner Key, backlog bool) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	e := q.waiting[owner]
	switch {
	case e == nil:
		e = &entry{owner: owner, backlog: backlog, added: q.clock.Now()}
		q.waiting[owner] = e
	case e.backlog && !backlog:
		e.backlog = false
		if e.element != nil {
			q.backlog.Remove(e.element)
		}
	default:
		return
	}
	if !q.processing.Has(owner) {
		q.push(e)
	}
}

func (q *priorityQueue) push(e *entry) {
	if e.backlog {
		e.element = q.backlog.PushBack(e)
	} else {
		e.element = q.changes.PushBack(e)
	}
	q.cond.Signal()
}

// get waits for an owner. It returns false once the queue is shut down.
func (q *priorityQueue) get() (entry, bool) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	for q.changes.Len()+q.backlog.Len() == 0 && !q.shuttingDown {
		q.cond.Wait()
	}
	if q.shuttingDown {
		return entry{}, false
	}
	from := &q.changes
	q.served++
	if q.changes.Len() == 0 || q.backlog.Len() > 0 && q.served%backlogShare == 0 {
		from = &q.backlog
	}
	e := from.Remove(from.Front()).(*entry)
	delete(q.waiting, e.owner)
	q.processing.Insert(e.owner)
	q.observe(q.clock.Since(e.added).Seconds())
	q.taken.Broadcast()
	return *e, true
}

// waitForLull returns once no owner is waiting for a worker, or the workers have taken that many more.
func (q *priorityQueue) waitForLull(patience int) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	until := q.served + patience
	for q.changes.Len()+q.backlog.Len() > 0 && q.served < until && !q.shuttingDown {
		q.taken.Wait()
	}
}

func (q *priorityQueue) done(owner Key) {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	q.processing.Delete(owner)
	if e := q.waiting[owner]; e != nil {
		q.push(e)
	}
}

// hasChanges reports whether a change is waiting for a worker.
func (q *priorityQueue) hasChanges() bool {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	return q.changes.Len() > 0
}

// Len returns how many owners are waiting for a worker.
func (q *priorityQueue) Len() int {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	return q.changes.Len() + q.backlog.Len()
}

// ShutDown makes get return false.
func (q *priorityQueue) ShutDown() {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	q.shuttingDown = true
	q.cond.Broadcast()
	q.taken.Broadcast()
}

// ShuttingDown reports whether ShutDown was called.
func (q *priorityQueue) ShuttingDown() bool {
	q.cond.L.Lock()
	defer q.cond.L.Unlock()
	return q.shuttingDown
}
