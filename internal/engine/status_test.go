package engine

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

func statusUpdate(version int, change string, delay time.Duration) *StatusUpdate {
	return &StatusUpdate{
		Resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "owners"}, Change: change, Delay: delay,
		Object: &kube.Document{
			TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Owner"},
			ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: owner.Name, ResourceVersion: fmt.Sprint(version)},
		},
	}
}

func answering(t *testing.T, code int) *fixture {
	f := newFixture(t, version("1", "a"))
	f.answer = func(*route.Route) (int, string) { return code, "no" }
	return f
}

func (f *fixture) wantStatus(update *StatusUpdate) {
	f.reconcileTo(Result{Status: func([]route.Warning) *StatusUpdate { return update }})
}

// writesStatus gives the writer a turn with an owner, and reports whether it made a request.
func (f *fixture) writesStatus(owner Key) bool {
	f.statuses.queue.add(owner, false)
	for f.statuses.queue.len() > 0 {
		item := f.statuses.queue.get(regular)
		f.writeStatus(context.Background(), item)
		f.statuses.queue.done(item)
	}
	return len(f.takeSent()) > 0
}

// statusWrites returns the seconds, of so many, at which the status is written. before is called in each.
func (f *fixture) statusWrites(seconds int, before func(second int)) string {
	var at []int
	for second := 0; second < seconds; second++ {
		before(second)
		if f.writesStatus(owner) {
			at = append(at, second)
		}
		f.clock.Step(time.Second)
	}
	return fmt.Sprint(at)
}

func TestWhenAStatusIsWritten(t *testing.T) {
	once := func(f *fixture, second int) {
		if second == 0 {
			f.wantStatus(statusUpdate(1, "a", 0))
		}
	}
	undone := func(f *fixture, second int) { f.wantStatus(statusUpdate(second, "a", 0)) }
	for title, c := range map[string]struct {
		code    int
		each    func(f *fixture, second int)
		seconds int
		want    string
		logged  int
	}{
		"once":                  {0, once, 20, "[0]", 0},
		"from a lagging cache":  {0, func(f *fixture, _ int) { f.wantStatus(statusUpdate(1, "a", 0)) }, 20, "[0]", 0},
		"someone undoes it":     {0, undone, 900, "[0 1 3 7 15 31 63 127 255 511 811]", 0},
		"it changes":            {0, func(f *fixture, s int) { f.wantStatus(statusUpdate(s, fmt.Sprint(s), 0)) }, 4, "[0 1 2 3]", 0},
		"with a delay":          {0, func(f *fixture, s int) { f.wantStatus(statusUpdate(s, "a", 5*time.Second)) }, 7, "[5]", 0},
		"the owner has changed": {http.StatusConflict, once, 20, "[0]", 0},
		"it keeps changing":     {http.StatusConflict, undone, 4, "[0 1 2 3]", 0},
		"the owner has gone":    {http.StatusNotFound, once, 20, "[0]", 0},
		"there is no room":      {http.StatusUnprocessableEntity, once, 20, "[0 1 3 7 15]", 1},
		"there is no right":     {http.StatusForbidden, undone, 700, "[0 300 600]", 1},
		"it is no longer wanted": {0, func(f *fixture, second int) {
			if second == 0 {
				f.wantStatus(statusUpdate(1, "a", 5*time.Second))
			} else {
				f.wantStatus(nil)
			}
		}, 20, "[]", 0},
	} {
		f, each := answering(t, c.code), c.each
		if diff := cmp.Diff(c.want, f.statusWrites(c.seconds, func(second int) { each(f, second) })); diff != "" {
			t.Errorf("%s: %s", title, diff)
		}
		if len(f.log) != c.logged {
			t.Errorf("%s: the log has %q", title, f.log)
		}
	}
}

func TestAMissingRightHoldsUpOneNamespaceOnly(t *testing.T) {
	f := answering(t, http.StatusForbidden)
	var asked []string
	for _, owner := range []Key{{Namespace: "a", Name: "x"}, {Namespace: "a", Name: "y"}, {Namespace: "b", Name: "x"}} {
		f.statuses.want(owner, statusUpdate(1, "a", 0), false, f.clock.Now())
		if f.writesStatus(owner) {
			asked = append(asked, owner.String())
		}
	}
	if fmt.Sprint(asked) != "[a/x b/x]" || len(f.log) != 1 || !strings.Contains(f.log[0], "patch on owners/status in example.com") {
		t.Errorf("it asked for %v, and logged %q", asked, f.log)
	}
}

func TestAStatusWaitsForTheOwnersRoutes(t *testing.T) {
	for code, want := range map[int]string{0: "", http.StatusForbidden: route.ReasonRefused} {
		f, told := answering(t, code), ""
		plan := update(f.Routes.Get(name), version("1", "b"))
		f.reconcileTo(Result{Plan: &plan, Status: func(standing []route.Warning) *StatusUpdate {
			told = "nothing"
			if len(standing) > 0 {
				told = standing[0].Reason
			}
			return nil
		}})
		if told != want {
			t.Errorf("after the answer %d, the status was told %q", code, told)
		}
	}
}

func TestAStatusGivesWayToItsNamespacesRoutes(t *testing.T) {
	for waiting, want := range map[int]int{3: 3, 200 * statusShare: statusShare} {
		f := answering(t, 0)
		f.wantStatus(statusUpdate(1, "a", 0))
		for i := 0; i < waiting; i++ {
			f.queue.add(Key{Namespace: owner.Namespace, Name: fmt.Sprint(i)}, true)
		}
		written := make(chan bool)
		go func() {
			f.writeStatus(context.Background(), &entry{owner: owner})
			close(written)
		}()
		taken := 0
		for done := false; !done; {
			select {
			case <-written:
				done = true
			case <-time.After(time.Millisecond):
				if f.queue.len() > 0 {
					f.queue.get(regular)
					taken++
				}
			}
		}
		if taken < want || waiting > want && taken == waiting {
			t.Errorf("of %d waiting owners, %d went first, want %d", waiting, taken, want)
		}
	}
}

func TestAStatusDoesNotWaitForAnotherNamespacesRoutes(t *testing.T) {
	f := answering(t, 0)
	f.wantStatus(statusUpdate(1, "a", 0))
	f.queue.add(Key{Namespace: "noisy", Name: "web"}, false)
	if !f.writesStatus(owner) {
		t.Error("it was not written")
	}
}
