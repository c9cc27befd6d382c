package engine

import (
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

func leading(first *route.Route) (*Routes, *testingclock.FakeClock) {
	clock := testingclock.NewFakeClock(start)
	routes := newRoutes(func(*route.Route) (Key, bool) { return owner, true }, clock)
	routes.setLeading(true)
	routes.set(first, true)
	return routes, clock
}

func waits(routes *Routes) bool {
	_, ready := routes.request(owner)
	return !ready
}

func TestAnOwnerWaitsUntilTheWatchShowsItsWrite(t *testing.T) {
	before := version("1", "a")
	routes, _ := leading(before)
	routes.expect(owner, route.Change{Action: route.Update, Before: before, After: version("1", "b")}, before)
	if routes.set(version("1", "a"), false); !waits(routes) {
		t.Error("a relist of the old version passed for the write")
	}
	if routes.set(version("2", "b"), false); waits(routes) || len(routes.edited) > 0 {
		t.Error("our own write was missed, or taken for someone else's")
	}
}

func TestAnUpdatesEventIsNotThatOfTheDeletionAfterIt(t *testing.T) {
	before := version("1", "a")
	routes, _ := leading(before)
	routes.expect(owner, route.Change{Action: route.Delete, Before: before}, version("2", "b"))
	if routes.set(version("2", "b"), false); !waits(routes) {
		t.Error("the owner would plan with a Route that it has deleted")
	}
	if routes.delete(name); waits(routes) {
		t.Error("it still waits")
	}
}

func TestAnExpectationExpires(t *testing.T) {
	before := version("1", "a")
	routes, clock := leading(before)
	routes.expect(owner, route.Change{Action: route.Delete, Before: before}, before)
	if clock.Step(expectationTimeout - time.Second); !waits(routes) {
		t.Error("it expired early")
	}
	if clock.Step(time.Second); waits(routes) {
		t.Error("a lost event would hold the owner for good")
	}
}

func TestAPlanFromAnOldVersionIsNotWritten(t *testing.T) {
	before := version("1", "a")
	routes, _ := leading(before)
	routes.set(version("2", "theirs"), false)
	if routes.expect(owner, route.Change{Action: route.Update, Before: before, After: version("1", "b")}, before) {
		t.Error("the write may go ahead")
	}
}

func TestADeletedRouteIsKeptOnlyWhileItsHostWaits(t *testing.T) {
	routes, clock := leading(version("1", "a"))
	routes.delete(name)
	request, _ := routes.request(owner)
	routes.settle(request, nil, name)
	if request, _ = routes.request(owner); len(request.Deleted) != 1 {
		t.Fatal("it was forgotten while its host waited")
	}
	routes.settle(request, nil)
	if len(routes.deleted.All())+len(routes.deletedAt) > 0 {
		t.Error("it is kept for good")
	}
	routes.setLeading(false)
	routes.set(version("2", "a"), false)
	routes.delete(name)
	routes.setLeading(true)
	if request, _ = routes.request(owner); len(request.Deleted) != 1 {
		t.Error("a standby forgets it at once")
	}
	clock.Step(standbyMemory + time.Second)
	routes.expireDeleted()
	if len(routes.deleted.All())+len(routes.deletedAt) > 0 {
		t.Error("a standby keeps it for good")
	}
}

func (c *Routes) set(r *route.Route, _ bool) []Key { return c.observe(r.Key(), r) }

func (c *Routes) delete(name Key) []Key { return c.observe(name, nil) }
