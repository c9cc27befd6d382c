package main

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/maistra/ior-labelsync/internal/route"
)

// guardedRoutes returns the Routes of a Gateway, after someone has added keys to those of one host.
func guardedRoutes(t *testing.T, gateway, host string, edits ...string) string {
	t.Helper()
	documents := strings.SplitAfter(stored(t, twoRouters+gateway), "---\n")
	for i, document := range documents {
		if strings.Contains(strings.ReplaceAll(document, "'", ""), "original-host: "+host+"\n") {
			for _, edit := range edits {
				section, line, _ := strings.Cut(edit, " ")
				indent := map[bool]string{true: "  ", false: "    "}[section == "spec"]
				documents[i] = strings.Replace(documents[i], section+":\n", section+":\n"+indent+line+"\n", 1)
			}
		}
	}
	return strings.Join(documents, "")
}

const makePrivate = "labels router: private"

func allowOnly(list string) string { return "annotations " + route.WhitelistAnnotation + ": " + list }

// exposure returns a line for each Route that the controller would leave, with all that limits who reaches it.
func exposure(t *testing.T, input string) (lines []string) {
	t.Helper()
	for _, r := range planOf(t, input).Routes {
		if r.Result != nil {
			list, _ := route.AllowlistOf(r.Result.Annotations)
			lines = append(lines, fmt.Sprint(r.Source, r.Host, route.SpecOf(r.Result).Path, r.Routers.After, list.Strings()))
		}
	}
	sort.Strings(lines)
	return lines
}

func TestExportedRulesRebuildACluster(t *testing.T) {
	const admin, wildcard = "admin.example.com", "*.example.com"
	web, both := gatewayYAML("shop/web", "", admin, shopHost), serversYAML("shop/web", "", "http", "https")
	listed, hidden := gatewayYAML("shop/web", allowlist("10.0.0.0/8"), admin), gatewayYAML("shop/web", private, admin)
	wild := gatewayYAML("shop/wild", "", wildcard) + gatewayYAML("shop/web", "", "a.b.example.com")
	remembered, _ := storeOfShop(t)
	remembered = regexp.MustCompile(`(?m)^ *"(path|termination)".*$`).ReplaceAllString(remembered, "")

	for name, c := range map[string]struct {
		// git is what Git holds, but for the rules. cluster is what only the cluster has.
		git, rules, cluster string
		// problem is what the export cannot declare.
		problem string
	}{
		"a label and a list":        {git: web, cluster: guardedRoutes(t, web, admin, makePrivate, allowOnly("10.0.0.0/8 192.0.2.7"))},
		"on a host with two Routes": {git: both, cluster: guardedRoutes(t, both, shopHost, makePrivate)},
		"within the Gateway's list": {git: listed, cluster: strings.ReplaceAll(withoutRecord(stored(t, listed)), "10.0.0.0/8", "10.1.0.0/16")},
		"against a present rule": {
			git: web, rules: rulesYAML("hosts: ['*.example.com'], labels: {router: public}, allowlist: [192.0.2.0/24]"),
			cluster: guardedRoutes(t, web, admin, makePrivate),
		},
		"a list on a wildcard":     {git: wild, cluster: guardedRoutes(t, wild, wildcard, allowOnly("10.0.0.0/8"))},
		"a label that is withheld": {git: hidden + "---\n" + controlPlane("copyLabels: {exclude: [router]}"), cluster: stored(t, hidden)},
		"in the store":             {git: web, cluster: remembered},
		"with a held successor":    {git: gatewayYAML("shop/web", "", "new.example.com"), cluster: guardedRoutes(t, web, admin, makePrivate)},
		"with a rival":             {git: web + gatewayYAML("a/web", "", admin), cluster: guardedRoutes(t, web, admin, makePrivate)},

		"a path":                    {git: web, cluster: guardedRoutes(t, web, admin, "spec path: /api"), problem: admin + " of namespace shop: spec.path"},
		"beyond the Gateway's list": {git: listed, cluster: strings.ReplaceAll(withoutRecord(stored(t, listed)), "10.0.0.0/8", "192.0.2.7"), problem: "can only narrow"},
		"a label on a wildcard":     {git: wild, cluster: guardedRoutes(t, wild, wildcard, makePrivate), problem: wildcard + " of namespace shop: router"},
		"a generated host": {
			git: gatewayYAML("shop/web", "", "*"), cluster: guardedRoutes(t, gatewayYAML("shop/web", "", "*"), "*", makePrivate), problem: "a generated host",
		},
		"a damaged store": {git: web, cluster: strings.Replace(remembered, `"entries": [`, "", 1), problem: "not declared: ConfigMap"},
	} {
		t.Run(name, func(t *testing.T) {
			git := twoRouters + c.git
			before, exported := exposure(t, git+c.rules+c.cluster), ior(git+c.rules+c.cluster, "export", "--host-rules", "-f", "-")
			equal(t, before, exposure(t, git+exported.stdout+c.cluster))
			if c.problem != "" {
				exported.expect(t, 1, c.problem)
				return
			}
			exported.expect(t, 0)
			if cmp.Equal(before, exposure(t, git+c.rules)) {
				t.Fatal("Git alone can rebuild this already")
			}
			equal(t, before, exposure(t, git+exported.stdout))
			equal(t, exported.stdout, ior(git+exported.stdout+c.cluster, "export", "--host-rules", "-f", "-").stdout)
		})
	}
}

// withoutRecord makes the annotations of Routes someone else's.
func withoutRecord(routes string) string {
	return regexp.MustCompile(`(?m)(copied-annotations:).*$`).ReplaceAllString(routes, "$1 ''")
}

func TestExportedRulesAreForOneTeam(t *testing.T) {
	web := gatewayYAML("shop/web", "", "a.example.com", "b.example.com")
	cluster := strings.ReplaceAll(stored(t, web), "  labels:\n", "  labels:\n    router: private\n")
	forged := routeYAML("other/forged", "labels: {router: public, maistra.io/generated-by: ior, maistra.io/gateway-namespace: shop, maistra.io/gateway-name: web}", "host: c.example.com")
	r := ior(web+cluster+forged+rulesYAML("hosts: [d.example.com], owners: []"), "export", "--host-rules", "-f", "-")
	equal(t, `---
apiVersion: v1
data:
  rules.yaml: |
    - hosts:
      - a.example.com
      - b.example.com
      labels:
        router: private
      namespaces:
      - shop
    - hosts:
      - d.example.com
      owners: []
kind: ConfigMap
metadata:
  name: ior-host-rules
  namespace: ior-system
`, r.stdout)
}
