package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// newReleasedFixture returns a fixture in the namespaces that testdata/released
// names. Another test uses those on the shared cluster, so this has its own.
func newReleasedFixture(t *testing.T) *fixture {
	t.Parallel()
	c, err := cluster.Start(cluster.Options{Istio: cluster.ForkIstio})
	f := &fixture{admin: admin{t, c}, app: "app", edge: "istio-system"}
	f.must(err)
	t.Cleanup(func() { f.must(c.Stop()) })
	f.apply(cluster.NamespaceYAML(f.app) + cluster.BackendYAML(f.edge, "ingressgateway"))
	f.kubectl("", "apply", "-k", "../deploy")

	config, err := f.User(cluster.ServiceAccount)
	f.must(err)
	f.proxy, err = cluster.NewProxy(config, func(call cluster.Call) cluster.Fault {
		f.mu.Lock()
		defer f.mu.Unlock()
		if !strings.Contains(call.Name, "barrier") {
			f.calls = append(f.calls, call)
		}
		return cluster.Pass
	})
	f.must(err)
	t.Cleanup(f.proxy.Close)
	return f
}

// restoreRoutes stores the Routes in a file with the managedFields and status that they have there.
func (f *fixture) restoreRoutes(path string) (routes []*unstructured.Unstructured) {
	for _, document := range strings.Split(f.read(path), "---\n")[1:] {
		stored := &unstructured.Unstructured{}
		f.must(yaml.Unmarshal([]byte(document), stored))
		// An Ingress has a new UID here, which its Route names in ownerReferences and in managedFields.
		for _, owner := range stored.GetOwnerReferences() {
			uid := f.get(cluster.Ref(cluster.Ingress, stored.GetNamespace(), owner.Name)).GetUID()
			f.must(yaml.Unmarshal([]byte(strings.ReplaceAll(document, string(owner.UID), string(uid))), stored))
		}

		route := stored.DeepCopy()
		route.SetResourceVersion("")
		f.must(f.Client.Create(f.Context(), route))
		if status, ok := stored.Object["status"]; ok {
			route.Object["status"] = status
			f.must(f.Client.Status().Update(f.Context(), route))
		}
		// Those writes made the test the manager of each field. A write that changes no field can undo that.
		route.SetManagedFields(stored.GetManagedFields())
		f.must(f.Client.Update(f.Context(), route))

		f.must(f.Client.Get(f.Context(), client.ObjectKeyFromObject(route), route))
		stored.SetUID(route.GetUID())
		stored.SetResourceVersion(route.GetResourceVersion())
		stored.SetCreationTimestamp(route.GetCreationTimestamp())
		stored.SetGeneration(route.GetGeneration())
		equal(f, stored.Object, route.Object)
		routes = append(routes, route)
	}
	return routes
}

// expectNoWriteAtStart starts the controllers, and checks that they look at every object and write nothing.
func (f *fixture) expectNoWriteAtStart(policy string) {
	f.Helper()
	f.start(policy)
	f.settle()
	// The edits that settle makes may be served ahead of the objects that were there at the start.
	f.eventually(func() error {
		if depth := f.metric("ior_queue_depth"); depth > 0 {
			return fmt.Errorf("%v objects are still queued", depth)
		}
		return nil
	})
	f.expectNoWrite()
}

func TestReleasedRoutesOfTheStockCasesAreNotRewritten(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"routes-created.yaml", "routes-adopted.yaml"} {
		t.Run(file, func(t *testing.T) {
			f := newReleasedFixture(t)
			gateways, err := filepath.Glob("../testdata/stock-routes/*/gateway.yaml")
			f.must(err)
			for _, path := range gateways {
				f.apply(f.read(path))
			}
			equal(t, 20, len(f.restoreRoutes(filepath.Join("../testdata/released", file))))
			f.expectNoWriteAtStart("")
		})
	}
}

func TestReleasedRoutesThatOthersEditedAreNotRewritten(t *testing.T) {
	f := newReleasedFixture(t)
	f.apply(cluster.BackendYAML(f.app, "own"))
	f.apply(f.read("../testdata/released/edited-sources.yaml"))
	equal(t, 12, len(f.restoreRoutes("../testdata/released/routes-edited.yaml")))
	f.expectNoWriteAtStart("{exclude: ['*/internal']}")

	// A controller that had lost sight of these Routes would write nothing either. It must
	// still know them, and tell the label that the release copied from those of other people.
	route := func(gateway string) *unstructured.Unstructured { return f.route(gateway, gateway+".example.com") }
	remaining := map[*unstructured.Unstructured]string{
		route("foreign"):     "audited=yes",
		route("edge"):        "",
		route("spec-fields"): "",
		route("no-backend"):  "",
		route("many-managers"): "tool-0=yes,tool-10=yes,tool-11=yes,tool-1=yes,tool-2=yes,tool-3=yes," +
			"tool-4=yes,tool-5=yes,tool-6=yes,tool-7=yes,tool-8=yes,tool-9=yes",
		cluster.Ref(cluster.Route, f.edge, "app-old-name-4mq9z"):                                              "audited=yes",
		cluster.Ref(cluster.Route, f.app, cluster.RouteName(f.app, "own-backend", "own-backend.example.com")): "",
		cluster.Ref(cluster.Route, f.app, "opted-in-x7k2p"):                                                   "app.kubernetes.io/instance=shop,audited=yes",
	}
	f.kubectl("", "label", "gateways.networking.istio.io,ingresses", "-n", f.app, "--selector=team", "team-")
	for route, labels := range remaining {
		f.waitForLabels(route, labels)
	}
	f.expect("update", slices.Collect(maps.Keys(remaining))...)
}
