package engine

import (
	"container/list"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

// backlogShare is how often the backlog gets a turn while changes keep coming, so that it still finishes.
const backlogShare = 8

// queue hands owners to workers. Like client-go's queue, it holds an owner once and never gives it to two workers.
// It differs in three ways, so that no team waits for another:
//
//  1. A change, which someone is waiting on, goes ahead of the backlog.
//  2. Namespaces take turns, however many owners each has queued.
//  3. A spare worker takes only a change from a namespace that has no other change in progress. So one namespace can
//     keep every regular worker busy, but only one of the spare ones.
type queue struct {
	// delays puts owners back as changes, after a time.
	delays workqueue.RateLimitingInterface
	clock  clock.PassiveClock

	mu sync.Mutex
	// Workers wait on forRegular or forSpare, and waitForLull on taken.
	forRegular, forSpare, taken sync.Cond
	changes, backlog            turns
	waiting, inProgress         map[Key]*entry
	// changing counts the changes in progress in each namespace.
	changing map[string]int
	// served counts the owners that regular workers have taken.
	served       int
	shuttingDown bool
}

type entry struct {
	owner   Key
	backlog bool
	added   time.Time
	// place is nil until the entry is in line, which it is not while a worker still has the owner.
	place *list.Element
}

func newQueue(clock clock.WithTicker) *queue {
	q := &queue{clock: clock, waiting: map[Key]*entry{}, inProgress: map[Key]*entry{}, changing: map[string]int{}}
	q.forRegular.L, q.forSpare.L, q.taken.L = &q.mu, &q.mu, &q.mu
	delaying := workqueue.NewDelayingQueueWithConfig(workqueue.DelayingQueueConfig{Clock: clock, Queue: delayed{queue: q}})
	q.delays = workqueue.NewRateLimitingQueueWithConfig(
		workqueue.NewItemExponentialFailureRateLimiter(20*time.Millisecond, 30*time.Second),
		workqueue.RateLimitingQueueConfig{DelayingQueue: delaying})
	return q
}

// add queues an owner. If it is in the backlog already, a change moves it out.
func (q *queue) add(owner Key, backlog bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.waiting[owner]
	switch {
	case e == nil:
		e = &entry{owner: owner, backlog: backlog, added: q.clock.Now()}
		q.waiting[owner] = e
	case e.backlog && !backlog:
		e.backlog = false
		if e.place != nil {
			q.backlog.remove(e)
		}
	default:
		return
	}
	if q.inProgress[owner] == nil {
		q.putInLine(e)
	}
}

func (q *queue) putInLine(e *entry) {
	if e.backlog {
		q.backlog.push(e)
	} else {
		q.changes.push(e)
		q.offerToSpare(e.owner.Namespace)
	}
	q.forRegular.Signal()
}

func (q *queue) offerToSpare(namespace string) {
	if q.changes.has(namespace) && q.changing[namespace] == 0 {
		q.forSpare.Signal()
	}
}

// serve starts workers in group. They call work until ctx ends or the queue is shut down.
func (q *queue) serve(ctx context.Context, group *wait.Group, regulars, spares int, work func(context.Context, *entry)) {
	for i := 0; i < regulars+spares; i++ {
		spare := i < spares
		group.Start(func() {
			for e := q.get(spare); e != nil && ctx.Err() == nil; e = q.get(spare) {
				work(ctx, e)
				q.done(e)
			}
		})
	}
}

// get waits for an owner that a regular or a spare worker may take. It returns nil once the queue is shut down.
func (q *queue) get(spare bool) *entry {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.shuttingDown {
		if e := q.take(spare); e != nil {
			return e
		}
		if spare {
			q.forSpare.Wait()
		} else {
			q.forRegular.Wait()
		}
	}
	return nil
}

// take is get, but returns nil instead of waiting. The caller holds mu.
func (q *queue) take(spare bool) *entry {
	from := &q.changes
	if !spare && (q.changes.size == 0 || q.backlog.size > 0 && (q.served+1)%backlogShare == 0) {
		from = &q.backlog
	}
	e := from.pop(func(namespace string) bool { return !spare || q.changing[namespace] == 0 })
	if e == nil {
		return nil
	}
	delete(q.waiting, e.owner)
	q.inProgress[e.owner] = e
	if !e.backlog {
		q.changing[e.owner.Namespace]++
	}
	if !spare {
		q.served++
	}
	q.taken.Broadcast()
	return e
}

// done says that a worker has finished with what get returned.
func (q *queue) done(e *entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.inProgress, e.owner)
	if namespace := e.owner.Namespace; !e.backlog {
		if q.changing[namespace]--; q.changing[namespace] == 0 {
			delete(q.changing, namespace)
			q.offerToSpare(namespace)
		}
	}
	if again := q.waiting[e.owner]; again != nil {
		q.putInLine(again)
	}
}

// waitForLull returns once no owner in namespace is in line, or the regular workers have taken patience more owners.
func (q *queue) waitForLull(namespace string, patience int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	until := q.served + patience
	for (q.changes.has(namespace) || q.backlog.has(namespace)) && q.served < until && !q.shuttingDown {
		q.taken.Wait()
	}
}

// depth returns how many changes are in line, and how many owners in all.
func (q *queue) depth() (changes, all int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.changes.size, q.changes.size + q.backlog.size
}

// delayed is the queue as client-go's delays see it. They call only these methods.
type delayed struct {
	workqueue.Interface
	queue *queue
}

func (d delayed) Add(owner any) { d.queue.add(owner.(Key), false) }

func (d delayed) ShutDown() {
	d.queue.mu.Lock()
	defer d.queue.mu.Unlock()
	d.queue.shuttingDown = true
	d.queue.forRegular.Broadcast()
	d.queue.forSpare.Broadcast()
	d.queue.taken.Broadcast()
}

func (d delayed) ShuttingDown() bool {
	d.queue.mu.Lock()
	defer d.queue.mu.Unlock()
	return d.queue.shuttingDown
}

// turns has a line of entries for each namespace, and serves the lines in turn. The zero value is empty.
type turns struct {
	// order has the lines, with the one whose turn it is first.
	order list.List
	lines map[string]*line
	size  int
}

type line struct {
	list.List
	turn *list.Element
}

func (t *turns) has(namespace string) bool { return t.lines[namespace] != nil }

func (t *turns) push(e *entry) {
	if t.lines == nil {
		t.lines = map[string]*line{}
	}
	l := t.lines[e.owner.Namespace]
	if l == nil {
		l = &line{}
		t.lines[e.owner.Namespace], l.turn = l, t.order.PushBack(l)
	}
	e.place = l.PushBack(e)
	t.size++
}

// pop takes the first entry of the first namespace that is allowed, which then goes last. It returns nil if there is none.
func (t *turns) pop(allowed func(namespace string) bool) *entry {
	for turn := t.order.Front(); turn != nil; turn = turn.Next() {
		if e := turn.Value.(*line).Front().Value.(*entry); allowed(e.owner.Namespace) {
			t.order.MoveToBack(turn)
			t.remove(e)
			return e
		}
	}
	return nil
}

func (t *turns) remove(e *entry) {
	l := t.lines[e.owner.Namespace]
	if l.Remove(e.place); l.Len() == 0 {
		t.order.Remove(l.turn)
		delete(t.lines, e.owner.Namespace)
	}
	t.size--
}
