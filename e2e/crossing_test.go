package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func allowing(addresses string) string {
	return "annotations: {" + ipWhitelist + ": '" + addresses + "'}"
}

// leave gives the case's host a Route that someone patches, and then deletes its Gateway. It returns the Route.
func (c hostCase) leave(patch string) *unstructured.Unstructured {
	c.Helper()
	gateway, route := c.ask("")
	c.edit(route, patch)
	c.delete(gateway)
	return route
}

func TestNothingPassesToTheNextGateway(t *testing.T) {
	const (
		openToAll   = "metadata: {annotations: {" + ipWhitelist + ": 0.0.0.0/0}}"
		allowsPlain = "spec: {tls: {termination: edge, insecureEdgeTerminationPolicy: Allow}}"
		asksForEdge = "annotations: {route.openshift.io/termination: edge}"
	)
	type asker = func(hostCase, string) (gateway, route *unstructured.Unstructured)
	held := func(patch string, next asker, metadata string) func(hostCase) {
		return func(c hostCase) {
			c.leave(patch)
			c.afterGrace(func() {
				gateway, _ := next(c, metadata)
				c.expectRefused(gateway, c.host, "ExposureHeld", "rule")
			})
		}
	}
	redirects := func(next asker) func(hostCase) {
		return func(c hostCase) {
			c.leave(allowsPlain)
			c.afterGrace(func() {
				_, route := next(c, asksForEdge)
				equal(c, "http2 edge Redirect", c.tlsOf(route))
			})
		}
	}
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"open-list-same-team":   held(openToAll, hostCase.askAgain, allowing(office)),
		"open-list-other-team":  held(openToAll, hostCase.otherAsks, allowing(office)),
		"open-label-same-team":  held("metadata: {labels: {router: public}}", hostCase.askAgain, privateRouter),
		"path-other-team":       held("spec: {path: /public}", hostCase.otherAsks, ""),
		"plain-http-same-team":  redirects(hostCase.askAgain),
		"plain-http-other-team": redirects(hostCase.otherAsks),
		"taken-over": func(c hostCase) {
			old := c.leave("metadata: {" + privateMetadata + "}")
			taker, route := c.otherAsks("")
			c.afterGrace(func() {
				c.waitUntilGone(old) // a Route that another team asks for stays a little longer than its grace
				c.expectRefused(taker, c.host, "ExposureHeld", "rule")
				c.expectUntold(taker, c.app, office, "private")
				c.expectOutcome(c.asController("", "", "list", "--remembered"), 0, c.host, office)
				c.otherAsks(privateMetadata)
				c.expectNow(private, route)
				c.expectProtection(c.host, unprotected, private)
			})
		},
		"taken-to-own-gateway": func(c hostCase) {
			c.leave("metadata: {" + privateMetadata + "}")
			c.ownGateway(c.other)
			c.afterGrace(func() {
				c.apply(cluster.GatewayYAML(c.other, c.name, c.name, "", c.host))
				c.settle()
				taker := cluster.Ref(cluster.Gateway, c.other, c.name)
				c.expectRefused(taker, c.host, "ExposureHeld", "rule")
				c.expectUntold(taker, c.app, office, "private")

				// A rule that asks for no guard is an administrator's word that the host may be open.
				c.declare(c.rule(""))
				c.expectNow(unprotected, cluster.Ref(cluster.Route, c.other, cluster.RouteName(c.other, c.name, c.host)))
			})
		},
		// A tenant can read the Routes in its own namespace.
		"taken-by-way-of-the-shared-gateway": func(c hostCase) {
			c.leave("metadata: {" + privateMetadata + "}")
			c.ownGateway(c.other)
			taker, route := c.otherAsks("")
			c.afterGrace(func() {
				c.edit(taker, "spec: {selector: {istio: "+c.name+"}}")
				if shown, err := c.Get(c.Context(), cluster.Ref(cluster.Route, c.other, route.GetName())); err == nil {
					c.Fatalf("the tenant's namespace has a Route with %+v", protectionOf(shown))
				}
				c.expectRefused(taker, c.host, "ExposureHeld", "rule")
				c.expectUntold(taker, c.app, office, "private")
			})
		},
		"no-guard-other-team": func(c hostCase) {
			c.leave("{metadata: {labels: {audited: 'yes'}, annotations: {haproxy.router.openshift.io/timeout: 5m}}," +
				" spec: {tls: {termination: edge, " + certificateAndKey + "}}}")
			taker, _ := c.otherAsks("")
			c.afterGrace(func() {
				route := c.waitForOnlyRoute(taker, c.host)
				equal(c, "", cluster.Labels(route))
				equal(c, nil, c.annotationsOf(route))
				c.expectNow(unprotected, route)
			})
		},
		"path-and-headers-return": func(c hostCase) {
			gateway, route := c.ask("")
			c.edit(route, "spec: {path: /public, httpHeaders: {actions: {response: [{name: X-Frame-Options, action: {type: Set, set: {value: DENY}}}]}}}")
			before := c.get(route).Object["spec"]
			c.remove(route)
			equal(c, before, c.get(route).Object["spec"])
			c.delete(gateway)
			c.afterGrace(func() {
				_, next := c.askAgain("")
				equal(c, before, c.get(next).Object["spec"])
			})
		},
	})
}

func TestNothingPassesToAnotherHostOrNamespace(t *testing.T) {
	// Either Route may be the older one.
	rename := func(first, second string) func(hostCase) {
		return func(c hostCase) {
			c.askFor("", first+c.host)
			c.must(c.Backdate(c.Context(), c.route(c.name, first+c.host)))
			c.askFor("", first+c.host, second+c.host)
			c.add(c.route(c.name, "admin."+c.host), privateMetadata)
			www, admin := "www.new."+c.host, "admin.new."+c.host
			gateway, _ := c.askFor("", www, admin)
			c.expectRefused(gateway, admin, "ExposureHeld", "rule")
			c.expectRefused(gateway, www, "ExposureHeld", "rule")
			c.afterGrace(func() {
				c.expectRoutesOf(admin)
				c.expectOutcome(c.asController("", "", "explain", admin), 1, "ExposureHeld", "router: private", office)
				c.declare("hosts: ['*.new." + c.host + "'], labels: {audited: 'yes'}")
				c.expectRoutesOf(admin)
				c.declare("hosts: ["+admin+"], "+privateRule, "hosts: ["+www+"]")
				c.expectProtection(admin, private)
				c.expectProtection(www, unprotected)
			})
		}
	}
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"rename-older-www":   rename("www.", "admin."),
		"rename-older-admin": rename("admin.", "www."),
		"rename-open-label": func(c hostCase) {
			_, route := c.ask("")
			c.add(route, "labels: {router: public}")
			gateway, _ := c.askFor("", "new."+c.host)
			c.expectRefused(gateway, "new."+c.host, "ExposureHeld")
		},
		"rename-with-own-guards": func(c hostCase) {
			c.askPrivately()
			c.askFor(privateMetadata, "new."+c.host)
			c.expectProtection("new."+c.host, private)
		},
		"rename-without-guards": func(c hostCase) {
			_, route := c.ask("")
			c.add(route, "labels: {audited: 'yes'}")
			_, renamed := c.askFor("", "new."+c.host)
			equal(c, "", cluster.Labels(c.get(renamed)))
		},
		"rename-in-two-edits": func(c hostCase) {
			_, route := c.askFor("", c.host, "www."+c.host)
			c.add(route, privateMetadata)
			_, www := c.askFor("", "www."+c.host)
			c.afterGrace(func() {
				gateway, _ := c.askFor("", "www."+c.host, "new."+c.host)
				c.expectRefused(gateway, "new."+c.host, "ExposureHeld", "rule")
				// The hold is not on the host that the Gateway had all along.
				c.remove(www)
				c.expectRoutesOf("www."+c.host, gateway)
			})
		},
		"only-added": func(c hostCase) {
			c.askPrivately()
			c.askFor("", c.host, "new."+c.host)
			c.expectProtection("new."+c.host, unprotected)
		},
		"move-to-own-gateway": func(c hostCase) {
			gateway, route := c.askPrivately()
			c.ownGateway(c.app)
			c.edit(gateway, "spec: {selector: {istio: "+c.name+"}}")
			c.expectRoutesOf(c.host, gateway)
			c.expectNow(private, route)
			c.waitForReason(gateway, "ExposureHeld", "rule")
			c.afterGrace(func() {
				c.expectRoutesOf(c.host, gateway)
				c.expectNow(private, route)
				c.declare(c.rule(privateRule))
				c.expectNow(private, cluster.Ref(cluster.Route, c.app, route.GetName()))
				c.waitUntilGone(route)
			})
		},
		"return-on-own-gateway": func(c hostCase) {
			c.leave("metadata: {" + privateMetadata + "}")
			c.ownGateway(c.app)
			c.afterGrace(func() {
				c.apply(cluster.GatewayYAML(c.app, c.name, c.name, "", c.host))
				c.settle()
				c.expectRefused(cluster.Ref(cluster.Gateway, c.app, c.name), c.host, "ExposureHeld", "rule")
			})
		},
	})
}

func TestAllOfAHostsRoutesAreGuardedAlike(t *testing.T) {
	const unguard = "labels: {router: null}, annotations: {" + ipWhitelist + ": null, " + ipAllowlist + ": null}"
	alike := func(c hostCase, first, second *unstructured.Unstructured) {
		c.Helper()
		c.add(first, privateMetadata)
		c.expectNow(private, first, second)
		c.add(first, allowing("10.1.0.0/16"))
		c.expectNow(protection{Router: "private", Allowlist: "10.1.0.0/16"}, first, second)
		c.add(first, unguard)
		c.expectNow(unprotected, first, second)
	}
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"two-gateways": func(c hostCase) {
			_, first := c.ask("")
			_, second := c.askAgain("")
			alike(c, first, second)
			alike(c, second, first)
		},
		"two-owners": func(c hostCase) {
			c.declare(c.rule("owners: [" + c.app + ", " + c.other + "]"))
			_, first := c.ask("")
			_, second := c.otherAsks("")
			alike(c, first, second)
		},
		"two-schemes": func(c hostCase) {
			c.askFor("", c.host, "https://"+c.host)
			routes := c.ourRoutesAt(c.host)
			equal(c, 2, len(routes))
			c.add(routes[0], privateMetadata)
			for _, route := range c.ourRoutesAt(c.host) {
				equal(c, "private "+office, protectionOf(route).Router+" "+protectionOf(route).Allowlist)
			}
		},
		"second-starts-guarded": func(c hostCase) {
			c.askPrivately()
			_, second := c.askAgain("")
			c.expectNow(private, second)
			c.expectProtection(c.host, unprotected, private)
		},
		"guarded-twin-deleted": func(c hostCase) {
			gateway, _ := c.askPrivately()
			_, second := c.askAgain("")
			c.must(c.Backdate(c.Context(), second)) // of two Routes for a host, the older one stays
			c.delete(gateway)
			c.afterGrace(func() {
				c.expectNow(private, second)
				c.expectProtection(c.host, unprotected, private)
			})
		},
		"different-routers": func(c hostCase) {
			_, inside := c.ask(privateRouter)
			_, outside := c.askAgain("labels: {router: public}")
			c.add(outside, allowing("192.0.2.0/24"))
			c.expectNow(protection{Router: "private"}, inside)
		},
		"removed-before-the-twin-goes": func(c hostCase) {
			_, survivor := c.askPrivately()
			c.must(c.Backdate(c.Context(), survivor)) // of two Routes for a host, the older one stays
			twin, twinsRoute := c.askAgain("")
			c.remove(twin)
			c.add(survivor, unguard)
			c.afterGrace(func() {
				c.remove(survivor)
				c.expectNow(unprotected, survivor)
				c.askAgain("")
				c.expectNow(unprotected, survivor, twinsRoute)
			})
		},
		"removed-after-the-twin-goes": func(c hostCase) {
			_, survivor := c.askPrivately()
			c.must(c.Backdate(c.Context(), survivor)) // of two Routes for a host, the older one stays
			twin, twinsRoute := c.askAgain("")
			c.delete(twin)
			c.afterGrace(func() {
				c.add(survivor, unguard)
				c.expectNow(unprotected, survivor)
				c.remove(survivor)
				c.expectNow(unprotected, survivor)
				c.askAgain("")
				c.expectNow(unprotected, survivor, twinsRoute)
			})
		},
	})
}

// Taking a guard off a live Route opens its host for a reload of the router, however soon another is put there.
func TestAGuardIsHandedOverWithoutBeingRemoved(t *testing.T) {
	narrower := protection{Router: "private", Allowlist: "10.1.0.0/16"}
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"overwritten": func(c hostCase) {
			_, route := c.askPrivately()
			gateway, _ := c.ask(allowing(narrower.Allowlist))
			advice := strings.ToLower(cluster.Field(c.waitForReason(gateway, "KeyConflict"), "message"))
			if strings.Contains(advice, "remove it from the route") || !strings.Contains(advice, "rule") {
				c.Fatalf("the advice should be to overwrite the value or to declare a rule: %s", advice)
			}
			c.add(route, allowing(narrower.Allowlist))
			c.expectProtection(c.host, unprotected, private, narrower)
			c.waitForCondition(gateway, "False Pending")
		},
		"declared": func(c hostCase) {
			gateway, _ := c.askPrivately()
			c.declare(c.rule(privateRule))
			// The rule has the keys now, so they follow it.
			c.declare(c.rule(privateRouter + ", allowlist: [" + narrower.Allowlist + "]"))
			c.expectProtection(c.host, unprotected, private, narrower)
			c.expectNoReason(gateway, "KeyConflict")
		},
	})
}
