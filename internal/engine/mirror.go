package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/pkg/controller"
)

// Handler keeps a controller's own index of one kind. Set and Delete return
// the owners to reconcile.
//
// Controllers cannot use an informer's cache: it takes no indexer once it has
// started, and a multi-namespace one delivers deletions with its lock held.
type Handler[T metav1.Object] struct {
	Set    func(T) []Key
	Delete func(Key) []Key
	Has    func(Key) bool
}

type mirror struct {
	kind     string
	informer controller.Informer
	has      func(Key) bool
}

// KeyOf returns an object's namespace and name.
func KeyOf(obj metav1.Object) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func parseKey(key string) Key {
	namespace, name, _ := cache.SplitMetaNamespaceKey(key) // an informer made the key
	return Key{Namespace: namespace, Name: name}
}

// Mirror feeds handler from informer, for life. Call it before Run.
func Mirror[T metav1.Object](e *Engine, kind string, informer controller.Informer, handler Handler[T]) error {
	if informer == nil {
		return fmt.Errorf("an informer of %s is required", kind)
	}
	set := func(obj any) {
		if typed, ok := obj.(T); ok {
			e.Enqueue(handler.Set(typed)...)
		} else {
			e.Log.Error(fmt.Errorf("got %T, want %T", obj, typed), "The informer delivers the wrong type", "kind", kind)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    set,
		UpdateFunc: func(_, obj any) { set(obj) },
		DeleteFunc: func(obj any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
				e.Enqueue(handler.Delete(parseKey(key))...)
			}
		},
	})
	e.mirrors = append(e.mirrors, mirror{kind: kind, informer: informer, has: handler.Has})
	return err
}

// HasSynced reports whether every informer has synced.
func (e *Engine) HasSynced() bool {
	for _, m := range e.mirrors {
		if !m.informer.HasSynced() {
			return false
		}
	}
	return true
}

// WaitForSync returns true once every informer has synced and its handler has
// caught up with it, or false if ctx ends first.
func (e *Engine) WaitForSync(ctx context.Context) bool {
	const reportEvery = 10 * time.Second
	reported := time.Now()
	for _, m := range e.mirrors {
		caughtUp := m.caughtUp()
		err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			if time.Since(reported) > reportEvery {
				reported = time.Now()
				e.Log.Info("Waiting for a cache: check that its API is installed and may be listed in every namespace", "kind", m.kind)
			}
			return caughtUp(), nil
		})
		if err != nil {
			return false
		}
	}
	return ctx.Err() == nil
}

// caughtUp returns a test of whether the handler has seen what the informer
// held when it synced. HasSynced alone speaks of the store, not of handlers.
func (m mirror) caughtUp() func() bool {
	var unseen []string
	listed := false
	return func() bool {
		store := m.informer.GetStore()
		if !listed {
			if !m.informer.HasSynced() {
				return false
			}
			unseen, listed = store.ListKeys(), true
		}
		for ; len(unseen) > 0; unseen = unseen[1:] {
			if m.has(parseKey(unseen[0])) {
				continue
			}
			if _, exists, _ := store.GetByKey(unseen[0]); exists {
				return false
			}
		}
		return true
	}
}

// Under returns a Handler that calls h with lock held.
func (h Handler[T]) Under(lock sync.Locker) Handler[T] {
	return Handler[T]{Set: under(lock, h.Set), Delete: under(lock, h.Delete), Has: under(lock, h.Has)}
}

func under[In, Out any](lock sync.Locker, f func(In) Out) func(In) Out {
	return func(in In) Out {
		lock.Lock()
		defer lock.Unlock()
		return f(in)
	}
}
