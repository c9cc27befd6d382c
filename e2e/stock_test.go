package e2e

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

func (f *fixture) stockRoutes() map[string]*unstructured.Unstructured {
	routes, err := f.List(f.Context(), cluster.Route, f.edge)
	f.must(err)
	byName := map[string]*unstructured.Unstructured{}
	for i, route := range routes {
		if !strings.Contains(route.GetName(), "barrier") {
			byName[route.GetName()] = &routes[i]
		}
	}
	return byName
}

func TestTakesOverFromStockAndMakesTheSameRoutes(t *testing.T) {
	t.Parallel()
	f := newFixtureIn(t, "app", "istio-system")
	cases, err := filepath.Glob("../testdata/stock-routes/*/gateway.yaml")
	f.must(err)
	equal(t, 19, len(cases))
	for _, path := range cases {
		f.apply(f.read(path))
	}
	made, err := filepath.Glob("../testdata/stock-routes/*/routes.yaml")
	f.must(err)
	for _, path := range made {
		// OpenShift refuses the upper-case host that stock asks for.
		text := strings.ReplaceAll(f.read(path), "  host: Upper.Example.COM", "  host: upper.example.com")
		f.must(f.Create(t.Context(), "pilot-discovery", text))
	}
	stock := f.stockRoutes()

	// One host has an HTTP server and then a TLS one. Stock serves only the first.
	const plain, secure = "app-http-then-https-450f87dbf2238201", "app-http-then-https-5c6a9d93ae06b5f6"
	stock[plain].Object["spec"].(map[string]any)["path"] = "/"
	writes := []string{"create " + secure}
	for name := range stock {
		writes = append(writes, "update "+name)
	}

	f.start("")
	f.expectWrites(writes...)
	adopted := f.stockRoutes()
	equal(t, "https passthrough", f.tlsOf(adopted[secure]))
	stock[secure] = adopted[secure]
	all := slices.Collect(maps.Values(stock))
	for name, route := range adopted {
		equal(t, stock[name].GetUID(), route.GetUID())
		equal(t, stock[name].Object["spec"], route.Object["spec"])
		equal(t, "", route.GetLabels()["app.kubernetes.io/instance"])
	}

	f.must(f.ior.Stop())
	for _, route := range all {
		f.delete(route)
	}
	f.start("")
	f.expect("create", all...)
	for name, route := range f.stockRoutes() {
		equal(t, stock[name].Object["spec"], route.Object["spec"])
		// The write of a Gateway's condition gives it another version, before or after the restart.
		const version = "maistra.io/gateway-resourceVersion"
		want := adopted[name].GetLabels()
		want[version] = route.GetLabels()[version]
		equal(t, want, route.GetLabels())
		equal(t, adopted[name].GetAnnotations(), route.GetAnnotations())
	}
}
