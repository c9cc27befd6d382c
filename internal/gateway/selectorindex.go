package gateway

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/maistra/ior-labelsync/internal/kube"
)

type pair struct{ key, value string }

// inNamespace adds the namespace as one more label, under a key that no label can have.
func inNamespace(namespace string, set labels.Set) labels.Set {
	return labels.Merge(set, labels.Set{"": namespace})
}

func selects(selector, set labels.Set) bool {
	for key, want := range selector {
		if have, ok := set[key]; !ok || have != want {
			return false
		}
	}
	return true
}

// rarest returns the pair of a non-empty set under which index holds the least.
func rarest[T comparable](index *kube.MultiMap[pair, T], set labels.Set) pair {
	var best pair
	least := -1
	for key, value := range set {
		if n := index.Get(pair{key, value}).Len(); least < 0 || n < least {
			best, least = pair{key, value}, n
		}
	}
	return best
}

// selectorIndex finds the selectors that match a set of labels. It files each
// under one of its pairs only: a set that lacks the pair cannot match, and
// picking the rarest keeps the lists short.
type selectorIndex[T comparable] struct {
	byPair  kube.MultiMap[pair, T]
	entries map[T]selectorEntry
}

type selectorEntry struct {
	selector labels.Set
	filed    pair
}

func (x *selectorIndex[T]) insert(id T, selector labels.Set) {
	if x.entries == nil {
		x.entries = map[T]selectorEntry{}
	}
	entry := selectorEntry{selector: selector, filed: rarest(&x.byPair, selector)}
	x.entries[id] = entry
	x.byPair.Insert(entry.filed, id)
}

func (x *selectorIndex[T]) delete(id T) {
	x.byPair.Delete(x.entries[id].filed, id)
	delete(x.entries, id)
}

func (x *selectorIndex[T]) selecting(set labels.Set) []T {
	var found []T
	for key, value := range set {
		for id := range x.byPair.Get(pair{key, value}) {
			if selects(x.entries[id].selector, set) {
				found = append(found, id)
			}
		}
	}
	return found
}
