package e2e

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestAHostHasOneOwner(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"second-team": func(c hostCase) {
			owner, _ := c.ask(privateMetadata)
			claimant, _ := c.otherAsks("")
			c.expectRefused(claimant, c.host, "HostOwned", c.host)
			c.expectUntold(claimant, c.app, office, "private")
			c.afterGrace(func() {
				c.expectRoutesOf(c.host, owner)
				c.expectProtection(c.host, private)
			})
		},
		// The plain Route would have the path /, which a router admits beside the owner's.
		"both-schemes": func(c hostCase) {
			c.ask(privateMetadata)
			c.apply(cluster.GatewayYAML(c.other, c.name, "ingressgateway", privateRouter, c.host, "https://"+c.host))
			c.settle()
			c.expectRefused(cluster.Ref(cluster.Gateway, c.other, c.name), c.host, "HostOwned")
			c.expectProtection(c.host, private)
		},
		"another-router": func(c hostCase) {
			c.ask("")
			claimant, _ := c.otherAsks(privateRouter)
			c.expectRefused(claimant, c.host, "HostOwned")
		},
		"another-spelling": func(c hostCase) {
			c.ask(privateMetadata)
			claimant := c.otherGateway(c.name, "", "./Another-Spelling.Example.COM")
			c.settle()
			c.expectRefused(claimant, c.host, "HostOwned")
		},
		"other-hosts": func(c hostCase) {
			c.ask("")
			c.apply(cluster.GatewayYAML(c.other, c.name, "ingressgateway", "", c.host, "own."+c.host))
			c.settle()
			claimant := cluster.Ref(cluster.Gateway, c.other, c.name)
			c.expectRefused(claimant, c.host, "HostOwned")
			c.expectRoutesOf("own."+c.host, claimant)
		},
		"owners-route-deleted": func(c hostCase) {
			owner, route := c.ask(privateMetadata)
			c.otherAsks("")
			c.remove(route)
			c.expectRoutesOf(c.host, owner)
			c.expectProtection(c.host, private)
		},
		"hand-written": func(c hostCase) {
			theirs := c.handWritten(c.host, toGateway)
			gateway, _ := c.ask("")
			c.expectRefused(gateway, c.host, "HostOwned")
			c.remove(theirs)
			c.waitForOnlyRoute(gateway, c.host)
		},
		"hand-written-path": func(c hostCase) {
			c.handWritten(c.host, toGateway+", path: /api")
			gateway, _ := c.ask("")
			c.expectRoutesOf(c.host, gateway)
		},
		"hand-written-elsewhere": func(c hostCase) {
			c.handWritten(c.host, "to: {kind: Service, name: other}")
			gateway, _ := c.ask("")
			c.expectRoutesOf(c.host, gateway)
		},
		"non-owners-route": func(c hostCase) {
			owner, ownersRoute := c.ask("")
			c.must(c.Backdate(c.Context(), ownersRoute))
			c.declare(c.rule("owners: [" + c.app + ", " + c.other + "]"))
			second, route := c.otherAsks(privateMetadata)
			c.declare()
			c.waitForReason(second, "HostOwned")
			c.otherAsks("")
			c.expectNow(private, route)
			c.afterGrace(func() {
				c.expectNow(private, route)
				c.remove(route)
				c.expectRoutesOf(c.host, owner)
			})
		},
		"move-created-first": func(c hostCase) {
			old, route := c.ask("labels: {team: a}")
			before := c.get(route)
			moved, _ := c.otherAsks("labels: {tier: web}")
			c.delete(old)
			c.afterGrace(func() {
				c.expectSameRoute(moved, before)
				c.expectNoGap(c.host)
				c.waitForLabels(route, "tier=web")
			})
		},
		"move-deleted-first": func(c hostCase) {
			old, route := c.ask(privateMetadata)
			before := c.get(route)
			c.remove(old)
			moved, _ := c.otherAsks(privateMetadata)
			c.afterGrace(func() {
				c.expectSameRoute(moved, before)
				c.expectNoGap(c.host)
				c.expectProtection(c.host, private)
			})
		},
		"owner-returns": func(c hostCase) {
			owner, route := c.ask(privateMetadata)
			before := c.get(route)
			c.otherAsks("")
			c.remove(owner)
			c.ask(privateMetadata)
			c.afterGrace(func() {
				c.expectSameRoute(owner, before)
				c.expectProtection(c.host, private)
			})
		},
	})
}

func TestOfGatewaysThatAskAtOnceOneGetsTheHost(t *testing.T) {
	g := newGuarded(t)
	older := g.otherGateway("waited", "", "waited.example.com") // whose namespace sorts last
	time.Sleep(time.Second)                                     // a creationTimestamp has whole seconds
	younger, _ := g.gateway("waited", "", "waited.example.com")
	g.start("", "--workers=8")
	g.waitForOnlyRoute(older, "waited.example.com")
	g.expectRefused(younger, "waited.example.com", "HostOwned")

	hosts := map[string][]*unstructured.Unstructured{}
	for i := range 10 {
		name := fmt.Sprint("raced-", i)
		first, _ := g.gateway(name, "", name+".example.com")
		hosts[name+".example.com"] = []*unstructured.Unstructured{first, g.otherGateway(name, "", name+".example.com")}
	}
	for host, rivals := range hosts {
		g.eventually(func() error {
			if len(g.events(rivals[0], "HostOwned"))+len(g.events(rivals[1], "HostOwned")) == 0 || len(g.routesAt(host)) == 0 {
				return fmt.Errorf("%s has %d Routes, and should have one, and a Gateway with HostOwned", host, len(g.routesAt(host)))
			}
			return nil
		})
	}
	g.start("") // settle needs a single worker
	for host := range hosts {
		equal(t, 1, len(g.eventsAt(host)))
	}
}

// withGatewayAPI has the controller serve both kinds of Gateway.
func (g guarded) withGatewayAPI() guarded {
	g.controllers = []string{"gateway", "gateway-api"}
	for _, namespace := range []string{g.app, g.edge, g.other} {
		g.bind(namespace, "ClusterRole", "ior-gateway-api")
	}
	return g
}

// askByGatewayAPI is ask with a Gateway API Gateway, whose Route is in its own namespace.
func (c hostCase) askByGatewayAPI(namespace string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	name := c.name + "-api"
	gateway = c.apiGateway(namespace, name, managed, "{name: plain, protocol: HTTP, port: 80, hostname: "+c.host+"}")
	c.settle()
	return gateway, apiRoute(namespace, name, c.host)
}

func TestOwnersAndHoldsSpanBothKindsOfGateway(t *testing.T) {
	g := newGuarded(t).withGatewayAPI()
	g.start("")
	g.runCases(map[string]func(hostCase){
		"istio-first": func(c hostCase) {
			c.ask(privateMetadata)
			claimant, _ := c.askByGatewayAPI(c.edge)
			c.expectRefused(claimant, c.host, "HostOwned")
		},
		"gateway-api-first": func(c hostCase) {
			_, route := c.askByGatewayAPI(c.edge)
			c.waitForLabels(route, "")
			claimant, _ := c.ask("")
			c.expectRefused(claimant, c.host, "HostOwned")
		},
		"migration-created-first": func(c hostCase) {
			c.askPrivately()
			successor, route := c.askByGatewayAPI(c.app)
			c.expectRefused(successor, c.host, "ExposureHeld", "rule")
			c.declare(c.rule(privateRule))
			c.waitForLabels(route, "router=private")
			c.expectNow(private, route)
		},
		"migration-deleted-first": func(c hostCase) {
			old, _ := c.askPrivately()
			c.delete(old)
			c.afterGrace(func() {
				successor, _ := c.askByGatewayAPI(c.app)
				c.expectRefused(successor, c.host, "ExposureHeld", "rule")
			})
		},
	})
}
