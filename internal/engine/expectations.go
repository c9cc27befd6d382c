package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/route"
)

// expectationTimeout is how long an owner waits for the watch to show its last write. The event can be lost in a relist.
const expectationTimeout = 10 * time.Second

// expectation is a write of ours that the watch has yet to show. Planning from a cache that lacks it would repeat it.
type expectation struct {
	owner  Key
	action route.Action
	// uid and version are those of the Route before the write, if there was one.
	uid     types.UID
	version string
	expires time.Time
}

// metBy reports whether an event, after which the Route is now, can be that of the expected write and not an earlier one.
func (e expectation) metBy(now *route.Route) bool {
	switch e.action {
	case route.Create:
		return now != nil && now.UID != e.uid
	case route.Delete:
		return now == nil || now.UID != e.uid || now.DeletionTimestamp != nil
	}
	return now == nil || now.ResourceVersion != e.version
}

// expect must be called before a write, as its event can overtake its response. base is the Route that the write starts
// from. If that is the one that was planned from, and it has since changed, expect reports false.
func (c *Routes) expect(owner Key, change route.Change, base *route.Route) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := change.Route().Key()
	cached := c.existing.Get(name)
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
	c.dropExpectation(name)
	c.expected[name] = e
	c.expecting.Insert(owner, name)
	return true
}

// unexpect follows a write that causes no event. If an earlier write of the same pass stored earlier, the watch may
// still have to show that one.
func (c *Routes) unexpect(name Key, earlier *route.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, expected := c.expected[name]
	if cached := c.existing.Get(name); expected && earlier != nil && cached != nil && cached.ResourceVersion != earlier.ResourceVersion {
		e.action, e.version = route.Update, cached.ResourceVersion
		c.expected[name] = e
	} else {
		c.dropExpectation(name)
	}
}

func (c *Routes) dropExpectation(name Key) {
	c.expecting.Delete(c.expected[name].owner, name)
	delete(c.expected, name)
}

// overdue returns the owners that have waited for the watch long enough.
func (c *Routes) overdue() (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.expected {
		if !e.expires.After(c.clock.Now()) {
			owners = append(owners, e.owner)
		}
	}
	return owners
}
