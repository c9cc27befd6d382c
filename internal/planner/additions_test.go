package planner_test

import (
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	guarded = "metadata: {labels: {router: private, note: n1}, " + whitelisted + "}, spec: {tls: {termination: edge, key: KEY}}"
	// allowlist is how describe shows the allowlist of guarded.
	allowlist = " " + whitelist + "=10.0.0.0/8"
	other     = "{hosts: [b.example.com], port: {number: 80, protocol: HTTP}}"
)

// routeOf returns the first Route that a world gets, patched.
func routeOf(t *testing.T, w world, patch string) *route.Route {
	return patched(t, planner.Plan(newCluster().gather(t, w)).Changes[0].After, patch)
}

func TestAdditionsOutliveTheRoute(t *testing.T) {
	frozen := "annotations: {route.openshift.io/reconcile-labels: 'false'}"
	run(t, map[string]testCase{
		"a deleted Route returns whole": {before: &world{}, edit: guarded, deleted: true, want: []string{created + " edge KEY note=n1,router=private" + allowlist}},
		"after a restart, but for its key": {
			before: &world{}, edit: guarded, remembered: true, want: []string{created + " edge note=n1,router=private" + allowlist, "CertificateLost"},
		},
		"a second Route for the host starts with them": {
			before: &world{}, edit: guarded, stillWanted: true, after: world{name: "app/second"},
			want: []string{created + " edge KEY note=n1,router=private" + allowlist},
		},
		"a path and headers return": {
			before: &world{}, edit: "spec: {path: /api, httpHeaders: {actions: {response: [{name: X}]}}}", remembered: true, want: []string{created + " /api headers"},
		},
		"a Gateway of the same namespace gets them": {
			before: &world{}, edit: guarded, longGone: true, after: world{name: "app/new"}, want: []string{created + " edge note=n1,router=private" + allowlist, "CertificateLost"},
		},
		"another team gets none, if none is a guard": {
			before: &world{}, edit: "metadata: {labels: {note: n1}}, spec: {tls: {termination: edge}}", longGone: true, after: world{name: "other/gw"}, want: []string{created},
		},
		"plain HTTP does not return to a Gateway that asks for TLS": {
			before: &world{}, edit: "spec: {tls: {termination: edge, insecureEdgeTerminationPolicy: Allow}}", longGone: true,
			after: world{metadata: terminated("edge"), annotationPolicy: "enabled: false"}, want: []string{created + " edge Redirect"},
		},
		"frozen labels return to their Gateway": {
			before: &world{metadata: "labels: {router: private}, " + frozen}, remembered: true, after: world{metadata: "labels: {router: public}, " + frozen},
			want: []string{created + " router=private @route.openshift.io/reconcile-labels=false"},
		},
		"and to no other":                {before: &world{metadata: "labels: {router: private}, " + frozen}, remembered: true, after: world{name: "app/new"}, want: []string{created}},
		"a host that is added gets none": {before: &world{}, edit: guarded, after: world{servers: http + ", " + other}, want: []string{created + " host=b.example.com"}},
		"edge returns with the plain server": {
			before: &world{servers: https}, edit: "metadata: {annotations: {maistra.io/suspended-termination: 'edge,Allow'}}", want: []string{updated + " edge Allow"},
		},
	})
}

func TestAGuardIsNeverLeftBehind(t *testing.T) {
	const (
		guards  = "metadata: {labels: {router: private}, " + whitelisted + "}"
		asking  = "labels: {router: private}, " + whitelisted
		dropped = "delete istio-system/ingress HostGone"
		named   = "{hosts: [a.example.com, b.example.com]}"
	)
	held, first := []string{"ExposureHeld"}, &world{routers: sharded}
	elsewhere := world{routers: sharded, candidates: []string{"app/own"}, unselected: []string{ingress}}
	with := func(w world, metadata, rules string) world {
		w.metadata, w.rules, w.routers = metadata, rules, sharded
		return w
	}
	renamed, rival := world{servers: other}, world{name: "other/gw"}
	run(t, map[string]testCase{
		"a rename":           {before: first, edit: guards, longGone: true, after: with(renamed, "", ""), want: held},
		"a path is a guard":  {before: first, edit: "spec: {path: /api}", longGone: true, after: renamed, want: held},
		"a note is none":     {before: first, edit: "metadata: {labels: {note: n1}}", after: with(renamed, "", ""), want: []string{created + " host=b.example.com", dropped}},
		"the same guards":    {before: first, edit: guards, after: with(renamed, asking, ""), want: []string{created + " host=b.example.com router=private" + allowlist, dropped}},
		"only some of them":  {before: first, edit: guards, longGone: true, after: with(renamed, whitelisted, ""), want: held},
		"a rule of its name": {before: first, edit: guards, longGone: true, after: with(renamed, "", named), want: []string{created + " host=b.example.com"}},
		"no wildcard rule":   {before: first, edit: guards, longGone: true, after: with(renamed, "", "{hosts: ['*.example.com']}"), want: held},

		"another team, while the Route lasts": {before: first, edit: guards, after: with(rival, "", ""), want: held},
		"and while it is remembered":          {before: first, edit: guards, longGone: true, after: with(rival, "", ""), want: held},
		"even on its own gateway": {
			before: first, edit: guards, longGone: true, after: world{name: "other/gw", routers: sharded, candidates: []string{"other/own"}}, want: held,
		},
		"a tenant's own namespace holds nobody else": {
			before: &world{candidates: []string{"app/own"}}, edit: guards, longGone: true, after: with(rival, "", ""), want: []string{created},
		},

		"a move keeps the old Route": {before: first, edit: guards, after: elsewhere, want: held},
		"until a rule has the guards": {
			before: first, edit: guards, after: with(elsewhere, "", "{hosts: ['*'], labels: {router: private}, allowlist: [10.0.0.0/8]}"),
			want: []string{updated + " router=private" + bothNames("10.0.0.0/8"), "create app/own:http2 router=private" + bothNames("10.0.0.0/8"), "delete istio-system/ingress Replacement"},
		},

		"a remembered open list":    {before: first, edit: "metadata: {" + open + "}", longGone: true, after: with(world{}, whitelisted, ""), want: held},
		"a remembered public label": {before: first, edit: "metadata: {labels: {router: public}}", longGone: true, after: with(world{}, asking, ""), want: held},
		"is dropped once a rule names the host": {
			before: first, edit: "metadata: {" + open + "}", longGone: true, after: with(world{}, whitelisted, named), want: []string{created + allowlist},
		},
		"but returns to the Gateway that never left": {
			before: first, edit: guards, remembered: true, after: with(world{}, open, ""), want: []string{created + " router=private" + allowlist, "KeyConflict"},
		},
	})

	c := testCase{before: first, edit: guards}.cluster(t)
	warning := c.expect(t, with(renamed, "", ""), dropped, "ExposureHeld").Warnings[0]
	if want := "- allowlist:\n  - 10.0.0.0/8\n  hosts:\n  - b.example.com\n  labels:\n    router: private\n"; warning.Rule != want || !warning.NoRoute {
		t.Errorf("got %+v, want the rule %q", warning, want)
	}
	if text := warning.String(); strings.Contains(text, "10.0.0.0") || strings.Contains(text, "private") {
		t.Errorf("the Event would show the guards: %s", text)
	}
}

func TestADamagedStoreHoldsANewRoute(t *testing.T) {
	c := newCluster()
	c.damaged = true
	c.expect(t, world{}, "StoreFailed")
	c.expect(t, world{rules: "{hosts: [a.example.com]}"}, created)
}

// beingRestored is a cluster whose store is damaged for its first reads.
type beingRestored struct {
	*cluster
	reads int
}

func (c *beingRestored) Damaged(_, _, _ string) bool {
	c.reads--
	return c.reads >= 0
}

func (c *beingRestored) Memories(host string) []route.Memory {
	if c.Damaged("", "", host) {
		return nil
	}
	return c.cluster.Memories(host)
}

func TestAStoreThatIsRestoredDuringAPlanOpensNoHost(t *testing.T) {
	w, made := world{routers: sharded}, 0
	c := testCase{before: &w, edit: "metadata: {labels: {router: private}}", remembered: true}.cluster(t)
	for reads := 0; reads < 20; reads++ {
		in := c.gather(t, w)
		in.Cluster = &beingRestored{c, reads}
		for _, change := range planner.Plan(in).Changes {
			if made++; change.After.Labels["router"] != "private" {
				t.Errorf("restored after %d reads, the Route has only %v", reads, change.After.Labels)
			}
		}
	}
	if made == 0 {
		t.Error("no plan made the Route")
	}
}

func TestAllOfAHostsRoutesAreGuardedAlike(t *testing.T) {
	const secure = "update istio-system/ingress:https passthrough"
	both := world{servers: http + ", " + https, routers: sharded}
	plainOf := func(c *cluster) *route.Route {
		return kube.Filter(c.all(), func(r *route.Route) bool { return route.SpecOf(r).TLS == nil })[0]
	}
	c := testCase{before: &both}.cluster(t)
	for _, step := range []struct{ patch, keys string }{
		{"metadata: {labels: {router: private}, " + whitelisted + "}", " router=private" + allowlist},
		{"metadata: {" + open + "}", " router=private " + whitelist + "=0.0.0.0/0"},
		{"metadata: {labels: {router: null}, annotations: {haproxy.router.openshift.io/ip_whitelist: null}}", ""},
	} {
		c.edit(t, plainOf(c), step.patch)
		// The edited Route goes on showing the edit until the other has followed.
		c.expect(t, both, secure+step.keys)
		c.expect(t, both, updated+" /"+step.keys)
		c.expect(t, both)
	}

	t.Run("a removed guard does not come back from a deleted twin", func(t *testing.T) {
		c := testCase{before: &both, edit: "metadata: {labels: {router: private}}"}.cluster(t)
		c.sync(t, both)
		plain := c.edit(t, plainOf(c), "metadata: {labels: {router: null}}")
		c.deleted = kube.Filter(c.all(), func(r *route.Route) bool { return r != plain })
		c.routes.Put(c.deleted[0].Key(), nil)
		c.expect(t, both, "create istio-system/ingress:https passthrough")
		c.expect(t, both, updated+" /")
	})
	t.Run("values that were set together stay", func(t *testing.T) {
		c := testCase{before: &both, edit: "metadata: {" + whitelisted + "}"}.cluster(t)
		c.edit(t, plainOf(c), "metadata: {"+open+"}")
		c.sync(t, both)
		c.expect(t, both, "KeyConflict")
	})
	t.Run("across the team's Gateways, unless they ask for different routers", func(t *testing.T) {
		first, second, private := world{routers: sharded}, world{name: "app/second", routers: sharded}, world{name: "app/third", routers: sharded, metadata: "labels: {router: private}"}
		c := newCluster()
		for _, w := range []world{first, second, private} {
			c.sync(t, w)
		}
		c.edit(t, c.all()[0], "metadata: {"+whitelisted+"}")
		c.expect(t, second, updated+allowlist)
		c.expect(t, private)

		// An administrator has put the first on the router that the third asks for.
		c.edit(t, c.all()[0], "metadata: {labels: {router: private}}")
		c.expect(t, private, updated+" router=private"+allowlist)
	})
}

func TestAHostPassesBetweenGateways(t *testing.T) {
	run(t, map[string]testCase{
		"in place": {
			before: &world{metadata: "labels: {team: a}"}, edit: guarded, after: world{name: "app/new", metadata: "labels: {tier: b}"},
			want: []string{updated + " edge KEY note=n1,router=private,tier=b" + allowlist},
		},
		"with both its Routes": {
			before: &world{servers: http + ", " + https}, after: world{name: "app/new", servers: http + ", " + https},
			want: []string{updated + " /", "update istio-system/ingress:https passthrough"},
		},
		"a duplicate that it left behind goes": {
			before: &world{}, copies: []string{"metadata: {name: app-gw-c2c2845f2d0a47ea, creationTimestamp: '2026-01-01T00:00:00Z'}"},
			want: []string{"delete istio-system/ingress Replacement"},
		},
		"a released Route does not": {before: &world{}, edit: "metadata: {labels: {maistra.io/generated-by: released}}", after: world{name: "app/new"}, want: []string{created}},
	})
}

// A creationTimestamp has whole seconds, so the names must not decide between two Routes that one script has caused.
func TestOfTwoRoutesOfTheSameAgeTheServingOneStays(t *testing.T) {
	const rejected = "status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed}]}]}"
	for _, heir := range []world{{name: "app/a"}, {name: "app/z"}} {
		for _, c := range []struct {
			oldStatus, newStatus string
			passes               bool
		}{{"", "", true}, {"", rejected, true}, {rejected, rejected, true}, {rejected, "", false}} {
			cl := newCluster()
			for _, r := range []*route.Route{routeOf(t, world{}, c.oldStatus), routeOf(t, heir, c.newStatus)} {
				cl.routes.Put(r.Key(), r)
			}
			in := cl.gather(t, heir)
			if passes := len(planner.Plan(in).TakenOver) == 1; passes != c.passes {
				t.Errorf("%s, %+v: the old Route passes: %t", heir.name, c, passes)
			}
		}
	}
}

func TestAHostWithBothSchemes(t *testing.T) {
	both, secure := world{servers: http + ", " + https}, "create istio-system/ingress:https passthrough"
	run(t, map[string]testCase{
		"gets two Routes": {after: both, want: []string{created + " /", secure}},
		"the second has the guards of the first": {
			before: &world{}, edit: "metadata: {labels: {router: private}, " + whitelisted + "}", after: both,
			want: []string{updated + " / router=private" + allowlist, secure + " router=private" + allowlist},
		},
		"a passthrough Route stays what it is": {before: &world{servers: https}, after: both, want: []string{created + " /"}},
		"edge has both schemes already":        {before: &world{}, edit: guarded, after: both},
		"a path keeps the rest closed":         {before: &world{}, edit: "spec: {path: /api}", after: both, want: []string{"ServerShadowed"}},
		"each Route goes with its server":      {before: &both, after: world{servers: https}, want: []string{"delete istio-system/ingress HostGone"}},
	})
}
