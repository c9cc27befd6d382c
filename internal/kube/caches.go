package kube

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Queue takes the owners that events bear on.
type Queue interface {
	// Enqueue is for a change that someone is waiting on.
	Enqueue(owners ...Key)
	// EnqueueBacklog is for work that may wait behind such changes.
	EnqueueBacklog(owners ...Key)
	// EnqueueHosts is Enqueue for a change that bears on no other host of the owner.
	EnqueueHosts(owner Key, hosts ...string)
}

// Handler keeps an index of one kind. Set and Delete return the owners to reconcile.
type Handler[T metav1.Object] struct {
	// Set is told whether the object comes from an informer's first list.
	Set    func(obj T, initial bool) []Key
	Delete func(Key) []Key
}

// Caches is the informers of one controller.
type Caches struct {
	Queue     Queue
	Log       logr.Logger
	informers []namedInformer
}

type namedInformer struct {
	Informer
	kind string
}

// manyOwners is the most that one event can put ahead of the backlog. A tenant's Pod with an ingress gateway's labels
// bears on every Gateway, and must not hold up other people's edits.
const manyOwners = 16

func (g *Caches) enqueue(owners []Key, initial bool) {
	if initial || len(owners) > manyOwners {
		g.Queue.EnqueueBacklog(owners...)
	} else {
		g.Queue.Enqueue(owners...)
	}
}

// AddHandler feeds handler from informer, which must deliver objects of type T and must not run yet. The handler is
// called with lock held.
func AddHandler[T metav1.Object](g *Caches, kind string, informer Informer, lock sync.Locker, handler Handler[T]) {
	g.informers = append(g.informers, namedInformer{informer, kind})
	handle := func(old, now metav1.Object, initial bool) []Key {
		lock.Lock()
		defer lock.Unlock()
		if now == nil {
			return handler.Delete(KeyOf(old))
		}
		return handler.Set(now.(T), initial)
	}
	informer.OnChange(func(old, now metav1.Object, initial bool) { g.enqueue(handle(old, now, initial), initial) })
}

// Unsynced returns the kinds whose handlers have yet to be given every object.
func (g *Caches) Unsynced() (kinds []string) {
	for _, i := range g.informers {
		if !i.HasSynced() {
			kinds = append(kinds, i.kind)
		}
	}
	return kinds
}

// HasSyncedIn reports whether every handler has been given the objects of one namespace.
func (g *Caches) HasSyncedIn(namespace string) bool {
	return !slices.ContainsFunc(g.informers, func(i namedInformer) bool { return !i.HasSyncedIn(namespace) })
}

// WaitForSync returns true once no kind is unsynced, or false if ctx ends first.
func (g *Caches) WaitForSync(ctx context.Context) bool {
	const reportEvery = 10 * time.Second
	reported := time.Now()
	return WaitUntil(ctx.Done(), func() bool {
		kinds := g.Unsynced()
		if len(kinds) > 0 && time.Since(reported) > reportEvery {
			reported = time.Now()
			g.Log.Info("Waiting for caches: check that each API is installed and may be listed", "kinds", kinds)
		}
		return len(kinds) == 0
	}) && ctx.Err() == nil
}

// WaitUntil returns true once done does, or false if stop is closed first. It is cache.WaitForCacheSync, but asks more
// often at first, because a start is a chain of such waits.
func WaitUntil(stop <-chan struct{}, done func() bool) bool {
	backoff := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.05, Steps: math.MaxInt, Cap: 100 * time.Millisecond}
	return backoff.DelayFunc().Until(wait.ContextForChannel(stop), true, true, func(context.Context) (bool, error) { return done(), nil }) == nil
}
