package e2e

import (
	"context"
	"encoding/json"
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

// guide runs the commands of a page of docs/.
type guide struct {
	admin
	dir, page string
}

func newGuide(a admin, page string) guide {
	g := guide{a, a.TempDir(), a.read("../docs/" + page)}
	a.must(os.Symlink(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), filepath.Join(g.dir, "oc")))
	a.must(os.Symlink(cluster.IOR(), filepath.Join(g.dir, "ior")))
	return g
}

// run runs the page's first command that starts with prefix, and returns its standard output.
// replacements are pairs of a placeholder and its value.
func (g guide) run(prefix string, replacements ...string) string {
	g.Helper()
	command := regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(prefix) + `(.*\\\n)*.*`).FindString(g.page)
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

// chartsOwn is the metadata by which the 2.x operator knows an object of its chart.
const chartsOwn = "labels: {app.kubernetes.io/managed-by: maistra-istio-operator}," +
	" ownerReferences: [{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, name: basic, uid: '1'}]"

const chartsRoute = "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: istio-system, name: istio-ingressgateway, " +
	chartsOwn + "}, spec: {to: {kind: Service, name: istio-ingressgateway}, port: {targetPort: 8080}}}"

// reconcileChart does to the ingress gateway's Route and Service what the 2.x operator does when the control plane
// has been edited or deleted. It recreates a Route that its chart has, and prunes what is its own and no longer wanted.
func (m *meshes) reconcileChart(controlPlane *unstructured.Unstructured) {
	m.Helper()
	smcp, err := m.Get(m.Context(), controlPlane)
	m.must(client.IgnoreNotFound(err))
	enabled := func(path ...string) bool {
		value, set, _ := unstructured.NestedBool(smcp.Object, slices.Concat([]string{"spec", "gateways"}, path, []string{"enabled"})...)
		return err == nil && (value || !set)
	}
	prune := func(ref *unstructured.Unstructured) {
		if object := m.get(ref); object.GetLabels()["app.kubernetes.io/managed-by"] != "" || err != nil && len(object.GetOwnerReferences()) > 0 {
			m.delete(ref)
		}
	}
	route := cluster.Ref(cluster.Route, "istio-system", "istio-ingressgateway")
	if enabled("ingress") && enabled("ingress", "routeConfig") {
		m.delete(route)
		m.apply(chartsRoute)
	} else {
		prune(route)
	}
	if !enabled("ingress") {
		prune(cluster.Ref(cluster.Service, "istio-system", "istio-ingressgateway"))
	}
	if err == nil {
		spec, err := json.Marshal(smcp.Object["spec"])
		m.must(err)
		m.must(m.SetStatus(m.Context(), controlPlane, "{appliedSpec: "+string(spec)+"}"))
	}
}

// This starts from stock IOR. On the way it hands the Routes to Git, and takes them back.
func TestTheMoveToServiceMesh3DeletesNoRoute(t *testing.T) {
	m := newMeshes(t, cluster.Options{})
	g, git := newGuide(m.admin, "service-mesh-3.md"), newGuide(m.admin, "gitops.md")
	m.ingressGateways("istio-system")
	m.patch(cluster.Ref(cluster.Service, "istio-system", "istio-ingressgateway"), "metadata: {"+chartsOwn+"}")
	m.teams("shop", "blog", "outsider")
	old := cluster.Mesh{Namespace: "istio-system", Members: []string{"shop", "blog"}, IOR: true, Settings: without("'cost.example.com/*'")}
	m.set(old)
	m.apply(chartsRoute)
	for _, team := range old.Members {
		m.relabel(team, "a: null, b: null, cost.example.com/centre: x")
		m.must(m.Create(t.Context(), "pilot-discovery", stockRouteYAML(team, "istio-system", team+".example.com", "cost.example.com/centre: x")))
	}
	stopWatching := m.watchRoutes()
	steps := 0
	stillFollow := func() {
		t.Helper()
		steps++
		for _, team := range old.Members {
			m.relabel(team, fmt.Sprint("step: s", steps))
		}
		m.expectRoutes(fmt.Sprint("shop in istio-system: step=s", steps), fmt.Sprint("blog in istio-system: step=s", steps))
	}

	m.contains(g.run("ior plan"), "0 to create, 2 to update, 0 to delete")
	m.start()
	m.waitForReason(old.Ref(), "BuiltInIORActive")
	m.expectRoutes("shop in istio-system: cost.example.com/centre=x", "blog in istio-system: cost.example.com/centre=x")
	g.run("oc patch route")
	g.run("oc patch smcp")
	m.reconcileChart(old.Ref())
	stillFollow()

	git.run("ior export --output-dir")
	equal(t, 2, strings.Count(git.run("oc apply -k routes"), "configured"))
	equal(t, "", git.run("oc get routes -A"))
	for _, team := range old.Members {
		git.run("oc label route", "NAME", teamRoute(team, "istio-system").GetName())
	}
	stillFollow()

	// An injected gateway takes over behind the same Service. Here there is even a moment with no Pod.
	m.delete(cluster.Ref(cluster.Pod, "istio-system", "istio-ingressgateway-0"))
	m.waitForReason(cluster.Ref(cluster.Gateway, "shop", "web"), "NoBackend")
	stillFollow()
	m.apply(cluster.PodYAML("istio-system", "injected", "istio: ingressgateway, maistra.io/expose-route: 'true'"))
	m.must(m.SetReady(t.Context(), cluster.Ref(cluster.Pod, "istio-system", "injected"), metav1.ConditionTrue))
	g.run("oc patch service")
	g.run(`oc patch smcp basic -n istio-system --type=merge -p '{"spec": {"gateways": {"ingress"`)
	m.reconcileChart(old.Ref())
	stillFollow()

	// The namespaces are in both meshes, and follow the older one while the policies differ.
	g.run("oc label namespace")
	three := cluster.Mesh3{Name: "default", Namespace: "istio-system", Labels: "istio-discovery: enabled"}
	m.must(m.ApplyMesh3(t.Context(), three))
	m.waitForReason(old.Ref(), "PolicyConflict", "Istio default")
	stillFollow()
	m.apply(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(g.page)[1])
	planned := g.run("ior plan")
	m.contains(planned, "2 unchanged")
	equal(t, false, strings.Contains(planned, "PolicyConflict"))

	// Service Mesh 2 goes: its members leave, and then the roll, the control plane and their APIs.
	m.must(m.SetMembers(t.Context(), "istio-system"))
	stillFollow()
	m.delete(cluster.Ref(cluster.MemberRoll, "istio-system", "default"))
	m.delete(old.Ref())
	m.reconcileChart(old.Ref())
	m.kubectl("", "delete", "crd", "servicemeshmemberrolls.maistra.io", "servicemeshcontrolplanes.maistra.io")
	m.must(m.ior.WaitForLog(t.Context(), `meshes="found Istio default (policy from its annotation)"`, 1))
	stillFollow()

	// A label that is removed by mistake is no proof of leaving. An upgrade's new revision may select by another.
	m.kubectl("", "label", "namespace", "shop", "istio-discovery-", "mesh=next")
	m.must(m.ior.WaitForLog(t.Context(), "no longer in a mesh", 1))
	three.Revision, three.Labels, three.Settings = "default-next", "mesh: next", old.Settings
	m.must(m.ApplyMesh3(t.Context(), three))
	stillFollow()

	_, last := m.gatewayIn("shop", "last", "")
	equal(t, nil, slices.DeleteFunc(stopWatching(last), func(event string) bool {
		return strings.HasPrefix(event, "MODIFIED")
	}))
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
	f.must(f.ior.WaitForLog(t.Context(), "no longer in a mesh", 1))
	f.label(gateway, "team: b")
	f.expectNoWrite()
	f.start("", flags...)
	f.expectNoWrite()
	f.label(namespace, "mesh: "+f.app)
	f.waitForLabels(route, "team=b")
}
