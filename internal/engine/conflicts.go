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

// conflicts notices another writer that keeps changing or deleting an owner's Routes. It has a series for each Route.
type conflicts map[Key]series

type series struct {
	// repairing is set from someone else's edit until a write has undone it.
	repairing bool
	repairs   int
	last      time.Time
	host      string
	// manager is the other writer's field manager, if that is known.
	manager string
}

// follow takes in a plan. edited has the Routes that someone else has changed or deleted, as they were before that.
// It forgets the series that are over.
func (c conflicts) follow(changes []route.Change, edited map[Key]*route.Route, now time.Time) {
	written := map[Key]bool{}
	for _, change := range changes {
		name := change.Route().Key()
		written[name] = written[name] || change.Action != route.Unchanged
		if s, was := c[name], edited[name]; was != nil && undoes(change, was) {
			s.repairing = true
			c[name] = s
		}
	}
	for name, s := range c {
		isWritten, isPlanned := written[name]
		s.repairing = s.repairing && isWritten
		if c[name] = s; !isPlanned || !s.repairing && now.Sub(s.last) > seriesGap {
			delete(c, name)
		}
	}
}

// undoes reports whether change reverses part of someone else's edit of was. An edit to a field that change leaves
// alone is no conflict.
func undoes(change route.Change, was *route.Route) bool {
	return change.Action == route.Create || change.Action == route.Update && !hasChanges(change.After, was, change.Before)
}

func (c conflicts) delay(name Key, now time.Time) time.Duration {
	if c[name].repairs < slowAt {
		return 0
	}
	return slowDelay - now.Sub(c[name].last)
}

// wrote notes a successful write, and reports whether it was a repair.
func (c conflicts) wrote(change route.Change, now time.Time) bool {
	s := c[change.Route().Key()]
	if !s.repairing || change.Action == route.Delete {
		return false
	}
	if now.Sub(s.last) > seriesGap {
		s = series{}
	}
	if change.Before != nil && s.manager == "" {
		s.manager = kube.LastWriter(change.Before.ManagedFields, route.FieldManager)
	}
	c[change.Route().Key()] = series{repairs: s.repairs + 1, last: now, host: change.Host, manager: s.manager}
	return true
}
