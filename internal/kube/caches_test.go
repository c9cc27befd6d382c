package kube

import (
	"context"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// queued notes where owners were put.
type queued struct {
	Queue
	changes, backlog []Key
}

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

func TestADeletionThatTheWatchMissedReachesTheHandler(t *testing.T) {
	informer, caches := watchPods(), &Caches{Queue: &queued{}}
	AddHandler(caches, "Pods", informer, &sync.Mutex{}, Handler[metav1.Object]{
		Set: func(metav1.Object, bool) []Key { return nil }, Delete: func(key Key) []Key { return []Key{key} },
	})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	informer.setNamespaces(ctx, sets.New("a", "b"))
	caches.WaitForSync(ctx)
	informer.partFor("a").listed(nil, "2")
	if q := caches.Queue.(*queued); len(q.changes) != 1 || q.changes[0].String() != "a/p" {
		t.Errorf("got %v", q.changes)
	}
}

func TestSyncMeansThatTheHandlerHasEveryObject(t *testing.T) {
	informer, caches, entered, release := watchPods(), &Caches{Queue: &queued{}}, make(chan bool), make(chan bool)
	AddHandler(caches, "Pods", informer, &sync.Mutex{}, Handler[metav1.Object]{Set: func(metav1.Object, bool) []Key {
		entered <- true
		<-release
		return nil
	}})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	informer.setNamespaces(ctx, sets.New("a"))
	if <-entered; caches.HasSyncedIn("a") || len(caches.Unsynced()) == 0 {
		t.Error("it has synced while the handler is still being given the list")
	}
	if close(release); !caches.WaitForSync(context.Background()) || !caches.HasSyncedIn("a") {
		t.Error("it has not synced")
	}
}
