package planner_test

import (
	"testing"

	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	listRule     = "{hosts: [a.example.com], allowlist: [10.0.0.0/8]}"
	wildcardHTTP = "{hosts: ['*.example.com'], port: {number: 80, protocol: HTTP}}"
	secondTLS    = "create istio-system/ingress:https host=b.example.com passthrough"
	passthrough  = "create istio-system/ingress:https passthrough"
)

// withWildcards is sharded, with a default router that allows wildcards.
var withWildcards = map[string]string{"default": sharded["default"] + ", routeAdmission: {wildcardPolicy: WildcardsAllowed}", "private": sharded["private"]}

func tlsServer(hosts string) string {
	return "{hosts: [" + hosts + "], port: {number: 443, protocol: HTTPS}, tls: {mode: SIMPLE}}"
}

func TestNoSiblingOfAGuardedHostIsMade(t *testing.T) {
	siblings, guardedA := tlsServer("b.example.com, a.example.com"), passthrough+bothNames("10.0.0.0/8")
	run(t, map[string]testCase{
		"in its TLS server":    {after: world{servers: siblings, rules: listRule}, want: []string{guardedA, "SideDoor"}},
		"in a wildcard server": {after: world{servers: https + ", " + tlsServer("'*'"), rules: listRule}, want: []string{guardedA, "SideDoor"}},
		"if an addition guards it": {
			before: &world{servers: https}, edit: "metadata: {" + whitelisted + "}", after: world{servers: siblings}, want: []string{"SideDoor"},
		},
		"a server of its own is no door": {
			after: world{servers: https + ", " + tlsServer("b.example.com"), rules: listRule}, want: []string{guardedA, secondTLS},
		},
		"nor is a host that is guarded alike": {
			after: world{servers: siblings, rules: "{hosts: ['*'], allowlist: [10.0.0.0/8]}"}, want: []string{secondTLS + bothNames("10.0.0.0/8"), guardedA},
		},
		"nor one behind a server that passes TLS on": {
			after: world{servers: "{hosts: [a.example.com, b.example.com], port: {number: 443, protocol: TLS}, tls: {mode: PASSTHROUGH}}", rules: listRule},
			want:  []string{guardedA, secondTLS},
		},
		"one that exists stays": {
			before: &world{servers: siblings}, after: world{servers: siblings, rules: listRule},
			want: []string{"update istio-system/ingress:https passthrough" + bothNames("10.0.0.0/8"), "SideDoor"},
		},
		"but does not return": {before: &world{servers: siblings}, deleted: true, after: world{servers: siblings, rules: listRule}, want: []string{guardedA, "SideDoor"}},
	})
}

func TestNoWildcardOverAGuardedHostIsMade(t *testing.T) {
	const made, labelRule = created + " host=wildcard.example.com", "{hosts: [a.example.com], labels: {router: private}}"
	private := &world{metadata: "labels: {router: private}", routers: withWildcards}
	wildcard := func(name, rules string) world {
		return world{name: name, servers: wildcardHTTP, routers: withWildcards, rules: rules}
	}
	blocked, ownGateway := []string{"SideDoor"}, wildcard("other/gw", labelRule)
	ownGateway.candidates = []string{"other/own spec: {selector: {istio: null, app: own}}"}
	ownGateway.selector = "app: own"
	run(t, map[string]testCase{
		"by the same team":            {before: private, stillWanted: true, after: wildcard("app/any", ""), want: blocked},
		"before the host has a Route": {before: private, stillWanted: true, longGone: true, after: wildcard("app/any", ""), want: blocked},
		"by another, for a rule":      {before: private, stillWanted: true, after: wildcard("other/gw", labelRule), want: blocked},
		"before any Gateway has it":   {after: wildcard("other/gw", labelRule), want: blocked},
		"or for an addition":          {before: &world{}, edit: "metadata: {labels: {router: private}}", stillWanted: true, after: wildcard("other/gw", ""), want: blocked},

		"a tenant's own guards block no other": {before: private, stillWanted: true, after: wildcard("other/gw", ""), want: []string{made}},
		"a router prefers the host's own Route": {
			before: &world{metadata: whitelisted}, stillWanted: true, after: wildcard("app/any", ""), want: []string{made},
		},
		"another port is no door": {
			before: &world{metadata: private.metadata, servers: https}, stillWanted: true, after: wildcard("app/any", ""), want: []string{made},
		},
		"nor is another gateway": {before: private, stillWanted: true, after: ownGateway, want: []string{"create other/own:http2 host=wildcard.example.com"}},
	})

	t.Run("a forged Route hides no guard", func(t *testing.T) {
		c := testCase{before: &world{}, edit: "metadata: {labels: {router: private}}", stillWanted: true}.cluster(t)
		for _, name := range []string{"a", "b", "c", "d", "e", "f", "g", "h"} {
			forged := routeOf(t, world{}, "metadata: {namespace: other, name: "+name+"}")
			c.routes.Put(forged.Key(), forged)
			c.expect(t, wildcard("other/gw", ""), "SideDoor")
		}
	})
	t.Run("nor does a Gateway that may not have the host", func(t *testing.T) {
		c := newCluster()
		c.apply(t, world{name: "other/decoy", selector: "app: own"})
		c.expect(t, wildcard("other/gw", "{hosts: [a.example.com], owners: [app], labels: {router: private}}"), "SideDoor")
	})
	t.Run("a Gateway that is refused the host blocks no wildcard", func(t *testing.T) {
		// On the default router the host's own Route, with its allowlist, comes before the wildcard.
		c := testCase{before: &world{routers: withWildcards, rules: listRule}, stillWanted: true}.cluster(t)
		c.apply(t, world{name: "third/claimer"})
		c.expect(t, wildcard("other/gw", listRule), made)
	})
	t.Run("an edit does not make one a door", func(t *testing.T) {
		c, guardedToo := newCluster(), wildcard("other/gw", labelRule)
		guardedToo.metadata = "labels: {router: private}"
		c.expect(t, guardedToo, made+" router=private")
		c.expect(t, wildcard("other/gw", labelRule), "SideDoor")
	})
	for name, edit := range map[string]func(*world){
		"has no Pod, and its host is dropped": func(w *world) { w.idle, w.servers = []string{ingress}, tlsServer("b.example.org") },
		"is no longer selected":               func(w *world) { w.selector, w.unselected = "app: none", []string{ingress} },
		"has gone":                            func(*world) {},
	} {
		t.Run("nor while its Service "+name, func(t *testing.T) {
			c := testCase{before: &world{}, edit: "metadata: {labels: {router: private}}", stillWanted: true}.cluster(t)
			w := wildcard("other/gw", "")
			w.metadata, w.selector = "labels: {router: private}", "app: ingressgateway"
			c.expect(t, w, made+" router=private")
			w.metadata, w.candidates = "labels: {router: public}", []string{}
			edit(&w)
			in := c.gather(t, w)
			in.Grace = waiting{}
			for _, change := range planner.Plan(in).Changes {
				if router := change.Route().Labels["router"]; router != "private" {
					t.Errorf("the wildcard has router=%s", router)
				}
			}
		})
	}
}

func TestAGuardedHostIsToldOfItsDoors(t *testing.T) {
	const byHand = "metadata: {name: by-hand, labels: null, annotations: null, creationTimestamp: '2026-01-01T00:00:00Z'}, spec: "
	listed, star := &world{metadata: whitelisted}, &world{metadata: whitelisted, servers: "{hosts: ['*'], port: {number: 80}}"}
	private := &world{metadata: "labels: {router: private}", routers: withWildcards}
	door := []string{"SideDoor"}
	beside := func(w *world, spec string, want []string) testCase {
		return testCase{before: w, copies: []string{byHand + spec}, after: *w, want: want}
	}
	service := func(w world, spec string, want []string) testCase {
		w.candidates = []string{ingress, "istio-system/second spec: " + spec}
		return testCase{before: &w, after: w, want: want}
	}
	byOther := *listed
	byOther.candidates = []string{ingress, "istio-system/second"}
	run(t, map[string]testCase{
		"a Route for one path":            beside(listed, "{path: /api}", door),
		"by the port's number":            beside(listed, "{path: /api, port: {targetPort: 8080}}", door),
		"by no port":                      beside(listed, "{path: /api, port: null}", door),
		"by another Service":              beside(&byOther, "{path: /api, to: {name: second}}", door),
		"not to another port":             beside(listed, "{path: /api, port: {targetPort: https}}", nil),
		"not to other Pods":               beside(listed, "{path: /api, to: {name: solver}}", nil),
		"not for another host":            beside(listed, "{host: b.example.com}", nil),
		"a wildcard":                      beside(private, "{host: any.example.com, wildcardPolicy: Subdomain}", door),
		"a name under a guarded wildcard": beside(&world{metadata: whitelisted, servers: wildcardHTTP}, "{host: b.example.com, wildcardPolicy: None}", door),
		"any Route to a server for *":     beside(star, "{host: b.example.com}", door),

		"a NodePort":                service(*listed, "{type: NodePort}", door),
		"a LoadBalancer":            service(*private, "{type: LoadBalancer}", door),
		"even with a range for all": service(*listed, "{type: LoadBalancer, loadBalancerSourceRanges: [0.0.0.0/0]}", door),
		"not with source ranges":    service(*listed, "{type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]}", nil),
		"not for other ports":       service(*listed, "{type: NodePort, ports: [{name: status, port: 15021}]}", nil),
		"not for an open host":      service(world{metadata: "labels: {router: public}", routers: sharded}, "{type: NodePort}", nil),
	})

	t.Run("the Route of a server for *", func(t *testing.T) {
		c := newCluster()
		c.expect(t, world{name: "other/gw", servers: star.servers}, created+" host=")
		if warning := c.expect(t, *listed, created+allowlist, "SideDoor").Warnings[0]; warning.NoRoute || warning.Host != "a.example.com" || warning.Reason != route.ReasonSideDoor {
			t.Errorf("got %+v", warning)
		}
	})
}
