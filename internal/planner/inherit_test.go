package planner_test

import (
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/gateway"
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
	return patched(t, planner.Plan(w.input(t)).Changes[0].After, patch)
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
		"another tenant gets no key, and keeps its own labels": {
			before: &world{}, edit: guarded, after: world{name: "other/gw", metadata: "labels: {note: own}"},
			want: []string{created + " edge note=own,router=private" + allowlist, "CertificateLost"},
		},
		"and no label once the Route has gone": {
			before: &world{}, edit: guarded, remembered: true, after: world{name: "other/gw"}, want: []string{created + " edge" + allowlist, "CertificateLost"},
		},
		"nor what a tenant has brought along": {
			before: &world{}, edit: "metadata: {labels: {router: public}, annotations: {maistra.io/tenant-keys: router}}", stillWanted: true,
			after: world{name: "other/gw"}, want: []string{created},
		},
		"frozen labels return to their Gateway": {
			before: &world{metadata: "labels: {router: private}, " + frozen}, remembered: true, after: world{metadata: "labels: {router: public}, " + frozen},
			want: []string{created + " router=private @route.openshift.io/reconcile-labels=false"},
		},
		"and to no other": {before: &world{metadata: "labels: {router: private}, " + frozen}, remembered: true, after: world{name: "app/new"}, want: []string{created}},
		"a renamed host gets the guards and the termination": {
			before: &world{}, edit: guarded, after: world{servers: other, routers: sharded},
			want: []string{created + " host=b.example.com edge router=private" + allowlist, "delete istio-system/ingress HostGone", "CertificateLost"},
		},
		"an added one does not": {before: &world{}, edit: guarded, after: world{servers: http + ", " + other}, want: []string{created + " host=b.example.com"}},
		"edge returns with the plain server": {
			before: &world{servers: https}, edit: "metadata: {annotations: {maistra.io/suspended-termination: 'edge,Allow'}}", want: []string{updated + " edge Allow"},
		},
	})
}

// A tenant can forge a Route in its own namespace, and delete it or have it moved.
func TestATenantCannotShakeOffTheAllowlistOfAHost(t *testing.T) {
	tenant, victim := world{name: "other/gw"}, routeOf(t, world{}, guarded)
	open := "annotations: {haproxy.router.openshift.io/ip_allowlist: 0.0.0.0/0, maistra.io/tenant-keys: haproxy.router.openshift.io/ip_allowlist}"
	for name, forge := range map[string]func(*planner.Input){
		"by a deletion": func(in *planner.Input) {
			in.Deleted = []*route.Route{routeOf(t, tenant, "metadata: {namespace: other}")}
		},
		"by an allowlist that it has brought along": func(in *planner.Input) {
			earlier := planner.Peer{Route: routeOf(t, world{name: "other/earlier"}, "metadata: {"+open+"}")}
			in.Peers[route.HostOf(victim)] = append([]planner.Peer{earlier}, in.Peers[route.HostOf(victim)]...)
		},
	} {
		in := tenant.input(t)
		in.Peers = map[string][]planner.Peer{route.HostOf(victim): {{Route: victim}}}
		forge(&in)
		if got, want := writes(planner.Plan(in).Plan), created+" edge note=n1,router=private"+allowlist; len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

// A tenant can get any host's additions by claiming that host, and then rename it to one of someone else's.
func TestARenameLendsNothingToAnotherTenantsHost(t *testing.T) {
	reencrypt := "annotations: {route.openshift.io/termination: reencrypt}"
	for name, c := range map[string]struct {
		metadata, servers, edit string
	}{
		"guards and termination": {servers: http, edit: guarded},
		"a destination's CA":     {metadata: reencrypt, servers: https, edit: "spec: {tls: {destinationCACertificate: CA}}"},
	} {
		victim := world{metadata: c.metadata, servers: c.servers, routers: sharded, host: func(h *gateway.Host) { h.NoReencrypt = "" }}
		tenant, before := victim, victim
		tenant.name, before.name = "other/gw", "other/gw"
		before.servers = strings.Replace(c.servers, "a.example.com", "b.example.com", 1)
		own := routeOf(t, victim, "")

		// afterRename returns the victim's next Route, once the tenant's host has been renamed beside peers.
		afterRename := func(peers ...planner.Peer) *route.Route {
			in := tenant.input(t)
			in.Routes, in.Peers = []*route.Route{routeOf(t, before, c.edit)}, map[string][]planner.Peer{route.HostOf(own): peers}
			renamed := planner.Plan(in).Changes[0].After
			if route.AdditionsOn(renamed, route.CopiesOn(renamed, nil, nil)).IsZero() {
				t.Errorf("%s: the renamed host has lost them", name)
			}
			in = victim.input(t)
			in.Peers = map[string][]planner.Peer{route.HostOf(own): {{Route: renamed}}}
			return planner.Plan(in).Changes[0].After
		}
		if next := afterRename(planner.Peer{Route: own}); !route.AdditionsOn(next, route.CopiesOn(next, nil, nil)).IsZero() {
			t.Errorf("%s: another tenant's Route got %v, %v and %s", name, next.Labels, next.Annotations, next.Spec)
		}
		if next := afterRename(); route.AdditionsOn(next, route.CopiesOn(next, nil, nil)).IsZero() {
			t.Errorf("%s: a host that was free has lost them to a later tenant", name)
		}
	}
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
			in, old := heir.input(t), routeOf(t, world{}, c.oldStatus)
			in.Routes = []*route.Route{routeOf(t, heir, c.newStatus)}
			in.Peers = map[string][]planner.Peer{route.HostOf(old): {{Route: old, GivenUp: true}}}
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
