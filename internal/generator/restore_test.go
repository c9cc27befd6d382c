package generator

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/informer"
	"github.com/maistra/ior-labelsync/internal/routegen"
	"github.com/maistra/ior-labelsync/internal/source"
	"github.com/maistra/ior-labelsync/internal/source/istio"
	"github.com/maistra/ior-labelsync/pkg/route"
)

func TestMain(m *testing.M) { fakeapi.RunWithoutLeaks(m) }

const (
	restoredRoute = `{apiVersion: route.openshift.io/v1, kind: Route, spec: {host: a.example.com}, metadata: {namespace: istio-system, name: restored,
  labels: {maistra.io/generated-by: ior, maistra.io/gateway-name: gw, maistra.io/gateway-namespace: app}}}`
	restoredGateway = `{apiVersion: networking.istio.io/v1alpha3, kind: Gateway, metadata: {namespace: app, name: gw},
  spec: {servers: [{hosts: [a.example.com]}]}}`
)

func run[T runtime.Object](t *testing.T, api *fakeapi.API, resource schema.GroupVersionResource, convert func(*unstructured.Unstructured) (T, error)) cache.SharedIndexInformer {
	i, stop := informer.New[*unstructured.UnstructuredList](api.InformerClient().Resource(resource), resource.Resource, &unstructured.Unstructured{}, convert), make(chan struct{})
	t.Cleanup(func() { close(stop) })
	go i.Run(stop)
	return i
}

// restoring starts a controller on a clock of the test's, and then restores a Route without its Gateway.
func restoring(t *testing.T) (*fakeapi.API, *testingclock.FakeClock) {
	api := fakeapi.New(t, map[string]schema.GroupVersionResource{"Gateway": istio.Resource, "Route": route.Resource, "Service": backend.Services, "Pod": backend.Pods})
	observer, options := api.Observe()
	options.Routes = run(t, api, route.Resource, route.FromUnstructured)
	gateways := run(t, api, istio.Resource, func(u *unstructured.Unstructured) (*source.Source, error) {
		d, err := informer.DocumentFromUnstructured(u)
		return istio.FromDocument(d), err
	})
	kind := Istio(options.Client, gateways, run(t, api, backend.Services, backend.ServiceFromUnstructured), run(t, api, backend.Pods, informer.DocumentFromUnstructured))
	clock := testingclock.NewFakeClock(time.Now())
	c, err := New(Config{Options: options, Kind: kind, Trust: routegen.NewTrust(nil, ""), Clock: clock})
	if err != nil {
		t.Fatal(err)
	}
	observer.Lead(c.Run)
	observer.WaitForTerm(1)
	api.Apply(restoredRoute)
	if !fakeapi.Eventually(func() bool { return observer.Logged("A Route appeared without its Gateway") > 0 }) {
		t.Fatal("the Route was not noticed")
	}
	api.Expect()
	return api, clock
}

func TestARouteWithoutItsGatewayIsLeftForFiveMinutes(t *testing.T) {
	api, clock := restoring(t)
	clock.Step(5*time.Minute - time.Second)
	api.Expect()
	clock.Step(time.Minute)
	api.Expect("get gateways app/gw", "delete routes istio-system/restored")
}

func TestARestoredRouteThenFollowsItsGateway(t *testing.T) {
	api, _ := restoring(t)
	api.Apply(restoredGateway)
	api.Expect("update routes istio-system/restored")
	api.Delete("Gateway", "app", "gw")
	api.Expect("get gateways app/gw", "delete routes istio-system/restored")
}
