package engine

import (
	"context"
	"fmt"
	"math/rand"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

const regular, spare = false, true

// queueOf has the given changes. An owner's namespace is the first letter of its name.
func queueOf(t *testing.T, changes string) *queue {
	q := newQueue(clock.RealClock{})
	t.Cleanup(q.delays.ShutDown)
	q.addAll(changes, false)
	return q
}

func (q *queue) addAll(names string, backlog bool) {
	for _, name := range strings.Fields(names) {
		q.add(Key{Namespace: name[:1], Name: name}, backlog)
	}
}

func (q *queue) len() int {
	_, all := q.depth()
	return all
}

// drain has one regular worker take everything.
func drain(q *queue) string {
	var order []string
	for e := q.take(regular); e != nil; e = q.take(regular) {
		q.done(e)
		order = append(order, e.owner.Name)
	}
	return strings.Join(order, " ")
}

func TestChangesGoAheadOfTheBacklog(t *testing.T) {
	q := queueOf(t, "")
	q.addAll("a b c a", true)
	q.addAll("edit c", false)
	q.addAll("edit", true)
	if got, want := drain(q), "edit c a b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamespacesTakeTurns(t *testing.T) {
	for _, backlog := range []bool{false, true} {
		q := queueOf(t, "")
		q.addAll("a1 a2 a3 a4 b1 b2 c1", backlog)
		if got, want := drain(q), "a1 b1 c1 a2 b2 a3 a4"; got != want {
			t.Errorf("with backlog %t: got %q, want %q", backlog, got, want)
		}
	}
}

func TestTheBacklogIsNotStarved(t *testing.T) {
	q := queueOf(t, "")
	q.addAll("backlog", true)
	for i := 0; i < 100; i++ {
		q.addAll(fmt.Sprint(i), false)
	}
	q.done(q.take(spare)) // it takes no turn from the backlog
	if got := strings.Fields(drain(q))[backlogShare-1]; got != "backlog" {
		t.Errorf("turn %d went to %s", backlogShare, got)
	}
}

func TestAnOwnerIsWithOneWorkerAtATime(t *testing.T) {
	q := queueOf(t, "a")
	e := q.take(regular)
	q.addAll("a", true)
	q.addAll("a", false)
	if q.take(regular) != nil || q.take(spare) != nil {
		t.Fatal("it was offered to a second worker")
	}
	if q.done(e); q.take(spare) == nil {
		t.Error("its change was lost, or left in the backlog")
	}
}

func TestWhatASpareWorkerTakes(t *testing.T) {
	q := queueOf(t, "")
	q.addAll("b0 b1", true)
	q.take(regular) // work from the backlog does not keep a namespace's change from a spare worker
	q.addAll("a1 a2 b2 b3", false)
	first := q.take(regular)
	takes := func(want string) {
		t.Helper()
		var got []string
		for e := q.take(spare); e != nil; e = q.take(spare) {
			got = append(got, e.owner.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("spare workers took %q, want %q", got, want)
		}
	}
	takes("b2")
	q.done(first)
	takes("a2")
}

// A wake-up that is lost leaves an owner in line for ever, and the test then times out.
func TestEveryOwnerReachesAWorker(t *testing.T) {
	for _, workers := range [][]bool{{regular}, {spare}, {spare, spare, spare}, {regular, regular, spare, spare}} {
		q, random := queueOf(t, ""), rand.New(rand.NewSource(1))
		var running wait.Group
		var left sync.WaitGroup
		for _, isSpare := range workers {
			isSpare := isSpare
			running.Start(func() {
				for e := q.get(isSpare); e != nil; e = q.get(isSpare) {
					q.done(e)
					left.Done()
				}
			})
		}
		for i := 0; i < 2000; i++ {
			left.Add(1)
			q.addAll(fmt.Sprint(random.Intn(4), "-", i), workers[0] == regular && random.Intn(2) == 0)
			if random.Intn(10) == 0 {
				left.Wait()
			}
		}
		left.Wait()
		q.delays.ShutDown()
		running.Wait()
		if kept := len(q.waiting) + len(q.inProgress) + len(q.changes.lines) + len(q.backlog.lines); kept > 0 {
			t.Errorf("an empty queue has %d entries", kept)
		}
	}
}

// stalling is a Reconciler that never finishes for the namespace noisy.
type stalling chan Key

func (stalling) Owners() []Key { return nil }

func (began stalling) Reconcile(ctx context.Context, request Request) (Result, error) {
	if began <- request.Owner; request.Owner.Namespace == "noisy" {
		<-ctx.Done()
	}
	return Result{}, nil
}

func TestATeamDoesNotWaitWhileAnotherHasEveryRegularWorker(t *testing.T) {
	f, began := answering(t, 0), make(stalling, 100)
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	defer running.Wait()
	defer cancel()
	running.Start(func() { f.Run(ctx, began) })
	<-began // the owner of the cached Route

	for i := 0; i < 50; i++ {
		f.Enqueue(Key{Namespace: "noisy", Name: fmt.Sprint(i)})
	}
	for i := 0; i < DefaultWorkers; i++ {
		<-began
	}
	f.Enqueue(Key{Namespace: "quiet", Name: "web"})
	for owner := <-began; owner.Namespace != "quiet"; {
		owner = <-began
	}
	if waiting := f.Engine.term.Load().queue.len(); waiting < 50-DefaultWorkers-1 {
		t.Errorf("one namespace has %d workers", 50-waiting)
	}
}
