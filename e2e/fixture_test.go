package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// fixture is a mesh of two namespaces. Its controller goes through a proxy that notes its calls.
type fixture struct {
	admin
	// app holds Gateways and Ingresses, and edge the ingress gateway.
	app, edge string
	// A test may change these before it starts the controller. scope holds the
	// flags that say where it works, and env more variables, as NAME=VALUE.
	controllers, scope, env []string
	// barrierHost is the host of the Gateway that settle edits.
	barrierHost string

	proxy    *cluster.Proxy
	ior      *cluster.Process
	barriers int

	mu        sync.Mutex
	calls     []cluster.Call
	intercept func(cluster.Call) cluster.Fault
}

var fixtures atomic.Int32

// newFixture returns a fixture on the shared cluster. Its controller has the
// roles of deploy/ in the two namespaces alone, may read the routers, and trusts edge.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return newFixtureOn(t, shared)
}

// newSecondFixture is newFixture on the second cluster.
func newSecondFixture(t *testing.T) *fixture {
	t.Parallel()
	return newFixtureOn(t, secondCluster(t))
}

func newFixtureOn(t *testing.T, c *cluster.Cluster) *fixture {
	n := fixtures.Add(1)
	f := newScopedFixture(admin{t, c}, fmt.Sprint("app", n), fmt.Sprint("edge", n))
	f.scope = append(f.scope, "--gateway-namespaces="+f.edge)
	return f
}

// newFixtureIn returns a fixture on the shared cluster that leaves --gateway-namespaces unset.
func newFixtureIn(t *testing.T, app, edge string) *fixture {
	return newScopedFixture(admin{t, shared}, app, edge)
}

func newScopedFixture(a admin, app, edge string) *fixture {
	f := connect(a, app, edge, app)
	f.scope = []string{"--namespaces=" + app + "," + edge}
	f.grant(app)
	f.grant(edge)
	f.grantStore(app)
	f.grantRouters()
	return f
}

// connect makes the two namespaces and the ingress gateway, and a proxy that acts as user.
func connect(a admin, app, edge, user string) *fixture {
	f := &fixture{admin: a, app: app, edge: edge, controllers: []string{"gateway", "ingress"}, barrierHost: "*"}
	f.apply(cluster.NamespaceYAML(app) + cluster.BackendYAML(edge, "ingressgateway"))
	f.must(f.SetReady(f.Context(), cluster.Ref(cluster.Pod, edge, cluster.BackendPod), metav1.ConditionTrue))
	config, err := f.User(user)
	f.must(err)
	f.proxy, err = cluster.NewProxy(config, func(call cluster.Call) cluster.Fault {
		if strings.Contains(call.Name, "barrier") {
			return cluster.Pass
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.calls = append(f.calls, call); f.intercept != nil {
			return f.intercept(call)
		}
		return cluster.Pass
	})
	f.must(err)
	f.Cleanup(f.proxy.Close)
	return f
}

// grant makes a namespace, and gives the controller its rights there.
func (f *fixture) grant(namespace string) {
	f.Helper()
	f.apply(cluster.NamespaceYAML(namespace))
	f.bind(namespace, "ClusterRole", "ior-gateway")
	f.bind(namespace, "ClusterRole", "ior-ingress")
	f.bind(namespace, "ClusterRole", "ior-meshes")
}

// grantStore gives the controller the Role ior-store of deploy/ in a namespace that holds its store.
func (f *fixture) grantStore(namespace string) {
	f.Helper()
	f.grantRole(namespace, "ior-store")
}

// grantRole copies a Role of deploy/ to a namespace, and gives it to the controller.
func (f *fixture) grantRole(namespace, name string) {
	f.Helper()
	var role rbacv1.Role
	f.must(f.Client.Get(f.Context(), client.ObjectKey{Namespace: "ior-system", Name: name}, &role))
	role.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: role.Name}
	f.must(client.IgnoreAlreadyExists(f.Client.Create(f.Context(), &role)))
	f.bind(namespace, "Role", role.Name)
}

func (f *fixture) bind(namespace, kind, role string) {
	f.Helper()
	f.apply(fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %s, name: %s-%s},"+
		" roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %[3]s}, subjects: [{kind: User, name: %[2]s}]}", namespace, f.app, role, kind))
}

func (f *fixture) setIntercept(intercept func(cluster.Call) cluster.Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

// launch runs `ior run`. Later flags override the fixture's, or add to them if they are lists.
func (f *fixture) launch(policy string, flags ...string) *cluster.Process {
	f.Helper()
	p, err := f.Cluster.Run(f.proxy.Config(), policy, slices.Concat([]string{"env"}, f.env, []string{
		cluster.IOR(), "run", "--controllers=" + strings.Join(f.controllers, ","), "--leader-elect=false", "--metrics-address=127.0.0.1:0", "--workers=1",
	}, f.scope, flags)...)
	f.must(err)
	return p
}

// start stops the last controller, if any, and returns once a new one is at work.
func (f *fixture) start(policy string, flags ...string) {
	f.Helper()
	if f.ior != nil {
		f.must(f.ior.Stop())
	}
	f.ior = f.launch(policy, flags...)
	f.stopAtEnd(f.ior)
	f.must(f.ior.WaitForLog(f.Context(), "Controller started", len(f.controllers)))
}

// gateway applies a Gateway, and returns it and the Route of its first host.
func (f *fixture) gateway(name, metadata string, hosts ...string) (gateway, route *unstructured.Unstructured) {
	f.Helper()
	f.apply(cluster.GatewayYAML(f.app, name, "ingressgateway", metadata, hosts...))
	return cluster.Ref(cluster.Gateway, f.app, name), f.route(name, strings.TrimPrefix(hosts[0], "https://"))
}

func (f *fixture) route(gateway, host string) *unstructured.Unstructured {
	return cluster.Ref(cluster.Route, f.edge, cluster.RouteName(f.app, gateway, host))
}

// settle returns once the controllers have dealt with every earlier edit, and
// with the echoes of their own writes. A watch and a queue with one worker keep
// order, so it is enough that a later edit has been dealt with, twice. Edits go
// ahead of the backlog that a start or a change of scope leaves, so that has to drain first.
func (f *fixture) settle() {
	f.Helper()
	for range 2 {
		f.waitForMetric("ior_queue_depth", 0)
		f.barriers++
		var routes []*unstructured.Unstructured
		for _, controller := range f.controllers {
			routes = append(routes, f.barrier(controller, fmt.Sprintf("step: '%d'", f.barriers)))
		}
		for _, route := range routes {
			f.waitForLabels(route, fmt.Sprint("step=", f.barriers))
		}
	}
}

// barrier labels an object that a controller follows, and returns its Route.
func (f *fixture) barrier(controller, labels string) (route *unstructured.Unstructured) {
	f.Helper()
	switch controller {
	case "gateway":
		_, route = f.gateway("barrier", "labels: {"+labels+"}", f.barrierHost)
	case "gateway-api":
		f.apiGateway(f.app, "barrier", managed+"labels: {"+labels+"}", "{name: plain, protocol: HTTP, port: 80, hostname: barrier.example.com}")
		route = apiRoute(f.app, "barrier", "barrier.example.com")
	case "ingress":
		if f.barriers == 1 {
			f.exposeIngress(f.app, "barrier", cluster.OptIn, "route")
		}
		f.label(cluster.Ref(cluster.Ingress, f.app, "barrier"), labels)
		route = cluster.Ref(cluster.Route, f.app, "barrier-route")
	}
	return route
}

func (f *fixture) takeCalls() []cluster.Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls := f.calls
	f.calls = nil
	return calls
}

// writes returns the writes to Routes since it was last called, in order, as "verb name".
// The verb of a write to a Route's status is "update/status".
func (f *fixture) writes() (writes []string) {
	f.Helper()
	f.settle()
	for _, call := range f.takeCalls() {
		if call.Writes() && call.Resource == "routes" {
			writes = append(writes, path.Join(call.Verb, call.Subresource)+" "+call.Name)
		}
	}
	return writes
}

// expect checks that the only writes were one verb to each of routes.
func (f *fixture) expect(verb string, routes ...*unstructured.Unstructured) {
	f.Helper()
	var want []string
	for _, route := range routes {
		want = append(want, verb+" "+route.GetName())
	}
	f.expectWrites(want...)
}

// expectWrites checks that the only writes were these, in any order.
func (f *fixture) expectWrites(want ...string) {
	f.Helper()
	equal(f, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(f.writes())))
}

func (f *fixture) expectNoWrite() {
	f.Helper()
	equal(f, nil, f.writes())
}

// waitForEvent returns the only Event in the app's namespace, once there is one.
func (f *fixture) waitForEvent() (event *unstructured.Unstructured) {
	f.Helper()
	f.eventually(func() error {
		events, err := f.List(f.Context(), cluster.Event, f.app)
		if err != nil || len(events) != 1 {
			return fmt.Errorf("%d Events (%w): %v", len(events), err, events)
		}
		event = &events[0]
		return nil
	})
	return event
}
