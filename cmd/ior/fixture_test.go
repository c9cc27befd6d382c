package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
)

// The functions here write manifests. An argument called metadata, spec or
// fields is YAML in flow style, without its braces.

func object(apiVersion, kind, name, metadata, fields string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: '%s', name: %s, %s}, %s}\n", apiVersion, kind, namespace, name, metadata, fields)
}

func gatewayYAML(name, metadata string, hosts ...string) string {
	quoted, _ := json.Marshal(hosts)
	return object("networking.istio.io/v1", "Gateway", name, metadata,
		fmt.Sprintf("spec: {selector: {istio: ingressgateway}, servers: [{port: {name: http, number: 80, protocol: HTTP}, hosts: %s}]}", quoted))
}

func apiGatewayYAML(name, hostname string) string {
	return object("gateway.networking.k8s.io/v1", "Gateway", name, "labels: {team: a}, annotations: {maistra.io/manageRoute: 'true'}",
		"spec: {listeners: [{name: web, port: 80, protocol: HTTP, hostname: '"+hostname+"'}]}")
}

func ingressYAML(name, metadata, host string) string {
	return object("networking.k8s.io/v1", "Ingress", name, metadata, "spec: {rules: [{host: "+host+", http: {paths: [{backend: {service: {name: web}}}]}}]}")
}

// serversYAML is a Gateway whose host has a server of each kind, in order: http, https or redirect.
func serversYAML(name, metadata string, kinds ...string) string {
	for i, kind := range kinds {
		kinds[i] = "{hosts: [" + shopHost + "], " + map[string]string{
			"http":     "port: {name: http, number: 80, protocol: HTTP}",
			"https":    "port: {name: https, number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: site}",
			"redirect": "port: {name: redirect, number: 80, protocol: HTTP}, tls: {httpsRedirect: true}",
		}[kind] + "}"
	}
	return object("networking.istio.io/v1", "Gateway", name, metadata,
		"spec: {selector: {istio: ingressgateway}, servers: ["+strings.Join(kinds, ", ")+"]}")
}

// allowlist is the metadata for an IP allowlist, and for other annotations.
func allowlist(ranges string, others ...string) string {
	return fmt.Sprintf("annotations: {haproxy.router.openshift.io/ip_whitelist: %q, %s}", ranges, strings.Join(others, ", "))
}

// withSpec adds fields to the spec of a manifest.
func withSpec(manifest, fields string) string {
	return strings.Replace(manifest, "spec: {", "spec: {"+fields+", ", 1)
}

const optIn = "annotations: {route.openshift.io/reconcile-labels: 'true'}, "

func routeYAML(name, metadata, spec string) string {
	return object("route.openshift.io/v1", "Route", name, metadata, "spec: {to: {kind: Service, name: web}, "+spec+"}")
}

func routerYAML(name, spec string) string {
	return object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/"+name, "", "spec: {"+spec+"}")
}

func namespaceYAML(name, labels string) string {
	return object("v1", "Namespace", "/"+name, "labels: {"+labels+"}", "")
}

const private = "labels: {router: private}"

// twoRouters has a router for the Routes that are labelled private, and one for the others.
var twoRouters = routerYAML("default", "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}") +
	routerYAML("private", "routeSelector: {matchLabels: {router: private}}")

// stored returns the Routes that the controller makes for input, as a cluster has them since 2020.
func stored(t *testing.T, input string, args ...string) string {
	t.Helper()
	r := ior(input, append([]string{"plan", "-f", "-", "-o", "yaml"}, args...)...)
	r.expect(t, 0, "kind: Route")
	return strings.ReplaceAll(r.stdout, "\nmetadata:\n", "\nmetadata:\n  creationTimestamp: '2020-01-01T00:00:00Z'\n")
}

func planOf(t *testing.T, input string, args ...string) (report report.Report) {
	t.Helper()
	r := ior(input, append([]string{"plan", "-f", "-", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		t.Fatal(err, r.stderr)
	}
	return report
}

// findingTypes returns each finding as "type source", with a ! if it fails --check.
func findingTypes(report report.Report) (types []string) {
	for _, f := range report.Findings {
		subject := f.Route
		if f.Source != nil {
			subject = f.Source.Namespace + "/" + f.Source.Name
		}
		if f.FailsCheck {
			f.Type = "!" + f.Type
		}
		types = append(types, strings.TrimSpace(f.Type+" "+subject))
	}
	return types
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// lacks checks that the output holds none of texts.
func (r result) lacks(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("%q is in:\n%s%s", text, r.stdout, r.stderr)
		}
	}
}
