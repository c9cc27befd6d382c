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

func TestAControlPlaneCannotHaveAnotherNamespacesServicePublished(t *testing.T) {
	payroll := object("v1", "Service", "payroll/payroll", "", "spec: {selector: {istio: ingressgateway}, ports: [{name: http2, port: 80}]}") +
		gatewayYAML("team/door", "labels: {a: x}", "door.example.com") + namespaceYAML("team", "maistra.io/member-of: team")
	const profile, without = "profiles: [gateway-controller]", "copyLabels: {exclude: [a]}\n"
	for _, controlPlane := range []string{
		smcpYAML("team", without+"gatewayNamespaces: [payroll]", profile),
		smcpYAML("team", without, profile+", runtime: {components: {pilot: {container: {env: {IOR_GATEWAY_NAMESPACES: payroll}}}}}"),
	} {
		outsider := controlPlane + payroll + namespaceYAML("payroll", "")
		equal(t, nil, planOf(t, outsider).Routes)
		ior(outsider, "plan", "-f", "-", "--check").expect(t, 1, "InvalidPolicy", "ignored for payroll", "member roll team/default")

		routes := planOf(t, controlPlane+payroll+namespaceYAML("payroll", "maistra.io/member-of: team")).Routes
		equal(t, 1, len(routes))
		equal(t, "payroll", routes[0].Namespace+routes[0].Result.Labels["a"])
	}
}

func TestAGatewayThatCannotSelectTheSharedPodsGetsNoRouteToThem(t *testing.T) {
	const scoped = "env: {PILOT_SCOPE_GATEWAY_TO_NAMESPACE: 'true'}"
	gateways := gatewayYAML("shop/web", "", shopHost) + gatewayYAML("istio-system/web", "", "www.example.com")
	for _, controlPlane := range []string{
		smcpYAML("istio-system", "{}", "runtime: {components: {pilot: {container: {"+scoped+"}}}}"),
		object("sailoperator.io/v1", "Istio", "/default", "", "spec: {namespace: istio-system, values: {pilot: {"+scoped+"}}}"),
	} {
		for _, flags := range [][]string{nil, {"--all-namespaces"}} {
			routes := planOf(t, controlPlane+gateways, flags...).Routes
			equal(t, 1, len(routes))
			equal(t, "istio-system", routes[0].Source.Namespace)
		}
		ior(controlPlane+gateways, "explain", shopHost, "-f", "-").expect(t, 1, "NoBackend", "PILOT_SCOPE_GATEWAY_TO_NAMESPACE")
	}
}

func TestAServiceMeshMemberPutsItsNamespaceInTheMesh(t *testing.T) {
	mesh := smcpYAML("east", "{}", "") + rollYAML("east", "members: [blog]") + gatewayYAML("shop/web", "", shopHost)
	ior(mesh, "explain", shopHost, "-f", "-").expect(t, 1, "OutOfScope", "ServiceMeshMemberRoll east/default, or create a ServiceMeshMember")
	member := object("maistra.io/v1", "ServiceMeshMember", "shop/default", "", "spec: {controlPlaneRef: {namespace: east, name: basic}}")
	ior(mesh+member, "explain", shopHost, "-f", "-").expect(t, 0, "Route east/shop-web-")
}
