package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// expectationTimeout is how long an owner waits for the watch to show its last
// write. The event can be lost in a relist.
const expectationTimeout = 10 * time.Second

// expectations holds our writes that the watch has yet to show. Planning from a
// cache that lacks them would repeat them.
type expectations struct {
	byName  map[Key]expectation
	byOwner kube.MultiMap[Key, Key]
}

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

func (x *expectations) add(name Key, e expectation) {
	x.drop(name)
	x.byName[name] = e
	x.byOwner.Insert(e.owner, name)
}

func (x *expectations) drop(name Key) {
	x.byOwner.Delete(x.byName[name].owner, name)
	delete(x.byName, name)
}

// pending returns how long owner may still have to wait, and drops what has expired.
func (x *expectations) pending(owner Key, now time.Time) time.Duration {
	for name := range x.byOwner.Get(owner) {
		if left := x.byName[name].expires.Sub(now); left > 0 {
			return left
		}
		x.drop(name)
	}
	return 0
}

// overdue returns the owners that have waited for the watch long enough.
func (c *Routes) overdue() (owners []Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	for _, e := range c.expectations.byName {
		if !e.expires.After(now) {
			owners = append(owners, e.owner)
		}
	}
	return owners
}
