package engine

import (
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// index finds Routes by name, by owner and by host.
type index struct {
	ownerOf func(*route.Route) (Key, bool)
	byName  map[Key]*route.Route
	byOwner kube.MultiMap[Key, Key]
	// byHost has only the Routes that are generated or rejected. Nearly every host has just one.
	byHost map[string][]*route.Route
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
	x.rehost(x.byName[name], now)
	x.byName[name] = now
	if now == nil {
		delete(x.byName, name)
	}
}

// rehost replaces old by now in byHost. It modifies no list, as a worker may be reading one.
func (x *index) rehost(old, now *route.Route) {
	if host := indexedHost(old); host != "" {
		var rest []*route.Route
		for _, r := range x.byHost[host] {
			if r != old {
				rest = append(rest, r)
			}
		}
		x.byHost[host] = rest
		if rest == nil {
			delete(x.byHost, host)
		}
	}
	if host := indexedHost(now); host != "" {
		x.byHost[host] = append([]*route.Route{now}, x.byHost[host]...)
	}
}

func indexedHost(r *route.Route) string {
	if r == nil || route.Generator(r) == "" && !route.IsHostClaimed(r) {
		return ""
	}
	return route.HostOf(r)
}

// rivalsOf returns the owners of the other Routes for r's host.
func (x *index) rivalsOf(r *route.Route) (owners []Key) {
	for _, other := range x.byHost[route.HostOf(r)] {
		if owner, owned := x.owner(other); owned && other.Key() != r.Key() {
			owners = append(owners, owner)
		}
	}
	return owners
}

func (x *index) routesOf(owner Key) []*route.Route {
	var routes []*route.Route
	for name := range x.byOwner.Get(owner) {
		routes = append(routes, x.byName[name])
	}
	return routes
}
