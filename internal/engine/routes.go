package engine

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/multimap"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// echoTimeout is how long an owner waits for the watch to show its last write.
// The event can be lost in a relist.
const echoTimeout = 10 * time.Second

// routeCache indexes Routes by owner, and knows which of our writes it has yet to see.
type routeCache struct {
	ownerOf func(*route.Route) (Key, bool)

	mu      sync.Mutex
	byName  map[Key]*route.Route
	byOwner multimap.Map[Key, Key]
	// wanted holds, for a Route, the other owners that need its name.
	wanted multimap.Map[Key, Key]
	// echoes holds our writes that the watch has not shown, by Route, and
	// awaited holds those Routes by owner.
	echoes  map[Key]echo
	awaited multimap.Map[Key, Key]
	// disturbed holds, by owner, the Routes that someone else changed, as they
	// were before. It is nil between terms, when no reconcile would empty it.
	disturbed map[Key]map[Key]*route.Route
}

type echo struct {
	owner  Key
	action route.Action
	// previous is the UID that the name had before the write, if any.
	previous types.UID
	expires  time.Time
}

// shownBy tells the write's own event from that of an earlier write to the same name.
func (e echo) shownBy(now *route.Route) bool {
	switch e.action {
	case route.Create:
		return now != nil && now.UID != e.previous
	case route.Delete:
		return now == nil || now.UID != e.previous || now.DeletionTimestamp != nil
	}
	return true
}

func newRouteCache(ownerOf func(*route.Route) (Key, bool)) *routeCache {
	return &routeCache{ownerOf: ownerOf, byName: map[Key]*route.Route{}, echoes: map[Key]echo{}}
}

func (c *routeCache) set(r *route.Route) []Key { return c.replace(r.Key(), r) }

func (c *routeCache) delete(key Key) []Key { return c.replace(key, nil) }

func (c *routeCache) replace(key Key, now *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.byName[key]
	affected := c.wanted.Take(key).UnsortedList()

	foreign := true
	if echo, ok := c.echoes[key]; ok {
		foreign = now == nil && echo.action == route.Update
		affected = append(affected, echo.owner)
		if echo.shownBy(now) {
			c.dropEcho(key)
		}
	}
	if owner, ok := c.owner(before); ok {
		c.byOwner.Delete(owner, key)
		affected = append(affected, owner)
		if foreign {
			c.noteDisturbed(owner, before)
		}
	}
	if owner, ok := c.owner(now); ok {
		c.byOwner.Insert(owner, key)
		affected = append(affected, owner)
	}
	if now == nil {
		delete(c.byName, key)
	} else {
		c.byName[key] = now
	}
	return affected
}

func (c *routeCache) owner(r *route.Route) (Key, bool) {
	if r == nil {
		return Key{}, false
	}
	return c.ownerOf(r)
}

func (c *routeCache) owners() []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byOwner.Keys()
}

// current returns the owner's Routes, or how long to wait for them to show our
// own writes. Planning from an older state would repeat those writes.
func (c *routeCache) current(owner Key) ([]*route.Route, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.awaited.Get(owner) {
		if wait := time.Until(c.echoes[key].expires); wait > 0 {
			return nil, wait
		}
		c.dropEcho(key)
	}
	return c.routesOf(owner), 0
}

func (c *routeCache) routesOf(owner Key) []*route.Route {
	var routes []*route.Route
	for key := range c.byOwner.Get(owner) {
		routes = append(routes, c.byName[key])
	}
	return routes
}

// expect must be called before a write, as its event can overtake its response.
// It reports false if the Route is no longer the one that the write was planned from.
func (c *routeCache) expect(owner Key, change route.Change) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := change.Route().Key()
	cached := c.byName[key]
	if cached == nil && change.Action == route.Delete {
		return true // outside the cache's namespaces, so no event will come
	}
	if change.Action == route.Update && cached != change.Before {
		return false
	}
	c.dropEcho(key)
	awaited := echo{owner: owner, action: change.Action, expires: time.Now().Add(echoTimeout)}
	if cached != nil {
		awaited.previous = cached.UID
	}
	c.echoes[key] = awaited
	c.awaited.Insert(owner, key)
	return true
}

// unexpect follows a write that causes no event.
func (c *routeCache) unexpect(key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropEcho(key)
}

func (c *routeCache) dropEcho(key Key) {
	c.awaited.Delete(c.echoes[key].owner, key)
	delete(c.echoes, key)
}

// altered notes that the server stored something other than what was sent, as a webhook can cause.
func (c *routeCache) altered(owner Key, sent *route.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteDisturbed(owner, sent)
}

func (c *routeCache) setLeading(leading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disturbed = nil; leading {
		c.disturbed = map[Key]map[Key]*route.Route{}
	}
}

func (c *routeCache) noteDisturbed(owner Key, was *route.Route) {
	if c.disturbed == nil {
		return
	}
	if c.disturbed[owner] == nil {
		c.disturbed[owner] = map[Key]*route.Route{}
	}
	if c.disturbed[owner][was.Key()] == nil {
		c.disturbed[owner][was.Key()] = was
	}
}

// takeDisturbed returns what others changed before planned was read. A Route
// that has changed since stays noted, for the reconcile that its event brings.
func (c *routeCache) takeDisturbed(owner Key, planned []route.Change) map[Key]*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.disturbed[owner]
	delete(c.disturbed, owner)
	for _, change := range planned {
		if name := change.Route().Key(); taken[name] != nil && change.Before != nil && change.Before != c.byName[name] {
			c.noteDisturbed(owner, taken[name])
			delete(taken, name)
		}
	}
	return taken
}

// Holder returns the Route that has a name which owner needs, if there is one.
// The owner is then reconciled when that Route next changes.
func (e *Engine) Holder(owner, name Key) *route.Route {
	e.routes.mu.Lock()
	defer e.routes.mu.Unlock()
	holder := e.routes.byName[name]
	if holder != nil {
		e.routes.wanted.Insert(name, owner)
	}
	return holder
}

// RoutesByOwner returns the cached Routes of the owners that want accepts.
func (e *Engine) RoutesByOwner(want func(owner Key) bool) map[Key][]*route.Route {
	e.routes.mu.Lock()
	defer e.routes.mu.Unlock()
	routes := map[Key][]*route.Route{}
	for _, owner := range e.routes.byOwner.Keys() {
		if want(owner) {
			routes[owner] = e.routes.routesOf(owner)
		}
	}
	return routes
}
