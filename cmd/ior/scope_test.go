package main

import (
	"strings"
	"testing"
)

func TestSelectorsAndRevisionsLimitEveryCommand(t *testing.T) {
	input := namespaceYAML("a", "mesh: east") + namespaceYAML("b", "mesh: west") + namespaceYAML("c", "mesh: east") +
		gatewayYAML("a/web", "", "a.example.com") + gatewayYAML("b/web", "labels: {istio.io/rev: old}", "b.example.com") +
		gatewayYAML("c/web", "labels: {istio.io/rev: new}", "c.example.com")
	for args, want := range map[string]string{
		"":                               "abc",
		"--namespace-selector mesh=east": "ac",
		"--namespace-selector mesh=west --namespace-selector kubernetes.io/metadata.name=a": "ab",
		"--revision new": "ac",
		"--revision old --namespace-selector mesh=east": "a",
	} {
		t.Run(args, func(t *testing.T) {
			flags := append(strings.Fields(args), "-f", "-")
			planned, exported := ior(input, append([]string{"plan"}, flags...)...), ior(input, append([]string{"export"}, flags...)...)
			for _, name := range []string{"a", "b", "c"} {
				host, in := name+".example.com", strings.Contains(want, name)
				equal(t, in, strings.Contains(planned.stdout, host))
				equal(t, in, strings.Contains(exported.stdout, host))
				if explained := ior(input, append([]string{"explain", host}, flags...)...); in {
					explained.expect(t, 0)
				} else {
					explained.expect(t, 1, "the controller does not serve Gateway "+name+"/web")
				}
			}
		})
	}
}

func TestAGatewayOutsideTheMeshKeepsItsRoutes(t *testing.T) {
	gateway := gatewayYAML("shop/web", "labels: {istio.io/rev: old}", shopHost)
	input := namespaceYAML("shop", "") + namespaceYAML("istio-system", "mesh: east") + gateway + stored(t, gateway)
	equal(t, nil, planOf(t, input, "--revision", "new").Routes)
	equal(t, nil, planOf(t, input, "--namespace-selector", "mesh=east").Routes)
}

func TestGatewayAPIInEveryCommand(t *testing.T) {
	httpRoute := func(name, accepted string) string {
		return object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop/"+name, "", "spec: {hostnames: ["+name+".example.com], parentRefs: [{name: web}], rules: [{backendRefs: [{name: web, port: 80}]}]}, "+
			"status: {parents: [{parentRef: {name: web}, conditions: [{type: Accepted, status: '"+accepted+"'}]}]}")
	}
	input := apiGatewayYAML("shop/web", "*.example.com") + httpRoute("shop", "True") + httpRoute("refused", "False")
	const on = "--controllers=gateway-api"

	report := planOf(t, input, on)
	equal(t, []string{shopHost + " web-istio:web"}, backends(report))
	equal(t, "gateway.networking.k8s.io", report.Routes[0].Source.Group)
	equal(t, "ior-gateway-api", report.Routes[0].Result.Labels["maistra.io/generated-by"])
	ior(input, "explain", "gateway/web", "-f", "-", on).expect(t, 1, "refused.example.com would not be served")
	ior(input, "explain", shopHost, "-f", "-", on).expect(t, 0, shopHost+" would be served by Route shop/web-")
	ior(input, "explain", "refused.example.com", "-f", "-", on).expect(t, 1, "Cause:   HostNotAccepted")
	ior(input, "export", "-f", "-", on).expect(t, 0, "host: "+shopHost, "generated-by: released")
	ior(strings.Replace(input, "'true'", "'false'", 1), "plan", "-f", "-", on).expect(t, 0, "0 to create", "which is not on shop/web")

	ior(input, "export", "-f", "-").expect(t, 0, "host: "+shopHost)

	const off, skipped = "--controllers=gateway", "Gateway API Gateways were skipped (shop/web)"
	ior(input+stored(t, input, on), "plan", "-f", "-", off).expect(t, 0, skipped, "0 to delete")
	ior(input, "explain", shopHost, "-f", "-", off).expect(t, 1, skipped)
	ior(input, "export", "-f", "-", off).expect(t, 0, skipped)
}
