package engine

import (
	"time"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Repairs of one Route that are less than seriesGap apart form a series. warnAt repairs in a series raise a warning.
// After slowAt, the Route is written at most once in slowDelay, which is short because each repair may end an outage.
const (
	seriesGap = 10 * time.Minute
	warnAt    = 3
	slowAt    = 10
	slowDelay = time.Second
)

// conflicts notices another writer that keeps changing or deleting an owner's Routes.
type conflicts struct{ byName map[Key]*conflict }

type conflict struct {
	// repairing is set from someone else's edit until a write has undone it.
	repairing bool
	repairs   int
	last      time.Time
	host      string
	// manager is the other writer's field manager, if that is known.
	manager string
}

func (c *conflicts) startRepair(name Key) {
	if c.byName == nil {
		c.byName = map[Key]*conflict{}
	}
	if c.byName[name] == nil {
		c.byName[name] = &conflict{}
	}
	c.byName[name].repairing = true
}

func (c *conflicts) delay(name Key, now time.Time) time.Duration {
	if series := c.byName[name]; series != nil && series.repairs >= slowAt {
		return slowDelay - now.Sub(series.last)
	}
	return 0
}

// wrote notes a successful write, and reports whether it was a repair.
func (c *conflicts) wrote(change route.Change, now time.Time) bool {
	series := c.byName[change.Route().Key()]
	if series == nil || !series.repairing || change.Action == route.Delete {
		return false
	}
	if now.Sub(series.last) > seriesGap {
		*series = conflict{}
	}
	series.repairing, series.last, series.host = false, now, change.Host
	series.repairs++
	if change.Before != nil && series.manager == "" {
		series.manager = kube.LastWriter(change.Before.ManagedFields, route.FieldManager)
	}
	return true
}

// keepOnly forgets the series that are over. planned has each Route of the plan, and whether the plan writes it.
func (c *conflicts) keepOnly(planned map[Key]bool, now time.Time) {
	for name, series := range c.byName {
		written, present := planned[name]
		series.repairing = series.repairing && written
		if !present || !series.repairing && now.Sub(series.last) > seriesGap {
			delete(c.byName, name)
		}
	}
}

// edits holds, by owner, the Routes that someone else has changed or deleted, as
// they were before. It is nil between terms, when no reconcile would empty it.
type edits map[Key]map[Key]*route.Route

func (x edits) note(owner Key, was *route.Route) {
	if x == nil {
		return
	}
	if x[owner] == nil {
		x[owner] = map[Key]*route.Route{}
	}
	if x[owner][was.Key()] == nil {
		x[owner][was.Key()] = was
	}
}

// take returns and forgets the edits that a plan has seen. If a Route has changed again since it was planned, its
// edit is left for the next reconcile.
func (x edits) take(owner Key, planned []route.Change, cached map[Key]*route.Route) map[Key]*route.Route {
	taken := x[owner]
	delete(x, owner)
	for _, change := range planned {
		name := change.Route().Key()
		if taken[name] != nil && change.Before != nil && change.Before != cached[name] && change.Cause != route.CauseStaleStatus {
			x.note(owner, taken[name])
			delete(taken, name)
		}
	}
	return taken
}
