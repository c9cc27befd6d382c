package engine

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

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
	deleted      deletedRoutes
	readers      readers
}

func newRoutes(ownerOf func(*route.Route) (Key, bool), clock clock.PassiveClock) *Routes {
	return &Routes{
		clock: clock, index: index{ownerOf: ownerOf},
		expectations: expectations{byName: map[Key]expectation{}},
		vacancies:    vacancies{recent: map[claim]vacancy{}, due: map[Key]string{}},
		deleted:      deletedRoutes{byName: map[Key]deletedRoute{}},
		readers:      readers{byOwner: map[Key][]route.Topic{}},
	}
}

// Get returns the Route that has a name, or nil.
func (c *Routes) Get(name Key) *route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.index.Get(name)
}

// GetFor is Get for a plan. If there is such a Route, a change to it has reader planned again.
func (c *Routes) GetFor(name, reader Key) *route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.index.Get(name)
	if r != nil {
		c.readers.add(reader, route.Named(name))
	}
	return r
}

// Find returns the Routes that have a topic, and those of a host that have just been deleted. A change to any Route
// with that topic has reader planned again. Do not modify the lists.
func (c *Routes) Find(topic route.Topic, reader Key) (existing, deleted []*route.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	existing = c.index.Find(topic)
	// The owner of a host's only Route hears of a second one as its rival, which spares most hosts an entry.
	alone := len(existing) == 1 && topic == route.ForHost(route.HostOf(existing[0])) && c.index.byOwner.Get(reader).Has(existing[0].Key())
	if !alone {
		c.readers.add(reader, topic)
	}
	return existing, c.deleted.named(c.deleted.byTopic.Get(topic))
}

// Readers returns the owners whose last plan looked up any of topics.
func (c *Routes) Readers(topics ...route.Topic) (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range topics {
		owners = append(owners, c.readers.byTopic.Get(topic).UnsortedList()...)
	}
	return owners
}

// Rivals returns the owners that have another Route for r's host, or that ask for it.
func (c *Routes) Rivals(r *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(c.index.rivalsOf(r), c.readers.byTopic.Get(route.ForHost(route.HostOf(r))).UnsortedList()...)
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

// Owners lists those that some Route names, or a deleted one that no reconcile has seen. One may appear twice.
func (c *Routes) Owners() []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(c.index.byOwner.Keys(), c.deleted.byOwner.Keys()...)
}

func (c *Routes) ownersOfRoutesIn(namespace string) (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, r := range c.index.All() {
		if name.Namespace != namespace && namespace != metav1.NamespaceAll {
			continue
		}
		if owner, ok := c.index.owner(r); ok {
			owners = append(owners, owner)
		}
	}
	return owners
}

// observe takes in an event, after which the Route is now, or nil. It returns the owners to reconcile.
func (c *Routes) observe(name Key, now *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.index.Get(name)
	if before != nil && now != nil && before.ResourceVersion == now.ResourceVersion && before.UID == now.UID {
		return nil // a relist repeats every Route, and its owner's plan is as good as it was
	}
	c.index.put(name, now)
	affected := c.vacancies.observe(&c.index, before, now, c.clock.Now())
	if bearsOnOthers(before, now) {
		for _, r := range []*route.Route{before, now} {
			if r != nil {
				affected = append(append(affected, c.index.rivalsOf(r)...), c.readers.take(route.TopicsOf(r))...)
			}
		}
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
		if now == nil {
			c.deleted.add(deletedRoute{Route: before, owner: owner, at: c.clock.Now()})
		}
	}
	leading := c.edits != nil
	if owner, ok := c.index.owner(now); ok {
		c.deleted.forget(name)
		affected = append(affected, owner)
		// Only a leader learns from a reconcile that a deleted Route will not return.
		if was, _ := c.index.owner(before); !leading && was.Namespace != owner.Namespace {
			c.deleted.supersede(now, owner.Namespace)
		}
	}
	if !leading && c.clock.Since(c.deleted.swept) > time.Minute {
		c.deleted.expire(c.clock.Now())
	}
	return affected
}

// bearsOnOthers reports whether a Route has changed in more than a router's admission of it. Either may be nil.
func bearsOnOthers(before, now *route.Route) bool {
	return !sameContent(before, now) || before != nil && now != nil &&
		(before.UID != now.UID || route.IsHostClaimed(before) != route.IsHostClaimed(now))
}

// request returns what is known of an owner's Routes, or how long to wait for them to show our own writes.
func (c *Routes) request(owner Key) (Request, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	if pending := c.expectations.pending(owner, now); pending > 0 {
		return Request{}, pending
	}
	c.readers.forget(owner)
	request := Request{Owner: owner, Routes: c.index.routesOf(owner), Deleted: c.deleted.named(c.deleted.byOwner.Get(owner)), Edited: values(c.edits[owner])}
	request.Vacated = c.vacancies.of(request.Routes)
	return request, 0
}

// settle records what a reconcile made of its request. It returns the owners that were waiting for a deleted Route which will not return.
func (c *Routes) settle(request Request, result Result) (waiting []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	returning := sets.New(result.Returning...)
	for _, r := range request.Deleted {
		if !returning.Has(r.Key()) && c.deleted.byName[r.Key()].Route == r {
			c.deleted.forget(r.Key())
			waiting = append(append(waiting, c.index.rivalsOf(r)...), c.readers.take(route.TopicsOf(r))...)
		}
	}
	if result.Plan == nil {
		delete(c.edits, request.Owner)
	}
	return waiting
}

// expect must be called before a write, as its event can overtake its response.
// base is the Route that the write starts from. If that is the one that was
// planned from, and it has since changed, expect reports false.
func (c *Routes) expect(owner Key, change route.Change, base *route.Route) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := change.Route().Key()
	cached := c.index.Get(name)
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
	if cached := c.index.Get(name); expected && earlier != nil && cached != nil && cached.ResourceVersion != earlier.ResourceVersion {
		e.action, e.version = route.Update, cached.ResourceVersion
		c.expectations.add(name, e)
		return
	}
	c.expectations.drop(name)
}

func (c *Routes) takeEdits(owner Key, planned []route.Change) map[Key]*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.edits.take(owner, planned, c.index.All())
}

func (c *Routes) setLeading(leading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.edits = nil
	if leading {
		c.edits = edits{}
		c.deleted.expire(c.clock.Now())
	}
}

func values(byName map[Key]*route.Route) (routes []*route.Route) {
	for _, r := range byName {
		routes = append(routes, r)
	}
	return routes
}
