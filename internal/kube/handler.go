package kube

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// Key names an object.
type Key = types.NamespacedName

// KeyOf returns an object's namespace and name.
func KeyOf(obj metav1.Object) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func parseKey(key string) Key {
	namespace, name, _ := cache.SplitMetaNamespaceKey(key) // an informer made the key
	return Key{Namespace: namespace, Name: name}
}

// Handler keeps an index of one kind. Set and Delete return the owners to reconcile.
type Handler[T metav1.Object] struct {
	// Set is told whether the object comes from an informer's first list.
	Set    func(obj T, initial bool) []Key
	Delete func(Key) []Key
}

// Under returns a Handler that calls h with lock held.
func (h Handler[T]) Under(lock sync.Locker) Handler[T] {
	return Handler[T]{
		Set: func(obj T, initial bool) []Key {
			lock.Lock()
			defer lock.Unlock()
			return h.Set(obj, initial)
		},
		Delete: func(key Key) []Key {
			lock.Lock()
			defer lock.Unlock()
			return h.Delete(key)
		},
	}
}

// mirror connects an informer to a Handler.
type mirror struct {
	kind     string
	informer Informer
	delete   func(Key)

	// mu is taken under the informer's lock, so do not use the informer under it.
	mu sync.Mutex
	// held numbers, by the last event for each, the objects that the handler holds.
	held   map[Key]int
	events int
}

func (m *mirror) hasSyncedIn(namespace string) bool {
	if namespaced, ok := m.informer.(interface{ HasSyncedIn(string) bool }); ok {
		return namespaced.HasSyncedIn(namespace)
	}
	return m.informer.HasSynced()
}

// caughtUp returns a test of whether the handler has seen what the informer now
// holds. HasSynced alone speaks of the store, not of handlers.
func (m *mirror) caughtUp() func() bool {
	unseen := m.dropLeftovers()
	return func() bool {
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
