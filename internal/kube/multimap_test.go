package kube

import (
	"math/rand"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

func TestAMultiMapIsAMapOfSets(t *testing.T) {
	var m MultiMap[int, int]
	random, model := rand.New(rand.NewSource(1)), []sets.Set[int]{{}, {}, {}}
	for step := 0; step < 5000; step++ {
		key, value := random.Intn(len(model)), random.Intn(2*maxFew)
		switch n := random.Intn(50); {
		case n == 0:
			if got := m.Take(key); !got.Equal(model[key]) {
				t.Fatalf("step %d: took %v, want %v", step, got, model[key])
			}
			model[key].Clear()
		case n < 15+step/250:
			m.Insert(key, value)
			model[key].Insert(value)
		default:
			m.Delete(key, value)
			model[key].Delete(value)
		}
		keys := Filter([]int{0, 1, 2}, func(key int) bool { return model[key].Len() > 0 })
		if !m.Get(key).Equal(model[key]) || !sets.New(m.List(key)...).Equal(model[key]) ||
			m.Len() != len(keys) || !sets.New(m.Keys()...).Equal(sets.New(keys...)) {
			t.Fatalf("step %d: got %v under the keys %v, want %v under %v", step, m.Get(key), m.Keys(), model[key], keys)
		}
	}
}
