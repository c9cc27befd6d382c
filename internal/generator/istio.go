package generator

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/informer"
	"github.com/maistra/ior-labelsync/internal/live"
	"github.com/maistra/ior-labelsync/internal/mirror"
	"github.com/maistra/ior-labelsync/internal/routemeta"
	"github.com/maistra/ior-labelsync/internal/source"
	"github.com/maistra/ior-labelsync/internal/source/istio"
	"github.com/maistra/ior-labelsync/pkg/controller"
)

// istioKind is Istio's Gateway, whose backends are found through the Pods that it selects.
type istioKind struct {
	client                          dynamic.Interface
	gatewayInformer, services, pods controller.Informer

	mu       sync.Mutex
	gateways map[key]*source.Source
	backends *backend.Index
}

// Istio returns the Kind of Istio's Gateways. The informer of Gateways delivers
// *v1alpha3.Gateway or *source.Source.
func Istio(client dynamic.Interface, gateways, services, pods controller.Informer) Kind {
	return &istioKind{
		client: client, gatewayInformer: gateways, services: services, pods: pods,
		gateways: map[key]*source.Source{}, backends: backend.NewIndex(),
	}
}

func (k *istioKind) Name() string { return "gateway" }

func (k *istioKind) Generator() string { return routemeta.ByIstio }

func (k *istioKind) Watch(caches *mirror.Group, seen func(*source.Source)) error {
	return errors.Join(
		mirror.Add(caches, "Gateways", k.gatewayInformer, mirror.Handler[metav1.Object]{
			Set: func(obj metav1.Object, _ bool) []key {
				var s *source.Source
				switch gateway := obj.(type) {
				case *source.Source:
					s = gateway
				case *v1alpha3.Gateway:
					s = istio.FromGateway(gateway)
				default:
					caches.Log.Error(fmt.Errorf("got %T, want %T", obj, &v1alpha3.Gateway{}), "The informer delivers the wrong type", "kind", "Gateways")
					return nil
				}
				seen(s)
				return k.setGateway(s)
			},
			Delete: k.deleteGateway,
		}.Under(&k.mu)),
		mirror.Add(caches, "Services", k.services, mirror.Handler[*corev1.Service]{
			Set:    func(service *corev1.Service, _ bool) []key { return k.backends.SetService(service) },
			Delete: k.backends.DeleteService,
		}.Under(&k.mu)),
		mirror.Add(caches, "Pods", k.pods, mirror.Handler[metav1.Object]{
			Set:    func(pod metav1.Object, _ bool) []key { return k.backends.SetPod(mirror.KeyOf(pod), pod.GetLabels()) },
			Delete: k.backends.DeletePod,
		}.Under(&k.mu)))
}

func (k *istioKind) setGateway(s *source.Source) []key {
	old := k.gateways[s.Key()]
	k.gateways[s.Key()] = s
	k.backends.SetGateway(s.Key(), s.Selector)
	if old != nil && old.UID == s.UID && old.ResourceVersion == s.ResourceVersion && s.ResourceVersion != "" {
		return nil // a relist repeats every Gateway
	}
	return []key{s.Key()}
}

func (k *istioKind) deleteGateway(gateway key) []key {
	delete(k.gateways, gateway)
	k.backends.SetGateway(gateway, nil)
	return []key{gateway}
}

func (k *istioKind) Gateways() []key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return sets.KeySet(k.gateways).UnsortedList()
}

func (k *istioKind) Track(gateway key, services []key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.backends.Track(gateway, services)
}

func (k *istioKind) Describe(gateway key) (*source.Source, backend.Found) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gateways[gateway], k.backends.Find(gateway)
}

func (k *istioKind) Read(ctx context.Context, gateway key) (*source.Source, error) {
	u, err := live.Get(ctx, k.client, istio.Resource, gateway)
	if u == nil {
		return nil, err
	}
	d, err := informer.DocumentFromUnstructured(u)
	if err != nil {
		return nil, err
	}
	return istio.FromDocument(d), nil
}

// Disproves takes a selector that contradicts the Gateway's as evidence, and Pods
// of which the Gateway selects none. Having no Pod is no evidence.
func (k *istioKind) Disproves(ctx context.Context, gateway *source.Source, service *corev1.Service) (bool, error) {
	if !backend.Selects(service) || backend.Contradicts(service, gateway.Selector) {
		return backend.Selects(service), nil
	}
	pods, err := live.List(ctx, k.client, backend.Pods, service.Namespace, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	for i := range pods {
		if labels.SelectorFromValidatedSet(gateway.Selector).Matches(labels.Set(pods[i].GetLabels())) {
			return false, nil
		}
	}
	return len(pods) > 0, err
}
