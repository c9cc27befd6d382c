package engine

import (
	"time"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Repairs of a Route form a series while less than seriesGap lies between them.
// A series of warnAt raises a warning. From slowAt on, the Route is written once
// in slowDelay. That stays short, as each repair may end an outage.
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

// keepOnly forgets what no longer bears on a plan, which says of each of its Routes whether it writes it.
func (c *conflicts) keepOnly(planned map[Key]bool, now time.Time) {
	for name, series := range c.byName {
		written, present := planned[name]
		series.repairing = series.repairing && written
		if !present || !series.repairing && now.Sub(series.last) > seriesGap {
			delete(c.byName, name)
		}
	}
}
