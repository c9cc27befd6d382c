package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/route"
)

// tombstoneLife is how long a deleted Route is remembered if no host is waiting
// for it. That covers a Gateway that is deleted and made again.
const tombstoneLife = 5 * time.Minute

// tombstones remembers deleted Routes, so that one can return with the labels that kept it private.
type tombstones struct {
	byOwner map[Key]map[Key]*tombstone
	swept   time.Time
}

type tombstone struct {
	route   *route.Route
	expires time.Time
	// returning keeps it past expires.
	returning bool
}

func (t *tombstone) expired(now time.Time) bool { return !t.returning && now.After(t.expires) }

func (x *tombstones) add(owner Key, r *route.Route, now time.Time) {
	if x.byOwner[owner] == nil {
		x.byOwner[owner] = map[Key]*tombstone{}
	}
	x.byOwner[owner][r.Key()] = &tombstone{route: r, expires: now.Add(tombstoneLife)}
}

func (x *tombstones) drop(owner, name Key) {
	if delete(x.byOwner[owner], name); len(x.byOwner[owner]) == 0 {
		delete(x.byOwner, owner)
	}
}

func (x *tombstones) of(owner Key, now time.Time) (routes []*route.Route) {
	for _, t := range x.byOwner[owner] {
		if !t.expired(now) {
			routes = append(routes, t.route)
		}
	}
	return routes
}

// setReturning says which of owner's deleted Routes are still to return.
func (x *tombstones) setReturning(owner Key, names []Key) {
	if len(x.byOwner[owner]) == 0 {
		return
	}
	returning := sets.New(names...)
	for name, t := range x.byOwner[owner] {
		t.returning = returning.Has(name)
	}
}

// sweep drops what has expired. It does the work once a minute at most.
func (x *tombstones) sweep(now time.Time) {
	if now.Sub(x.swept) < time.Minute {
		return
	}
	x.swept = now
	for owner, all := range x.byOwner {
		for name, t := range all {
			if t.expired(now) {
				x.drop(owner, name)
			}
		}
	}
}
