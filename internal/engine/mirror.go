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
}

// Under returns a Handler that calls h with lock held.
func (h Handler[T]) Under(lock sync.Locker) Handler[T] {
	return Handler[T]{Set: under(lock, h.Set), Delete: under(lock, h.Delete)}
}

func under[In any](lock sync.Locker, f func(In) []Key) func(In) []Key {
	return func(in In) []Key {
		lock.Lock()
		defer lock.Unlock()
		return f(in)
	}
}

// mirror connects an informer to a Handler.
type mirror struct {
	kind     string
	informer controller.Informer
	delete   func(Key)

	// mu is taken under the informer's lock, so do not use the informer under it.
	mu sync.Mutex
	// held numbers, by the last event for each, the objects that the handler holds.
	held   map[Key]int
	events int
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
	m := &mirror{kind: kind, informer: informer, held: map[Key]int{}}
	m.delete = func(key Key) {
		delete(m.held, key)
		e.Enqueue(handler.Delete(key)...)
	}
	set := func(obj any) {
		typed, ok := obj.(T)
		if !ok {
			e.Log.Error(fmt.Errorf("got %T, want %T", obj, typed), "The informer delivers the wrong type", "kind", kind)
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.events++
		m.held[KeyOf(typed)] = m.events
		e.Enqueue(handler.Set(typed)...)
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    set,
		UpdateFunc: func(_, obj any) { set(obj) },
		DeleteFunc: func(obj any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.delete(parseKey(key))
			}
		},
	})
	e.mirrors = append(e.mirrors, m)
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
		for _, done := range []func() bool{m.informer.HasSynced, m.caughtUp()} {
			err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
				if time.Since(reported) > reportEvery {
					reported = time.Now()
					e.Log.Info("Waiting for a cache: check that its API is installed and may be listed in every namespace", "kind", m.kind)
				}
				return done(), nil
			})
			if err != nil {
				return false
			}
		}
	}
	return ctx.Err() == nil
}

// caughtUp returns a test of whether the handler has seen what the informer
// holds at the first call. HasSynced alone speaks of the store, not of handlers.
func (m *mirror) caughtUp() func() bool {
	var unseen []string
	var once sync.Once
	return func() bool {
		once.Do(func() { unseen = m.dropLeftovers() })
		for ; len(unseen) > 0; unseen = unseen[1:] {
			if m.holds(parseKey(unseen[0])) {
				continue
			}
			if _, exists, _ := m.informer.GetStore().GetByKey(unseen[0]); exists {
				return false
			}
		}
		return true
	}
}

func (m *mirror) holds(key Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.held[key] != 0
}

// dropLeftovers deletes from the handler what the informer does not hold, and
// returns the keys that it does. A multi-namespace informer that stops watching
// a namespace loses the events that it had yet to deliver, or delivers them late.
func (m *mirror) dropLeftovers() []string {
	m.mu.Lock()
	listedAt := m.events
	m.mu.Unlock()
	keys := m.informer.GetStore().ListKeys()
	stored := make(map[Key]bool, len(keys))
	for _, key := range keys {
		stored[parseKey(key)] = true
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for key, event := range m.held {
		if event <= listedAt && !stored[key] {
			m.delete(key)
		}
	}
	return keys
}
