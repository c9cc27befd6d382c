package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// meshes is a cluster that has the APIs of control planes, and deploy/ with its rights.
type meshes struct {
	admin
	ior *cluster.Process
}

func newMeshes(t *testing.T, o cluster.Options) *meshes {
	t.Parallel()
	o.ControlPlanes = true
	m := &meshes{admin: ownCluster(t, o)}
	m.apply(cluster.NamespaceYAML(cluster.RouterNamespace) + cluster.IngressControllerYAML("default", ""))
	m.kubectl("", "apply", "-k", "../deploy")
	return m
}

func (m *meshes) start(flags ...string) {
	m.Helper()
	if m.ior != nil {
		m.must(m.ior.Stop())
	}
	m.ior = m.runDeployment(m.deployment(), flags...)
}

func (m *meshes) set(mesh cluster.Mesh) {
	m.Helper()
	m.must(m.ApplyMesh(m.Context(), mesh))
}

func without(label string) string { return "copyLabels: {exclude: [" + label + "]}" }

// ingressGateways all have the same labels, so that only the meshes tell them apart.
func (m *meshes) ingressGateways(namespaces ...string) {
	m.Helper()
	for _, namespace := range namespaces {
		m.apply(cluster.BackendYAML(namespace, "ingressgateway"))
	}
}

// teams gives each namespace the Gateway web, with the labels a and b.
func (m *meshes) teams(namespaces ...string) {
	m.Helper()
	for _, namespace := range namespaces {
		m.apply(cluster.NamespaceYAML(namespace) +
			cluster.GatewayYAML(namespace, "web", "ingressgateway", "labels: {a: x, b: x}", namespace+".example.com"))
	}
}

func (m *meshes) relabel(team, labels string) {
	m.Helper()
	m.label(cluster.Ref(cluster.Gateway, team, "web"), labels)
}

func teamRoute(team, in string) *unstructured.Unstructured {
	return cluster.Ref(cluster.Route, in, cluster.RouteName(team, "web", team+".example.com"))
}

// expectRoutes waits until the teams' Routes are these and no others, each as "TEAM in NAMESPACE: LABELS".
func (m *meshes) expectRoutes(want ...string) {
	m.Helper()
	slices.Sort(want)
	m.eventually(func() error {
		routes, err := m.List(m.Context(), cluster.Route, "")
		var got []string
		for _, r := range routes {
			if r.GetLabels()["maistra.io/generated-by"] == "ior" {
				got = append(got, fmt.Sprintf("%s in %s: %s", r.GetLabels()["maistra.io/gateway-namespace"], r.GetNamespace(), cluster.Labels(&r)))
			}
		}
		if slices.Sort(got); err == nil && !slices.Equal(want, got) {
			err = fmt.Errorf("the Routes are %q, want %q", got, want)
		}
		return err
	})
}

func (m *meshes) waitForSample(sample string) {
	m.Helper()
	m.eventually(func() error {
		_, page, err := m.ior.Get("/metrics")
		if err == nil && !strings.Contains(page, sample+"\n") {
			err = fmt.Errorf("the metrics lack %s", sample)
		}
		return err
	})
}

// ask runs a read-only command with the controller's rights.
func (m *meshes) ask(args ...string) outcome {
	m.Helper()
	return m.askAs(cluster.ServiceAccount, args...)
}

func (m *meshes) askAs(user string, args ...string) outcome {
	m.Helper()
	config, err := m.User(user)
	m.must(err)
	kubeconfig, err := m.Kubeconfig(config)
	m.must(err)
	return m.command("", "", append(args, "--kubeconfig", kubeconfig)...)
}

func TestEachMeshHasItsOwnSettings(t *testing.T) {
	m := newMeshes(t, cluster.Options{GatewayAPI: true})
	m.ingressGateways("east", "west", "edge", "istio-system")
	m.teams("shop", "wiki", "blog", "outsider")
	m.start()
	m.must(m.ior.WaitForLog(t.Context(), "found no control plane", 1))
	m.checkIngressIn("outsider")

	t.Log("meshes appear")
	east := cluster.Mesh{Namespace: "east", Members: []string{"shop", "wiki"}, Settings: without("a")}
	west := cluster.Mesh{Namespace: "west", Members: []string{"blog", "edge"}, Settings: without("b") + "\ngatewayNamespaces: [edge]"}
	m.set(east)
	m.set(west)
	m.expectRoutes("shop in east: b=x", "wiki in east: b=x", "blog in edge: a=x")
	for namespace, want := range map[string]string{"shop": "b=x", "outsider": "a=x,b=x"} {
		host := "api." + namespace + ".example.com"
		m.apiGateway(namespace, "api", managed+"labels: {a: x, b: x}", "{name: plain, protocol: HTTP, port: 80, hostname: "+host+"}")
		m.waitForLabels(apiRoute(namespace, "api", host), want)
	}

	t.Log("istiod's variable comes before the annotation, and an edit needs no restart")
	east.Spec = `runtime: {components: {pilot: {container: {env: {IOR_COPY_LABELS: "{exclude: [b]}"}}}}}`
	m.set(east)
	m.expectRoutes("shop in east: a=x", "wiki in east: a=x", "blog in edge: a=x")

	t.Log("an invalid policy leaves the last valid one, and stops a process that has seen none")
	valid := west
	west.Settings = "copyLabels: {exclue: [b]}"
	m.set(west)
	m.waitForReason(west.Ref(), "InvalidPolicy", `unknown field "exclue"`, "the last valid one stays")
	m.waitForSample(`ior_policy_valid{mesh="west/basic"} 0`)
	m.waitForSample(`ior_policy_valid{mesh="east/basic"} 1`)
	m.relabel("blog", "a: kept")
	m.expectRoutes("shop in east: a=x", "wiki in east: a=x", "blog in edge: a=kept")
	m.start()
	m.waitForReason(west.Ref(), "InvalidPolicy", "none of this mesh's Routes is written")
	m.relabel("blog", "a: x")
	m.relabel("shop", "a: later")
	m.expectRoutes("shop in east: a=later", "wiki in east: a=x", "blog in edge: a=kept")
	m.expectOutcome(m.ask("plan"), 0, "InvalidPolicy: ServiceMeshControlPlane west/basic", "no valid policy, so no writes")
	west = valid
	m.set(west)
	m.expectRoutes("shop in east: a=later", "wiki in east: a=x", "blog in edge: a=x")

	t.Log("a member in error keeps its Route, and one that moves to another mesh has it moved")
	wiki := m.get(teamRoute("wiki", "east"))
	m.must(m.SetStatus(t.Context(), cluster.Ref(cluster.MemberRoll, "east", "default"), "{members: [shop, wiki], configuredMembers: [shop]}"))
	m.must(m.ior.WaitForLog(t.Context(), "The Routes of these namespaces stay as they are", 1))
	equal(t, wiki.GetResourceVersion(), m.get(wiki).GetResourceVersion())
	m.must(m.SetMembers(t.Context(), "west", "blog", "edge", "wiki"))
	m.must(m.SetMembers(t.Context(), "east", "shop"))
	m.expectRoutes("shop in east: a=later", "wiki in edge: a=x", "blog in edge: a=x")

	t.Log("a member that leaves loses its Route")
	m.must(m.SetMembers(t.Context(), "west", "blog", "edge"))
	m.expectRoutes("shop in east: a=later", "blog in edge: a=x")

	t.Log("the Routes outlive their control planes, and the APIs of those")
	m.delete(west.Ref())
	m.must(m.SetMembers(t.Context(), "west"))
	m.must(m.ior.WaitForLog(t.Context(), "no longer in a mesh", 1))
	m.kubectl(cluster.MeshCRDs, "delete", "-f", "-")
	m.must(m.ior.WaitForLog(t.Context(), "found no control plane", 1))
	m.relabel("shop", "a: unserved")
	m.waitForLabels(apiRoute("shop", "api", "api.shop.example.com"), "a=x,b=x")
	m.checkIngressIn("shop")
	m.expectRoutes("shop in east: a=later", "blog in edge: a=x")

	t.Log("a new process takes a cluster without those APIs for one mesh")
	m.start()
	m.waitForLabels(teamRoute("outsider", "istio-system"), "a=x,b=x")
}

func TestATenantsControlPlaneChangesNoOtherMesh(t *testing.T) {
	m := newMeshes(t, cluster.Options{})
	m.ingressGateways("east", "all", "three", "tenant")
	m.teams("shop", "wiki", "blog", "tenant")
	m.label(cluster.Ref(cluster.Namespace, "", "blog"), "mesh: three")
	m.label(cluster.Ref(cluster.Namespace, "", "three"), "mesh: three")
	m.set(cluster.Mesh{Namespace: "east", Members: []string{"shop"}, Settings: without("a")})
	m.must(m.ApplyMesh3(t.Context(), cluster.Mesh3{Name: "default", Namespace: "three", Labels: "mesh: three", Settings: without("a")}))
	// istiod does not apply these selectors to Gateways.
	all := cluster.Mesh{Namespace: "all", ClusterWide: true, Settings: without("a"), Spec: "meshConfig: {discoverySelectors: [{matchLabels: {mesh: all}}]}"}
	time.Sleep(time.Second) // a creationTimestamp has whole seconds
	m.set(all)
	m.start()
	m.expectRoutes("shop in east: b=x", "wiki in all: b=x", "blog in three: b=x", "tenant in tenant: b=x")
	stopWatching := m.watchRoutes()

	time.Sleep(time.Second)
	roll := cluster.Ref(cluster.MemberRoll, "tenant", "default")
	tenant := cluster.Mesh{Namespace: "tenant", Settings: without("b") + "\ngatewayNamespaces: [tenant, east, all, three]"}
	claim := func() {
		const others = "[shop, wiki, blog, east, all, three]"
		m.set(tenant)
		m.patch(roll, "spec: {members: "+others+"}")
		m.must(m.SetStatus(t.Context(), roll, "{members: "+others+", configuredMembers: "+others+"}"))
	}
	step := 0
	othersFollow := func() {
		t.Helper()
		step++
		label := fmt.Sprint("b=s", step)
		for _, team := range []string{"shop", "wiki", "blog"} {
			m.relabel(team, strings.Replace(label, "=", ": ", 1))
		}
		m.expectRoutes("shop in east: "+label, "wiki in all: "+label, "blog in three: "+label, "tenant in tenant: a=x")
	}
	claim()
	m.waitForLabels(teamRoute("tenant", "tenant"), "a=x")
	othersFollow()

	tenant.IOR = true
	m.apply(cluster.LockYAML("tenant", time.Now().Add(time.Hour)))
	claim()
	m.waitForReason(tenant.Ref(), "BuiltInIORActive")
	othersFollow()

	tenant.ClusterWide, tenant.Settings = true, "invalid"
	claim()
	m.waitForReason(tenant.Ref(), "InvalidPolicy")
	othersFollow()

	m.apply(cluster.LockYAML("tenant", time.Now().Add(-time.Hour)))
	m.set(cluster.Mesh{Namespace: "tenant", Settings: without("b")}) // its roll now omits them all
	m.waitForSample(`ior_standby{mesh="tenant/basic"} 0`)
	othersFollow()

	m.apply(cluster.GatewayYAML("shop", "last", "ingressgateway", "", "last.example.com"))
	for _, event := range stopWatching(cluster.Ref(cluster.Route, "east", cluster.RouteName("shop", "last", "last.example.com"))) {
		m.contains(event, "MODIFIED")
	}

	t.Log("with resource scoping, the cluster-wide mesh's selectors count")
	all.Spec += ", runtime: {components: {pilot: {container: {env: {ENABLE_ENHANCED_RESOURCE_SCOPING: 'true'}}}}}"
	m.set(all)
	m.must(m.ior.WaitForLog(t.Context(), `no longer in a mesh; their Routes stay as they are" namespaces=["wiki"]`, 1))
	m.relabel("wiki", "b: selected")
	m.label(cluster.Ref(cluster.Namespace, "", "wiki"), "mesh: all")
	m.waitForLabels(teamRoute("wiki", "all"), "b=selected")
}

// stockRouteYAML writes the Route that stock IOR makes for a host of a team's Gateway.
func stockRouteYAML(team, in, host, labels string) string {
	return fmt.Sprintf("---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %[2]s, name: %[4]s,"+
		" annotations: {maistra.io/original-host: %[3]s}, labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: web,"+
		" maistra.io/gateway-namespace: %[1]s, maistra.io/gateway-resourceVersion: '1', %[5]s}},"+
		" spec: {host: %[3]s, port: {targetPort: http2}, to: {kind: Service, name: istio-ingressgateway}}}\n",
		team, in, host, cluster.RouteName(team, "web", host), labels)
}

func TestPlanWithNoFlagAnnouncesTheWritesOfTheDeployment(t *testing.T) {
	m := newMeshes(t, cluster.Options{GatewayAPI: true})
	m.ingressGateways("east", "west", "three", "istio-system")
	m.teams("shop", "wiki", "blog", "news", "outsider")
	m.set(cluster.Mesh{Namespace: "east", Members: []string{"shop", "wiki"}, Settings: without("a")})
	m.set(cluster.Mesh{Namespace: "west", Members: []string{"blog"}, Settings: without("b")})
	m.kubectl("", "label", "namespace", "three", "news", "mesh=three")
	m.must(m.ApplyMesh3(t.Context(), cluster.Mesh3{Name: "default", Namespace: "three", Labels: "mesh: three"}))
	m.must(m.ApplyMesh3(t.Context(), cluster.Mesh3{Name: "openshift-gateway", Namespace: "istio-system"}))
	m.must(m.Create(t.Context(), "pilot-discovery", stockRouteYAML("shop", "east", "shop.example.com", "a: x, b: x")+
		stockRouteYAML("blog", "west", "dropped.example.com", "a: x")+stockRouteYAML("outsider", "east", "outsider.example.com", "a: old")))
	m.apply(cluster.GatewayYAML("wiki", "canary", "ingressgateway", "labels: {istio.io/rev: canary}", "canary.example.com"))
	m.apiGateway("outsider", "api", managed, "{name: plain, protocol: HTTP, port: 80, hostname: api.example.com}")
	m.label(m.exposeIngress("outsider", "shop", cluster.OptIn+"labels: {public: 'true'}", "a"), "public: 'false'")

	planned := func() (announced plan) {
		o := m.ask("plan", "-o", "json")
		m.expectOutcome(o, 0, "ServiceMeshControlPlane east/basic (policy from its annotation)", "Istio default (the default policy)")
		m.must(json.Unmarshal([]byte(o.stdout), &announced))
		return announced
	}
	announced := planned()
	equal(t, 7, len(announced.writes()))
	stopWatching := m.watchRoutes()
	m.start()
	m.eventually(func() error {
		if left := planned().writes(); len(left) > 0 {
			return fmt.Errorf("still to come: %q", left)
		}
		return nil
	})
	m.apply(cluster.GatewayYAML("shop", "last", "ingressgateway", "", "last.example.com"))
	events := strings.Join(stopWatching(cluster.Ref(cluster.Route, "east", cluster.RouteName("shop", "last", "last.example.com"))), "\n")
	made := strings.Split(strings.NewReplacer("ADDED", "create", "MODIFIED", "update", "DELETED", "delete").Replace(events), "\n")
	equal(t, announced.writes(), slices.Sorted(slices.Values(made)))
	for _, route := range announced.Routes {
		if route.Result != nil {
			got := m.get(route.Result)
			equal(t, route.Result.GetLabels(), got.GetLabels())
			equal(t, route.Result.GetAnnotations(), got.GetAnnotations())
			equal(t, route.Result.Object["spec"], got.Object["spec"])
		}
	}

	m.admit(teamRoute("blog", "west"), "default")
	m.expectOutcome(m.ask("explain", "blog.example.com"), 1, "Route west/blog-web-", "found ServiceMeshControlPlane")
	m.expectOutcome(m.ask("export"), 0, "namespace: three", "host: news.example.com")
	m.expectOutcome(m.ask("list"), 0, "wiki.example.com", "found ServiceMeshControlPlane")
}

func TestRunStandsByAndNeverGuesses(t *testing.T) {
	m := newMeshes(t, cluster.Options{})
	m.ingressGateways("east", "west")
	m.teams("shop", "blog", "outsider")
	east := cluster.Mesh{Namespace: "east", Members: []string{"shop"}, IOR: true}
	m.set(east)
	m.set(cluster.Mesh{Namespace: "west", Members: []string{"blog"}})
	m.start()
	m.waitForReason(east.Ref(), "BuiltInIORActive", "spec.gateways.openshiftRoute.enabled: false")
	m.waitForSample(`ior_standby{mesh="east/basic"} 1`)
	m.expectRoutes("blog in west: a=x,b=x")
	m.expectOutcome(m.ask("plan"), 0, "1 to create", "`ior run` stands by while its own IOR is on")

	t.Log("the lock outlasts the setting")
	expires := time.Now().Add(8 * time.Second).Truncate(time.Second)
	m.apply(cluster.LockYAML("east", expires.Add(-30*time.Second)))
	east.IOR = false
	m.set(east)
	if made := m.waitForLabels(teamRoute("shop", "east"), "a=x,b=x").GetCreationTimestamp(); made.Time.Before(expires) {
		t.Fatalf("the Route was made at %v, before the lock expired at %v", made, expires)
	}

	t.Log("with a scope flag it stands by too, and a member roll does not limit Ingresses")
	east.IOR = true
	m.set(east)
	m.start("--member-roll=east/default")
	m.relabel("shop", "a: later")
	m.checkIngressIn("outsider")
	m.waitForSample(`ior_standby{mesh="east/basic"} 1`)
	m.waitForSample(`ior_leader{controller="gateway"} 1`)
	m.waitForSample(`ior_queue_depth{controller="gateway"} 0`)
	m.expectRoutes("shop in east: a=x,b=x", "blog in west: a=x,b=x")
	east.IOR = false
	m.set(east)
	m.expectRoutes("shop in east: a=later,b=x", "blog in west: a=x,b=x")
	m.must(m.ior.Stop())

	t.Log("with the rights to Istio's Gateways alone, it names the one that it lacks")
	const user = "limited"
	m.kubectl("", "create", "clusterrolebinding", user, "--clusterrole=ior-gateway", "--user="+user)
	run := func(flags ...string) *cluster.Process {
		config, err := m.User(user)
		m.must(err)
		p, err := m.Cluster.Run(config, "", append([]string{
			cluster.IOR(), "run", "--leader-elect=false", "--metrics-address=127.0.0.1:0", "--routers=false"}, flags...)...)
		m.must(err)
		m.stopAtEnd(p)
		return p
	}
	const right = "the right to list servicemeshcontrolplanes.maistra.io in all namespaces"
	m.relabel("shop", "a: last")
	lacking := run()
	m.must(lacking.WaitForLog(t.Context(), right, 1))
	m.expectOutcome(m.askAs(user, "plan"), 2, right)
	m.waitForStatus(lacking, "/readyz", http.StatusServiceUnavailable)
	m.expectRoutes("shop in east: a=later,b=x", "blog in west: a=x,b=x")

	t.Log("a scope flag needs no more than those, and the other controllers wait quietly")
	scoped := run("--all-namespaces", "--gateway-namespaces=east")
	m.waitForStatus(scoped, "/readyz", http.StatusOK)
	m.waitForLabels(teamRoute("outsider", "east"), "a=x,b=x")
	m.must(scoped.WaitForLog(t.Context(), "A controller waits", 2))
	for _, noise := range []string{"ingresses", "gateway.networking.k8s.io", "servicemeshcontrolplanes"} {
		equal(t, false, strings.Contains(scoped.Log(), noise))
	}
	m.expectOutcome(m.askAs(user, "plan", "--all-namespaces"), 0)
}
