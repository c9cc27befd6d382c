// Package e2e tests the built command against a real API server. Run it with `make e2e`.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// shared serves the tests that keep to namespaces of their own.
var shared *cluster.Cluster

func TestMain(m *testing.M) {
	var err error
	if shared, err = cluster.Start(cluster.Options{}); err != nil {
		log.Fatal(err)
	}
	if _, err = shared.Kubectl(context.Background(), "", "apply", "-k", "../deploy/base"); err == nil {
		m.Run()
	}
	if err := errors.Join(err, shared.Stop()); err != nil {
		log.Fatal(err)
	}
}

// admin acts on a cluster, and fails the test on an error.
type admin struct {
	*testing.T
	*cluster.Cluster
}

func (a admin) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func (a admin) contains(text, part string) {
	a.Helper()
	if !strings.Contains(text, part) {
		a.Fatalf("%q is not in:\n%s", part, text)
	}
}

func (a admin) read(path string) string {
	a.Helper()
	text, err := os.ReadFile(path)
	a.must(err)
	return string(text)
}

func (a admin) apply(text string) {
	a.Helper()
	a.must(a.Apply(a.Context(), text))
}

func (a admin) patch(ref *unstructured.Unstructured, patch string) {
	a.Helper()
	a.must(a.Patch(a.Context(), ref.DeepCopy(), patch))
}

func (a admin) label(ref *unstructured.Unstructured, labels string) {
	a.Helper()
	a.patch(ref, "metadata: {labels: {"+labels+"}}")
}

func (a admin) delete(ref *unstructured.Unstructured) {
	a.Helper()
	a.must(a.Client.Delete(a.Context(), ref))
}

func (a admin) get(ref *unstructured.Unstructured) *unstructured.Unstructured {
	a.Helper()
	u, err := a.Get(a.Context(), ref)
	a.must(err)
	return u
}

func (a admin) kubectl(stdin string, args ...string) string {
	a.Helper()
	out, err := a.Kubectl(a.Context(), stdin, args...)
	a.must(err)
	return out
}

func (a admin) eventually(check func() error) {
	a.Helper()
	a.must(cluster.Eventually(a.Context(), time.Minute, check))
}

// waitForLabels waits until a Route has these labels, besides maistra.io/*, and returns it.
func (a admin) waitForLabels(ref *unstructured.Unstructured, want string) (route *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() (err error) {
		if route, err = a.Get(a.Context(), ref); err == nil && cluster.Labels(route) != want {
			err = fmt.Errorf("%s has labels %q, want %q", ref.GetName(), cluster.Labels(route), want)
		}
		return err
	})
	return route
}

func (a admin) waitUntilGone(ref *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() error {
		routes, err := a.List(a.Context(), cluster.Route, ref.GetNamespace())
		if slices.ContainsFunc(routes, func(r unstructured.Unstructured) bool { return r.GetName() == ref.GetName() }) {
			return fmt.Errorf("%s still exists", ref.GetName())
		}
		return err
	})
}

// exposeIngress applies an Ingress, and makes a Route for each suffix as OpenShift would.
func (a admin) exposeIngress(namespace, name, metadata string, suffixes ...string) *unstructured.Unstructured {
	a.Helper()
	a.apply(cluster.IngressYAML(namespace, name, metadata))
	ingress := a.get(cluster.Ref(cluster.Ingress, namespace, name))
	for _, suffix := range suffixes {
		a.must(a.Create(a.Context(), cluster.RouteControllerManager, cluster.IngressRouteYAML(namespace, name, suffix, ingress.GetUID(), metadata)))
	}
	return ingress
}

// stopAtEnd also shows the process's log if the test fails.
func (a admin) stopAtEnd(p *cluster.Process) {
	a.Cleanup(func() {
		if err := p.Stop(); err != nil {
			a.Errorf("ior run did not stop cleanly: %v", err)
		}
		if a.Failed() {
			a.Log(p.Log())
		}
	})
}

// fixture is a mesh of two namespaces on the shared cluster. Its controller has
// the roles of deploy/ in those alone, and goes through a proxy that notes its calls.
type fixture struct {
	admin
	// app holds Gateways and Ingresses, and edge the ingress gateway.
	app, edge string
	proxy     *cluster.Proxy
	ior       *cluster.Process
	barriers  int

	mu        sync.Mutex
	calls     []cluster.Call
	intercept func(cluster.Call) cluster.Fault
}

var fixtures atomic.Int32

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	n := fixtures.Add(1)
	return newFixtureIn(t, fmt.Sprint("app", n), fmt.Sprint("edge", n))
}

func newFixtureIn(t *testing.T, app, edge string) *fixture {
	f := &fixture{admin: admin{t, shared}, app: app, edge: edge}
	f.apply(cluster.NamespaceYAML(app) + cluster.BackendYAML(edge, "ingressgateway"))
	for _, namespace := range []string{app, edge} {
		f.bind(namespace, "ClusterRole", "ior-gateway")
		f.bind(namespace, "ClusterRole", "ior-ingress")
	}
	config, err := f.User(app)
	f.must(err)
	f.proxy, err = cluster.NewProxy(config, func(call cluster.Call) cluster.Fault {
		f.mu.Lock()
		defer f.mu.Unlock()
		if strings.Contains(call.Name, "barrier") {
			return cluster.Pass
		}
		if f.calls = append(f.calls, call); f.intercept != nil {
			return f.intercept(call)
		}
		return cluster.Pass
	})
	f.must(err)
	t.Cleanup(f.proxy.Close)
	return f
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

// launch runs `ior run`. Later flags override the fixture's.
func (f *fixture) launch(policy string, flags ...string) *cluster.Process {
	f.Helper()
	p, err := f.Cluster.Run(f.proxy.Config(), policy, append([]string{
		cluster.IOR(), "run", "--controllers=gateway,ingress", "--namespaces=" + f.app + "," + f.edge,
		"--leader-elect=false", "--metrics-address=127.0.0.1:0", "--workers=1",
	}, flags...)...)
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
	f.must(f.ior.WaitForLog(f.Context(), "Controller started", 2))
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
// order, so it is enough that a later edit has been dealt with, twice.
func (f *fixture) settle() {
	f.Helper()
	if f.barriers == 0 {
		f.exposeIngress(f.app, "barrier", cluster.OptIn, "route")
	}
	for range 2 {
		f.barriers++
		labels := fmt.Sprintf("step: '%d'", f.barriers)
		_, route := f.gateway("barrier", "labels: {"+labels+"}", "*")
		f.label(cluster.Ref(cluster.Ingress, f.app, "barrier"), labels)
		f.waitForLabels(route, fmt.Sprint("step=", f.barriers))
		f.waitForLabels(cluster.Ref(cluster.Route, f.app, "barrier-route"), fmt.Sprint("step=", f.barriers))
	}
}

func (f *fixture) takeCalls() []cluster.Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls := f.calls
	f.calls = nil
	return calls
}

// writes returns the writes to Routes since it was last called, in order, as "verb name".
func (f *fixture) writes() (writes []string) {
	f.Helper()
	f.settle()
	for _, call := range f.takeCalls() {
		if call.Writes() && call.Resource != "events" && call.Resource != "leases" {
			writes = append(writes, call.Verb+" "+call.Name)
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
