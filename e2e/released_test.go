package e2e

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// newReleasedFixture returns a fixture in the namespaces that testdata/released names,
// with the rights that the release was deployed with. Another test uses those
// namespaces on the shared cluster, so this has its own.
func newReleasedFixture(t *testing.T) *fixture {
	t.Parallel()
	f := connect(ownCluster(t, cluster.Options{Istio: cluster.ForkIstio, GatewayAPI: true}), "app", "istio-system", cluster.ServiceAccount)
	f.apply(f.read("../testdata/released/rbac.yaml"))
	return f
}

// restoreRoutes stores the Routes in a file with the managedFields and status that they have there.
func (f *fixture) restoreRoutes(path string) (routes []*unstructured.Unstructured) {
	for _, document := range strings.Split(f.read(path), "---\n")[1:] {
		stored := &unstructured.Unstructured{}
		f.must(yaml.Unmarshal([]byte(document), stored))
		// An owner has a new UID here, which its Route names in ownerReferences and in managedFields.
		for _, owner := range stored.GetOwnerReferences() {
			kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
			uid := f.get(cluster.Ref(kind, stored.GetNamespace(), owner.Name)).GetUID()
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
			f.start("")

			// These two writes are on purpose: a host with an HTTP and a TLS server is now served under both schemes.
			plain, twin := f.route("http-then-https", "x1.example.com"), f.route("http-then-https", "x1.example.com#1")
			f.expectWrites("update "+plain.GetName(), "create "+twin.GetName())
			equal(t, "/", cluster.Field(f.get(plain), "spec.path"))
			equal(t, "passthrough", cluster.Field(f.get(twin), "spec.tls.termination"))
		})
	}
}

func TestReleasedRoutesThatOthersEditedAreNotRewritten(t *testing.T) {
	f := newReleasedFixture(t)
	f.apply(cluster.BackendYAML(f.app, "own"))
	f.apply(f.read("../testdata/released/edited-sources.yaml"))
	equal(t, 12, len(f.restoreRoutes("../testdata/released/routes-edited.yaml")))
	f.start("{exclude: ['*/internal']}")
	f.expectNoWrite()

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

func TestReleasedRoutesKeepWhatWasHeldFrozenOrAdded(t *testing.T) {
	f := newReleasedFixture(t)
	f.controllers, f.env = []string{"gateway", "gateway-api"}, []string{"IOR_COPY_ANNOTATIONS={exclude: ['*/internal']}"}
	f.apply(f.read("../testdata/released/sources-96d6a20.yaml"))
	stored := f.restoreRoutes("../testdata/released/routes-96d6a20.yaml")
	equal(t, 8, len(stored))
	f.start("{exclude: [router]}")

	// The one write is on purpose: with an owner, Kubernetes would delete a Route without a grace.
	plain, secure := apiRoute(f.app, "api", "plain.example.com"), apiRoute(f.app, "api", "secure.example.com")
	f.expect("update", plain, secure)
	for _, was := range stored {
		is := f.get(was)
		equal(t, was.GetUID(), is.GetUID())
		equal(t, was.Object["spec"], is.Object["spec"])
		equal(t, cluster.Labels(was), cluster.Labels(is))
		equal(t, was.GetAnnotations(), is.GetAnnotations())
		equal(t, nil, is.GetOwnerReferences())
	}

	// Each record is still read: a copy goes with its source's label, unless it is frozen.
	route := func(gateway string) *unstructured.Unstructured { return f.route(gateway, gateway+".example.com") }
	f.kubectl("", "label", "gateways.networking.istio.io,gateways.gateway.networking.k8s.io", "-n", f.app, "--selector=team", "team-")
	f.waitForLabels(plain, "audited=yes")
	f.waitForLabels(route("added"), "audited=yes")
	f.waitForLabels(route("held"), "router=private")
	f.settle()
	equal(t, "router=private,team=old", cluster.Labels(f.get(route("frozen"))))
	equal(t, "team=a", cluster.Labels(f.get(route("released"))))

	f.label(cluster.Ref(cluster.Gateway, f.app, "held"), "router: null")
	f.waitForLabels(route("held"), "")
	f.patch(cluster.Ref(cluster.Gateway, f.app, "frozen"), "metadata: {annotations: {route.openshift.io/reconcile-labels: null}}")
	f.waitForLabels(route("frozen"), "")
}

// Someone who changes only the image keeps the roles of the release.
func TestReleasedRightsAreEnoughToServe(t *testing.T) {
	f := newReleasedFixture(t)
	f.apply(cluster.BackendYAML("member", "own"))
	f.setMembers(f.edge, f.app, "member")
	f.start("", "--member-roll=istio-system/default", "--leader-elect", "--leader-elect-namespace=ior-system")
	f.checkGatewayIn(f.app)
	f.checkIngressIn(f.app)

	// A move, an Event and a departure each need rights that plain edits do not.
	gateway, route := f.gatewayIn("member", "moves", "labels: {team: a}")
	f.waitForLabels(route, "team=a")
	f.patch(gateway, "{metadata: {annotations: {route.openshift.io/termination: typo}}, spec: {selector: {istio: own}}}")
	moved := f.waitForLabels(cluster.Ref(cluster.Route, "member", route.GetName()), "team=a")
	f.waitUntilGone(route)
	f.waitForReason(gateway, "InvalidAnnotationValue")
	f.setMembers(f.edge, f.app)
	f.waitUntilGone(moved)

	// Those roles lack the rights to the store, and the log says what to grant.
	f.contains(f.ior.Log(), "The additions to Routes cannot be stored")
}
