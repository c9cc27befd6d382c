package e2e

import (
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func TestWithholdingAGuardNeverWeakensAHost(t *testing.T) {
	const metadata = "labels: {router: private, team: a}, annotations: {" + ipWhitelist + ": 10.0.0.0/8, "
	held := protection{Router: "private", Allowlist: "10.0.0.0/8"}
	t.Parallel()
	for name, test := range map[string]struct{ policy, annotation, guard string }{
		"include":             {policy: "copyLabels: {include: [team]}", guard: "router"},
		"disabled":            {policy: "copyLabels: {enabled: false}", guard: "router"},
		"allowlist":           {policy: "copyAnnotations: {exclude: ['haproxy.router.openshift.io/ip_*']}", guard: ipWhitelist},
		"exclude-labels":      {policy: "{}", annotation: "maistra.io/exclude-labels: '*'", guard: "router"},
		"exclude-annotations": {policy: "{}", annotation: "maistra.io/exclude-annotations: '*'", guard: ipWhitelist},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			web, route := g.gateway("web", metadata+"}", "web.example.com")
			g.start("")
			g.waitForLabels(route, "router=private,team=a")

			// The barrier cannot pass a policy that withholds its label, so this part waits on Events and Routes.
			g.must(g.ior.Stop())
			g.gateway("web", metadata+test.annotation+"}", "web.example.com", "new.example.com")
			g.start("", g.policyFlag(test.policy))
			g.waitForReason(web, "ExposureHeld", test.guard, route.GetName())
			g.waitForReason(web, "ExposureHeld", "new.example.com")
			g.must(g.ior.Stop())
			g.delete(route)
			g.start("", g.policyFlag(test.policy))
			g.waitForOnlyRoute(web, "web.example.com")

			g.must(g.ior.Stop())
			equal(t, nil, g.routesAt("new.example.com"))
			g.gateway("web", metadata+"}", "web.example.com")
			g.start("")
			g.expectProtection("web.example.com", held)
			g.expectProtection("new.example.com")
		})
	}
}

func TestOnlyRemovingAGuardEndsItsHold(t *testing.T) {
	g := newGuarded(t)
	// No other test's router selects by this label, and only one of this test's.
	key := g.app + "-private"
	policy, selector := "{exclude: ["+key+", team]}", "routeSelector: {matchExpressions: [{key: "+key+", operator: DoesNotExist}]}"
	router := g.setRouter(g.public, selector)
	first, firstRoute := g.gateway("first", "labels: {"+key+": 'yes', team: a}", "first.example.com")
	_, secondRoute := g.gateway("second", "labels: {"+key+": 'yes', team: a}", "second.example.com")
	g.start("")
	g.expect("create", firstRoute, secondRoute)
	g.start(policy)
	g.waitForReason(first, "ExposureHeld", key)
	g.settle()

	g.delete(router)
	g.settle()
	g.start(policy)
	g.settle()
	g.setRouter(g.public, selector)
	g.settle()
	equal(t, "yes", g.get(firstRoute).GetLabels()[key])
	equal(t, "yes", g.get(secondRoute).GetLabels()[key])

	g.label(first, key+": null")
	g.label(secondRoute, key+": null")
	g.settle()
	equal(t, "", g.get(firstRoute).GetLabels()[key])
	equal(t, "", g.get(secondRoute).GetLabels()[key])
}

func TestARouterThatDoesNotParseEndsNoHold(t *testing.T) {
	g := guardedIn(newShardedAlone(t))
	key := g.app + "-private"
	web, route := g.gateway("web", "labels: {"+key+": 'yes'}", "web.example.com")
	g.start("")
	g.expect("create", route)
	g.must(g.ior.Stop())

	router := g.setRouter(g.public, "routeSelector: {matchExpressions: [{key: "+key+", operator: Lacks}]}")
	defer g.delete(router)
	g.gateway("web", "labels: {"+key+": 'yes'}", "web.example.com", "new.example.com")
	g.start("{exclude: [" + key + "]}")
	g.settle()
	equal(t, key+"=yes", cluster.Labels(g.get(route)))
	equal(t, nil, g.routesAt("new.example.com"))
	g.waitForReason(web, "ExposureHeld", key)
}

func TestWithoutTheRightToReadRoutersEveryLabelIsAGuard(t *testing.T) {
	g := newGuarded(t)
	g.revokeRouters()
	web, route := g.gateway("web", "labels: {cost: '1', app.kubernetes.io/instance: book}", "web.example.com")
	g.start("{exclude: [cost]}")
	g.expectNoWrite()
	g.waitForReason(web, "ExposureHeld", "cost", "ingresscontrollers", "--routers=false")

	g.start("{exclude: [cost]}", "--routers=false")
	g.waitForLabels(route, "")
}
