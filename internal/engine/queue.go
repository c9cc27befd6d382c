package engine

import (
	"container/list"
	"context"
	"sync"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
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
	// delays puts owners back as changes, after a time. To shut it down is to shut the queue down.
	delays workqueue.RateLimitingInterface
	clock  clock.PassiveClock

	mu sync.Mutex
	// moved wakes all who wait, whenever an owner is added, taken or finished.
	moved               sync.Cond
	changes, backlog    turns
	waiting, inProgress map[Key]*entry
	// served counts the owners that regular workers have taken.
	served int
}

type entry struct {
	owner   Key
	backlog bool
	added   time.Time
	// place is nil until the entry is in line, which it is not while a worker still has the owner.
	place *list.Element
}

func newQueue(clock clock.WithTicker) *queue {
	limiter := workqueue.NewItemExponentialFailureRateLimiter(20*time.Millisecond, 30*time.Second)
	q := &queue{
		delays: workqueue.NewRateLimitingQueueWithConfig(limiter, workqueue.RateLimitingQueueConfig{Clock: clock}),
		clock:  clock, waiting: map[Key]*entry{}, inProgress: map[Key]*entry{},
	}
	q.moved.L = &q.mu
	go q.addDelayed()
	return q
}

func (q *queue) addDelayed() {
	for owner, shutDown := q.delays.Get(); !shutDown; owner, shutDown = q.delays.Get() {
		q.add(owner.(Key), false)
		q.delays.Done(owner)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.moved.Broadcast()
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
		q.backlog.remove(e)
		e.backlog = false
	}
	q.putInLine(e)
}

// putInLine does nothing if e is nil or in line already, or if a worker has its owner.
func (q *queue) putInLine(e *entry) {
	switch {
	case e == nil || e.place != nil || q.inProgress[e.owner] != nil:
	case e.backlog:
		q.backlog.push(e)
	default:
		q.changes.push(e)
	}
	q.moved.Broadcast()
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
	for ; !q.delays.ShuttingDown(); q.moved.Wait() {
		if e := q.take(spare); e != nil {
			return e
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
	e := from.pop(func(namespace string) bool { return !spare || !q.hasChangeInProgress(namespace) })
	if e == nil {
		return nil
	}
	delete(q.waiting, e.owner)
	q.inProgress[e.owner] = e
	if !spare {
		q.served++
	}
	q.moved.Broadcast()
	return e
}

func (q *queue) hasChangeInProgress(namespace string) bool {
	return slices.ContainsFunc(maps.Values(q.inProgress), func(e *entry) bool { return !e.backlog && e.owner.Namespace == namespace })
}

// done says that a worker has finished with what get returned.
func (q *queue) done(e *entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.inProgress, e.owner)
	q.putInLine(q.waiting[e.owner])
}

// waitForLull returns once no owner in namespace is in line, or the regular workers have taken patience more owners.
func (q *queue) waitForLull(namespace string, patience int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	until := q.served + patience
	for (q.changes.lines[namespace] != nil || q.backlog.lines[namespace] != nil) && q.served < until && !q.delays.ShuttingDown() {
		q.moved.Wait()
	}
}

// depth returns how many changes are in line, and how many owners in all.
func (q *queue) depth() (changes, all int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.changes.size, q.changes.size + q.backlog.size
}

// turns has a line of entries for each namespace, and serves the lines in turn. The zero value is empty.
type turns struct {
	// order has the lines, each a *list.List, with the one whose turn it is first. lines finds a namespace's.
	order list.List
	lines map[string]*list.Element
	size  int
}

func (t *turns) push(e *entry) {
	if t.lines == nil {
		t.lines = map[string]*list.Element{}
	}
	if t.lines[e.owner.Namespace] == nil {
		t.lines[e.owner.Namespace] = t.order.PushBack(list.New())
	}
	e.place = t.lines[e.owner.Namespace].Value.(*list.List).PushBack(e)
	t.size++
}

// pop takes the first entry of the first namespace that is allowed, which then goes last. It returns nil if there is none.
func (t *turns) pop(allowed func(namespace string) bool) *entry {
	for turn := t.order.Front(); turn != nil; turn = turn.Next() {
		if e := turn.Value.(*list.List).Front().Value.(*entry); allowed(e.owner.Namespace) {
			t.order.MoveToBack(turn)
			t.remove(e)
			return e
		}
	}
	return nil
}

// remove does nothing if e is not in line.
func (t *turns) remove(e *entry) {
	if e.place == nil {
		return
	}
	turn := t.lines[e.owner.Namespace]
	line := turn.Value.(*list.List)
	if line.Remove(e.place); line.Len() == 0 {
		t.order.Remove(turn)
		delete(t.lines, e.owner.Namespace)
	}
	e.place = nil
	t.size--
}
