package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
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

// Send makes the write, if the owner still has Object's resourceVersion. It is a patch, because Object is only part of
// the owner: an update would take each label that it lacks away from its field manager, whose next apply then could not
// remove it.
func (u *StatusUpdate) Send(ctx context.Context, client *kube.Connection) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	request := client.Request(http.MethodPatch, u.Resource, u.Object.Namespace).Name(u.Object.Name).SubResource("status")
	return submit(ctx, request, string(types.JSONPatchType), []map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": u.Object.ResourceVersion},
		{"op": "add", "path": "/status", "value": u.Object.Status},
	}, &metav1.PartialObjectMetadata{})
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

	mu      sync.Mutex
	owners  map[Key]*ownerStatus
	refused map[string]time.Time
}

type ownerStatus struct {
	// wanted is nil if no update is needed.
	wanted    *StatusUpdate
	notBefore time.Time
	// outdated is the resourceVersion that the last write started from, if the owner is known to have a later one.
	outdated string
	// tried is the hash of the last Change that was written. The same may be written again wait after triedAt.
	tried   [sha256.Size]byte
	triedAt time.Time
	wait    time.Duration
}

// want replaces the update that is waiting for an owner. Nil says that none is needed.
func (w *statusWriter) want(owner Key, update *StatusUpdate, backlog bool, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := kube.Or(w.owners[owner], &ownerStatus{})
	if update == nil || update.Object.ResourceVersion == s.outdated {
		s.wanted = nil // in the second case the cache lacks our last write, whose event will queue the owner again
		return
	}
	if notBefore := now.Add(update.Delay); s.wanted == nil || notBefore.Before(s.notBefore) {
		s.notBefore = notBefore
	}
	s.wanted, w.owners[owner] = update, s
	w.queue.add(owner, backlog)
}

func (w *statusWriter) forget(owner Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.owners, owner)
}

// due returns the owner's update if it may be written now. If it has to wait, the owner is queued again for then.
func (w *statusWriter) due(owner Key, now time.Time) *StatusUpdate {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.owners[owner]
	if s == nil || s.wanted == nil {
		return nil
	}
	limits := []time.Time{s.notBefore, w.refused[owner.Namespace].Add(lastStatusRetry)}
	if s.tried == sha256.Sum256([]byte(s.wanted.Change)) {
		limits = append(limits, s.triedAt.Add(s.wait))
	}
	if limit, waits := kube.Find(limits, now.Before); waits {
		w.queue.delays.AddAfter(owner, limit.Sub(now))
		return nil
	}
	return s.wanted
}

// record notes how a write ended. It reports whether to log that: only the first refusal is logged, and an update's first failure.
func (w *statusWriter) record(owner Key, update *StatusUpdate, err error, now time.Time) (news bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := kube.Or(w.owners[owner], &ownerStatus{}) // it may have been forgotten
	switch {
	case apierrors.IsForbidden(err):
		news = len(w.refused) == 0
		w.refused[owner.Namespace] = now
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		s.outdated = update.Object.ResourceVersion // this does not count as a try
	default:
		change := sha256.Sum256([]byte(update.Change))
		if change != s.tried || now.Sub(s.triedAt) >= 2*lastStatusRetry {
			s.wait, news = 0, err != nil
		}
		s.tried, s.triedAt, s.wait = change, now, doubled(s.wait, firstStatusRetry, lastStatusRetry)
		if err == nil {
			s.outdated = update.Object.ResourceVersion
		}
	}
	if s.wanted != nil && s.wanted.Object.ResourceVersion != s.outdated {
		w.queue.add(owner, true)
	} else {
		s.wanted = nil
	}
	return news
}

// writeStatus writes an owner's status if it is due, after the Routes that its namespace is waiting for.
func (t *term) writeStatus(ctx context.Context, item *entry) {
	w, owner := t.statuses, item.owner
	if w.due(owner, t.Clock.Now()) == nil {
		return
	}
	t.queue.waitForLull(owner.Namespace, statusShare)
	update := w.due(owner, t.Clock.Now())
	if update == nil || ctx.Err() != nil {
		return
	}

	err := update.Send(ctx, t.config.Client)
	switch news := w.record(owner, update, err, t.Clock.Now()); {
	case !news, errors.Is(err, kube.ErrFenced), ctx.Err() != nil:
	case apierrors.IsForbidden(err):
		t.Log.Error(printable(err), "A status may not be written, so it stays as it is. Routes are not affected",
			"controller", t.config.Name, "right", "patch on "+update.Resource.Resource+"/status in "+update.Resource.Group)
	default:
		t.Log.Error(printable(err), "A status could not be written and will be retried", t.config.Name, owner.String())
	}
}
