package e2e

import (
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The shared ingress gateway is outside istio-system, and at first nothing says that its namespace is trusted.
func TestAForgedRouteNeitherLendsALabelNorBlocksARepair(t *testing.T) {
	t.Parallel()
	for name, labels := range map[string]string{"lends": "router: public", "blocks": "maistra.io/generated-by: released"} {
		t.Run(name, func(t *testing.T) {
			const host = "web.example.com"
			g := newGuarded(t)
			trust := "--gateway-namespaces=" + g.edge
			g.scope = []string{"--namespaces=" + strings.Join([]string{g.app, g.edge, g.other}, ",")}
			tenant := g.newTenant(g.other)
			web, route := g.gateway("web", "", host)
			forged := cluster.Ref(cluster.Route, g.other, route.GetName())
			tenant.apply(forgedYAML(g.other, web, host, "", "to: {kind: Service, name: a}"))
			tenant.label(forged, labels)
			forged = g.get(forged)

			g.start("")
			g.waitForReason(web, "BackendAmbiguous", "--gateway-namespaces", g.edge)
			equal(t, nil, g.routesAt(host))

			g.start("", trust)
			g.delete(g.waitForLabels(route, ""))
			g.waitForLabels(route, "")
			g.expectProtection(host, unprotected)
			equal(t, forged, g.get(forged))
		})
	}
}

func TestARouteUnderAnotherNameIsAdoptedOnlyForItsHost(t *testing.T) {
	g := newGuarded(t)
	web := cluster.Ref(cluster.Gateway, g.app, "web")
	for name, host := range map[string]string{"matches": "matches.example.com", "differs": "elsewhere.example.com"} {
		manifest := forgedYAML(g.edge, web, name+".example.com", "", "to: {kind: Service, name: istio-ingressgateway}")
		manifest = strings.Replace(manifest, g.route("web", name+".example.com").GetName(), name, 1)
		g.apply(strings.Replace(manifest, "spec: {host: "+name+".example.com", "spec: {host: "+host, 1))
	}
	differs := g.get(cluster.Ref(cluster.Route, g.edge, "differs"))
	g.gateway("web", "labels: {team: a}", "matches.example.com", "differs.example.com")
	g.start("")
	g.expectWrites("update matches", "create "+g.route("web", "differs.example.com").GetName())
	equal(t, differs, g.get(differs))
}
