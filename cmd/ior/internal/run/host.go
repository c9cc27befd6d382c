package run

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	xns "github.com/maistra/xns-informer/pkg/informers"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/informer"
	"github.com/maistra/ior-labelsync/ior"
	"github.com/maistra/ior-labelsync/pkg/controller"
	"github.com/maistra/ior-labelsync/pkg/ingress"
	"github.com/maistra/ior-labelsync/pkg/route"
)

type runner interface{ Run(context.Context) }

// host is the controllers, and the informers that feed them.
type host struct {
	log         logr.Logger
	dynamic     dynamic.Interface
	metadata    metadata.Interface
	controllers map[string]runner

	namespaces xns.NamespaceSet
	informers  map[string]cache.SharedIndexInformer
	// memberRoll is nil if there is none.
	memberRoll func(stop <-chan struct{})
}

func newHost(o Options, metrics prometheus.Registerer) (*host, error) {
	h := &host{
		log: o.Log, controllers: map[string]runner{},
		namespaces: xns.NewUninitializedNamespaceSet(), informers: map[string]cache.SharedIndexInformer{},
	}
	var err error
	if h.dynamic, err = dynamic.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	if h.metadata, err = metadata.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	options := controller.Options{Client: h.dynamic, Log: o.Log, Metrics: metrics, Workers: o.Workers}
	if options.Events, err = typedcorev1.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	options.Routes, err = watchObjects(h, o.Config, route.Resource, "Route", &route.Route{}, func(r *route.Route) *route.Route {
		r.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route")) // an update needs it, and the decoder drops it
		return r
	})
	if err != nil {
		return nil, err
	}

	setNamespaces := h.namespaces.SetNamespaces
	if o.Scope.Gateways {
		c, err := h.newGatewayController(o, options)
		if err != nil {
			return nil, err
		}
		h.controllers["gateway"], setNamespaces = c, c.SetNamespaces
	}
	if o.Scope.Ingresses {
		c, err := ingress.New(ingress.Config{Options: options, Ingresses: h.watchMetadata(ingress.Resource, func(*metav1.ObjectMeta) {})})
		if err != nil {
			return nil, err
		}
		h.controllers["ingress"] = c
	}

	if o.Scope.MemberRoll == nil {
		setNamespaces(o.Scope.Namespaces)
	} else {
		h.memberRoll = func(stop <-chan struct{}) {
			followMemberRoll(stop, h.dynamic, *o.Scope.MemberRoll, o.Log, setNamespaces)
		}
	}
	return h, nil
}

func (h *host) newGatewayController(o Options, options controller.Options) (*ior.Controller, error) {
	gateways, err := watchObjects(h, o.Config, gateway.Resource, "Gateway", &gateway.Document{}, (*gateway.Document).Gateway)
	if err != nil {
		return nil, err
	}
	services, err := watchObjects(h, o.Config, backend.Services, "Service", &corev1.Service{}, backend.SlimService)
	if err != nil {
		return nil, err
	}
	return ior.New(ior.Config{
		Options: options, Policy: o.Policy, WatchNamespaces: h.namespaces.SetNamespaces, Gateways: gateways, Services: services,
		Pods: h.watchMetadata(backend.Pods, func(pod *metav1.ObjectMeta) { pod.Annotations = nil }),
	})
}

func (h *host) watch(resource schema.GroupVersionResource, newInformer xns.NewInformerFunc) controller.Informer {
	i := xns.NewMultiNamespaceInformer(h.namespaces, 0, newInformer)
	h.informers[resource.GroupResource().String()] = i
	return i
}

// watchObjects keeps slim(object) for each object of a resource.
func watchObjects[T, Out runtime.Object](h *host, config *rest.Config, resource schema.GroupVersionResource, kind string,
	example T, slim func(T) Out,
) (controller.Informer, error) {
	client, err := newJSONClient(config, resource, kind, example)
	if err != nil {
		return nil, err
	}
	return h.watch(resource, func(namespace string) cache.SharedIndexInformer {
		return informer.New[*list[T]](client.in(namespace), resource.GroupResource().String(), example,
			func(full T) (Out, error) { return slim(full), nil })
	}), nil
}

// watchMetadata keeps each object's identity, labels and annotations, less what trim removes.
func (h *host) watchMetadata(resource schema.GroupVersionResource, trim func(*metav1.ObjectMeta)) controller.Informer {
	return h.watch(resource, func(namespace string) cache.SharedIndexInformer {
		return informer.New[*metav1.PartialObjectMetadataList](h.metadata.Resource(resource).Namespace(namespace),
			resource.GroupResource().String(), &metav1.PartialObjectMetadata{},
			func(full *metav1.PartialObjectMetadata) (*metav1.PartialObjectMetadata, error) {
				slim := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
					Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
					Labels: full.Labels, Annotations: full.Annotations,
				}}
				trim(&slim.ObjectMeta)
				return slim, nil
			})
	})
}

// start runs the informers until the function that it returns is called.
func (h *host) start() (stop func()) {
	stopInformers, stopRoll := make(chan struct{}), make(chan struct{})
	var informers, roll sync.WaitGroup
	for _, i := range h.informers {
		i := i
		spawn(&informers, func() { i.Run(stopInformers) })
	}
	if h.memberRoll != nil {
		spawn(&roll, func() { h.memberRoll(stopRoll) })
	}
	return func() {
		// An xns-informer panics if a namespace leaves after it has stopped.
		close(stopRoll)
		roll.Wait()
		close(stopInformers)
		informers.Wait()
	}
}

func (h *host) unsynced() []string {
	resources := sets.New[string]()
	for resource, i := range h.informers {
		if !i.HasSynced() {
			resources.Insert(resource)
		}
	}
	return sets.List(resources)
}

func (h *host) synced() bool { return len(h.unsynced()) == 0 }

func (h *host) waitForSync(ctx context.Context) bool {
	const reportEvery = 10 * time.Second
	for ctx.Err() == nil {
		err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, reportEvery, true,
			func(context.Context) (bool, error) { return h.synced(), nil })
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			h.log.Info("Waiting for caches: check that each API is installed and may be listed in every namespace", "resources", h.unsynced())
		}
	}
	return false
}
