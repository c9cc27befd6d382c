package controller

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// meshOf returns the settings for the Gateways in a namespace.
func (c *Controller) meshOf(namespace string) planner.Mesh {
	if found := c.mesh.Found(); found != nil {
		return found.Settings(namespace)
	}
	return planner.Mesh{Policy: c.config.Policy, Trusted: c.config.Trusted, Revision: c.config.Revision}
}

// SetMeshes lets the control planes decide which namespaces are served, and how, in place of Config. Call it before
// Run, and at each change. It queues only the Gateways for which something has changed.
func (c *Controller) SetMeshes(now scope.Found) {
	c.listing.Lock()
	defer c.listing.Unlock()
	before := c.mesh.SetFound(now)
	if before == nil {
		return
	}
	owners := map[string][]key{}
	for _, name := range append(c.config.Kind.Gateways(), c.engine.Routes.Owners()...) {
		owners[name.Namespace] = append(owners[name.Namespace], name)
	}

	kept := sets.New[string]()
	for namespace, d := range c.departures.all() {
		if c.config.MemberRoll == nil && now.Keeps(namespace, d.roll) {
			kept.Insert(namespace)
		}
	}
	c.departures.cancel(kept)
	dropped := map[string]key{}
	for namespace := range owners {
		if roll := before.Roll(namespace); roll != nil && !now.Keeps(namespace, *roll) {
			dropped[namespace] = *roll
		}
	}
	c.beginDepartures(dropped, before.Settings)

	var unserved []string
	for namespace, names := range owners {
		if differs(before, now, namespace) {
			c.engine.EnqueueBacklog(names...)
		}
		_, departs := dropped[namespace]
		if !departs && before.State(namespace) == scope.Member && now.State(namespace) != scope.Member {
			unserved = append(unserved, namespace)
		}
	}
	if len(unserved) > 0 {
		c.engine.Log.Info("Namespaces are no longer in a mesh; their Routes stay as they are",
			"namespaces", sets.List(sets.New(unserved...)))
	}
}

// differs reports whether the Gateways in a namespace may have other plans now.
func differs(before, now scope.Found, namespace string) bool {
	old, settings := before.Settings(namespace), now.Settings(namespace)
	if before.State(namespace) != now.State(namespace) || old.Paused != settings.Paused || !old.Policy.Equal(settings.Policy) ||
		!old.Trusted.Equal(settings.Trusted) || !reflect.DeepEqual(old.Revision, settings.Revision) {
		return true
	}
	for trusted := range settings.Trusted {
		if before.State(trusted) != now.State(trusted) {
			return true
		}
	}
	return false
}
