package controller

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

func TestMain(m *testing.M) { fakeapi.RunWithoutLeaks(m) }

func run[T runtime.Object](t *testing.T, api *fakeapi.API, resource schema.GroupVersionResource, convert func(*unstructured.Unstructured) (T, error)) cache.SharedIndexInformer {
	i, stop := kube.NewInformer[*unstructured.UnstructuredList](api.InformerClient().Resource(resource), resource.Resource, &unstructured.Unstructured{}, convert), make(chan struct{})
	t.Cleanup(func() { close(stop) })
	go i.Run(stop)
	return i
}

// configure returns a Config for Istio's Gateways, on a fake API. It is for the tests that reach inside the controller.
func configure(t *testing.T) (*fakeapi.API, *fakeapi.Observer, Config) {
	api := fakeapi.New(t, map[string]schema.GroupVersionResource{"Gateway": gateway.IstioResource, "Route": route.Resource, "Service": kube.Services, "Pod": kube.Pods})
	observer, options := api.Observe()
	options.Routes = run(t, api, route.Resource, route.FromUnstructured)
	gateways := run(t, api, gateway.IstioResource, func(u *unstructured.Unstructured) (*gateway.Source, error) {
		d, err := kube.DocumentFromUnstructured(u)
		return gateway.FromIstioDocument(d), err
	})
	kind := Istio(options.Client, gateways, run(t, api, kube.Services, gateway.ServiceFromUnstructured), run(t, api, kube.Pods, kube.DocumentFromUnstructured))
	return api, observer, Config{Options: options, Kind: kind, Trusted: planner.Trusted(nil, "")}
}

func newController(t *testing.T, config Config) *Controller {
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}
