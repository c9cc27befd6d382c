package e2e

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// policyFlag writes a policy file, and returns the flag that names it.
func (a admin) policyFlag(text string) string {
	a.Helper()
	path := filepath.Join(a.TempDir(), "policy.yaml")
	a.must(os.WriteFile(path, []byte(text), 0o600))
	return "--policy=" + path
}

func (a admin) annotate(ref *unstructured.Unstructured, annotations string) {
	a.Helper()
	a.patch(ref, "metadata: {annotations: {"+annotations+"}}")
}

// annotationsOf returns a Route's annotations, less maistra.io/*.
func (a admin) annotationsOf(route *unstructured.Unstructured) map[string]string {
	a.Helper()
	annotations := a.get(route).GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "maistra.io/") })
	return annotations
}

// tlsOf returns a Route's port, termination, and what the router does with plain HTTP.
func (a admin) tlsOf(route *unstructured.Unstructured) string {
	a.Helper()
	r := a.get(route)
	return strings.TrimSpace(cluster.Field(r, "spec.port.targetPort") + " " + cluster.Field(r, "spec.tls.termination") + " " +
		cluster.Field(r, "spec.tls.insecureEdgeTerminationPolicy"))
}

func TestTerminationIsAddedAndRemovedInPlace(t *testing.T) {
	f := newFixture(t)
	// A router that re-encrypts sends no SNI, which only a server for * takes.
	gateway, plain := f.gateway("web", "", "plain.example.com", "https://*")
	tls := f.route("web", "*")
	f.start("")
	f.expect("create", plain, tls)
	before := []*unstructured.Unstructured{f.get(plain), f.get(tls)}

	for _, step := range [][3]string{
		{"edge", "http2 edge Redirect", "https passthrough"},
		{"reencrypt", "http2", "https reencrypt Redirect"},
		{"mistyped", "http2", "https reencrypt Redirect"},
		{"edge", "http2 edge Redirect", "https passthrough"},
		{"null", "http2", "https passthrough"},
	} {
		f.annotate(gateway, "route.openshift.io/termination: "+step[0])
		f.expect("update", plain, tls) // the annotation is copied too
		equal(t, step[1:], []string{f.tlsOf(plain), f.tlsOf(tls)})
		f.start("")
		f.expectNoWrite()
	}
	for _, old := range before {
		now := f.get(old)
		equal(t, old.GetUID(), now.GetUID())
		equal(t, old.Object["spec"], now.Object["spec"])
		equal(t, old.GetAnnotations(), now.GetAnnotations())
	}
	equal(t, 0, len(f.events(gateway, "RouteRefused")))

	// OpenShift checks a create apart from an update.
	_, edge := f.gateway("edge", "annotations: {route.openshift.io/termination: edge}", "edge.example.com")
	_, reencrypt := f.gateway("reencrypt", "annotations: {route.openshift.io/termination: reencrypt}", "https://*")
	f.expect("create", edge, reencrypt)
	equal(t, []string{"http2 edge Redirect", "https reencrypt Redirect"}, []string{f.tlsOf(edge), f.tlsOf(reencrypt)})
}

func TestCopyAnnotations(t *testing.T) {
	const timeout, rules = "haproxy.router.openshift.io/timeout", "{exclude: ['haproxy.router.openshift.io/*']}"
	t.Parallel()
	for name, restart := range map[string]func(*fixture){
		"--policy": func(f *fixture) { f.start("", f.policyFlag("copyLabels: {exclude: [tier]}\ncopyAnnotations: "+rules)) },
		"IOR_COPY_ANNOTATIONS": func(f *fixture) {
			f.env = []string{"IOR_COPY_ANNOTATIONS=" + rules}
			f.start("{exclude: [tier]}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			gateway, route := f.gateway("web", "labels: {team: a, tier: web}, "+
				"annotations: {note: a, "+timeout+": 1h, argocd.argoproj.io/tracking-id: book}", "web.example.com")
			f.start("")
			f.expect("create", route)
			equal(t, map[string]string{"note": "a", timeout: "1h"}, f.annotationsOf(route))

			restart(f)
			f.expect("update", route)
			equal(t, map[string]string{"note": "a"}, f.annotationsOf(route))
			equal(t, "team=a", cluster.Labels(f.get(route)))

			// The key is now the administrator's to set.
			f.annotate(route, timeout+": 5s")
			f.expectNoWrite()
			f.annotate(gateway, "note: b, "+timeout+": 2h")
			f.expect("update", route)
			equal(t, map[string]string{"note": "b", timeout: "5s"}, f.annotationsOf(route))
		})
	}
}

func TestAGatewayCanWithholdMore(t *testing.T) {
	const metadata = "labels: {team: a, example.com/cost: '1', secret: a}, annotations: {note: a, example.com/state: a}"
	f := newFixture(t)
	gateway, route := f.gateway("web", metadata, "a.example.com")
	f.start("{exclude: [secret]}")
	f.expect("create", route)
	f.patch(route, "metadata: {labels: {audited: 'yes'}, annotations: {theirs: a}}")
	check := func(labels string, annotations map[string]string) {
		t.Helper()
		f.settle()
		equal(t, labels, cluster.Labels(f.get(route)))
		equal(t, annotations, f.annotationsOf(route))
	}

	f.annotate(gateway, "maistra.io/exclude-labels: 'other, example.com/*', maistra.io/exclude-annotations: example.com/state")
	check("audited=yes,team=a", map[string]string{"note": "a", "theirs": "a"})

	// With a bad pattern it is not known what to withhold, so nothing more is copied.
	f.annotate(gateway, "maistra.io/exclude-labels: 'team=a'")
	f.gateway("web", metadata, "a.example.com", "b.example.com")
	f.waitForReason(gateway, "InvalidAnnotationValue", "maistra.io/exclude-labels")
	check("audited=yes,team=a", map[string]string{"note": "a", "theirs": "a"})
	equal(t, []string{f.edge + "/" + route.GetName()}, f.routesFor(f.app))

	f.annotate(gateway, "maistra.io/exclude-labels: '*', maistra.io/exclude-annotations: '*'")
	check("audited=yes", map[string]string{"theirs": "a"})
	f.waitForLabels(f.route("web", "b.example.com"), "")

	f.annotate(gateway, "maistra.io/exclude-labels: null, maistra.io/exclude-annotations: null")
	check("audited=yes,example.com/cost=1,team=a", map[string]string{"note": "a", "example.com/state": "a", "theirs": "a"})
}

func TestABadPolicyExits2BeforeAnyCall(t *testing.T) {
	f := newFixture(t)
	f.gateway("web", "", "web.example.com")
	refused := func(cause string, p *cluster.Process) {
		t.Helper()
		if exit, ok := errors.AsType[*exec.ExitError](p.Wait()); !ok || exit.ExitCode() != 2 {
			t.Errorf("the exit was %v, want status 2", exit)
		}
		f.contains(p.Log(), cause)
		equal(t, nil, f.takeCalls())
	}
	refused("exclude[1]", f.launch("{exclude: [a, 'team=a']}"))
	// This is what a template leaves when its values are missing.
	refused("copyLabels", f.launch("", f.policyFlag("copyLabels:\n")))
	f.env = []string{"IOR_COPY_ANNOTATIONS={exclude: ['a=b']}"}
	refused("IOR_COPY_ANNOTATIONS", f.launch(""))
}
