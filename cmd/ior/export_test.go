package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportHoldsOnlyWhatBelongsInGit(t *testing.T) {
	gateway := gatewayYAML("shop/web", "labels: {team: a, app.kubernetes.io/instance: shop}", "*")
	r := ior(gateway+`---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-web-684888c0ebb17f37
  namespace: istio-system
  uid: u1
  resourceVersion: "7"
  generation: 2
  creationTimestamp: "2020-01-01T00:00:00Z"
  finalizers: [example.com/dns]
  managedFields: [{manager: ior, operation: Update}]
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: web, maistra.io/gateway-namespace: shop, maistra.io/gateway-resourceVersion: "5",
    team: a, audited: "yes", app.kubernetes.io/instance: shop}
  annotations: {maistra.io/original-host: "*", maistra.io/copied-labels: team, maistra.io/copied-annotations: "", openshift.io/host.generated: "true",
    haproxy.router.openshift.io/timeout: 1m, kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec:
  host: generated.apps.example.com
  port: {targetPort: http2}
  to: {kind: Service, name: istio-ingressgateway}
  tls: {termination: edge, key: K, certificate: C, caCertificate: CA}
  newerField: kept
status: {ingress: [{routerName: default}]}
`, "export", "-f", "-")
	r.expect(t, 0, "leaves out its key and certificates (spec.tls.caCertificate, spec.tls.certificate, spec.tls.key)")
	r.lacks(t, "as the controller would make it", "none is pinned")
	equal(t, `---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/timeout: 1m
    maistra.io/original-host: '*'
  labels:
    audited: "yes"
    maistra.io/gateway-name: web
    maistra.io/gateway-namespace: shop
    maistra.io/generated-by: released
    team: a
  name: shop-web-684888c0ebb17f37
  namespace: istio-system
spec:
  host: generated.apps.example.com
  newerField: kept
  port:
    targetPort: http2
  tls:
    termination: edge
  to:
    kind: Service
    name: istio-ingressgateway
`, r.stdout)

	// Once applied, it is left alone with or without its Gateway, and exports as it is.
	for _, input := range []string{gateway + r.stdout, r.stdout} {
		ior(input, "plan", "-f", "-", "-o", "wide").expect(t, 0, "it has been released", "0 to create, 0 to update, 0 to delete, 1 unchanged\n")
		equal(t, r.stdout, ior(input, "export", "-f", "-").stdout)
	}
}

func TestExportSaysWhatItCannotDo(t *testing.T) {
	hidden := gatewayYAML("shop/web", private, shopHost)
	for want, input := range map[string]string{
		"none is pinned":                   gatewayYAML("shop/web", "", "*"),
		"RouteRefused: Gateway shop/web":   gatewayYAML("shop/web", "", "a_b"),
		"whose Gateway was not found":      stored(t, hidden),
		"no Gateway has a Route to export": ingressYAML("shop/web", "", shopHost),
		"which is not as it is now":        hidden + stored(t, hidden, "--policy", writeFile(t, "p.yaml", "exclude: [router]")),
	} {
		ior(input, "export", "-f", "-").expect(t, 0, want)
	}
}

func TestExportToAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new/routes")
	kustomization := filepath.Join(dir, "kustomization.yaml")
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	const shop, blog = "istio-system_shop-web-951623a26f8b3388.yaml", "istio-system_blog-web-951623a26f8b3388.yaml"
	input := gatewayYAML("shop/web", "", shopHost)
	r := ior(input, "export", "-f", "-", "--output-dir", dir)
	r.expect(t, 0, "routes: 1")
	equal(t, "", r.stdout)
	equal(t, ior(input, "export", "-f", "-").stdout, read(filepath.Join(dir, shop)))

	// A second export keeps the first one's Routes listed, or a sync would prune them.
	ior(gatewayYAML("blog/web", "", shopHost), "export", "-f", "-", "--output-dir", dir).expect(t, 0)
	if text := read(kustomization); !strings.HasSuffix(text, "kind: Kustomization\nresources:\n- "+blog+"\n- "+shop+"\n") {
		t.Errorf("the kustomization is:\n%s", text)
	}

	for _, theirs := range []string{"resources: [app.yaml]\n", read(kustomization) + "namePrefix: a\n"} {
		writeFile(t, kustomization, theirs)
		ior(input, "export", "-f", "-", "--output-dir", dir).expect(t, 2, "would be lost")
		equal(t, theirs, read(kustomization))
	}
	ior(input, "export", "-f", "-", "--output-dir=").expect(t, 2, "--output-dir is empty")
}

func TestEveryRouteOfAHostIsHandedOverWhateverItsName(t *testing.T) {
	both := object("networking.istio.io/v1", "Gateway", "shop/web", "", "spec: {selector: {istio: ingressgateway}, servers: ["+
		"{port: {number: 80, name: http, protocol: HTTP}, hosts: [a.example.com]},"+
		"{port: {number: 443, name: https, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: site}, hosts: [a.example.com]}]}")
	// These are the names that the Routes have after the Gateway took them over from shop/old.
	inherited := strings.ReplaceAll(stored(t, both), "name: shop-web-", "name: shop-old-")
	for name, routes := range map[string]string{"shop-web-": "", "shop-old-": inherited} {
		r := ior(both+routes, "export", "-f", "-")
		r.expect(t, 0, "path: /\n", "termination: passthrough")
		equal(t, 2, strings.Count(r.stdout, "name: "+name))
		equal(t, 2, strings.Count(r.stdout, "generated-by: released"))
		for _, input := range []string{both + r.stdout, r.stdout} {
			ior(input, "plan", "-f", "-").expect(t, 0, "0 to create, 0 to update, 0 to delete, 2 unchanged\n")
			equal(t, r.stdout, ior(input, "export", "-f", "-").stdout)
		}
	}
}
