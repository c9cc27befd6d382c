package kube

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// PollInterval is how often to ask whether an informer has synced.
const PollInterval = 10 * time.Millisecond

// Queue takes the owners that events bear on.
type Queue interface {
	// Enqueue is for a change that someone is waiting on.
	Enqueue(owners ...Key)
	// EnqueueBacklog is for work that may wait behind such changes.
	EnqueueBacklog(owners ...Key)
}

// Caches is the informers of one controller.
type Caches struct {
	Queue   Queue
	Log     logr.Logger
	mirrors []*mirror
}

// manyOwners is the most that one event can put ahead of the backlog. A tenant's
// look-alike Pod touches every Gateway, and must not hold up other people's edits.
const manyOwners = 16

func (g *Caches) enqueue(owners []Key, initial bool) {
	if initial || len(owners) > manyOwners {
		g.Queue.EnqueueBacklog(owners...)
	} else {
		g.Queue.Enqueue(owners...)
	}
}

// AddHandler feeds handler from informer, for life. Call it before the group is in use.
func AddHandler[T metav1.Object](g *Caches, kind string, informer Informer, handler Handler[T]) error {
	if informer == nil {
		return fmt.Errorf("an informer of %s is required", kind)
	}
	m := &mirror{kind: kind, informer: informer, held: map[Key]int{}}
	m.delete = func(key Key) {
		delete(m.held, key)
		g.enqueue(handler.Delete(key), false)
	}
	set := func(obj any, initial bool) {
		typed, ok := obj.(T)
		if !ok {
			g.Log.Error(fmt.Errorf("got %T, want %T", obj, typed), "The informer delivers the wrong type", "kind", kind)
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.events++
		m.held[KeyOf(typed)] = m.events
		g.enqueue(handler.Set(typed, initial), initial)
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    set,
		UpdateFunc: func(_, obj any) { set(obj, false) },
		DeleteFunc: func(obj any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.delete(parseKey(key))
			}
		},
	})
	g.mirrors = append(g.mirrors, m)
	return err
}

// Unsynced returns the kinds whose informers have not synced.
func (g *Caches) Unsynced() (kinds []string) {
	for _, m := range g.mirrors {
		if !m.informer.HasSynced() {
			kinds = append(kinds, m.kind)
		}
	}
	return kinds
}

// HasSyncedIn reports whether every informer holds all of one namespace. An
// informer that cannot tell namespaces apart must have synced as a whole.
func (g *Caches) HasSyncedIn(namespace string) bool {
	for _, m := range g.mirrors {
		if !m.hasSyncedIn(namespace) {
			return false
		}
	}
	return true
}

// WaitForSync returns true once every informer has synced and its handler has
// caught up with it, or false if ctx ends first.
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
	}) && g.CatchUp(ctx)
}

// CatchUp returns true once the handlers have seen what the informers now hold,
// or false if ctx ends first.
func (g *Caches) CatchUp(ctx context.Context) bool {
	for _, m := range g.mirrors {
		if !WaitUntil(ctx.Done(), m.caughtUp()) {
			return false
		}
	}
	return ctx.Err() == nil
}

// WaitUntil returns true once done does, or false if stop is closed first. It is cache.WaitForCacheSync, but asks often
// at first, since a start is a chain of such waits.
func WaitUntil(stop <-chan struct{}, done func() bool) bool {
	backoff := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.05, Steps: math.MaxInt, Cap: 100 * time.Millisecond}
	return backoff.DelayFunc().Until(wait.ContextForChannel(stop), true, true, func(context.Context) (bool, error) { return done(), nil }) == nil
}
