package engine

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/utils/clock"
)

func drain(q *priorityQueue) string {
	var order []string
	for q.Len() > 0 {
		item, _ := q.get()
		owner := item.owner
		q.done(owner)
		order = append(order, owner.Name)
	}
	return strings.Join(order, " ")
}

func TestChangesGoAheadOfTheBacklog(t *testing.T) {
	q := newPriorityQueue(clock.RealClock{}, func(float64) {})
	for _, name := range []string{"a", "b", "c", "a"} {
		q.add(Key{Name: name}, true)
	}
	q.add(Key{Name: "edit"}, false)
	q.add(Key{Name: "c"}, false)
	q.add(Key{Name: "edit"}, true)
	if got, want := drain(q), "edit c a b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheBacklogIsNotStarved(t *testing.T) {
	q := newPriorityQueue(clock.RealClock{}, func(float64) {})
	q.add(Key{Name: "backlog"}, true)
	for i := 0; i < 100; i++ {
		q.add(Key{Name: fmt.Sprint(i)}, false)
	}
	if got := strings.Fields(drain(q))[backlogShare-1]; got != "backlog" {
		t.Errorf("turn %d went to %s", backlogShare, got)
	}
}

func TestAnOwnerIsWithOneWorkerAtATime(t *testing.T) {
	q := newPriorityQueue(clock.RealClock{}, func(float64) {})
	q.add(Key{Name: "a"}, false)
	item, _ := q.get()
	owner := item.owner
	q.add(owner, true)
	q.add(owner, false)
	if q.Len() != 0 {
		t.Fatal("it was offered to a second worker")
	}
	if q.done(owner); !q.hasChanges() || drain(q) != "a" {
		t.Error("its change was lost, or left in the backlog")
	}
}
