package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// StatusUpdate is a write to the status of an owner itself.
type StatusUpdate struct {
	Resource schema.GroupVersionResource
	// Object has the new status, and the resourceVersion of the owner that it was made from.
	Object *kube.Document
	// Change tells this update from a different one. It leaves out whatever differs each time, such as a timestamp.
	Change string
	// Delay holds back an update that a later one will probably replace.
	Delay time.Duration
}

// Send makes the write.
func (u *StatusUpdate) Send(ctx context.Context, client *kube.Connection) error {
	return client.PatchStatus(ctx, kube.Write{Resource: u.Resource, FieldManager: route.FieldManager}, u.Object)
}

const (
	// An update that fails, or that someone undoes, is made again after firstStatusRetry, and then after twice as long
	// each time up to lastStatusRetry. That is also how long a namespace is left alone once it has refused one.
	firstStatusRetry, lastStatusRetry = time.Second, 5 * time.Minute
	// statusShare is how many owners the workers take before a status is written, if its namespace has more in line.
	statusShare = 64
)

// statusWriter writes the status of owners apart from the workers, so that no Route waits for it.
type statusWriter struct {
	queue *queue
	seed  maphash.Seed

	mu      sync.Mutex
	wanted  map[Key]wantedStatus
	tried   map[Key]triedStatus
	refused map[string]time.Time
}

type wantedStatus struct {
	*StatusUpdate
	notBefore time.Time
}

// triedStatus is the last write to an owner's status.
type triedStatus struct {
	change uint64
	// outdated is the resourceVersion that the write started from, if the owner is known to have a later one.
	outdated string
	at       time.Time
	// wait is how long after it the same change may be written again.
	wait time.Duration
}

func newStatusWriter(e *Engine) *statusWriter {
	return &statusWriter{
		queue: newQueue(e.Clock), seed: maphash.MakeSeed(),
		wanted: map[Key]wantedStatus{}, tried: map[Key]triedStatus{}, refused: map[string]time.Time{},
	}
}

// want replaces the update that is waiting for an owner. Nil says that none is needed.
func (w *statusWriter) want(owner Key, update *StatusUpdate, backlog bool, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if update == nil || update.Object.ResourceVersion == w.tried[owner].outdated {
		// In the second case the cache lacks our last write, whose event will queue the owner again.
		delete(w.wanted, owner)
		return
	}
	notBefore := now.Add(update.Delay)
	if earlier, ok := w.wanted[owner]; ok && earlier.notBefore.Before(notBefore) {
		notBefore = earlier.notBefore
	}
	w.wanted[owner] = wantedStatus{StatusUpdate: update, notBefore: notBefore}
	w.queue.add(owner, backlog)
}

func (w *statusWriter) forget(owner Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.wanted, owner)
	delete(w.tried, owner)
}

// due returns the owner's update if it may be written now, or else how long it has to wait.
func (w *statusWriter) due(owner Key, now time.Time) (*StatusUpdate, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted, ok := w.wanted[owner]
	if !ok {
		return nil, 0
	}
	limits := []time.Time{wanted.notBefore, w.refused[owner.Namespace].Add(lastStatusRetry)}
	if last := w.tried[owner]; last.change == maphash.String(w.seed, wanted.Change) {
		limits = append(limits, last.at.Add(last.wait))
	}
	for _, limit := range limits {
		if limit.After(now) {
			return nil, limit.Sub(now)
		}
	}
	return wanted.StatusUpdate, 0
}

// record notes how a write ended. It reports whether to log that: only the first refusal is logged, and an update's first failure.
func (w *statusWriter) record(owner Key, update *StatusUpdate, err error, now time.Time) (news bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if apierrors.IsForbidden(err) {
		news = len(w.refused) == 0
		w.refused[owner.Namespace] = now
		w.queue.add(owner, true)
		return news
	}
	wanted, stillWanted := w.wanted[owner]
	last, next := w.tried[owner], triedStatus{change: maphash.String(w.seed, update.Change), at: now, wait: firstStatusRetry}
	repeated := last.change == next.change && now.Sub(last.at) < 2*lastStatusRetry
	if repeated {
		next.wait = 2 * last.wait
	}
	if next.wait > lastStatusRetry {
		next.wait = lastStatusRetry
	}

	overtaken := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	if err == nil || overtaken {
		next.outdated = update.Object.ResourceVersion
	}
	if overtaken {
		next.change, next.at, next.wait = last.change, last.at, last.wait // a conflict does not count as a try
	}
	if stillWanted || err == nil {
		w.tried[owner] = next
	}
	if stillWanted && wanted.Object.ResourceVersion == next.outdated {
		delete(w.wanted, owner)
	} else if stillWanted {
		w.queue.add(owner, true)
	}
	return err != nil && !overtaken && !repeated
}

// followStatus hands the writer what a reconcile has made of an owner's status.
func (t *term) followStatus(owner Key, result Result, standing []route.Warning, backlog bool) {
	var update *StatusUpdate
	if result.Status != nil {
		update = result.Status(standing)
	}
	t.statuses.want(owner, update, backlog, t.Clock.Now())
}

// writeStatus writes an owner's status if it is due, after the Routes that its namespace is waiting for.
func (t *term) writeStatus(ctx context.Context, item *entry) {
	w, owner := t.statuses, item.owner
	update, wait := w.due(owner, t.Clock.Now())
	if update != nil {
		t.queue.waitForLull(owner.Namespace, statusShare)
		update, wait = w.due(owner, t.Clock.Now())
	}
	if wait > 0 {
		w.queue.delays.AddAfter(owner, wait)
	}
	if update == nil || ctx.Err() != nil {
		return
	}

	err := update.Send(ctx, t.config.Client)
	news := w.record(owner, update, err, t.Clock.Now())
	switch {
	case !news, errors.Is(err, kube.ErrFenced), ctx.Err() != nil:
	case apierrors.IsForbidden(err):
		t.Log.Error(printable(err), "A status may not be written, so it stays as it is. Routes are not affected",
			"controller", t.config.Name, "right", "patch on "+update.Resource.Resource+"/status in "+update.Resource.Group)
	default:
		t.Log.Error(printable(err), "A status could not be written and will be retried", t.config.Name, owner.String())
	}
}
