package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maistra/ior-labelsync/internal/route"
)

// Each file's first comment gives a command and its right result.
func TestHosts(t *testing.T) {
	const folder = "../../testdata/hosts"
	cases := map[string]struct {
		// routes has each resulting Route as its host, backend and TLS. texts are in the command's output.
		routes, texts []string
		code          int
	}{
		"catch-all-redirect.yaml": {routes: []string{"shop.example.com door-istio:secure passthrough Redirect"}},
		"class-service-name.yaml": {
			routes: []string{"tools.example.com door-openshift-default:secure passthrough"}, texts: []string{"name: door-openshift-default"},
		},
		"egress-exposed.yaml":    {texts: []string{"InternalGateway"}},
		"httproute-in-git.yaml":  {routes: []string{"people.example.com door-istio:secure passthrough"}, texts: []string{"RouterMove"}, code: 1},
		"listener-rejected.yaml": {texts: []string{"would not be served", `listener "secure"`, "InvalidCertificateRef"}, code: 1},
		"listener-selector.yaml": {routes: []string{"blog.example.com door-istio:plain"}},
		"listenerset.yaml": {
			routes: []string{"home.example.com door-istio:plain", "docs.example.com door-istio:docs passthrough"},
			texts:  []string{"docs.example.com would be served"},
		},
		"manual-deployment.yaml": {
			routes: []string{"shop.example.com istio-ingressgateway:https passthrough"}, texts: []string{"name: istio-ingressgateway"},
		},
		"no-hosts-silent.yaml": {texts: []string{"NoHosts"}},
		"other-route-kinds.yaml": {
			routes: []string{"broker-0.stream.example.com door-istio:brokers passthrough"}, texts: []string{"would be served"},
		},
		"reencrypt-sni.yaml": {routes: []string{"pay.example.com istio-ingressgateway:https passthrough"}, texts: []string{"ReencryptUnserved"}},
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".base.yaml") {
			continue
		}
		name := file.Name()
		t.Run(name, func(t *testing.T) {
			c, known := cases[name]
			text, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil || !known {
				t.Fatal("there is no such case: ", err)
			}
			command, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# ior "), "\n")
			args := strings.Fields(command)
			for i, arg := range args {
				if strings.HasSuffix(arg, ".yaml") {
					args[i] = filepath.Join(folder, arg)
				}
			}
			ior("", append(args, allKinds)...).expect(t, c.code, c.texts...)
			equal(t, c.routes, servedBy(t, string(text)))
		})
	}
}

const allKinds = "--controllers=gateway,gateway-api"

// servedBy returns the host, path, backend and TLS of each Route that input would get.
func servedBy(t *testing.T, input string) (lines []string) {
	t.Helper()
	report := planOf(t, input, allKinds)
	for i, line := range backends(report) {
		if tls := route.SpecOf(report.Routes[i].Result).TLS; tls != nil {
			line += " " + string(tls.Termination) + " " + string(tls.InsecureEdgeTerminationPolicy)
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func TestHostsFromFilesAlone(t *testing.T) {
	istio := func(metadata, selector string) string {
		return object("networking.istio.io/v1", "Gateway", "shop/web", metadata,
			"spec: {selector: {"+selector+"}, servers: [{port: {number: 80, name: http, protocol: HTTP}, hosts: [shop.example.com]}]}")
	}
	api := func(annotation, spec string) string {
		return object("gateway.networking.k8s.io/v1beta1", "Gateway", "shop/web", "annotations: {maistra.io/manageRoute: 'true', "+annotation+"}",
			"spec: {gatewayClassName: istio, listeners: [{name: web.v1, port: 80, protocol: HTTP, hostname: shop.example.com}], "+spec+"}")
	}
	egress := object("v1", "Service", "shop/out", "", "spec: {selector: {team: a}, ports: [{name: http2, port: 80}]}") +
		object("apps/v1", "Deployment", "shop/out", "", "spec: {template: {metadata: {labels: {team: a, app: istio-egressgateway}}}}")
	for name, c := range map[string]struct{ input, route, finding string }{
		"the stock egress selector": {istio("", "istio: egressgateway"), "", "InternalGateway"},
		"a cluster-local one":       {istio("", "app: cluster-local-gateway"), "", "InternalGateway"},
		"egress Pods":               {istio("", "team: a") + egress, "", "InternalGateway"},
		"that opt in":               {istio("annotations: {maistra.io/manageRoute: 'true'}", "team: a") + egress, "out:http2", "NewHost"},
		"another Service name":      {api("gateway.istio.io/name-override: front", ""), "front:web-v1", "NewHost"},
		"a Service that is named":   {api("", "addresses: [{type: Hostname, value: front}]"), "front:http2", "NewHost"},
		"in another namespace":      {api("", "addresses: [{type: Hostname, value: front.other.svc.cluster.local}]"), "", "NotServed shop/web NoBackend"},
	} {
		t.Run(name, func(t *testing.T) {
			report := planOf(t, c.input, allKinds)
			equal(t, c.route, strings.TrimPrefix(strings.Join(backends(report), " "), "shop.example.com "))
			equal(t, c.finding+" shop/web", strings.TrimPrefix(strings.Join(findingTypes(report), " "), "!"))
		})
	}
}
