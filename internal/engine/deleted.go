package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// standbyMemory is how long a replica that does not lead remembers a deleted Route. That covers a failover, in which the
// last leader may have missed both a guard and the deletion.
const standbyMemory = 5 * time.Minute

// deletedRoutes holds the deleted Routes that a reconcile has yet to see or to make again, as they were last seen.
type deletedRoutes struct {
	byName  map[Key]deletedRoute
	byOwner kube.MultiMap[Key, Key]
	byTopic kube.MultiMap[route.Topic, Key]
	swept   time.Time
}

type deletedRoute struct {
	*route.Route
	owner Key
	at    time.Time
}

func (d *deletedRoutes) add(r deletedRoute) {
	d.forget(r.Key())
	d.byName[r.Key()] = r
	d.byOwner.Insert(r.owner, r.Key())
	d.byTopic.Insert(route.ForHost(route.HostOf(r.Route)), r.Key())
}

func (d *deletedRoutes) forget(name Key) {
	if r, known := d.byName[name]; known {
		delete(d.byName, name)
		d.byOwner.Delete(r.owner, name)
		d.byTopic.Delete(route.ForHost(route.HostOf(r.Route)), name)
	}
}

// supersede forgets the deleted Routes of other teams for the host that team has been given with r.
// They are older, and so would take the host back from it.
func (d *deletedRoutes) supersede(r *route.Route, team string) {
	for _, name := range d.byTopic.Get(route.ForHost(route.HostOf(r))).UnsortedList() {
		if name.Namespace == r.Namespace && d.byName[name].owner.Namespace != team {
			d.forget(name)
		}
	}
}

// expire forgets the Routes that were deleted more than standbyMemory ago.
func (d *deletedRoutes) expire(now time.Time) {
	d.swept = now
	for name, r := range d.byName {
		if now.Sub(r.at) > standbyMemory {
			d.forget(name)
		}
	}
}

func (d *deletedRoutes) named(names sets.Set[Key]) (routes []*route.Route) {
	for name := range names {
		routes = append(routes, d.byName[name].Route)
	}
	return routes
}
