package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// The steps that the manual gives.
const (
	stopSteps = `
oc -n ior-system scale deployment/ior --replicas 0
oc -n ior-system wait pod -l app.kubernetes.io/name=ior --for=delete --timeout=2m`
	backupSteps = `
oc -n ior-system get configmaps -o yaml > ior-configmaps.yaml
oc get routes -A -l maistra.io/generated-by -o yaml > ior-routes.yaml`
	restoreSteps = `
oc replace --force -f ior-configmaps.yaml
oc create -f ior-routes.yaml`
	removalSteps = `
deploy/remove-conditions.sh
oc delete -k deploy`
)

// shell returns a command that runs steps in dir as an administrator, with kubectl for oc.
func (a admin) shell(dir, steps string) *exec.Cmd {
	a.Helper()
	bin := a.TempDir()
	a.must(os.Symlink(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), filepath.Join(bin, "oc")))
	cmd := exec.CommandContext(a.Context(), "sh", "-ec", steps)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, a.Output(), a.Output()
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "KUBECONFIG="+a.Admin, "KUBECACHEDIR="+bin)
	return cmd
}

// installed is deploy/ on a cluster of its own, with a public and a private router.
type installed struct {
	admin
	ior *cluster.Process
}

func install(t *testing.T, o cluster.Options) *installed {
	t.Parallel()
	a := ownCluster(t, o)
	a.apply(cluster.BackendYAML("istio-system", "ingressgateway") + cluster.NamespaceYAML("shop", cluster.RouterNamespace) +
		cluster.IngressControllerYAML("default", "routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}") +
		cluster.IngressControllerYAML("private", "routeSelector: {matchLabels: {router: private}}"))
	a.kubectl("", "apply", "-k", "../deploy")
	return &installed{a, a.runDeployment(a.deployment())}
}

// stop follows stopSteps. The cluster has no controller that would end the Pod.
func (i *installed) stop() {
	i.Helper()
	i.must(i.ior.Stop())
	i.kubectl("", "delete", "pods", "-n", "ior-system", "--all")
	i.must(i.shell(".", stopSteps).Run())
}

func (i *installed) shopGateway(name string) (gateway, route *unstructured.Unstructured) {
	host := name + ".example.com"
	i.apply(cluster.GatewayYAML("shop", name, "ingressgateway", "labels: {team: a}", host))
	return cluster.Ref(cluster.Gateway, "shop", name), cluster.Ref(cluster.Route, "istio-system", cluster.RouteName("shop", name, host))
}

// backUp has three private hosts: one by hand, one by a rule, and one by hand whose Gateway and Route have gone.
// It follows backupSteps, stops the controller, deletes all that, and returns the folder of the backup.
func (i *installed) backUp() (dir string) {
	i.declare("ior-system", "[{hosts: [ruled.example.com], labels: {router: private}}]")
	for _, name := range []string{"guarded", "gone"} {
		_, route := i.shopGateway(name)
		i.patch(i.waitForLabels(route, "team=a"),
			"{metadata: {labels: {router: private}, annotations: {"+ipWhitelist+": 10.0.0.0/8}}, spec: {tls: {termination: edge, "+certificateAndKey+"}}}")
	}
	_, ruled := i.shopGateway("ruled")
	i.waitForLabels(ruled, "router=private,team=a")
	gateway, gone := i.shopGateway("gone")
	i.delete(gateway)
	i.waitUntilGone(gone)

	dir = i.TempDir()
	i.must(i.shell(dir, backupSteps).Run())
	i.stop()
	i.kubectl("", "delete", "gateways.networking.istio.io,routes", "-A", "--all")
	i.kubectl("", "delete", "configmaps", "-n", "ior-system", "--all")
	return dir
}

// expectFirstVersions makes the three Gateways, calls then, and checks that no Route of theirs was ever open.
func (i *installed) expectFirstVersions(guarded protection, then func()) {
	i.Helper()
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(cluster.Route)
	i.must(i.Client.List(i.Context(), &list))
	routes, err := i.Client.Watch(i.Context(), &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
	i.must(err)
	defer routes.Stop()
	want := map[string]protection{"guarded": guarded, "gone": keyless, "ruled": {Router: "private"}}
	for name := range want {
		i.shopGateway(name)
	}
	then()
	for name := range want {
		gateway, route := i.shopGateway(name)
		i.label(gateway, "team: b")
		i.waitForLabels(route, "router=private,team=b")
	}
	for settled := map[string]bool{}; len(settled) < len(want); {
		event := <-routes.ResultChan()
		route, ok := event.Object.(*unstructured.Unstructured)
		if !ok {
			i.Fatalf("the watch ended: %+v", event.Object)
		}
		name := route.GetLabels()["maistra.io/gateway-name"]
		equal(i, want[name], protectionOf(route))
		if route.GetLabels()["team"] == "b" {
			settled[name] = true
		}
	}
}

// As with Velero, the Gateways come before the Routes.
func TestARestoreWithTheControllerStoppedLosesNothing(t *testing.T) {
	i := install(t, cluster.Options{})
	dir := i.backUp()
	i.expectFirstVersions(fullyProtected, func() {
		i.must(i.shell(dir, restoreSteps).Run())
		i.runDeployment(i.deployment())
	})
}

func TestARunningControllerGuardsRestoredGatewaysIfItsConfigMapsCameFirst(t *testing.T) {
	i := install(t, cluster.Options{})
	dir := i.backUp()
	p := i.runDeployment(i.deployment())
	i.must(p.WaitForLog(t.Context(), "Controller started", 2))
	i.must(i.shell(dir, "oc replace --force -f ior-configmaps.yaml").Run())
	i.must(p.WaitForLog(t.Context(), "Read the host rules", 1))
	i.expectFirstVersions(keyless, func() {})
}

// emptyNamespace does what the controller of namespaces would, once one is being deleted.
func (a admin) emptyNamespace(name string) {
	a.Helper()
	a.waitForField(cluster.Ref(cluster.Namespace, "", name), "status.phase", "Terminating")
	a.kubectl("", "delete", "leases,configmaps,pods", "-n", name, "--all")
	var namespace corev1.Namespace
	a.must(a.Client.Get(a.Context(), client.ObjectKey{Name: name}, &namespace))
	namespace.Spec.Finalizers = nil
	a.must(a.Client.SubResource("finalize").Update(a.Context(), &namespace))
}

func TestRemovalLeavesNothingButTheRoutes(t *testing.T) {
	const theirs = "{type: Theirs, status: 'True', reason: Test, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}"
	i := install(t, cluster.Options{GatewayAPI: true})
	web, webRoute := i.shopGateway("web")
	api := i.apiGateway("shop", "api", managed, "{name: plain, protocol: HTTP, port: 80, hostname: api.example.com}")
	i.apply(cluster.GatewayYAML("shop", "no-status", "ingressgateway", "annotations: {maistra.io/manageRoute: 'false'}", "own.example.com"))
	i.label(i.waitForLabels(webRoute, "team=a"), "router: private")
	for gateway, route := range map[*unstructured.Unstructured]*unstructured.Unstructured{web: webRoute, api: apiRoute("shop", "api", "api.example.com")} {
		i.patchStatus(gateway, "{conditions: ["+theirs+"]}")
		i.admit(i.waitForField(route, "kind", "Route"), map[bool]string{true: "private", false: "default"}[gateway == web])
		i.waitForCondition(gateway, "True Admitted")
	}
	routes := i.kubectl("", "get", "routes", "-A", "-o", "yaml")

	i.stop()
	removal := i.shell("..", removalSteps)
	i.must(removal.Start())
	i.emptyNamespace("ior-system")
	i.must(removal.Wait())
	i.must(i.shell("..", "deploy/remove-conditions.sh").Run())

	equal(t, routes, i.kubectl("", "get", "routes", "-A", "-o", "yaml"))
	for _, gateway := range []*unstructured.Unstructured{i.get(web), i.get(api)} {
		ours, others := conditionsOf(gateway)
		equal(t, []int{0, 1}, []int{len(ours), len(others)})
		for _, entry := range gateway.GetManagedFields() {
			equal(t, false, entry.Manager == "ior")
		}
	}
	left := i.kubectl("", "get", "namespaces,clusterroles,clusterrolebindings,roles,rolebindings,leases,configmaps,serviceaccounts,deployments", "-A", "-o", "name")
	equal(t, false, strings.Contains(left, "/ior"))
}

func TestAReplicaThatCannotLeadIsNotReady(t *testing.T) {
	f := newFixture(t)
	f.controllers = []string{"gateway"}
	home := f.app + "-home"
	create := func() {
		f.apply(cluster.NamespaceYAML(home))
		f.kubectl("", "create", "role", "lease", "-n", home, "--verb=get,create,update", "--resource=leases", "--save-config")
		f.bind(home, "Role", "lease")
	}
	create()
	_, route := f.gateway("web", "labels: {team: a}", "web.example.com")
	f.start("", "--leader-elect", "--leader-elect-namespace="+home, "--leader-elect-lease-duration=5s")
	f.waitForLabels(route, "team=a")
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)

	f.delete(cluster.Ref(cluster.Namespace, "", home))
	f.kubectl("", "delete", "roles,rolebindings", "-n", home, "--all")
	f.emptyNamespace(home)
	f.waitForStatus(f.ior, "/readyz", http.StatusServiceUnavailable)
	_, body, err := f.ior.Get("/readyz")
	f.must(err)
	f.contains(body, home)
	f.waitForStatus(f.ior, "/healthz", http.StatusOK)

	f.delete(route)
	create()
	f.waitForStatus(f.ior, "/readyz", http.StatusOK)
	f.waitForLabels(route, "team=a")
}

func TestAConditionThatLosesItsGenerationIsNeitherRewrittenNorOutOfDate(t *testing.T) {
	t.Parallel()
	a := ownCluster(t, cluster.Options{Istio: cluster.Istio124, GatewayAPI: true})
	a.kubectl("", "apply", "-k", "../deploy/base")
	a.apply(cluster.NamespaceYAML(cluster.RouterNamespace) + cluster.IngressControllerYAML("default", "routeSelector: {}"))
	f := newFixtureOn(t, a.Cluster)
	waitFor := func(gateway *unstructured.Unstructured, reason string) {
		t.Helper()
		f.kubectl("", "wait", "-n", f.app, "gateways.networking.istio.io/"+gateway.GetName(), "--timeout=1m",
			`--for=jsonpath={.status.conditions[0].reason}=`+reason)
	}
	// Conditions are written in order, so that of a later Gateway shows that none is left to write.
	statusWrites := func(barrier string) (writes int) {
		f.settle()
		f.apply(cluster.GatewayYAML(f.app, barrier, "absent", "", "barrier.example.com"))
		waitFor(cluster.Ref(cluster.Gateway, f.app, barrier), "NoBackend")
		for _, call := range f.takeCalls() {
			if call.Writes() && call.Resource == "gateways" {
				writes++
			}
		}
		return writes
	}
	gateway, route := f.gateway("web", "", "web.example.com")
	f.start("")
	f.admit(f.waitForLabels(route, ""), "default")
	waitFor(gateway, "Admitted")
	ours, _ := conditionsOf(f.get(gateway))
	equal(t, nil, ours["observedGeneration"])
	statusWrites("barrier-a")

	// A new generation that changes nothing for the Routes, and a restart.
	f.patch(gateway, "spec: {servers: [{name: named, hosts: [web.example.com], port: {number: 80, name: http, protocol: HTTP}}]}")
	equal(t, 2, f.get(gateway).GetGeneration())
	f.start("")
	equal(t, 0, statusWrites("barrier-b"))
	f.expectOutcome(f.tenant()("explain", "web.example.com"), 0, "web.example.com is served")

	f.gateway("web", "", "web.example.com", "more.example.com")
	waitFor(gateway, "Pending")
	equal(t, 1, statusWrites("barrier-c"))
}
