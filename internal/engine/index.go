package engine

import (
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// index finds Routes by topic and by owner.
type index struct {
	route.Index
	ownerOf func(*route.Route) (Key, bool)
	byOwner kube.MultiMap[Key, Key]
}

func (x *index) owner(r *route.Route) (Key, bool) {
	if r == nil {
		return Key{}, false
	}
	return x.ownerOf(r)
}

// put stores now under name, or removes the Route if now is nil.
func (x *index) put(name Key, now *route.Route) {
	if owner, ok := x.owner(x.Get(name)); ok {
		x.byOwner.Delete(owner, name)
	}
	if owner, ok := x.owner(now); ok {
		x.byOwner.Insert(owner, name)
	}
	x.Put(name, now)
}

// rivalsOf returns the owners of the other Routes for r's host.
func (x *index) rivalsOf(r *route.Route) (owners []Key) {
	for _, other := range x.Find(route.ForHost(route.HostOf(r))) {
		if owner, owned := x.owner(other); owned && other.Key() != r.Key() {
			owners = append(owners, owner)
		}
	}
	return owners
}

func (x *index) routesOf(owner Key) []*route.Route {
	var routes []*route.Route
	for name := range x.byOwner.Get(owner) {
		routes = append(routes, x.Get(name))
	}
	return routes
}

// readers remembers which topics each owner's last plan looked up.
type readers struct {
	byTopic kube.MultiMap[route.Topic, Key]
	byOwner map[Key][]route.Topic
}

func (r *readers) add(owner Key, topic route.Topic) {
	if !r.byTopic.Get(topic).Has(owner) {
		r.byTopic.Insert(topic, owner)
		r.byOwner[owner] = append(r.byOwner[owner], topic)
	}
}

func (r *readers) forget(owner Key) {
	for _, topic := range r.byOwner[owner] {
		r.byTopic.Delete(topic, owner)
	}
	delete(r.byOwner, owner)
}

// take returns the readers of topics, and forgets that they read them, since each is about to be planned again.
func (r *readers) take(topics []route.Topic) (owners []Key) {
	for _, topic := range topics {
		owners = append(owners, r.byTopic.Take(topic).UnsortedList()...)
	}
	return owners
}
