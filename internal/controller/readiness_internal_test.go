package controller

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// stored returns an unchanged Route of Gateway app/gw. A verdict is a router's name, "=", and its Admitted status.
func stored(host, spec string, verdicts ...string) route.Change {
	var entries []string
	for _, verdict := range verdicts {
		router, status, _ := strings.Cut(verdict, "=")
		entries = append(entries, fmt.Sprintf(`{"routerName":%q,"conditions":[{"type":"Admitted","status":%q}]}`, router, status))
	}
	r := &route.Route{
		ObjectMeta: metav1.ObjectMeta{
			Name: host + spec, Labels: map[string]string{route.GatewayNamespaceLabel: "app", route.GatewayNameLabel: "gw"},
		},
		Spec: []byte("{" + spec + "}"), Status: []byte(`{"ingress":[` + strings.Join(entries, ",") + `]}`),
	}
	return route.Change{Action: route.Unchanged, Host: host, Before: r, After: r}
}

// sharded returns routers, of which those named private select no Route of these tests.
func sharded(t *testing.T, names ...string) *routers.Set {
	private, err := routers.Parse([]byte(`{"spec":{"routeSelector":{"matchLabels":{"private":"true"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	set := &routers.Set{Routers: map[string]routers.Router{}}
	for _, name := range names {
		set.Routers[name] = routers.Default()
		if name == "private" {
			set.Routers[name] = private
		}
	}
	return set
}

func TestReadiness(t *testing.T) {
	type changes = []route.Change
	type warnings = []route.Warning
	const served = "host a: routers=default tls=none"
	admitted := stored("a", "", "default=True")
	guarded := stored("a", `"tls":{"termination":"edge","insecureEdgeTerminationPolicy":"Redirect"}`, "z=True", "default=True")
	guarded.Before.Annotations = map[string]string{route.WhitelistAnnotation: "10.0.0.0/8"}
	anothers := stored("a", "", "default=True")
	anothers.Before.Labels[route.GatewayNameLabel] = "other"

	for name, c := range map[string]struct {
		hosts            string
		changes          changes
		routers          *routers.Set
		planned, written warnings
		// want is the reason, "..." if it is unsettled, and the message.
		want string
	}{
		"admitted": {hosts: "a", changes: changes{admitted}, want: "Admitted\n" + served},
		"guarded":  {hosts: "a", changes: changes{guarded}, want: "Admitted\nhost a: routers=default,z tls=edge http=Redirect allowlist"},
		"both schemes": {
			hosts: "a", changes: changes{stored("a", `"tls":{"termination":"passthrough"}`, "default=True"), admitted},
			want: "Admitted\n" + served + "\nhost a: routers=default tls=passthrough",
		},
		"as clients name them": {
			hosts: "app/*.B.c */*",
			changes: changes{
				stored("app/*.B.c", `"host":"wildcard.b.c","wildcardPolicy":"Subdomain"`, "w=True"), stored("*/*", `"host":"made.up"`, "w=True"),
			},
			want: "Admitted\nhost *.b.c: routers=w tls=none\nhost made.up: routers=w tls=none",
		},
		"a dropped host's Route in its grace": {hosts: "a", changes: changes{admitted, stored("b", "")}, want: "Admitted\n" + served},

		"no verdict yet": {hosts: "a", changes: changes{stored("a", "")}, want: "Pending...\nhost a: routers=none tls=none"},
		"one of two verdicts": {
			hosts: "a", changes: changes{admitted}, routers: sharded(t, "default", "second"), want: "Admitted...\n" + served,
		},
		"no Route yet":          {hosts: "a b", changes: changes{admitted}, want: "Pending...\n" + served + "\nhost b: route=none"},
		"one scheme to come":    {hosts: "a", changes: changes{admitted, {Action: route.Create, Host: "a"}}, want: "Pending...\n" + served},
		"yet to be handed over": {hosts: "a", changes: changes{anothers}, want: "Pending...\nhost a: route=none"},
		"it has left its router": {
			hosts: "b a", changes: changes{stored("a", "", "private=True")}, routers: sharded(t, "private"),
			want: "NoRouter\nhost b: route=none\nhost a: routers=none tls=none",
		},
		"rejected": {hosts: "a", changes: changes{stored("a", "", "default=False")}, want: "RouteNotAdmitted\nhost a: routers=none tls=none"},

		"the warning of a host that is not served comes first": {
			hosts: "a b", changes: changes{admitted},
			planned: warnings{{Reason: "KeyConflict", Host: "app/a", Message: "m"}, {Reason: "NameTaken", Host: "b", Message: "m", Remedy: "r"}},
			want: "NameTaken\nwarning NameTaken b: m\nremedy r\nwarning KeyConflict a: m\n" +
				served + " warnings=KeyConflict\nhost b: route=none warnings=NameTaken",
		},
		"another tenant's forged Route": {
			hosts: "a", changes: changes{admitted}, planned: warnings{{Reason: route.ReasonRouteIgnored, Message: "rival"}},
			want: "Admitted\n" + served,
		},
		"words that name another team": {
			planned: warnings{{Reason: route.ReasonBackendAmbiguous, Message: "rival", Remedy: "rival"}},
			written: warnings{{Reason: route.ReasonRefused, Message: "rival 1"}, {Reason: route.ReasonRefused, Message: "rival 2"}},
			want: "BackendAmbiguous\n" +
				"warning BackendAmbiguous: the Gateway has no Pod in its own or a trusted namespace\n" +
				"remedy start the ingress gateway, or ask the mesh's administrator to trust its namespace\n" +
				"warning RouteRefused: the API server did not take a write to a Route\n" +
				"remedy the Gateway's Events and the controller's log have the cause",
		},
	} {
		source := &gateway.Source{ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "gw"}}
		for _, host := range strings.Fields(c.hosts) {
			source.Hosts = append(source.Hosts, gateway.Host{Name: host})
		}
		r := judge(source, &route.Plan{Changes: c.changes, Warnings: c.planned}, append(c.written, c.planned...), c.routers)
		if r.unsettled {
			r.reason += "..."
		}
		if diff := cmp.Diff(c.want, r.reason+"\n"+r.String()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
