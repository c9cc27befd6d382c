package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// syncRoutes runs Argo CD's engine on manifests, and returns its lines.
func (f *fixture) syncRoutes(manifests string, flags ...string) string {
	f.Helper()
	argocd := exec.CommandContext(f.Context(), os.Getenv("ARGOCD"), append(flags, "routes-"+f.app)...)
	argocd.Env, argocd.Stdin, argocd.Stderr = append(os.Environ(), "KUBECONFIG="+f.Admin), strings.NewReader(manifests), f.Output()
	out, err := argocd.Output()
	f.must(err)
	return string(out)
}

func (f *fixture) expectNoWarning() {
	f.Helper()
	events, err := f.List(f.Context(), cluster.Event, f.app)
	f.must(err)
	for _, event := range events {
		// The barrier's Gateway can be seen before its Service, and then has no backend for a moment.
		if cluster.Field(&event, "type") == "Warning" && cluster.Field(&event, "involvedObject.name") != "barrier" {
			f.Errorf("%s: %s", cluster.Field(&event, "reason"), cluster.Field(&event, "message"))
		}
	}
}

func TestExportHandsTheRoutesToArgoCD(t *testing.T) {
	f := newFixture(t)
	f.controllers = []string{"gateway"}
	kept, keptRoute := f.gateway("kept", "labels: {team: a}, annotations: {haproxy.router.openshift.io/timeout: 1m}", "https://kept.example.com")
	generated, generatedRoute := f.gateway("generated", "", "*")
	secured, securedRoute := f.gateway("secured", "", "secured.example.com", "*.secured.example.com")
	routes := []*unstructured.Unstructured{keptRoute, generatedRoute, securedRoute, f.route("secured", "*.secured.example.com")}
	f.start("")
	f.expect("create", routes...)
	f.patch(securedRoute, "spec: {tls: {termination: edge, "+certificateAndKey+"}}")
	f.expectNoWrite()
	var before []*unstructured.Unstructured
	for _, route := range routes {
		before = append(before, f.get(route))
	}
	expectSameRoutes := func() {
		t.Helper()
		for _, was := range before {
			is := f.get(was)
			equal(t, was.GetUID(), is.GetUID())
			equal(t, was.Object["spec"], is.Object["spec"])
			equal(t, nil, is.GetDeletionTimestamp())
		}
	}

	dir := t.TempDir()
	f.expectOutcome(f.asController("", "", "export", "--output-dir", dir), 0, securedRoute.GetName()+" leaves out its key")
	// The fixture's own Route has to go on following its Gateway.
	barrier := f.edge + "_" + f.route("barrier", "*").GetName() + ".yaml"
	f.must(os.WriteFile(dir+"/"+barrier, nil, 0o600))
	manifests := f.kubectl("", "kustomize", dir)
	f.contains(manifests, "host: "+cluster.Field(before[1], "spec.host"))
	equal(t, false, strings.Contains(manifests, keyMaterial))

	equal(t, len(routes), strings.Count(f.syncRoutes(manifests, "-diff"), "OutOfSync Route"))
	equal(t, len(routes), strings.Count(f.syncRoutes(manifests), "Synced Route"))
	f.expectNoWrite()
	expectSameRoutes()

	versions := func() (all []string) {
		for _, route := range routes {
			all = append(all, f.get(route).GetResourceVersion())
		}
		return all
	}
	synced := versions()
	equal(t, "", f.syncRoutes(manifests, "-diff"))
	f.syncRoutes(manifests)
	equal(t, synced, versions())

	// Neither an edit, nor a deletion, nor a restart touches them.
	f.label(kept, "team: b")
	f.delete(generated)
	f.delete(secured)
	f.expectNoWrite()
	f.must(f.Backdate(t.Context(), generatedRoute)) // a young one would wait for its Gateway to be restored
	f.start("")
	f.expectNoWrite()
	expectSameRoutes()
	equal(t, "", f.syncRoutes(manifests, "-diff"))
	f.expectNoWarning()

	// A Route that is handed back follows its Gateway again, even if that is gone.
	for _, route := range []*unstructured.Unstructured{keptRoute, generatedRoute} {
		f.kubectl("", "label", "route", "-n", f.edge, route.GetName(), "--overwrite", "app.kubernetes.io/instance-", "maistra.io/generated-by=ior")
	}
	equal(t, before[0].GetUID(), f.waitForLabels(keptRoute, "team=b").GetUID())
	f.waitUntilGone(generatedRoute)
	f.label(kept, "team: null")
	f.waitForLabels(keptRoute, "")
	f.expectNoWarning()
}

func TestExportReleasesAGatewayAPIRoute(t *testing.T) {
	f := newGatewayAPIFixture(t)
	gateway := f.apiGateway(f.app, "web", managed, "{name: plain, protocol: HTTP, port: 80, hostname: web.example.com}")
	route := apiRoute(f.app, "web", "web.example.com")
	f.start("")
	before := f.waitForLabels(route, "")
	exported := f.asController("", "", "export")
	f.expectOutcome(exported, 0)
	f.settle()
	f.takeCalls()

	f.kubectl(exported.stdout, "apply", "-f", "-")
	f.label(gateway, "team: a")
	f.expectNoWrite()

	f.label(route, "maistra.io/generated-by: ior")
	after := f.waitForLabels(route, "team=a")
	equal(t, before.GetUID(), after.GetUID())
	equal(t, "ior-gateway-api", after.GetLabels()["maistra.io/generated-by"])
	equal(t, nil, after.GetOwnerReferences())
	f.expectNoWarning()
}
