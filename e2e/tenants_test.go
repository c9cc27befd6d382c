package e2e

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// tenant may write workloads, Gateways and Routes in one namespace, and nothing elsewhere.
type tenant struct {
	// admin has only the tenant's Client.
	admin
	namespace string
}

func (a admin) newTenant(namespace string) tenant {
	a.Helper()
	a.apply(cluster.NamespaceYAML(namespace) + fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: tenant}, rules: [{
  apiGroups: ["", networking.istio.io, gateway.networking.k8s.io, route.openshift.io],
  resources: [pods, services, gateways, httproutes, routes, routes/custom-host], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: tenant},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: User, name: %[1]s}]}`, namespace))
	config, err := a.User(namespace)
	a.must(err)
	c, err := client.NewWithWatch(config, client.Options{})
	a.must(err)
	u := tenant{admin{a.T, &cluster.Cluster{Client: c}}, namespace}
	a.eventually(func() error {
		_, err := u.List(a.Context(), cluster.Route, namespace)
		return err
	})
	if _, err := u.List(a.Context(), cluster.Route, "istio-system"); !apierrors.IsForbidden(err) {
		a.Fatalf("the tenant's list of another namespace gave %v", err)
	}
	return u
}

// routesFor returns the Routes, as namespace/name, whose labels name a Gateway in a namespace.
func (a admin) routesFor(gatewayNamespace string) (names []string) {
	a.Helper()
	routes, err := a.List(a.Context(), cluster.Route, "")
	a.must(err)
	for _, route := range routes {
		if route.GetLabels()["maistra.io/gateway-namespace"] == gatewayNamespace && !strings.Contains(route.GetName(), "barrier") {
			names = append(names, route.GetNamespace()+"/"+route.GetName())
		}
	}
	return names
}

// forgedYAML writes a Route that has the name, labels and annotation of the one for a Gateway's host.
func forgedYAML(namespace string, gateway *unstructured.Unstructured, host, labels, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %s, name: %s, annotations: {maistra.io/original-host: %s},
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-namespace: %s, maistra.io/gateway-name: %s, %s}}, spec: {host: %[3]s, %[7]s}}
`, namespace, cluster.RouteName(gateway.GetNamespace(), gateway.GetName(), host), host, gateway.GetNamespace(), gateway.GetName(), labels, spec)
}

// neighbours is a fixture whose app shares an ingress gateway in istio-system with
// a tenant. The Pod and Service of that gateway are named after the app, and so is its label.
type neighbours struct {
	*fixture
	tenant tenant
}

func (n neighbours) podYAML() string {
	return cluster.PodYAML(n.edge, n.app, "istio: "+n.app)
}

// host is the host of a Gateway. The tests share istio-system, where a host has one owner.
func (n neighbours) host(gateway string) string { return gateway + "." + n.app + ".example.com" }

// gatewayOf has someone apply a Gateway that selects the shared gateway. It returns it, and its Route in istio-system.
func (n neighbours) gatewayOf(author admin, namespace, name, metadata string) (gateway, route *unstructured.Unstructured) {
	n.Helper()
	host := n.host(name)
	author.apply(cluster.GatewayYAML(namespace, name, n.app, metadata, host))
	return cluster.Ref(cluster.Gateway, namespace, name), cluster.Ref(cluster.Route, n.edge, cluster.RouteName(namespace, name, host))
}

// imitateGateway has the tenant make a look-alike of the shared gateway, and
// returns a Route of the tenant's own, which shows that the controller has seen it.
func (n neighbours) imitateGateway() *unstructured.Unstructured {
	n.Helper()
	own, host := n.tenant.namespace, "own.example.com"
	n.tenant.apply(cluster.PodYAML(own, n.app, "istio: "+n.app+", owner: tenant") + cluster.ServiceYAML(own, "a", n.app))
	// The controller may hear of the Gateway before the Pod. If the Gateway selected
	// the shared gateway as well, its Route would then go there, and stay.
	n.tenant.apply(cluster.GatewayYAML(own, "own", n.app+", owner: tenant", "", host))
	return n.waitForField(cluster.Ref(cluster.Route, own, cluster.RouteName(own, "own", host)), "spec.to.name", "a")
}

func TestTenants(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, cluster.Options{})
	c.kubectl("", "apply", "-k", "../deploy")
	for name, test := range map[string]func(neighbours){
		"a look-alike gateway gets no Route":       lookAlikeGatewayGetsNoRoute,
		"a forged Route carries nothing across":    forgedRouteCarriesNothingAcross,
		"a forged Route learns and lends nothing":  forgedRouteLearnsAndLendsNothing,
		"a clone keeps its own path and backend":   cloneKeepsItsPathAndBackend,
		"a look-alike cannot take a deleted Route": lookAlikeCannotTakeADeletedRoute,
	} {
		for setting, flags := range map[string][]string{"unset": nil, "set": {"--gateway-namespaces=istio-system"}} {
			t.Run(name+"/"+setting, func(t *testing.T) {
				t.Parallel()
				app := fmt.Sprint("app", fixtures.Add(1))
				n := neighbours{fixture: connect(admin{t, c.Cluster}, app, "istio-system", cluster.ServiceAccount)}
				n.tenant = n.newTenant("a-" + app) // which sorts first
				n.scope = append([]string{"--namespaces=istio-system," + app + "," + n.tenant.namespace}, flags...)
				n.apply(n.podYAML() + cluster.ServiceYAML(n.edge, app, app))
				test(n)
			})
		}
	}
}

func lookAlikeGatewayGetsNoRoute(n neighbours) {
	web, route := n.gatewayOf(n.admin, n.app, "web", "labels: {team: a}")
	n.start("")
	n.waitForLabels(route, "team=a")
	n.patch(route, "spec: {tls: {termination: edge, "+certificateAndKey+"}}")
	before := n.get(route)
	n.imitateGateway()
	_, later := n.gatewayOf(n.admin, n.app, "later", "")
	n.settle()
	atHome := []string{n.edge + "/" + later.GetName(), n.edge + "/" + route.GetName()}
	equal(n, atHome, n.routesFor(n.app))

	// The real Pod is away, and then its Service too, while the controller runs and when it starts.
	n.delete(cluster.Ref(cluster.Pod, n.edge, n.app))
	n.waitForReason(web, "BackendAmbiguous", n.tenant.namespace, "--gateway-namespaces")
	_, meanwhile := n.gatewayOf(n.admin, n.app, "meanwhile", "")
	n.settle()
	n.start("")
	n.settle()
	equal(n, atHome, n.routesFor(n.app))
	// With the setting unset, a Gateway that has no Route may take a Service that has no rival, so this one goes first.
	n.delete(cluster.Ref(cluster.Gateway, n.app, "meanwhile"))
	n.settle()
	n.delete(cluster.Ref(cluster.Service, n.edge, n.app))
	n.start("")
	n.label(web, "team: b")
	n.waitForLabels(route, "team=b")
	n.settle()
	equal(n, atHome, n.routesFor(n.app))

	n.apply(n.podYAML() + cluster.ServiceYAML(n.edge, n.app, n.app))
	n.start("")
	n.gatewayOf(n.admin, n.app, "meanwhile", "")
	n.waitForField(meanwhile, "spec.to.name", n.app)
	equal(n, before.GetUID(), n.get(route).GetUID())
	equal(n, before.Object["spec"], n.get(route).Object["spec"])
}

func lookAlikeCannotTakeADeletedRoute(n neighbours) {
	web, route := n.gatewayOf(n.admin, n.app, "web", "labels: {team: a}")
	n.start("")
	n.waitForLabels(route, "team=a")
	n.imitateGateway()
	n.delete(cluster.Ref(cluster.Pod, n.edge, n.app))
	n.delete(route)
	n.settle()
	for _, name := range n.routesFor(n.app) {
		equal(n, n.edge+"/"+route.GetName(), name)
	}
	n.apply(n.podYAML())
	n.label(web, "team: b")
	n.waitForLabels(route, "team=b")
	equal(n, []string{n.edge + "/" + route.GetName()}, n.routesFor(n.app))
}

const otherBackends = "to: {kind: Service, name: a}, alternateBackends: [{kind: Service, name: prometheus, weight: 100}]"

func forgedRouteCarriesNothingAcross(n neighbours) {
	own := n.tenant.namespace
	gateway, route := n.gatewayOf(n.tenant.admin, own, "web", "labels: {team: a}")
	forged := cluster.Ref(cluster.Route, own, route.GetName())
	// Its Service cannot be the Gateway's, which is cause for a move.
	n.tenant.apply(cluster.ServiceYAML(own, "a", "other") + forgedYAML(own, gateway, n.host("web"), "router: internal", otherBackends))
	n.start("{exclude: [router]}")
	n.settle()
	equal(n, []string{own + "/" + route.GetName()}, n.routesFor(own))
	n.waitForReason(gateway, "MoveBlocked", "spec.alternateBackends")
	n.waitForLabels(forged, "router=internal,team=a")

	// What is remembered of a deleted Route is no way across either. Its label may be a guard, so the host is held.
	n.tenant.delete(forged)
	n.waitForReason(gateway, "ExposureHeld")
	equal(n, nil, n.routesFor(own))

	n.tenant.apply(forgedYAML(own, gateway, n.host("web"), "", otherBackends))
	n.waitForLabels(forged, "team=a")
	n.tenant.delete(forged)
	made := n.waitForLabels(route, "team=a")
	equal(n, nil, made.Object["spec"].(map[string]any)["alternateBackends"])
	equal(n, n.app, cluster.Field(made, "spec.to.name"))
}

func forgedRouteLearnsAndLendsNothing(n neighbours) {
	gateway, route := n.gatewayOf(n.admin, n.app, "web", "labels: {project: secret}")
	// The forgery is the older Route, and leads to a Pod that the Gateway selects.
	n.tenant.apply(forgedYAML(n.tenant.namespace, gateway, n.host("web"), "router: public", otherBackends))
	forged := n.tenant.get(cluster.Ref(cluster.Route, n.tenant.namespace, route.GetName()))
	n.start("")
	n.settle()
	equal(n, forged, n.tenant.get(forged))
	n.imitateGateway()
	n.label(gateway, "project: later")
	before := n.waitForLabels(route, "project=later")
	n.waitForReason(gateway, "RouteIgnored", n.tenant.namespace+"/"+route.GetName())

	n.delete(route)
	repaired := n.waitForLabels(route, "project=later")
	equal(n, before.Object["spec"], repaired.Object["spec"])
	equal(n, nil, repaired.Object["spec"].(map[string]any)["alternateBackends"])
	n.settle()
	equal(n, forged, n.tenant.get(forged))
}

func cloneKeepsItsPathAndBackend(n neighbours) {
	n.start("")
	original := n.imitateGateway()
	clone := cluster.Ref(cluster.Route, original.GetNamespace(), "acme-challenge")
	clone.SetLabels(original.GetLabels())
	clone.SetAnnotations(original.GetAnnotations())
	clone.Object["spec"] = map[string]any{
		"host": cluster.Field(original, "spec.host"), "path": "/.well-known/acme-challenge/token", "to": map[string]any{"kind": "Service", "name": "solver"},
	}
	n.must(n.tenant.Client.Create(n.Context(), clone))

	gateway := cluster.Ref(cluster.Gateway, n.tenant.namespace, "own")
	n.tenant.label(gateway, "team: b")
	n.waitForLabels(original, "team=b")
	n.settle()
	equal(n, clone, n.tenant.get(clone))

	// It does not stand in for the original, nor go with the Gateway.
	n.tenant.delete(original)
	n.waitForLabels(original, "team=b")
	n.tenant.delete(gateway)
	n.waitUntilGone(original)
	n.settle()
	equal(n, clone, n.tenant.get(clone))
}
