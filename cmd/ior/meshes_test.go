package main

import (
	"fmt"
	"strings"
	"testing"
)

func annotated(settings string) string {
	return fmt.Sprintf("annotations: {maistra.io/openshift-route: %q}", settings)
}

func smcpYAML(namespace, settings, spec string) string {
	return object("maistra.io/v2", "ServiceMeshControlPlane", namespace+"/basic", annotated(settings), "spec: {"+spec+"}")
}

func rollYAML(namespace, spec string) string {
	return object("maistra.io/v1", "ServiceMeshMemberRoll", namespace+"/default", "", "spec: {"+spec+"}")
}

func istioYAML(namespace, settings string) string {
	return object("sailoperator.io/v1", "Istio", "/default", annotated(settings),
		"spec: {namespace: "+namespace+", values: {meshConfig: {discoverySelectors: [{matchLabels: {mesh: three}}]}}}")
}

func TestMeshesAreFoundInFiles(t *testing.T) {
	const withoutA, withoutB = "copyLabels: {exclude: [a]}", "copyLabels: {exclude: [b]}"
	gateways := namespaceYAML("shop", "mesh: three") + namespaceYAML("blog", "mesh: two") +
		gatewayYAML("shop/web", "labels: {a: x, b: x}", "shop.example.com") + gatewayYAML("blog/web", "labels: {a: x, b: x}", "blog.example.com")
	east := smcpYAML("east", withoutA, "") + rollYAML("east", "members: [shop]")
	west := smcpYAML("west", withoutB, "") + rollYAML("west", "memberSelectors: [{matchLabels: {mesh: two}}]")
	for name, c := range map[string]struct {
		objects, flags string
		// routes has the namespace of each Gateway and of its Route, and the labels that are copied.
		routes, note string
	}{
		"no control plane": {"", "", "blog istio-system ab, shop istio-system ab", ""},
		"two meshes": {east + west, "", "blog west a, shop east b",
			"found ServiceMeshControlPlane east/basic (policy from its annotation), ServiceMeshControlPlane west/basic ("},
		"a Gateway in no mesh": {east, "", "shop east b", "are left out (blog/web)"},
		"no roll":              {smcpYAML("east", withoutA, ""), "", "blog east b, shop east b", "assumed to have every namespace"},
		"a roll alone":         {rollYAML("east", "members: [shop]"), "", "shop east ab", "the default policy"},
		"a profile":            {smcpYAML("all", withoutB, "profiles: [gateway-controller]") + east, "", "blog all a, shop east b", "cluster-wide"},
		"Service Mesh 3":       {istioYAML("three", withoutB), "", "shop three a", "found Istio default"},
		"a move":               {east + istioYAML("east", withoutB), "", "shop east b", ""},
		"a scope flag":         {east, "--all-namespaces", "blog istio-system b, shop istio-system b", ""},
		"--policy":             {east + west, "--policy " + writeFile(t, "p.yaml", "{}"), "blog west ab, shop east ab", "policy from --policy"},
	} {
		c := c
		t.Run(name, func(t *testing.T) {
			report := planOf(t, gateways+c.objects, strings.Fields(c.flags)...)
			var routes []string
			for _, r := range report.Routes {
				copied := ""
				for _, key := range []string{"a", "b"} {
					if r.Result.Labels[key] != "" {
						copied += key
					}
				}
				routes = append(routes, r.Source.Namespace+" "+r.Namespace+" "+copied)
			}
			equal(t, c.routes, strings.Join(routes, ", "))
			if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("%q is not in:\n%s", c.note, notes)
			}
		})
	}

	ior(gateways+east+istioYAML("east", withoutB), "plan", "-f", "-").expect(t, 0, "PolicyConflict: Istio default: ")
	unused := smcpYAML("west", "copyLabels: {exclude: [c]}", "") + rollYAML("west", "")
	ior(gateways+east+unused, "plan", "-f", "-").expect(t, 0, `west/basic: exclude[0] "c" matches no label`)
	equal(t, []string{"c"}, planOf(t, gateways+east+unused).Meshes[1].Policy.Exclude)
	ior(gateways+smcpYAML("east", "copyLabels: {exlude: [a]}", ""), "plan", "-f", "-").
		expect(t, 2, "standard input", "east/basic", "maistra.io/openshift-route", `unknown field "exlude"`)
	ior(gateways, "plan", "-f", "-", "--all-namespaces", "--namespaces", "shop").expect(t, 2, "give --all-namespaces without")
}

func TestAMeshsPolicyIsJudgedAgainstItsBase(t *testing.T) {
	rest := twoRouters + rollYAML("east", "members: [shop]") + gatewayYAML("shop/web", private, shopHost)
	base := writeFile(t, "base.yaml", rest+smcpYAML("east", "{}", ""))
	ior(rest+smcpYAML("east", "{}", ""), "plan", "-f", "-", "--base", base, "--check").expect(t, 0, "1 unchanged")
	ior(rest+smcpYAML("east", "copyLabels: {exclude: [router]}", ""), "plan", "-f", "-", "--base", base, "--check").expect(t, 1, "ExposureHeld")
}
