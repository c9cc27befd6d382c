package kube

import "k8s.io/apimachinery/pkg/util/sets"

// MultiMap holds a set of values for each key, and no empty set. The zero value is ready for use.
type MultiMap[K, V comparable] struct {
	sets map[K]sets.Set[V]
}

// Insert adds value to the set for key.
func (m *MultiMap[K, V]) Insert(key K, value V) {
	if m.sets == nil {
		m.sets = map[K]sets.Set[V]{}
	}
	if m.sets[key] == nil {
		m.sets[key] = sets.Set[V]{}
	}
	m.sets[key].Insert(value)
}

// Delete removes value from the set for key.
func (m *MultiMap[K, V]) Delete(key K, value V) {
	if m.sets[key].Delete(value).Len() == 0 {
		delete(m.sets, key)
	}
}

// Get returns the set for key, which the caller must not modify.
func (m *MultiMap[K, V]) Get(key K) sets.Set[V] { return m.sets[key] }

// Take removes the set for key and returns it.
func (m *MultiMap[K, V]) Take(key K) sets.Set[V] {
	values := m.sets[key]
	delete(m.sets, key)
	return values
}

// Keys returns the keys that have a value.
func (m *MultiMap[K, V]) Keys() []K { return sets.KeySet(m.sets).UnsortedList() }

// Len returns how many keys have a value.
func (m *MultiMap[K, V]) Len() int { return len(m.sets) }
