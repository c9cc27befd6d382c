package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// askInOneServer is askFor with all of hosts in one TLS server.
func (c hostCase) askInOneServer(hosts ...string) (gateway, route *unstructured.Unstructured) {
	c.Helper()
	manifest := cluster.GatewayYAML(c.app, c.name, "ingressgateway", "", "https://HOSTS")
	c.apply(strings.Replace(manifest, "HOSTS", strings.Join(hosts, "', '"), 1))
	c.settle()
	return cluster.Ref(cluster.Gateway, c.app, c.name), c.route(c.name, hosts[0])
}

// wildcardOf has a namespace ask for the wildcard that covers admin.<host>.
func (c hostCase) wildcardOf(namespace, metadata string) (gateway *unstructured.Unstructured, routesHost string) {
	c.Helper()
	c.apply(cluster.GatewayYAML(namespace, c.name+"-any", "ingressgateway", metadata, "*."+c.host))
	c.settle()
	return cluster.Ref(cluster.Gateway, namespace, c.name+"-any"), "wildcard." + c.host
}

func TestNoRouteIsMadeThatIsASideDoor(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"sibling-of-an-addition": func(c hostCase) {
			_, route := c.askInOneServer(c.host)
			c.add(route, privateMetadata)
			gateway, _ := c.askInOneServer(c.host, "www."+c.host)
			c.expectRefused(gateway, "www."+c.host, "SideDoor")

			// A server of its own has a route table of its own.
			c.askFor("", "https://"+c.host, "https://www."+c.host)
			c.expectRoutesOf("www."+c.host, gateway)
		},
		"sibling-of-a-rule": func(c hostCase) {
			c.declare(c.rule("allowlist: [" + office + "]"))
			gateway, route := c.askInOneServer(c.host, "www."+c.host)
			c.expectRefused(gateway, "www."+c.host, "SideDoor")
			c.expectAllowlist(route, office)

			c.declare("hosts: [" + c.host + ", www." + c.host + "], allowlist: [" + office + "]")
			c.expectProtection("www."+c.host, protection{Allowlist: office, Termination: "passthrough"})
		},
		"sibling-exists": func(c hostCase) {
			gateway, route := c.askInOneServer(c.host, "www."+c.host)
			c.add(route, privateMetadata)
			c.expectFinding("SideDoor", c.host)
			c.waitForCondition(gateway, "False SideDoor")
			c.afterGrace(func() {
				c.expectNoGap("www." + c.host)
				c.remove(c.route(c.name, "www."+c.host))
				c.expectRefused(gateway, "www."+c.host, "SideDoor")
			})
		},
		"own-wildcard": func(c hostCase) {
			c.askFor(privateRouter, "admin."+c.host)
			door, host := c.wildcardOf(c.app, "")
			c.expectRefused(door, host, "SideDoor")
			c.wildcardOf(c.app, privateRouter)
			c.expectProtection(host, protection{Router: "private"})
		},
		"wildcard-over-an-addition": func(c hostCase) {
			_, route := c.askFor("", "admin."+c.host)
			c.add(route, privateRouter)
			door, host := c.wildcardOf(c.other, "")
			c.expectRefused(door, host, "SideDoor")
			c.expectUntold(door, c.app, "admin.")

			c.add(route, "labels: {router: null}")
			c.waitForOnlyRoute(door, host)
		},
		"wildcard-over-a-rule": func(c hostCase) {
			c.declare("hosts: [admin." + c.host + "], " + privateRouter)
			c.askFor("", "admin."+c.host)
			door, host := c.wildcardOf(c.other, "")
			c.expectRefused(door, host, "SideDoor")
		},
		"wildcard-of-another-tenant": func(c hostCase) {
			guarded, _ := c.askFor(privateRouter, "admin."+c.host)
			door, host := c.wildcardOf(c.other, "")
			c.expectRoutesOf(host, door)
			c.expectFinding("SideDoor", "admin."+c.host)
			message := c.waitForCondition(guarded, "False SideDoor")
			equal(c, false, strings.Contains(message, c.other) || strings.Contains(message, door.GetName()))
		},
		// The router prefers the host's own Route, which has the allowlist.
		"wildcard-on-the-same-router": func(c hostCase) {
			guarded, _ := c.askFor(allowing(office), "admin."+c.host)
			wildcard, host := c.wildcardOf(c.app, "")
			c.expectRoutesOf(host, wildcard)
			c.expectNoReason(guarded, "SideDoor")
		},
		"hand-written-path": func(c hostCase) {
			gateway, _ := c.ask(allowing(office))
			theirs := c.handWritten(c.host, toGateway+", path: /api")
			c.expectFinding("SideDoor", c.host)
			c.waitForCondition(gateway, "False SideDoor")
			equal(c, theirs, c.get(theirs))

			c.add(theirs, allowing(office))
			c.waitForCondition(gateway, "False Pending")
		},
	})
}

// Each of these doors leads to every host of its ingress gateway, so each case has its own.
func TestTheDoorsPastEveryRouteAreReported(t *testing.T) {
	guardedOnOwnGateway := func(c hostCase, host string) *unstructured.Unstructured {
		c.Helper()
		c.ownGateway(c.edge)
		c.apply(cluster.GatewayYAML(c.app, c.name, c.name, allowing(office), host))
		c.settle()
		return cluster.Ref(cluster.Gateway, c.app, c.name)
	}
	exposedBy := func(spec string) func(hostCase) {
		return func(c hostCase) {
			guardedOnOwnGateway(c, c.host)
			c.edit(cluster.Ref(cluster.Service, c.edge, c.name), "spec: {"+spec+"}")
			c.expectFinding("SideDoor", c.host)
			c.contains(c.asController("", "", "explain", c.host).stdout, "SideDoor")
		}
	}
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"load-balancer": exposedBy("type: LoadBalancer"),
		"node-port":     exposedBy("type: NodePort"),
		"limited-load-balancer": func(c hostCase) {
			gateway := guardedOnOwnGateway(c, c.host)
			c.edit(cluster.Ref(cluster.Service, c.edge, c.name), "spec: {type: LoadBalancer, loadBalancerSourceRanges: ["+office+"]}")
			c.expectNoReason(gateway, "SideDoor")
			equal(c, false, strings.Contains(c.asController("", "", "explain", c.host).stdout, "SideDoor"))
		},
		"star": func(c hostCase) {
			gateway := guardedOnOwnGateway(c, "*")
			c.handWritten("status.example.com", fmt.Sprintf("to: {kind: Service, name: %s}, port: {targetPort: http2}", c.name))
			c.expectFinding("SideDoor", c.name)
			c.waitForCondition(gateway, "False SideDoor")
		},
	})
}
