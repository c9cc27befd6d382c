package engine

import (
	"github.com/maistra/ior-labelsync/internal/multimap"
	"github.com/maistra/ior-labelsync/internal/route"
)

// index finds Routes by name and by owner.
type index struct {
	ownerOf func(*route.Route) (Key, bool)
	byName  map[Key]*route.Route
	byOwner multimap.Map[Key, Key]
}

func (x *index) owner(r *route.Route) (Key, bool) {
	if r == nil {
		return Key{}, false
	}
	return x.ownerOf(r)
}

// put stores now under name, or removes the Route if now is nil.
func (x *index) put(name Key, now *route.Route) {
	if owner, ok := x.owner(x.byName[name]); ok {
		x.byOwner.Delete(owner, name)
	}
	if owner, ok := x.owner(now); ok {
		x.byOwner.Insert(owner, name)
	}
	if x.byName[name] = now; now == nil {
		delete(x.byName, name)
	}
}

func (x *index) routesOf(owner Key) []*route.Route {
	var routes []*route.Route
	for name := range x.byOwner.Get(owner) {
		routes = append(routes, x.byName[name])
	}
	return routes
}
