package controller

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

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// istioKind is Istio's Gateway, whose backends are found through the Pods that it selects.
type istioKind struct {
	client                          dynamic.Interface
	gatewayInformer, services, pods kube.Informer

	mu       sync.Mutex
	gateways map[key]*gateway.Source
	backends *gateway.BackendIndex
}

// Istio returns the Kind of Istio's Gateways. The informer of Gateways delivers
// *v1alpha3.Gateway or *gateway.Source.
func Istio(client dynamic.Interface, gateways, services, pods kube.Informer) Kind {
	return &istioKind{
		client: client, gatewayInformer: gateways, services: services, pods: pods,
		gateways: map[key]*gateway.Source{}, backends: gateway.NewBackendIndex(),
	}
}

func (k *istioKind) Name() string { return "gateway" }

func (k *istioKind) Generator() string { return route.ByIstio }

func (k *istioKind) Watch(caches *kube.Caches, seen func(key, *gateway.Source)) error {
	return errors.Join(
		kube.AddHandler(caches, "Gateways", k.gatewayInformer, kube.Handler[metav1.Object]{
			Set: func(obj metav1.Object, _ bool) []key {
				var s *gateway.Source
				switch gw := obj.(type) {
				case *gateway.Source:
					s = gw
				case *v1alpha3.Gateway:
					s = gateway.FromGateway(gw)
				default:
					caches.Log.Error(fmt.Errorf("got %T, want %T", obj, &v1alpha3.Gateway{}), "The informer delivers the wrong type", "kind", "Gateways")
					return nil
				}
				seen(s.Key(), s)
				return k.setGateway(s)
			},
			Delete: func(name key) []key {
				seen(name, nil)
				return k.deleteGateway(name)
			},
		}.Under(&k.mu)),
		kube.AddHandler(caches, "Services", k.services, kube.Handler[*corev1.Service]{
			Set:    func(service *corev1.Service, _ bool) []key { return k.backends.SetService(service) },
			Delete: k.backends.DeleteService,
		}.Under(&k.mu)),
		kube.AddHandler(caches, "Pods", k.pods, kube.Handler[metav1.Object]{
			Set:    func(pod metav1.Object, _ bool) []key { return k.backends.SetPod(kube.KeyOf(pod), pod.GetLabels()) },
			Delete: k.backends.DeletePod,
		}.Under(&k.mu)))
}

func (k *istioKind) setGateway(s *gateway.Source) []key {
	old := k.gateways[s.Key()]
	k.gateways[s.Key()] = s
	k.backends.SetGateway(s.Key(), s.Selector)
	if old != nil && old.UID == s.UID && old.ResourceVersion == s.ResourceVersion && s.ResourceVersion != "" {
		return nil // a relist repeats every Gateway
	}
	return []key{s.Key()}
}

func (k *istioKind) deleteGateway(gw key) []key {
	delete(k.gateways, gw)
	k.backends.SetGateway(gw, nil)
	return []key{gw}
}

func (k *istioKind) Gateways() []key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return sets.KeySet(k.gateways).UnsortedList()
}

func (k *istioKind) Track(gw key, services []key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.backends.Track(gw, services)
}

func (k *istioKind) Describe(gw key) (*gateway.Source, gateway.Backends) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gateways[gw], k.backends.Find(gw)
}

func (k *istioKind) Read(ctx context.Context, gw key) (*gateway.Source, error) {
	u, err := kube.Get(ctx, k.client, gateway.IstioResource, gw)
	if u == nil {
		return nil, err
	}
	d, err := kube.DocumentFromUnstructured(u)
	if err != nil {
		return nil, err
	}
	return gateway.FromIstioDocument(d), nil
}

// Disproves takes a selector that contradicts the Gateway's as evidence, and Pods
// of which the Gateway selects none. Having no Pod is no evidence.
func (k *istioKind) Disproves(ctx context.Context, gw *gateway.Source, service *corev1.Service) (bool, error) {
	if !gateway.Selects(service) || gateway.Contradicts(service, gw.Selector) {
		return gateway.Selects(service), nil
	}
	pods, err := kube.List(ctx, k.client, kube.Pods, service.Namespace, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	for i := range pods {
		if labels.SelectorFromValidatedSet(gw.Selector).Matches(labels.Set(pods[i].GetLabels())) {
			return false, nil
		}
	}
	return len(pods) > 0, err
}
