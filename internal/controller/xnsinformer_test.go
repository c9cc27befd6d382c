// xns-informer does not compile with the release's client-go.
//go:build !release

package controller_test

import (
	"context"
	"testing"
	"time"

	xns "github.com/maistra/xns-informer/pkg/informers"
	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/fakeapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// shared runs one of Maistra's informers over the namespaces in set.
func shared[T runtime.Object](f *fixture, set xns.NamespaceSet, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error),
) kube.Informer {
	client := dynamic.NewForConfigOrDie(f.REST()).Resource(resource)
	informer := xns.NewMultiNamespaceInformer(set, 0, func(namespace string) cache.SharedIndexInformer {
		return kube.NewInformer[*unstructured.UnstructuredList](client.Namespace(namespace), resource.Resource,
			&unstructured.Unstructured{}, convert)
	})
	f.Lead(func(ctx context.Context) { informer.Run(ctx.Done()) })
	return informer
}

// typedGateway decodes as istiod's own informer does.
func typedGateway(u *unstructured.Unstructured) (*v1alpha3.Gateway, error) {
	typed := &v1alpha3.Gateway{}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed)
}

// These informers deliver a leaving namespace's deletions under their own lock, and count as unsynced while one joins.
func TestMaistrasSharedInformersFit(t *testing.T) {
	fakeapi.Run(t, func(t *testing.T) {
		f := newFixture(t, gw("", http(host)))
		f.Observer = f.Observe()
		set := xns.NewUninitializedNamespaceSet()
		client, err := kube.Connect(f.REST())
		must(t, err)
		c, err := controller.New(controller.Config{
			Options: engine.Options{Client: client, Routes: shared(f, set, route.Resource, route.FromUnstructured), Log: f.Log,
				ConfigMaps: typedcorev1.NewForConfigOrDie(f.REST()).ConfigMaps("ior-system")},
			Kind: controller.Istio(client, shared(f, set, gateway.IstioResource, typedGateway),
				shared(f, set, kube.Services, gateway.ServiceFromUnstructured), shared(f, set, kube.Pods, kube.DocumentFromUnstructured)),
			Trusted: planner.Trusted(nil, ""), WatchNamespaces: set.SetNamespaces,
		})
		must(t, err)
		c.SetNamespaces([]string{"istio-system", "app"})
		f.Lead(c.Run)
		f.Expect(create(host))

		// The Gateway's deletion from the cache does not cost it its Route.
		c.SetNamespaces([]string{"istio-system"})
		time.Sleep(2 * controller.Grace)
		equal(t, nil, f.writes())

		f.Apply(gw("labels: {team: a}", http(host)))
		c.SetNamespaces([]string{"istio-system", "app"})
		f.Expect(update(host))
		f.expectLabels(host, "team=a")
	})
}
