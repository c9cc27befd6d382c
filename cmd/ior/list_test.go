package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
	"github.com/maistra/ior-labelsync/internal/route"
)

// rows returns the lines of a table, with single spaces.
func rows(r result) (lines []string) {
	for _, line := range strings.Split(strings.TrimSpace(r.stdout), "\n") {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestList(t *testing.T) {
	hidden := serversYAML("shop/web", private+", "+allowlist("10.0.0.0/8 192.0.2.7"), "redirect", "https")
	const forged = "labels: {maistra.io/generated-by: ior, maistra.io/gateway-namespace: shop, maistra.io/gateway-name: web}"
	// The Route is as it is now, though its Gateway is about to open it.
	input := twoRouters + serversYAML("shop/web", "", "http") + stored(t, hidden) +
		ingressYAML("blog/web", "", "blog.example.com") + gatewayYAML("new/web", "", "new.example.com") +
		ior(gatewayYAML("git/web", "", "git.example.com"), "export", "-f", "-").stdout +
		routeYAML("other/forged", forged+", "+allowlist("10.0.0.1,10.0.0.2"), "host: a.example.com, path: /api, tls: {termination: edge, key: SECRET}") +
		routeYAML("other/rival", private, "host: "+shopHost) +
		routeYAML("other/all", "", `host: "wildcard.\e[2J.com", wildcardPolicy: Subdomain`)

	r := ior(input, "list", "-f", "-")
	r.expect(t, 0)
	equal(t, []string{
		"HOST SOURCE ROUTERS TLS ALLOWLIST STATE",
		`*.\x1b[2J.com Route other/all none none none RouteNotAdmitted`,
		"a.example.com/api Route other/forged default edge none (invalid) Admitted",
		"blog.example.com Ingress blog/web default none none Planned",
		"git.example.com Gateway git/web (released) default none none Admitted",
		"new.example.com Gateway new/web default none none Planned",
		"shop.example.com Gateway shop/web private passthrough/Redirect 10.0.0.0/8 +1 Admitted",
		"shop.example.com Route other/rival none none none HostAlreadyClaimed",
	}, rows(r))
	equal(t, []string{
		"HOST SOURCE ROUTERS TLS ALLOWLIST STATE ROUTE SERVICE GUARDS ADMITTED",
		"shop.example.com Gateway shop/web private passthrough/Redirect 10.0.0.0/8,192.0.2.7 Admitted istio-system/shop-web-951623a26f8b3388 istio-ingressgateway allowlist(gateway),router=private(gateway) none",
		"shop.example.com Route other/rival none none none HostAlreadyClaimed other/rival web router=private(added) none",
	}, rows(ior(input, "list", "-f", "-", "--router", "private", "-o", "wide")))
	equal(t, 4, len(rows(ior(input, "list", "-f", "-", "--namespaces", "other"))))

	r = ior(input, "list", "-f", "-", "-o", "json")
	r.lacks(t, "SECRET", "\x1b")
	var listing report.Listing
	if err := json.Unmarshal([]byte(r.stdout), &listing); err != nil {
		t.Fatal(err)
	}
	equal(t, report.Listed{
		Host: "a.example.com", Path: "/api", Namespace: "other", Name: "forged", Service: "web", TLS: "edge", AllowlistIgnored: true,
		Routers: []string{"default"}, Admission: map[string]string{"default": "Admitted"}, State: "Admitted",
		Guards: []route.Guard{{Key: route.PathKey, Value: "/api", Origin: route.Added}},
	}, listing.Routes[1])

	ior("", "list", "-f", "../../testdata/urls/ingress-class.yaml").expect(t, 0, "Ingress repo/repo would get no Route")
	ior(input, "list", "-f", "-", "--router", "pubic").expect(t, 2, "there are: default, private")
	ior(input, "list", "-f", "-", "--router=").expect(t, 2, "--router is empty")
	ior(input, "list", "-f", "-", "-o", "yaml").expect(t, 2, "choose table, wide or json")
}

func TestListReadsADumpOfRoutes(t *testing.T) {
	admitted := func(router string) string {
		return "{routerName: " + router + ", conditions: [{type: Admitted, status: 'True'}]}"
	}
	dump := stored(t, gatewayYAML("shop/web", private, shopHost)) + "status: {ingress: [" + admitted("default") + ", " + admitted("private") + "]}\n"
	equal(t, "shop.example.com Gateway shop/web default,private none none Admitted", rows(ior(dump, "list", "-f", "-"))[1])
	// The routers show that one entry is stale.
	equal(t, "shop.example.com Gateway shop/web private none none Admitted", rows(ior(dump+twoRouters, "list", "-f", "-"))[1])
	equal(t, "a Route shop/r none none none NoRouter",
		rows(ior(routeYAML("shop/r", "", "host: a")+routerYAML("default", "routeSelector: {matchLabels: {a: b}}"), "list", "-f", "-"))[1])
}

func TestTheReferenceShowsARealList(t *testing.T) {
	r := ior("", "list", "-f", "../../testdata/explain")
	if !strings.Contains(readFile(t, "docs/plan.md"), "$ ior list -f testdata/explain\n"+r.stdout+"```") {
		t.Errorf("docs/plan.md should show:\n%s", r.stdout)
	}
}

func TestListSaysWhereEachGuardComesFrom(t *testing.T) {
	web := twoRouters + routerYAML("zoned", "routeSelector: {matchLabels: {zone: a}}") + gatewayYAML("shop/web", private, shopHost)
	rule := rulesYAML("hosts: [" + shopHost + "], allowlist: [10.0.0.0/8]")
	const admitted = "conditions: [{type: Admitted, status: 'True', lastTransitionTime: '2024-05-06T07:08:09Z'}]"
	dump := strings.Replace(stored(t, web+rule), "  labels:\n", "  labels:\n    zone: b\n    team: a\n", 1) +
		"status: {ingress: [{routerName: default, " + admitted + "}, {routerName: private, " + admitted + "}]}\n"
	ior(web+rule+dump, "list", "-f", "-", "-o", "wide").
		expect(t, 0, " allowlist(rule),router=private(gateway),zone=b(added)  private=2024-05-06T07:08:09Z\n")
	ior(web+rule+dump, "list", "-f", "-", "-o", "json").expect(t, 0, `"private": "2024-05-06T07:08:09Z"`, `"origin": "rule"`)
	// Once its rule has gone, a guard is only on the Route.
	ior(web+dump, "list", "-f", "-", "-o", "wide").expect(t, 0, "allowlist(added)")
	ior(web+rule, "plan", "-f", "-").expect(t, 0, "from a host rule")
}

// storeOfShop returns a ConfigMap of the store, with an entry for shopHost whose Route has just gone.
func storeOfShop(t *testing.T) (manifest, gone string) {
	gone = time.Now().UTC().Format(time.RFC3339)
	return "---\n" + strings.Replace(readFile(t, "testdata/released/store-2.yaml"), "2026-01-01T00:00:00Z", gone, 1), gone
}

func TestListShowsWhatIsRemembered(t *testing.T) {
	store, gone := storeOfShop(t)
	store += twoRouters
	equal(t, []string{
		"HOST GATEWAY ROUTE GONE GUARDS",
		"shop.example.com shop/web istio-system/shop-web-951623a26f8b3388 " + gone + " allowlist=10.0.0.0/8,router=private,spec.path=/api",
	}, rows(ior(store, "list", "--remembered", "-f", "-")))
	ior(store, "list", "--remembered", "-f", "-", "-o", "json").expect(t, 0, `"termination": "reencrypt"`, gone)
	equal(t, 1, len(rows(ior(strings.Replace(store, `"gone": "`+gone+`",`, "", 1), "list", "--remembered", "-f", "-"))))
	// A tenant could plant one in its own namespace.
	planted := strings.Replace(store, "namespace: ior-system", "namespace: shop", 1)
	ior(planted, "list", "--remembered", "-f", "-").expect(t, 2, "none of the store's ConfigMaps in namespace ior-system")
	ior(planted, "list", "--remembered", "-f", "-", "--leader-elect-namespace=shop").expect(t, 0, shopHost)
}
