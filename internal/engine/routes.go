package engine

import (
	"sync"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// standbyMemory is how long a replica that does not lead remembers a deleted Route. That covers a failover, in which the
// last leader may have missed both a guard and the deletion.
const standbyMemory = 5 * time.Minute

// Routes is what the engine knows of Routes. It has one lock, so that a reconcile sees it all at the same moment.
type Routes struct {
	clock clock.PassiveClock
	// ownerOf accepts nil.
	ownerOf func(*route.Route) (Key, bool)

	mu      sync.Mutex
	leading bool
	// deleted holds the deleted Routes that a reconcile has yet to see or to make again, as they were last seen.
	existing, deleted index
	deletedAt         map[Key]time.Time
	swept             time.Time
	// edited holds, by owner, the Routes that someone else has changed or deleted, as they were before.
	edited map[Key]map[Key]*route.Route
	// readers holds the owners whose last plan looked up a topic, and topics the same by owner.
	readers kube.MultiMap[route.Topic, Key]
	topics  kube.MultiMap[Key, route.Topic]
	// expected holds our writes that the watch has yet to show, and expecting their Routes by owner.
	expected  map[Key]expectation
	expecting kube.MultiMap[Key, Key]
	vacancies vacancies
}

// index finds Routes by name, by topic and by owner.
type index struct {
	route.Index
	byOwner kube.MultiMap[Key, *route.Route]
}

func newRoutes(ownerOf func(*route.Route) (Key, bool), clock clock.Clock) *Routes {
	return &Routes{
		clock: clock, deletedAt: map[Key]time.Time{}, edited: map[Key]map[Key]*route.Route{}, expected: map[Key]expectation{},
		vacancies: vacancies{recent: utilcache.NewExpiringWithClock(clock), due: map[Key]string{}},
		ownerOf: func(r *route.Route) (Key, bool) {
			if r == nil {
				return Key{}, false
			}
			return ownerOf(r)
		},
	}
}

// put stores now in x under name, or removes the Route if now is nil.
func (c *Routes) put(x *index, name Key, now *route.Route) {
	if owner, ok := c.ownerOf(x.Get(name)); ok {
		x.byOwner.Delete(owner, x.Get(name))
	}
	if owner, ok := c.ownerOf(now); ok {
		x.byOwner.Insert(owner, now)
	}
	x.Put(name, now)
}

func (c *Routes) ownersOf(routes ...*route.Route) (owners []Key) {
	for _, r := range routes {
		if owner, ok := c.ownerOf(r); ok {
			owners = append(owners, owner)
		}
	}
	return owners
}

func hostTopic(r *route.Route) route.Topic { return route.ForHost(route.HostOf(r)) }

// Get returns the Route that has a name, or nil.
func (c *Routes) Get(name Key) *route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.existing.Get(name)
}

// GetFor is Get for a plan. If there is such a Route, a change to it has reader planned again.
func (c *Routes) GetFor(name, reader Key) *route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.existing.Get(name)
	if r != nil {
		c.addReader(route.Named(name), reader)
	}
	return r
}

// Find returns the Routes that have a topic, and those of a host that have just been deleted. A change to any Route
// with that topic has reader planned again. Do not modify the lists.
func (c *Routes) Find(topic route.Topic, reader Key) (existing, deleted []*route.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	existing = c.existing.Find(topic)
	// The owner of a host's only Route hears of a second one as its rival, which spares most hosts an entry.
	if alone := len(existing) == 1 && topic == hostTopic(existing[0]) && slices.Contains(c.ownersOf(existing[0]), reader); !alone {
		c.addReader(topic, reader)
	}
	return existing, c.deletedFor(topic)
}

func (c *Routes) addReader(topic route.Topic, reader Key) {
	c.readers.Insert(topic, reader)
	c.topics.Insert(reader, topic)
}

// deletedFor returns the deleted Routes of a host, and none for any other topic.
func (c *Routes) deletedFor(topic route.Topic) []*route.Route {
	return kube.Filter(c.deleted.Find(topic), func(r *route.Route) bool { return hostTopic(r) == topic })
}

// Readers returns the owners whose last plan looked up any of topics.
func (c *Routes) Readers(topics ...route.Topic) (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range topics {
		owners = append(owners, c.readers.List(topic)...)
	}
	return owners
}

// Rivals returns the owners that have another Route for r's host, or that ask for it.
func (c *Routes) Rivals(r *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(c.otherOwners(r), c.readers.List(hostTopic(r))...)
}

// otherOwners returns the owners of the other Routes for r's host.
func (c *Routes) otherOwners(r *route.Route) []Key {
	return c.ownersOf(kube.Filter(c.existing.Find(hostTopic(r)), func(other *route.Route) bool { return other.Key() != r.Key() })...)
}

// takeDependents returns the owners whose plans depend on r, which may be nil. It forgets that they looked it up, since
// each is about to be planned again.
func (c *Routes) takeDependents(r *route.Route) (owners []Key) {
	if r == nil {
		return nil
	}
	for _, topic := range route.TopicsOf(r) {
		owners = append(owners, c.readers.Take(topic).UnsortedList()...)
	}
	return append(c.otherOwners(r), owners...)
}

// OwnedFrom returns, by owner, the Routes whose owners are in any of namespaces.
func (c *Routes) OwnedFrom(namespaces sets.Set[string]) map[Key][]*route.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	routes := map[Key][]*route.Route{}
	for _, owner := range c.existing.byOwner.Keys() {
		if namespaces.Has(owner.Namespace) {
			routes[owner] = c.existing.byOwner.List(owner)
		}
	}
	return routes
}

// Owners lists those that some Route names, or a deleted one that no reconcile has seen. One may appear twice.
func (c *Routes) Owners() []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(c.existing.byOwner.Keys(), c.deleted.byOwner.Keys()...)
}

// observe takes in an event, after which the Route is now, or nil. It returns the owners to reconcile.
func (c *Routes) observe(name Key, now *route.Route) []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.existing.Get(name)
	sameRoute := before != nil && now != nil && before.UID == now.UID
	if sameRoute && before.ResourceVersion == now.ResourceVersion {
		return nil // a relist repeats every Route, and its owner's plan is as good as it was
	}
	c.put(&c.existing, name, now)
	changed := !sameContent(before, now)
	affected := append(c.ownersOf(before, now), c.observeVacancies(before, now, changed)...)
	// A router's admission of a Route bears on no other.
	if changed || !sameRoute || route.IsHostClaimed(before) != route.IsHostClaimed(now) {
		affected = append(append(affected, c.takeDependents(before)...), c.takeDependents(now)...)
	}

	foreign := true
	if e, ok := c.expected[name]; ok {
		foreign = now == nil && e.action == route.Update
		affected = append(affected, e.owner)
		if e.metBy(now) {
			c.dropExpectation(name)
		}
	}
	if owner, owned := c.ownerOf(before); owned && foreign && changed && c.leading {
		c.noteEdit(owner, before)
	}
	c.observeDeleted(name, before, now)
	return affected
}

func (c *Routes) observeDeleted(name Key, before, now *route.Route) {
	was, wasOwned := c.ownerOf(before)
	owner, owned := c.ownerOf(now)
	if wasOwned && now == nil {
		c.put(&c.deleted, name, before)
		c.deletedAt[name] = c.clock.Now()
	} else if owned {
		c.forgetDeleted(name)
	}
	if c.leading {
		return // a leader learns from a reconcile that a deleted Route will not return
	}
	if owned && was.Namespace != owner.Namespace {
		// A team has been given the host. Other teams' deleted Routes are older, and so would take it back.
		for _, r := range c.deletedFor(hostTopic(now)) {
			if other, _ := c.ownerOf(r); r.Namespace == now.Namespace && other.Namespace != owner.Namespace {
				c.forgetDeleted(r.Key())
			}
		}
	}
	if c.clock.Since(c.swept) > time.Minute {
		c.expireDeleted()
	}
}

func (c *Routes) forgetDeleted(name Key) {
	c.put(&c.deleted, name, nil)
	delete(c.deletedAt, name)
}

func (c *Routes) expireDeleted() {
	c.swept = c.clock.Now()
	for name, at := range c.deletedAt {
		if c.swept.Sub(at) > standbyMemory {
			c.forgetDeleted(name)
		}
	}
}

func (c *Routes) noteEdit(owner Key, was *route.Route) {
	if c.edited[owner] == nil {
		c.edited[owner] = map[Key]*route.Route{}
	}
	c.edited[owner][was.Key()] = kube.Or(c.edited[owner][was.Key()], was)
}

// request returns what is known of an owner's Routes. It reports false if they do not yet show our own writes.
func (c *Routes) request(owner Key) (Request, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.expecting.List(owner) {
		if c.expected[name].expires.After(c.clock.Now()) {
			return Request{}, false
		}
		c.dropExpectation(name)
	}
	for topic := range c.topics.Take(owner) {
		c.readers.Delete(topic, owner)
	}
	request := Request{
		Owner: owner, Routes: c.existing.byOwner.List(owner), Deleted: c.deleted.byOwner.List(owner),
		Edited: maps.Values(c.edited[owner]), Vacated: map[Key]string{},
	}
	for _, r := range request.Routes {
		if gone, ok := c.vacancies.due[r.Key()]; ok {
			request.Vacated[r.Key()] = gone
		}
	}
	return request, true
}

// settle forgets the deletions and the edits that a reconcile has dealt with. It returns those edits, and the owners
// that were waiting for a deleted Route which will not return.
func (c *Routes) settle(request Request, planned []route.Change, returning ...Key) (edited map[Key]*route.Route, waiting []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := sets.New(returning...)
	for _, r := range request.Deleted {
		if !kept.Has(r.Key()) && c.deleted.Get(r.Key()) == r {
			c.forgetDeleted(r.Key())
			waiting = append(waiting, c.takeDependents(r)...)
		}
	}
	edited = c.edited[request.Owner]
	delete(c.edited, request.Owner)
	for _, change := range planned {
		to := targetOf(change)
		if was := edited[to.name]; was != nil && change.Before != nil && change.Before != c.existing.Get(to.name) && !to.status {
			c.noteEdit(request.Owner, was) // the Route has changed again since it was planned, so this is for the next reconcile
			delete(edited, to.name)
		}
	}
	return edited, waiting
}

func (c *Routes) setLeading(leading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leading = leading
	maps.Clear(c.edited)
	if leading {
		c.expireDeleted()
	}
}
