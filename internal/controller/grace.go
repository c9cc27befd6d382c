package controller

import (
	"time"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

const (
	// Grace is how long a Route is left as it is once its Gateway, host or Service has gone. Any
	// gap between a deletion and a creation fails requests until the router's next reload, and this is three of those.
	Grace = 15 * time.Second
	// restoreGrace is the age up to which a Route is left if this process has never
	// seen its Gateway, because a restore from backup may bring Routes first.
	restoreGrace = 5 * time.Minute
	// offerInterval is how often other Gateways are told that a Route is theirs to take.
	offerInterval = 5 * time.Second
	// passTime is how long a Route stays after its grace for another team's Gateway to take it over in place.
	passTime = 5 * time.Second
	// saveTime is how long after its grace a deletion waits for the Route's additions to be saved.
	saveTime = 30 * time.Second
)

// waitID names a Route and a cause. Each cause has a grace of its own.
type waitID struct {
	uid   types.UID
	cause route.Cause
}

type graceWait struct {
	ends, offered time.Time
	// over is when the Route was found to have had its grace.
	over time.Time
}

// grace is the planner.Grace of one reconcile. A wait that the planner no longer asks about is over.
type grace struct {
	c       *Controller
	request engine.Request
	now     time.Time

	earlier, current map[waitID]graceWait
	// next is how soon to look again, and offers are the Routes to tell other Gateways of.
	next   time.Duration
	offers []*route.Route
}

func (c *Controller) newGrace(request engine.Request) *grace {
	return &grace{c: c, request: request, now: time.Now(), earlier: c.waits.get(request.Owner), current: map[waitID]graceWait{}}
}

// Holds implements planner.Grace.
func (g *grace) Holds(r *route.Route, cause route.Cause, contested bool) bool {
	id := waitID{uid: r.UID, cause: cause}
	w, waiting := g.current[id]
	if !waiting {
		w, waiting = g.earlier[id]
	}
	if !waiting {
		w = g.begin(r, cause)
	}
	deletes := cause == route.CauseSourceGone || cause == route.CauseHostGone
	left := w.ends.Sub(g.now)
	if deletes && left > 0 && g.now.Sub(w.offered) >= offerInterval {
		w.offered, g.offers = g.now, append(g.offers, r)
	}
	g.current[id] = w

	_, seen := g.c.deletedGateways.Get(g.request.Owner)
	if young := restoreGrace - g.now.Sub(r.CreationTimestamp.Time); cause == route.CauseSourceGone && young > 0 && !seen {
		// A Gateway that is out of scope is never seen, and most likely there.
		if !waiting && g.c.state(g.request.Owner.Namespace) == scope.Member {
			g.c.Log.Info("A Route appeared without its Gateway, and is deleted unless that follows",
				"route", r.Key().String(), "within", young.Round(time.Second).String())
		}
		return g.again(young)
	}
	switch {
	case left > offerInterval && deletes && !contested:
		return g.again(offerInterval)
	case left > 0 && !contested:
		return g.again(left)
	case !deletes:
		return false
	}

	if w.over.IsZero() {
		w.over, g.offers = g.now, append(g.offers, r)
		g.current[id] = w
	}
	ofAnotherTeam := func(rival key) bool { return rival.Namespace != g.request.Owner.Namespace }
	switch since := g.now.Sub(w.over); {
	case since < passTime && !contested && slices.ContainsFunc(g.c.engine.Routes.Rivals(r), ofAnotherTeam):
		return g.again(passTime - since)
	case since < saveTime && !g.c.store.IsSaved(r):
		return g.again(time.Second) // its additions would be lost in a crash
	}
	return false
}

// IsOver implements planner.Grace.
func (g *grace) IsOver(r *route.Route) bool {
	owner, _ := g.c.ownerOf(r)
	waits := g.c.waits.get(owner)
	return !waits[waitID{r.UID, route.CauseSourceGone}].over.IsZero() || !waits[waitID{r.UID, route.CauseHostGone}].over.IsZero()
}

func (g *grace) begin(r *route.Route, cause route.Cause) graceWait {
	w := graceWait{ends: g.now.Add(Grace)}
	for _, was := range g.request.Edited {
		if cause == route.CauseServiceGone && was.UID == r.UID && route.ServiceOf(was) != route.ServiceOf(r) {
			w.ends = g.now // no Service has gone: someone has pointed the Route elsewhere
		}
	}
	return w
}

// again asks for another reconcile within delay, and returns true.
func (g *grace) again(delay time.Duration) bool {
	if g.next == 0 || delay < g.next {
		g.next = delay
	}
	return true
}

// finish keeps the waits for the next reconcile, and queues the Gateways that may take a Route over.
func (g *grace) finish() {
	if len(g.current) > 0 {
		g.c.waits.Store(g.request.Owner, g.current)
	} else {
		g.c.waits.Delete(g.request.Owner)
	}
	rivals := sets.New[key]()
	for _, r := range g.offers {
		rivals.Insert(g.c.engine.Routes.Rivals(r)...)
	}
	g.c.engine.Enqueue(rivals.Delete(g.request.Owner).UnsortedList()...)
}
