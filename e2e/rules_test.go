package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// nobody is the allowlist of a Route that admits no address.
const nobody = "0.0.0.0/32"

func TestARuleGuardsItsHosts(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	g.runCases(map[string]func(hostCase){
		"from-the-start": func(c hostCase) {
			c.declare(c.rule(privateRule))
			_, route := c.ask("annotations: {maistra.io/exclude-labels: router, maistra.io/exclude-annotations: '*'}")
			c.expectAllowlist(route, office)
			c.remove(route)
			c.expectProtection(c.host, private)
		},
		"edit-is-undone": func(c hostCase) {
			c.declare(c.rule(privateRule))
			_, route := c.ask("")
			for _, metadata := range []string{
				"labels: {router: public}", "labels: {router: null}", allowing("0.0.0.0/0"), "annotations: {" + ipAllowlist + ": null}",
			} {
				c.add(route, metadata)
				c.expectNow(private, route)
				c.expectAllowlist(route, office)
			}
		},
		"frozen-labels": func(c hostCase) {
			c.ask("annotations: {route.openshift.io/reconcile-labels: 'false'}")
			c.declare(c.rule(privateRule))
			c.expectProtection(c.host, unprotected, private)
		},
		"both-lists": func(c hostCase) {
			c.declare(c.rule("allowlist: [" + office + "]"))
			for _, lists := range [][2]string{{"10.1.0.0/16 192.0.2.0/24", "10.1.0.0/16"}, {"0.0.0.0/0", office}, {"192.0.2.0/24", nobody}} {
				_, route := c.ask(allowing(lists[0]))
				c.expectAllowlist(route, lists[1])
			}
		},
		"first-match": func(c hostCase) {
			c.declare(c.rule("labels: {tier: first}"), "hosts: [open."+c.host+"], allowlist: []",
				"hosts: ["+c.host+", '*."+strings.ToUpper(c.host)+"'], labels: {tier: last, router: private}, allowlist: ["+office+"]")
			_, route := c.askFor("", c.host, "open."+c.host, "a.b."+c.host, "not"+c.host)
			equal(c, "router=private,tier=first", cluster.Labels(c.get(route)))
			c.expectProtection(c.host, private)
			c.expectProtection("a.b."+c.host, private)
			c.expectProtection("open."+c.host, protection{Router: "private"})
			c.expectProtection("not"+c.host, unprotected)
		},
		"by-namespace": func(c hostCase) {
			c.declare("namespaces: ['*-other'], hosts: ['*."+c.host+"'], allowlist: ["+office+"]", "namespaces: ['"+c.app+"-*'], "+privateRouter)
			defer c.declare()
			c.apply(cluster.GatewayYAML(c.other, c.name, "ingressgateway", "", c.host, "a."+c.host))
			// Its server is for TLS, so that it answers for no other case's host.
			c.otherGateway("generated", "", "https://*")
			c.askFor("", "b."+c.host)
			c.expectProtection(c.host, protection{Router: "private"})
			c.expectProtection("a."+c.host, private)
			c.expectProtection("b."+c.host, unprotected)
			c.expectNow(protection{Router: "private", Termination: "passthrough"}, cluster.Ref(cluster.Route, c.edge, cluster.RouteName(c.other, "generated", "*")))
		},
		"wildcard-host": func(c hostCase) {
			c.declare("hosts: ['*." + c.host + "'], " + privateRule)
			_, route := c.askFor("", "*."+c.host)
			c.expectNow(private, route)
		},
		"gateway-differs": func(c hostCase) {
			c.declare(c.rule(privateRule))
			gateway, _ := c.ask("labels: {router: public}")
			c.expectProtection(c.host, private)
			c.waitForReason(gateway, "KeyConflict", "router")
		},
		"addition-differs": func(c hostCase) {
			gateway, _ := c.askPrivately()
			c.declare(c.rule("labels: {router: partners}, allowlist: [192.0.2.0/24]"))
			c.expectProtection(c.host, unprotected, private)
			c.waitForReason(gateway, "KeyConflict")
		},
		"rule-goes": func(c hostCase) {
			c.declare(c.rule("labels: {router: private, tier: web}, allowlist: [" + office + "]"))
			gateway, route := c.ask("")
			c.declare()
			c.waitForReason(gateway, "ExposureHeld")
			equal(c, "router=private", cluster.Labels(c.get(route)))
			c.remove(route)
			c.expectProtection(c.host, private)
			c.add(route, "labels: {router: null}, annotations: {"+ipWhitelist+": null, "+ipAllowlist+": null}")
			c.expectNow(unprotected, route)
			c.waitForCondition(gateway, "False Pending")
		},
		"rule-goes-and-leaves-a-copy": func(c hostCase) {
			c.declare(c.rule(privateRule))
			gateway, _ := c.ask(privateMetadata)
			c.declare()
			c.expectNoReason(gateway, "ExposureHeld")
			c.expectProtection(c.host, private)
			c.ask("")
			c.expectProtection(c.host, private, unprotected)
		},
		"rule-goes-and-the-gateway-differs": func(c hostCase) {
			c.declare(c.rule(privateRule))
			gateway, _ := c.ask("labels: {router: public}, " + allowing("0.0.0.0/0"))
			c.declare()
			c.expectProtection(c.host, private)
			c.waitForReason(gateway, "ExposureHeld")
		},
		"origins": func(c hostCase) {
			c.declare("hosts: [rule." + c.host + "], " + privateRule)
			c.gateway(c.name+"-2", privateMetadata, "copy."+c.host)
			_, route := c.askFor("", "addition."+c.host, "rule."+c.host)
			c.add(route, privateMetadata)
			o := c.asController("", "", "list", "-o", "json")
			var listing struct{ Routes []map[string]any }
			c.must(json.Unmarshal([]byte(o.stdout), &listing))
			rows := map[any]string{}
			for _, row := range listing.Routes {
				text, err := json.Marshal(row)
				c.must(err)
				rows[row["host"]] = string(text)
			}
			for prefix, origin := range map[string]string{"rule.": `:"rule"`, "copy.": `:"gateway"`, "addition.": `:"added"`} {
				c.contains(rows[prefix+c.host], origin)
			}
		},
	})
}

func TestNoRouteIsMadeThatBreaksARule(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	onlyPrivate := "routers: [" + g.private + "]"
	g.runCases(map[string]func(hostCase){
		"misspelt-label": func(c hostCase) {
			c.declare(c.rule(onlyPrivate))
			gateway, _ := c.ask("labels: {router: prv}")
			c.expectRefused(gateway, c.host, "RuleBroken", c.host)
			c.ask(privateRouter)
			c.expectProtection(c.host, protection{Router: "private"})
		},
		"edit-is-not-applied": func(c hostCase) {
			c.declare(c.rule(onlyPrivate))
			gateway, _ := c.ask(privateRouter)
			c.ask("labels: {router: public}")
			c.waitForReason(gateway, "RuleBroken")
			c.ask("")
			c.expectProtection(c.host, protection{Router: "private"})
		},
		"owners": func(c hostCase) {
			c.declare(c.rule("owners: [" + c.other + "]"))
			first, _ := c.ask("")
			c.expectRefused(first, c.host, "RuleBroken")
			owner, _ := c.otherAsks("")
			c.expectRoutesOf(c.host, owner)
			c.declare(c.rule("owners: [" + c.other + ", " + c.app + "]"))
			c.expectRoutesOf(c.host, owner, first)
			c.expectNoReason(owner, "HostOwned")
		},
		"no-owners": func(c hostCase) {
			c.declare(c.rule("owners: []"))
			gateway, _ := c.ask("")
			c.expectRefused(gateway, c.host, "RuleBroken")
		},
		"existing-route": func(c hostCase) {
			gateway, route := c.askFor("", c.host, "owned."+c.host)
			c.declare(c.rule(onlyPrivate), "hosts: [owned."+c.host+"], owners: []")
			c.waitForCondition(gateway, "False RuleBroken")
			c.afterGrace(func() {
				for host, route := range map[string]*unstructured.Unstructured{c.host: route, "owned." + c.host: c.route(c.name, "owned."+c.host)} {
					c.expectNoGap(host)
					c.remove(route)
					c.expectRefused(gateway, host, "RuleBroken")
				}
			})
		},
		"hand-written": func(c hostCase) {
			c.apply(cluster.ServiceYAML(c.edge, c.name, "ingressgateway"))
			defer c.delete(cluster.Ref(cluster.Service, c.edge, c.name))
			theirs := c.handWritten(c.host, "to: {kind: Service, name: "+c.name+"}, port: {targetPort: http2}")
			c.declare(c.rule(onlyPrivate + ", " + privateRule))
			equal(c, theirs, c.get(theirs))
			c.contains(c.asController("", "", "explain", c.host).stdout, "RuleBroken")
			c.expectFinding("RuleBroken", c.edge+"/"+c.name)
		},
		"router-changes": func(c hostCase) {
			router := c.app + "-spare"
			c.declare(c.rule("routers: [" + c.private + ", " + c.public + "]"))
			spare := c.setRouter(router, "routeSelector: {matchLabels: {spare: 'true'}}")
			gateway, _ := c.ask("labels: {spare: 'true'}")
			c.waitForReason(gateway, "RuleBroken")
			c.delete(spare)
			c.waitForOnlyRoute(gateway, c.host)
		},
	})
}

// expectFinding checks that `ior plan --check` fails, with a finding of a type that names a host or a Route.
func (f *fixture) expectFinding(kind, subject string) {
	f.Helper()
	o := f.asController("", "", "plan", "--check", "-o", "json")
	var p struct{ Findings []map[string]any }
	f.must(json.Unmarshal([]byte(o.stdout), &p))
	for _, finding := range p.Findings {
		if finding["type"] == kind && strings.Contains(fmt.Sprint(finding), subject) {
			f.expectOutcome(o, 1)
			return
		}
	}
	f.Fatalf("exit %d, and no finding %s about %s in %v", o.code, kind, subject, p.Findings)
}

func TestARuleThatNamesRoutersNeedsThemRead(t *testing.T) {
	g := newGuarded(t)
	g.revokeRouters()
	g.apply(cluster.HostRulesYAML(g.app, "hosts: [web.example.com], routers: ["+g.private+"], "+privateRule))
	web, _ := g.gateway("web", "", "web.example.com")
	g.start("")
	g.settle()
	g.expectRefused(web, "web.example.com", "RuleBroken")
	g.grantRouters()
	g.waitForOnlyRoute(web, "web.example.com")
	g.expectProtection("web.example.com", private)
}

func TestNoRouteIsWrittenWithoutValidRules(t *testing.T) {
	g := newGuarded(t)
	rules := cluster.Ref(cluster.ConfigMap, g.app, cluster.HostRules)
	const valid = "hosts: ['*.example.com'], " + privateRule
	g.apply(cluster.HostRulesYAML(g.app, valid))
	first, firstRoute := g.gateway("first", "", "first.example.com")

	t.Log("a process that cannot tell whether there are rules waits")
	g.setIntercept(failing("configmaps"))
	g.ior = g.launch("")
	g.stopAtEnd(g.ior)
	g.must(g.ior.WaitForLog(t.Context(), "injected fault", 3))
	g.expectRoutesOf("first.example.com")
	g.setIntercept(nil)
	g.waitForOnlyRoute(first, "first.example.com")
	g.expectProtection("first.example.com", private)

	t.Log("the last valid rules stay")
	for mistake, rule := range map[string]string{
		"alowlist": "hosts: ['*'], alowlist: []", "office": "hosts: ['*'], allowlist: [office]", "a b": "hosts: ['*'], labels: {'a b': c}",
	} {
		g.apply(cluster.HostRulesYAML(g.app, rule))
		g.waitForReason(rules, "InvalidPolicy", mistake)
	}
	g.gateway("second", "", "second.example.com")
	g.expectProtection("second.example.com", private)

	t.Log("a process that has seen no valid rules writes no Route")
	g.must(g.ior.Stop())
	g.apply(cluster.HostRulesYAML(g.app, "hosts: ['*'], unheard: of"))
	g.label(first, "team: a")
	third, _ := g.gateway("third", "", "third.example.com")
	g.ior = g.launch("")
	g.stopAtEnd(g.ior)
	g.waitForReason(rules, "InvalidPolicy", "unheard")
	g.waitForStatus(g.ior, "/healthz", http.StatusOK)
	equal(t, "router=private", cluster.Labels(g.get(firstRoute)))
	g.apply(cluster.HostRulesYAML(g.app, valid))
	g.waitForOnlyRoute(third, "third.example.com")
	g.waitForLabels(firstRoute, "router=private,team=a")
	g.expectProtection("third.example.com", private)

	t.Log("deleting the ConfigMap opens no host")
	g.delete(rules)
	g.waitForReason(first, "ExposureHeld")
	g.start("")
	for _, name := range []string{"first", "second", "third"} {
		g.expectProtection(name+".example.com", private)
	}
}

func TestExportedRulesRebuildTheCluster(t *testing.T) {
	g := newGuarded(t)
	g.start("")
	want := map[string]protection{
		"added": private, "away": private, "declared": {Allowlist: "192.0.2.0/24"}, "mixed": private, "open": unprotected,
	}
	g.apply(cluster.HostRulesYAML(g.app, "hosts: [declared.example.com], allowlist: [192.0.2.0/24]"))
	routes := map[string]*unstructured.Unstructured{}
	for name := range want {
		_, routes[name] = g.gateway(name, map[string]string{"mixed": privateRouter}[name], name+".example.com")
	}
	g.add(routes["added"], privateMetadata)
	g.add(routes["away"], privateMetadata)
	g.add(routes["mixed"], allowing(office))
	g.waitUntilStored("away.example.com")
	g.must(g.ior.Stop())
	g.delete(routes["away"]) // which leaves its guards in the store alone

	exported := g.asController("", "", "export", "--host-rules")
	g.expectOutcome(exported, 0, "namespace: "+g.app)
	g.kubectl(exported.stdout, "apply", "-f", "-")
	expectSameGuards := func() {
		t.Helper()
		g.start("")
		g.settle()
		for name, route := range routes {
			g.expectNow(want[name], route)
		}
	}
	expectSameGuards()
	g.expectProtection("added.example.com", unprotected, private)

	t.Log("only the Gateways and the rules are left")
	g.must(g.ior.Stop())
	g.kubectl("", "delete", "routes", "--all", "-n", g.edge)
	g.kubectl("", "delete", "configmaps", "-n", g.app, "-l", storeLabel)
	expectSameGuards()

	g.edit(routes["open"], "spec: {path: /public}")
	g.expectOutcome(g.asController("", "", "export", "--host-rules"), 1, "open.example.com")
}

func TestIstiodFollowsTheRulesBesideIt(t *testing.T) {
	f := newIstiodFixture(t)
	other := f.app + "-other"
	f.grant(other)
	f.setMembers(f.edge, f.app, other)
	host := f.app + ".example.com"
	f.apply(cluster.HostRulesYAML(f.edge, "hosts: ["+host+"], owners: ["+f.app+"], "+privateRule))
	// A member's ConfigMap of that name is no source of rules.
	f.apply(cluster.HostRulesYAML(other, "hosts: ['*'], owners: ["+other+"]"))
	f.apply(cluster.GatewayYAML(other, "web", "ingressgateway", "", host))
	web, route := f.gateway("web", "", host)
	f.istiod("")
	equal(t, private, protectionOf(f.waitForField(route, "kind", "Route")))
	f.waitForReason(cluster.Ref(cluster.Gateway, other, "web"), "RuleBroken")
	f.waitForOnlyRoute(web, host)

	f.apply(cluster.HostRulesYAML(f.edge, "hosts: ["+host+"], labels: {router: partners}, allowlist: ["+office+"]"))
	f.waitForLabels(route, "router=partners")
	f.waitForReason(cluster.Ref(cluster.Gateway, other, "web"), "HostOwned")

	f.apply(cluster.HostRulesYAML(f.edge, "hosts: ["+host+"], lables: {router: public}"))
	f.waitForReason(cluster.Ref(cluster.ConfigMap, f.edge, cluster.HostRules), "InvalidPolicy", "lables")
	f.delete(route)
	equal(t, protection{Router: "partners", Allowlist: office}, protectionOf(f.waitForOnlyRoute(web, host)))
}
