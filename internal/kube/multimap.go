package kube

import (
	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/util/sets"
)

// MultiMap holds a set of values for each key, and no empty set. The zero value is ready for use.
type MultiMap[K, V comparable] struct {
	// Most keys have one or two values, and the smallest set has room for eight. So up to maxFew are kept as a list.
	few  map[K][]V
	many map[K]sets.Set[V]
}

const maxFew = 4

// Insert adds value to the set for key.
func (m *MultiMap[K, V]) Insert(key K, value V) {
	if m.few == nil {
		m.few, m.many = map[K][]V{}, map[K]sets.Set[V]{}
	}
	if set := m.many[key]; set != nil {
		set.Insert(value)
		return
	}
	m.few[key] = append(m.fewWithout(key, value), value)
	if len(m.few[key]) > maxFew {
		m.many[key] = m.Take(key)
	}
}

// Delete removes value from the set for key.
func (m *MultiMap[K, V]) Delete(key K, value V) {
	if rest := m.fewWithout(key, value); rest != nil {
		m.few[key] = rest
	} else if m.many[key].Delete(value).Len() == 0 {
		delete(m.few, key)
		delete(m.many, key)
	}
}

func (m *MultiMap[K, V]) fewWithout(key K, value V) []V {
	return Filter(m.few[key], func(other V) bool { return other != value })
}

// Get returns the set for key, which the caller must not modify. It may or may not show later changes.
func (m *MultiMap[K, V]) Get(key K) sets.Set[V] {
	if few := m.few[key]; few != nil {
		return sets.New(few...)
	}
	return m.many[key]
}

// List returns a new list of the values for key, in no order.
func (m *MultiMap[K, V]) List(key K) []V { return append(m.many[key].UnsortedList(), m.few[key]...) }

// Take removes the set for key and returns it.
func (m *MultiMap[K, V]) Take(key K) sets.Set[V] {
	values := m.Get(key)
	delete(m.few, key)
	delete(m.many, key)
	return values
}

// Keys returns the keys that have a value.
func (m *MultiMap[K, V]) Keys() []K { return append(maps.Keys(m.few), maps.Keys(m.many)...) }

// Len returns how many keys have a value.
func (m *MultiMap[K, V]) Len() int { return len(m.few) + len(m.many) }
