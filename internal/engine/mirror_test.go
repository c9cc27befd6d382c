package engine

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// stalled is a synced informer whose events the test delivers.
type stalled struct {
	store   cache.Store
	handler cache.ResourceEventHandler
}

func (s *stalled) HasSynced() bool       { return true }
func (s *stalled) GetStore() cache.Store { return s.store }

func (s *stalled) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	s.handler = handler
	return nil, nil
}

func TestSyncMeansThatTheHandlerMatchesTheStore(t *testing.T) {
	e, informer, held := &Engine{}, &stalled{store: cache.NewStore(cache.MetaNamespaceKeyFunc)}, sets.New[string]()
	err := Mirror(e, "things", informer, Handler[metav1.Object]{
		Set:    func(obj metav1.Object) []Key { held.Insert(obj.GetName()); return nil },
		Delete: func(key Key) []Key { held.Delete(key.Name); return nil },
	})
	stored := &metav1.ObjectMeta{Namespace: "ns", Name: "stored"}
	if err != nil || informer.store.Add(stored) != nil {
		t.Fatal(err)
	}
	informer.handler.OnAdd(&metav1.ObjectMeta{Namespace: "ns", Name: "deletion-was-lost"}, false)

	if e.mirrors[0].caughtUp()() {
		t.Error("caught up before the handler saw the stored object")
	}
	informer.handler.OnAdd(stored, false)
	if !e.WaitForSync(context.Background()) || !held.Equal(sets.New("stored")) {
		t.Errorf("the handler holds %v", sets.List(held))
	}

	informer.handler.OnDelete(cache.DeletedFinalStateUnknown{Key: "ns/stored"})
	if held.Len() > 0 {
		t.Error("a tombstone was ignored")
	}
}
