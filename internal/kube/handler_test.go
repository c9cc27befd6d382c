package kube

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

// queued notes where owners were put.
type queued struct{ changes, backlog []Key }

func (q *queued) Enqueue(owners ...Key)        { q.changes = append(q.changes, owners...) }
func (q *queued) EnqueueBacklog(owners ...Key) { q.backlog = append(q.backlog, owners...) }

func TestOnlyAChangeToFewOwnersGoesAheadOfTheBacklog(t *testing.T) {
	for _, test := range []struct {
		owners        int
		initial       bool
		wantInBacklog int
	}{{1, false, 0}, {manyOwners, false, 0}, {manyOwners + 1, false, manyOwners + 1}, {1, true, 1}} {
		q := &queued{}
		(&Caches{Queue: q}).enqueue(make([]Key, test.owners), test.initial)
		if len(q.backlog) != test.wantInBacklog || len(q.changes) != test.owners-test.wantInBacklog {
			t.Errorf("%+v: %d went ahead, and %d into the backlog", test, len(q.changes), len(q.backlog))
		}
	}
}

func TestSyncMeansThatTheHandlerMatchesTheStore(t *testing.T) {
	e, informer, held := &Caches{Queue: &queued{}}, &stalled{store: cache.NewStore(cache.MetaNamespaceKeyFunc)}, sets.New[string]()
	err := AddHandler(e, "things", informer, Handler[metav1.Object]{
		Set:    func(obj metav1.Object, _ bool) []Key { held.Insert(obj.GetName()); return nil },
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
