package controller_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// fixture runs a controller on the wiring that ships, over a fake API that starts with a router, and the ingress
// gateway's Pod and Service. Use it under fakeapi.Run.
type fixture struct {
	*fakeapi.API
	*fakeapi.Observer
	t          *testing.T
	wiring     *controller.Wiring
	controller *controller.Controller
	scope      *scope.Set
	// resign ends the controller's term, and stop ends its process.
	resign, stop func()

	// These apply from the next start.
	// One worker makes the order of calls certain.
	workers   int
	policy    string
	members   []string
	revision  *string
	discovery bool
	roll      *types.NamespacedName
	trusted   []string
	// findsMeshes has the control planes decide, in place of the fields above.
	findsMeshes bool
	wrapKind    func(controller.Kind) controller.Kind
}

func newFixture(t *testing.T, objects ...string) *fixture {
	f := &fixture{t: t, workers: 1, members: []string{""}, API: fakeapi.New(t, map[string]schema.GroupVersionResource{
		"Gateway": gateway.IstioResource, "Route": route.Resource, "Service": kube.Services, "Pod": kube.Pods,
		"Namespace": kube.Namespaces, "ConfigMap": kube.ConfigMaps, "ServiceMeshMemberRoll": scope.MemberRolls,
		"IngressController": routers.Resource, "ServiceMeshControlPlane": scope.ControlPlanes.Resource, "Istio": scope.Istios.Resource,
	})}
	// The store is saved in the background, and has tests of its own.
	f.Ignore("configmaps")
	f.Apply(readFile(t, "../../testdata/stock-routes/backend.yaml"))
	f.Apply("{apiVersion: operator.openshift.io/v1, kind: IngressController, " +
		"metadata: {namespace: openshift-ingress-operator, name: default}}")
	for _, text := range objects {
		f.Apply(text)
	}
	return f
}

// running starts a controller on Gateway app/gw with one host, and returns once that has its Route.
func running(t *testing.T, metadata string) *fixture {
	f := newFixture(t, gw(metadata, http(host)))
	f.start()
	f.Expect(create(host))
	return f
}

func (f *fixture) start() {
	f.t.Helper()
	f.launch()
	f.WaitForTerm(1)
}

// launch is start without waiting for the caches.
func (f *fixture) launch() {
	f.t.Helper()
	parsed, err := policy.Parse(f.policy)
	must(f.t, err)
	f.Observer = f.Observe()
	flags := scope.Scope{Revision: f.revision, MemberRoll: f.roll, Trusted: planner.Trusted(f.trusted, "")}
	if f.findsMeshes {
		flags, err = scope.Parse(scope.Flags{Controllers: []string{"gateway"}})
		must(f.t, err)
	} else if f.discovery {
		flags.NamespaceSelectors = []labels.Selector{labels.Nothing()}
	}
	flags.Routers = true
	f.wiring, err = controller.NewWiring(controller.WiringConfig{
		REST: f.REST(), Scope: flags, Policy: scope.PolicyFile{Policy: parsed}, Log: f.Log, Metrics: f.Metrics, Workers: f.workers,
		StoreNamespace: "ior-system",
	})
	must(f.t, err)
	f.scope = f.wiring.Scope
	options, err := f.wiring.Options(nil)
	must(f.t, err)
	f.controller, err = f.wiring.New(func(w *controller.Wiring, client dynamic.Interface, in []string) (controller.Kind, *kube.NamespacedInformer, error) {
		kind, source, err := controller.Istio(w, client, in)
		if f.wrapKind != nil {
			kind = f.wrapKind(kind)
		}
		return kind, source, err
	}, options)
	must(f.t, err)
	f.wiring.SetNamespaces(f.members)

	stopWatching := f.Lead(f.wiring.Run)
	f.resign = f.Lead(f.controller.Run)
	f.stop = func() {
		f.resign()
		stopWatching()
	}
}

// skip checks that the controller makes no call for now, and then lets time pass.
func (f *fixture) skip(d time.Duration) {
	f.t.Helper()
	f.Expect()
	time.Sleep(d)
}

func (f *fixture) restart() {
	f.t.Helper()
	f.stop()
	f.start()
}

const host = "a.example.com"

// gw writes Gateway app/gw. Its metadata and servers are flow-style YAML.
func gw(metadata string, servers ...string) string {
	return fmt.Sprintf("apiVersion: networking.istio.io/v1alpha3\nkind: Gateway\nmetadata: {namespace: app, name: gw, %s}\n"+
		"spec: {selector: {istio: ingressgateway}, servers: [%s]}\n", metadata, strings.Join(servers, ", "))
}

func http(hosts ...string) string {
	return fmt.Sprintf("{hosts: ['%s'], port: {number: 80, protocol: HTTP}}", strings.Join(hosts, "', '"))
}

func https(host string) string {
	return fmt.Sprintf("{hosts: ['%s'], port: {number: 443, protocol: HTTPS}, tls: {mode: SIMPLE}}", host)
}

// service writes a Service that selects the ingress gateway.
func service(namespace, name, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {namespace: %s, name: %s}\nspec: {selector: {istio: ingressgateway}, %s}\n",
		namespace, name, spec)
}

const usualPorts = "ports: [{name: http2, port: 80}, {name: https, port: 443}]"

func pod(namespace, name, labels string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {namespace: %s, name: %s, labels: {%s}}\n", namespace, name, labels)
}

// nameOf is the name of the Route for a host of Gateway app/gw.
func nameOf(host string) string {
	sum := sha256.Sum256([]byte(host))
	return fmt.Sprintf("app-gw-%x", sum[:8])
}

const getGateway = "get gateways app/gw"

// getRoute is the live read of the Route for host, before a new Route inherits from it.
var getRoute = "get routes istio-system/" + nameOf(host)

func create(host string) string { return "create routes istio-system/" + nameOf(host) }
func update(host string) string { return "update routes istio-system/" + nameOf(host) }
func remove(host string) string { return "delete routes istio-system/" + nameOf(host) }

func warning(reason string) string { return "Warning " + reason + " Gateway app/gw" }

func (f *fixture) route(host string) *unstructured.Unstructured {
	f.t.Helper()
	r := f.Get("Route", "istio-system", nameOf(host))
	if r == nil {
		f.t.Fatalf("host %s has no Route", host)
	}
	return r
}

// edit changes the Route for host by a JSON merge patch, written as YAML.
func (f *fixture) edit(host, patch string) {
	f.t.Helper()
	r := f.route(host)
	merge(r.Object, parse(f.t, patch))
	f.Put(r)
}

func merge(into, patch map[string]any) {
	for key, value := range patch {
		inner, isMap := value.(map[string]any)
		if existing, ok := into[key].(map[string]any); ok && isMap {
			merge(existing, inner)
		} else if into[key] = value; value == nil {
			delete(into, key)
		}
	}
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	doc, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	var fields map[string]any
	must(t, utiljson.Unmarshal(doc, &fields))
	return fields
}

// expectLabels checks the labels of a Route, less IOR's own, given as "a=1,b=2".
func (f *fixture) expectLabels(host, want string) {
	f.t.Helper()
	got := labels.Set(f.route(host).GetLabels())
	for _, own := range []string{"generated-by", "gateway-name", "gateway-namespace", "gateway-resourceVersion"} {
		if !got.Has("maistra.io/" + own) {
			f.t.Errorf("label maistra.io/%s is missing", own)
		}
		delete(got, "maistra.io/"+own)
	}
	equal(f.t, want, got.String())
}

// expectField checks one field of a Route against a YAML value.
func (f *fixture) expectField(host, path, want string) {
	f.t.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(f.route(host).Object, strings.Split(path, ".")...)
	equal(f.t, parse(f.t, "value: "+want)["value"], got)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
