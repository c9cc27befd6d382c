package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/report"
)

const cluster = "testdata/upgrade/cluster.yaml"

// findings returns each finding as "type: message", with a ! if it fails --check.
func findings(t *testing.T, input string, args ...string) []string {
	t.Helper()
	r := ior(input, append([]string{"plan", "-f", "-", "-o", "json", "--check"}, args...)...)
	var report report.Report
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		t.Fatal(err, r.stderr)
	}
	var texts []string
	code := 0
	for _, f := range report.Findings {
		if f.FailsCheck {
			code, f.Type = 1, "!"+f.Type
		}
		texts = append(texts, f.Type+": "+f.Message)
	}
	r.expect(t, code)
	return texts
}

func TestFindings(t *testing.T) {
	const prunable = "PrunableToday: carries app.kubernetes.io/instance, so Argo CD can prune it under label tracking, the default before 3.0"
	const generated, entersPublic = "bookinfo-bookinfo-gateway-684888c0ebb17f37-istio-system.<domain>", "NewHost: router public would start to serve "
	const newHost = "NewHost: router default would start to serve " + generated
	moved := []string{"!RouterMove: leaves router private and enters router public", entersPublic + "shop.example.com", prunable}
	base, gateway := readFile(t, cluster)+"---\n", readFile(t, bookinfo)+"---\n"
	policy := func(block string) string { return controlPlane("enabled: true, copyLabels: " + block) }
	zoned := strings.Replace(base, "name: public, namespace: openshift-ingress-operator}\nspec:",
		"name: public}\nspec:\n  namespaceSelector: {matchLabels: {zone: dmz}}", 1) + policy("{exclude: ['*/internal']}")
	namespace := func(zone string) string {
		return "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: istio-system, labels: {zone: " + zone + "}}"
	}
	ingress := func(optIn string) string {
		return "apiVersion: operator" + strings.SplitN(base, "apiVersion: operator", 2)[1] + `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  labels: {net.example.com/internal: "true", app.kubernetes.io/instance: blog}
  annotations: {route.openshift.io/reconcile-labels: "` + optIn + `"}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: blog-x7k2p
  labels: {app.kubernetes.io/instance: blog}
  ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: blog, uid: u1, controller: true}]
spec: {to: {name: blog}}`
	}

	for name, c := range map[string]struct {
		input string
		want  []string
	}{
		"an upgrade":  {base, []string{prunable}},
		"a new Route": {base + gateway, []string{entersPublic + generated, prunable}},
		"a move":      {base + policy("{exclude: ['*/internal']}"), moved},
		"in its zone": {zoned + namespace("dmz"), moved},
		"another zone": {zoned + namespace("lan"), []string{
			"!HostRemoved: no router would serve shop.example.com any more",
			"!NoRouter: no router selects it; compare its labels, and its namespace's, with the IngressControllers' selectors",
			"!RouterMove: leaves router private and is then on no router", prunable}},
		"a lifted tracking key": {gateway + policy("{include: ['*', app.kubernetes.io/instance]}"),
			[]string{"!TrackingKey: would carry app.kubernetes.io/instance, so Argo CD can prune it under label tracking, the default before 3.0", newHost}},
		"a refused host": {strings.Replace(gateway, `"*"`, "a_b", 1),
			[]string{`!RouteRefused: host "a_b" gets no Route: it must be a DNS name; use letters, digits and inner hyphens, at most 63 between dots and 253 in all`}},
		"an unused pattern": {gateway + policy("{exclude: [team, 'taem*']}"), []string{newHost, `UnusedPattern: exclude[1] "taem*" matches no label of any Gateway`}},
		"IOR off":           {gateway + controlPlane("copyLabels: {}"), []string{newHost}},
		"a selector that fits no Service": {base + strings.Replace(gateway, "istio: ingressgateway", "istio: typo", 1), []string{
			`!NotServed: * would not be served (NoBackend): no Service leads to a Pod with labels "istio=typo", so the Gateway gets no new Route; check its selector and the ingress gateway`,
			`NoBackend: no Service leads to a Pod with labels "istio=typo", so the Gateway gets no new Route; check its selector and the ingress gateway`, prunable}},
		"an Ingress that opted in": {ingress("true"), []string{"!RouterMove: leaves router public and enters router private",
			"NewHost: router private would start to serve blog-x7k2p-default.<domain>"}},
		"an Ingress that did not": {ingress("false"), []string{`StaleLabels: stale labels net.example.com/internal; annotate Ingress default/blog with ` +
			`route.openshift.io/reconcile-labels: "true" to update them, and it leaves router public and enters router private`}},
	} {
		t.Run(name, func(t *testing.T) {
			// Only without the routers can a policy move a Route.
			if diff := cmp.Diff(c.want, findings(t, c.input, "--routers=false")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// The JSON is an interface: a change to this file may only add to it.
func TestJSONOutput(t *testing.T) {
	r := ior("", "plan", "-f", "../../testdata/upgrade", "--routers=false", "-o", "json")
	// istiod's version of the Kubernetes libraries prints an unset time, which the release's leaves out.
	got := regexp.MustCompile(` *"creationTimestamp": null,\n`).ReplaceAllString(r.stdout, "")
	if diff := cmp.Diff(readFile(t, "testdata/upgrade-plan.json"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheResultingRoutesNeedNoChange(t *testing.T) {
	// Text that looks like YAML has to come back as text.
	input := readFile(t, cluster) + "---\n" + strings.Replace(readFile(t, bookinfo), "  labels:\n",
		"  annotations: {note: \"x\\n---\\nkind: Secret\", yes: 'no'}\n  labels:\n    version: '1.10'\n", 1)
	routes := ior(input, "plan", "-f", "-", "-o", "yaml")
	routes.expect(t, 0, `version: "1.10"`)
	ior(input+routes.stdout, "plan", "-f", "-").expect(t, 0, "0 to create, 0 to update, 0 to delete, 2 unchanged")
}

func TestDeletions(t *testing.T) {
	input := readFile(t, cluster)
	ior(strings.Replace(input, "[shop.example.com]", "[new.example.com]", 1), "plan", "-f", "-", "--check").
		expect(t, 1, "HostRemoved", "the Gateway no longer has its host", "1 to create, 0 to update, 1 to delete")
	_, withoutGateway, _ := strings.Cut(input, "---\n")
	ior(withoutGateway, "plan", "-f", "-").expect(t, 0, "its Gateway is gone", "not among the inputs", "1 to delete")
}

func TestTheTableStaysShort(t *testing.T) {
	alike := manyGateways(500)
	var different string
	for i := 0; i < 500; i++ {
		different += strings.NewReplacer("gw0", fmt.Sprint("gw", i), "team:", fmt.Sprintf("maistra.io/k%d:", i), "a0.", "a_.").Replace(manyGateways(1))
	}
	for input, want := range map[string][]string{
		alike:     {"and 999 more like it", "1000 to create"},
		different: {"and 490 other changes", "RouteRefused: and 495 more", "500 to create"},
	} {
		r := ior(input, "plan", "-f", "-", "-n", "default")
		if r.expect(t, 0, want...); strings.Count(r.stdout, "\n") > 50 {
			t.Errorf("the table is too long:\n%s", r.stdout)
		}
	}
	if n := strings.Count(ior(alike, "plan", "-f", "-", "-o", "wide").stdout, "\ncreate "); n != 1000 {
		t.Errorf("-o wide shows %d Routes", n)
	}
}

func TestInputCannotDriveTheTerminal(t *testing.T) {
	r := ior(strings.Replace(readFile(t, bookinfo), `"*"`, `"\e[2J\nns/a.example.com", "\e[2J"`, 1), "plan", "-f", "-")
	if r.expect(t, 0, `\x1b[2J\nns/a.example.com`); strings.Contains(r.stdout+r.stderr, "\x1b") {
		t.Errorf("an escape got through: %q", r.stdout)
	}
}
