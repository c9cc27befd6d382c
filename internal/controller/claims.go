package controller

import (
	"sync"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// claims keeps two workers from giving one free host to two teams at the same moment, when the cache shows neither
// the other's Route. A claim lasts until its Gateway's next reconcile, which waits for the cache to show the write.
type claims struct {
	mu        sync.Mutex
	byHost    kube.MultiMap[claimedHost, claimant]
	byGateway map[claimant][]claimedHost
}

type claimedHost struct{ namespace, host string }

type claimant struct {
	generator string
	gateway   key
}

// replace gives a Gateway the hosts of routes in place of its earlier claims. If another team has claimed any of
// them, it gives none and reports false.
func (c *claims) replace(by claimant, routes []*route.Route) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(by)
	var hosts []claimedHost
	for _, r := range routes {
		host := claimedHost{namespace: r.Namespace, host: route.HostOf(r)}
		for other := range c.byHost.Get(host) {
			if other.gateway.Namespace != by.gateway.Namespace {
				return false
			}
		}
		hosts = append(hosts, host)
	}
	if c.byGateway == nil {
		c.byGateway = map[claimant][]claimedHost{}
	}
	for _, host := range hosts {
		c.byHost.Insert(host, by)
		c.byGateway[by] = append(c.byGateway[by], host)
	}
	return true
}

// release ends a controller's term.
func (c *claims) release(generator string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for by := range c.byGateway {
		if by.generator == generator {
			c.drop(by)
		}
	}
}

func (c *claims) drop(by claimant) {
	for _, host := range c.byGateway[by] {
		c.byHost.Delete(host, by)
	}
	delete(c.byGateway, by)
}

// claim reports whether the hosts of routes are still free, and then holds them for a Gateway.
func (c *Controller) claim(name key, routes []*route.Route) bool {
	free := c.claims.replace(claimant{c.kind().Generator, name}, routes)
	for _, r := range routes {
		// Another's claim may have come and gone since the plan was made.
		existing, _ := c.engine.Routes.Find(route.ForHost(route.HostOf(r)), name)
		for _, other := range existing {
			team := other.Labels[route.GatewayNamespaceLabel]
			whole := route.Generator(other) != "" && len(other.OwnerReferences) == 0 && route.LimitingPath(route.SpecOf(other)) == ""
			free = free && (other.Namespace != r.Namespace || !whole || team == "" || team == name.Namespace)
		}
	}
	return free
}

// askedHosts holds the hosts that Gateways ask for on shared ingress gateways, whether or not they have Routes.
type askedHosts struct {
	mu    sync.Mutex
	index gateway.HostIndex
}

func (a *askedHosts) put(name key, now *gateway.Source) []route.Topic {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.index.Put(name, now)
}

func (a *askedHosts) find(topic route.Topic) []*gateway.Source {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.index.Find(topic)
}
