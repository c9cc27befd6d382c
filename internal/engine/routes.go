package engine

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Routes passes each event of a Route to the types that keep track of them,
// under one lock, so that a reconcile sees them all at the same moment.
type Routes struct {
	clock clock.PassiveClock

	mu           sync.Mutex
	index        index
	expectations expectations
	edits        edits
	vacancies    vacancies
	// deleted holds, by owner, the deleted Routes that a reconcile has yet to see or to make again. It is nil between terms.
	deleted map[Key]map[Key]*route.Route
	// waiters holds, for a Route, the other owners that need its name.
	waiters kube.MultiMap[Key, Key]
}

func newRoutes(ownerOf func(*route.Route) (Key, bool), clock clock.PassiveClock) *Routes {
	return &Routes{
		clock: clock, index: index{ownerOf: ownerOf, byName: map[Key]*route.Route{}, byHost: map[string][]*route.Route{}},
		expectations: expectations{byName: map[Key]expectation{}},
		vacancies:    vacancies{recent: map[claim]vacancy{}, due: map[Key]string{}},
	}
}

// Get returns the Route that has a name, or nil.
func (c *Routes) Get(name Key) *route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.index.byName[name]
}

// ForHost returns the generated or rejected Routes for which route.HostOf gives host. Do not modify the list.
func (c *Routes) ForHost(host string) []*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.index.byHost[host]
}

// Rivals returns the owners that have another Route for r's host, or that wait for r.
func (c *Routes) Rivals(r *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(c.index.rivalsOf(r), c.waiters.Get(r.Key()).UnsortedList()...)
}

// OwnedFrom returns, by owner, the Routes whose owners are in any of namespaces.
func (c *Routes) OwnedFrom(namespaces sets.Set[string]) map[Key][]*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	routes := map[Key][]*route.Route{}
	for _, owner := range c.index.byOwner.Keys() {
		if namespaces.Has(owner.Namespace) {
			routes[owner] = c.index.routesOf(owner)
		}
	}
	return routes
}

// Owners lists those that some Route names.
func (c *Routes) Owners() []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.index.byOwner.Keys()
}

func (c *Routes) ownersOfRoutesIn(namespace string) (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, r := range c.index.byName {
		if name.Namespace != namespace && namespace != metav1.NamespaceAll {
			continue
		}
		if owner, ok := c.index.owner(r); ok {
			owners = append(owners, owner)
		}
	}
	return owners
}

func (c *Routes) set(r *route.Route, _ bool) []Key { return c.observe(r.Key(), r) }

func (c *Routes) delete(name Key) []Key { return c.observe(name, nil) }

// observe takes in an event, after which the Route is now, or nil. It returns the owners to reconcile.
func (c *Routes) observe(name Key, now *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.index.byName[name]
	if before != nil && now != nil && before.ResourceVersion == now.ResourceVersion && before.UID == now.UID {
		return nil // a relist repeats every Route, and its owner's plan is as good as it was
	}
	c.index.put(name, now)
	affected := c.waiters.Take(name).UnsortedList()
	affected = append(affected, c.vacancies.observe(&c.index, before, now, c.clock.Now())...)
	if now != nil && route.IsHostClaimed(now) && (before == nil || !route.IsHostClaimed(before)) {
		// The Route in its way may be one that is only waiting out its grace.
		affected = append(affected, c.index.rivalsOf(now)...)
	}

	foreign := true
	if expected, ok := c.expectations.byName[name]; ok {
		foreign = now == nil && expected.action == route.Update
		affected = append(affected, expected.owner)
		if expected.metBy(now) {
			c.expectations.drop(name)
		}
	}
	if owner, ok := c.index.owner(before); ok {
		affected = append(affected, owner)
		if foreign && !sameContent(before, now) {
			c.edits.note(owner, before)
		}
		if now == nil && c.deleted != nil {
			if c.deleted[owner] == nil {
				c.deleted[owner] = map[Key]*route.Route{}
			}
			c.deleted[owner][name] = before
		}
	}
	if owner, ok := c.index.owner(now); ok {
		c.forgetDeleted(owner, name)
		affected = append(affected, owner)
	}
	return affected
}

func (c *Routes) forgetDeleted(owner, name Key) {
	delete(c.deleted[owner], name)
	if len(c.deleted[owner]) == 0 {
		delete(c.deleted, owner)
	}
}

// request returns what is known of an owner's Routes, or how long to wait for them to show our own writes.
func (c *Routes) request(owner Key) (Request, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	if pending := c.expectations.pending(owner, now); pending > 0 {
		return Request{}, pending
	}
	request := Request{Owner: owner, Routes: c.index.routesOf(owner), Deleted: values(c.deleted[owner]), Edited: values(c.edits[owner])}
	request.Vacated = c.vacancies.of(request.Routes)
	return request, 0
}

// settle records what a reconcile made of its request. It reports whether a
// Route that the owner waits for has changed already.
func (c *Routes) settle(request Request, result Result) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	returning := sets.New(result.Returning...)
	for _, r := range request.Deleted {
		if !returning.Has(r.Key()) && c.deleted[request.Owner][r.Key()] == r {
			c.forgetDeleted(request.Owner, r.Key())
		}
	}
	if result.Plan == nil {
		delete(c.edits, request.Owner)
	}
	for _, holder := range result.WaitFor {
		c.waiters.Insert(holder.Key(), request.Owner)
		changed = changed || c.index.byName[holder.Key()] != holder
	}
	return changed
}

// expect must be called before a write, as its event can overtake its response.
// base is the Route that the write starts from. If that is the one that was
// planned from, and it has since changed, expect reports false.
func (c *Routes) expect(owner Key, change route.Change, base *route.Route) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := change.Route().Key()
	cached := c.index.byName[name]
	if cached == nil && change.Action == route.Delete {
		return true // outside the cache's namespaces, so no event will come
	}
	if change.Action == route.Update && base == change.Before && cached != base {
		return false
	}
	e := expectation{owner: owner, action: change.Action, expires: c.clock.Now().Add(expectationTimeout)}
	if cached != nil {
		e.uid = cached.UID
	}
	if base != nil {
		e.version = base.ResourceVersion
	}
	c.expectations.add(name, e)
	return true
}

// unexpect follows a write that causes no event. If an earlier write of the same
// pass stored earlier, the watch may still have to show that one.
func (c *Routes) unexpect(name Key, earlier *route.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, expected := c.expectations.byName[name]
	if cached := c.index.byName[name]; expected && earlier != nil && cached != nil && cached.ResourceVersion != earlier.ResourceVersion {
		e.action, e.version = route.Update, cached.ResourceVersion
		c.expectations.add(name, e)
		return
	}
	c.expectations.drop(name)
}

func (c *Routes) takeEdits(owner Key, planned []route.Change) map[Key]*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.edits.take(owner, planned, c.index.byName)
}

func (c *Routes) setLeading(leading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.edits, c.deleted = nil, nil
	if leading {
		c.edits, c.deleted = edits{}, map[Key]map[Key]*route.Route{}
	}
}

func values(byName map[Key]*route.Route) (routes []*route.Route) {
	for _, r := range byName {
		routes = append(routes, r)
	}
	return routes
}
