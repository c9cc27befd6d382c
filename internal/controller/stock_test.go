package controller_test

import (
	"os"
	"path/filepath"
	"sort"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
)

// eachStockCase calls test with the Gateway of each case, and the Routes that stock made from it.
func eachStockCase(t *testing.T, test func(t *testing.T, name, gateway, routes string)) {
	gateways, err := filepath.Glob("../../testdata/stock-routes/*/gateway.yaml")
	must(t, err)
	equal(t, 19, len(gateways))
	for _, path := range gateways {
		name, gateway := filepath.Base(filepath.Dir(path)), readFile(t, path)
		routes, err := os.ReadFile(filepath.Join(filepath.Dir(path), "routes.yaml"))
		if !os.IsNotExist(err) {
			must(t, err)
		}
		fakeapi.Subtest(t, name, func(t *testing.T) { test(t, name, gateway, string(routes)) })
	}
}

// tlsTwin is the one Route that stock does not make: the second for a host with both schemes.
const tlsTwin = "app-http-then-https-5c6a9d93ae06b5f6"

// expected turns stock's Routes into ours, by the differences that are intended.
func expected(t *testing.T, name, routes string) map[string]map[string]any {
	differences := map[string]string{
		"04-http-then-https":          "spec: {path: /}",
		"11-upper-case":               "spec: {host: upper.example.com}",
		"13-original-host-annotation": "metadata: {annotations: {maistra.io/original-host: o.example.com}}",
		"12-gitops-metadata": `metadata:
  labels: {app.kubernetes.io/instance: null, app.kubernetes.io/managed-by: null, applyset.kubernetes.io/part-of: null,
    helm.toolkit.fluxcd.io/name: null, kustomize.toolkit.fluxcd.io/name: null, kustomize.toolkit.fluxcd.io/namespace: null,
    argocd.argoproj.io.example.com/x: v}
  annotations: {meta.helm.sh/release-name: null, meta.helm.sh/release-namespace: null,
    argocd.argoproj.io/sync-wave: v, maistra.io/manageRouteX: v}`,
	}
	want := map[string]map[string]any{}
	for _, text := range strings.Split(routes, "---\n") {
		if r := (unstructured.Unstructured{Object: parse(t, text)}); r.GetName() != "" {
			merge(r.Object, parse(t, differences[name]))
			want[r.GetName()] = essentials(t, r)
			if name == "04-http-then-https" {
				twin := r.DeepCopy()
				merge(twin.Object, parse(t, "{metadata: {name: "+tlsTwin+"}, spec: {path: null, port: {targetPort: https}, tls: {termination: passthrough}}}"))
				want[tlsTwin] = twin.Object
			}
		}
	}
	return want
}

func essentials(t *testing.T, r unstructured.Unstructured) map[string]any {
	merge(r.Object, parse(t, `{spec: {to: {kind: null}}, metadata: {uid: null, resourceVersion: null, creationTimestamp: null,
		labels: {maistra.io/gateway-resourceVersion: null}, annotations: {maistra.io/copied-labels: null, maistra.io/copied-annotations: null}}}`))
	return r.Object
}

// expectRoutes checks that each wanted Route got one call with verb, and is as wanted.
func (f *fixture) expectRoutes(verb string, want map[string]map[string]any) {
	f.t.Helper()
	var wantCalls []string
	for name := range want {
		if name == tlsTwin {
			wantCalls = append(wantCalls, "create routes istio-system/"+name)
		} else {
			wantCalls = append(wantCalls, verb+" routes istio-system/"+name)
		}
	}
	if _, both := want[tlsTwin]; both && verb == "update" {
		wantCalls = append(wantCalls, "get routes istio-system/app-http-then-https-450f87dbf2238201") // the twin inherits from it
	}
	calls := f.Calls(len(wantCalls))
	sort.Strings(wantCalls)
	sort.Strings(calls)
	equal(f.t, wantCalls, calls)

	got := map[string]map[string]any{}
	for _, r := range f.List("Route") {
		got[r.GetName()] = essentials(f.t, *r.DeepCopy())
	}
	equal(f.t, want, got)
}

func TestMakesTheRoutesThatStockMakes(t *testing.T) {
	eachStockCase(t, func(t *testing.T, name, gateway, routes string) {
		f := newFixture(t, gateway)
		f.start()
		f.expectRoutes("create", expected(t, name, routes))
	})
}

func TestTakesOverFromStockWithOneUpdateEach(t *testing.T) {
	eachStockCase(t, func(t *testing.T, name, gateway, routes string) {
		f := newFixture(t, gateway, routes)
		f.start()
		f.expectRoutes("update", expected(t, name, routes))
		f.restart()
		f.Expect()
	})
}

func TestAdoptsTheNameFromMaistra21(t *testing.T) {
	const name = "bookinfo-bookinfo-gateway-525eca1d5089dbdc"
	for title, annotations := range map[string]string{"annotated": "{maistra.io/original-host: '*'}", "not annotated": "{}"} {
		annotations := annotations
		fakeapi.Subtest(t, title, func(t *testing.T) {
			f := newFixture(t, readFile(t, "../../testdata/bookinfo/gateway.yaml"), `
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  namespace: istio-system
  name: `+name+`
  annotations: `+annotations+`
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: bookinfo-gateway, maistra.io/gateway-namespace: bookinfo,
    app.kubernetes.io/instance: book}
spec: {host: generated.apps.example.com, to: {name: istio-ingressgateway}, port: {targetPort: http2}}`)
			f.start()
			f.Expect("update routes istio-system/" + name)
			r := f.Get("Route", "istio-system", name)
			equal(t, "", r.GetLabels()["app.kubernetes.io/instance"])
			equal(t, "generated.apps.example.com", r.Object["spec"].(map[string]any)["host"].(string))
		})
	}
}
