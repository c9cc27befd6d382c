package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// guide runs the commands of docs/service-mesh-3.md, in a folder that has a copy of deploy/.
type guide struct {
	admin
	dir string
}

func newGuide(a admin) guide {
	g := guide{a, a.TempDir()}
	a.must(os.CopyFS(filepath.Join(g.dir, "deploy"), os.DirFS("../deploy")))
	a.must(os.Symlink(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), filepath.Join(g.dir, "oc")))
	a.must(os.Symlink(cluster.IOR(), filepath.Join(g.dir, "ior")))
	return g
}

// run runs the guide's command that starts with prefix, and returns its standard output.
// replacements are pairs of a placeholder and its value.
func (g guide) run(prefix string, replacements ...string) string {
	g.Helper()
	command := regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(prefix) + `(.*\\\n)*.*`).FindString(g.read("../docs/service-mesh-3.md"))
	if command == "" {
		g.Fatalf("the guide has no command that starts with %q", prefix)
	}
	cmd := exec.CommandContext(g.Context(), "/bin/sh", "-c", strings.NewReplacer(replacements...).Replace(command))
	cmd.Dir, cmd.Stderr = g.dir, g.Output()
	cmd.Env = []string{"PATH=" + g.dir, "HOME=" + g.dir, "KUBECONFIG=" + g.Admin}
	out, err := cmd.Output()
	if err != nil {
		g.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// watchRoutes starts a watch. The function that it returns waits for a new Route
// without labels, and returns the events before that Route's, as "TYPE name".
func (a admin) watchRoutes() func(last *unstructured.Unstructured) []string {
	a.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(cluster.Route)
	a.must(a.Client.List(a.Context(), list))
	// The API server may end a watch at any time. This one resumes where it stopped, so it misses nothing.
	w, err := watchtools.NewRetryWatcherWithContext(a.Context(), list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return a.Client.Watch(ctx, list, &client.ListOptions{Raw: &options})
		},
	})
	a.must(err)
	a.Cleanup(w.Stop)
	return func(last *unstructured.Unstructured) (events []string) {
		a.Helper()
		a.waitForLabels(last, "")
		for event := range w.ResultChan() {
			route, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				a.Fatalf("the watch failed: %v", event.Object)
			}
			if route.GetName() == last.GetName() {
				return events
			}
			events = append(events, fmt.Sprint(event.Type, " ", route.GetName()))
		}
		a.Fatal("the watch ended early")
		return nil
	}
}

// This hands the Routes to Git and takes them back, and then moves the mesh with the controller.
func TestTheMoveToServiceMesh3DeletesNoRoute(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{})
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.BackendYAML("blog", "own") + cluster.NamespaceYAML("bookinfo", "outsider"))
	g := newGuide(a)
	service := cluster.Ref(cluster.Service, "istio-system", "istio-ingressgateway")
	a.patch(service, "metadata: {labels: {app.kubernetes.io/managed-by: maistra-istio-operator},"+
		" ownerReferences: [{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, name: basic, uid: '1'}]}")
	roll := a.setMembers("istio-system", "bookinfo", "blog")
	a.apply(cluster.GatewayYAML("bookinfo", "web", "ingressgateway", "labels: {step: s0}", "*", "https://books.example.com") +
		cluster.GatewayYAML("blog", "web", "own", "labels: {step: s0}", "blog.example.com"))
	a.gatewayIn("outsider", "web", "")
	routes := []*unstructured.Unstructured{
		cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "web", "*")),
		cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("bookinfo", "web", "books.example.com")),
		cluster.Ref(cluster.Route, "blog", cluster.RouteName("blog", "web", "blog.example.com")),
	}
	stopWatching := a.watchRoutes()
	a.kubectl("", "apply", "-k", "../deploy")
	old := a.runDeployment(a.deployment(), "--member-roll=istio-system/default")
	for i, route := range routes {
		routes[i] = a.waitForLabels(route, "step=s0")
	}
	steps := 0
	stillFollow := func() {
		t.Helper()
		steps++
		for _, namespace := range []string{"bookinfo", "blog"} {
			a.label(cluster.Ref(cluster.Gateway, namespace, "web"), fmt.Sprint("step: s", steps))
		}
		for _, before := range routes {
			equal(t, before.Object["spec"], a.waitForLabels(before, fmt.Sprint("step=s", steps)).Object["spec"])
		}
	}

	// An injected gateway takes over behind the same Service. Here there is even a moment with no Pod.
	a.delete(cluster.Ref(cluster.Pod, "istio-system", "istio-ingressgateway-0"))
	a.waitForReason(cluster.Ref(cluster.Gateway, "bookinfo", "web"), "NoBackend")
	stillFollow()
	a.apply(cluster.PodYAML("istio-system", "injected", "istio: ingressgateway, sidecar.istio.io/inject: 'true', maistra.io/expose-route: 'true'"))
	g.run("oc patch service")
	equal(t, 0, len(a.get(service).GetOwnerReferences())+len(a.get(service).GetLabels()))
	stillFollow()

	g.run("ior export")
	equal(t, len(routes), strings.Count(g.run("oc apply -k routes"), "configured"))
	equal(t, "", g.run("oc get routes -A"))
	for _, route := range routes {
		g.run("oc label route", "NAME -n istio-system", route.GetName()+" -n "+route.GetNamespace())
	}
	stillFollow()

	// The scope changes in a rolling update.
	g.run("oc label namespace")
	equal(t, len(routes), strings.Count(g.run("ior plan"), "unchanged  "))
	current := a.runDeployment(a.deployment(), "--namespace-selector=istio-discovery=enabled", "--gateway-namespaces=istio-system")
	a.must(old.Stop())
	stillFollow()

	// The 2.6 control plane goes: its members leave, and then the roll and its API.
	a.setMembers("istio-system")
	stillFollow()
	a.delete(roll)
	a.kubectl("", "delete", "crd", "servicemeshmemberrolls.maistra.io")
	stillFollow()

	// A label that is removed by mistake is no proof of leaving either.
	a.kubectl("", "label", "namespace", "bookinfo", "istio-system", "istio-discovery-")
	a.must(current.WaitForLog(t.Context(), "no longer match", 2))
	a.kubectl("", "label", "namespace", "istio-system", "bookinfo", "istio-discovery=enabled")
	stillFollow()

	_, last := a.gatewayIn("bookinfo", "last", "")
	var want []string
	for _, route := range routes {
		want = append(want, "ADDED "+route.GetName())
	}
	got := slices.DeleteFunc(stopWatching(last), func(event string) bool { return strings.HasPrefix(event, "MODIFIED") })
	equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func TestRevisionLeavesOtherRevisionsAlone(t *testing.T) {
	f := newFixture(t)
	_, unlabelled := f.gateway("unlabelled", "", "a.example.com")
	moves, movesRoute := f.gateway("moves", "labels: {istio.io/rev: blue, team: a}", "b.example.com")
	f.gateway("other", "labels: {istio.io/rev: green}", "c.example.com")
	f.start("", "--revision=blue")
	f.expect("create", unlabelled, movesRoute)
	f.label(moves, "istio.io/rev: green, team: b")
	f.expectNoWrite()
}

func TestNamespaceSelectorsLimitTheMesh(t *testing.T) {
	f := newFixture(t)
	other := f.app + "-other"
	f.grant(other)
	f.grantRouters() // for the right to read Namespaces
	gateway, route := f.memberGateway(other, "web")
	flags := []string{"--namespaces=" + other, "--namespace-selector=kubernetes.io/metadata.name in (" + f.app + "," + f.edge + ")", "--namespace-selector=mesh=" + f.app}
	f.start("", flags...)
	f.expectNoWrite()

	namespace := cluster.Ref(cluster.Namespace, "", other)
	f.label(namespace, "mesh: "+f.app)
	f.waitForLabels(route, "team=a")
	f.expect("create", route)

	// Outside the mesh, the Route stays as it is, after a restart too.
	f.label(namespace, "mesh: null")
	f.must(f.ior.WaitForLog(t.Context(), "no longer match", 1))
	f.label(gateway, "team: b")
	f.expectNoWrite()
	f.start("", flags...)
	f.expectNoWrite()
	f.label(namespace, "mesh: "+f.app)
	f.waitForLabels(route, "team=b")
}
