package controller

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/exp/maps"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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

// Istio is the NewKind of Istio's Gateways.
func Istio(w *Wiring, client dynamic.Interface, _ []string) (Kind, *kube.NamespacedInformer, error) {
	gateways, gatewaysErr := kube.WatchObjects(w.Scoped, gateway.IstioResource, "Gateway", gateway.FromIstioDocument)
	services, servicesErr := w.Services()
	pods, podsErr := w.Scoped.Metadata(kube.Pods)
	return &istioKind{
		client: client, gatewayInformer: gateways, services: services, pods: pods,
		gateways: map[key]*gateway.Source{}, backends: gateway.NewBackendIndex(),
	}, gateways, errors.Join(gatewaysErr, servicesErr, podsErr)
}

func (k *istioKind) Traits() route.Kind { return route.Istio }

func (k *istioKind) Watch(caches *kube.Caches, seen func(key, *gateway.Source)) {
	put := func(name key, now *gateway.Source) []key {
		seen(name, now)
		old := k.gateways[name]
		if now == nil {
			delete(k.gateways, name)
			k.backends.SetGateway(name, nil)
			return []key{name}
		}
		k.gateways[name] = now
		k.backends.SetGateway(name, now.Selector)
		if old != nil && old.UID == now.UID && old.ResourceVersion == now.ResourceVersion {
			return nil // a relist repeats every Gateway
		}
		return []key{name}
	}
	kube.AddHandler(caches, "Gateways", k.gatewayInformer, &k.mu, kube.Handler[*gateway.Source]{
		Set:    func(s *gateway.Source, _ bool) []key { return put(s.Key(), s) },
		Delete: func(name key) []key { return put(name, nil) },
	})
	kube.AddHandler(caches, "Services", k.services, &k.mu, kube.Handler[*corev1.Service]{
		Set:    func(service *corev1.Service, _ bool) []key { return k.backends.SetService(service) },
		Delete: k.backends.DeleteService,
	})
	kube.AddHandler(caches, "Pods", k.pods, &k.mu, kube.Handler[metav1.Object]{
		Set:    func(pod metav1.Object, _ bool) []key { return k.backends.SetPod(kube.KeyOf(pod), pod.GetLabels()) },
		Delete: k.backends.DeletePod,
	})
}

func (k *istioKind) Gateways() []key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Keys(k.gateways)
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
	d, err := kube.GetDocument(ctx, k.client, gateway.IstioResource, gw)
	if d == nil || err != nil {
		return nil, err
	}
	return gateway.FromIstioDocument(d), nil
}

// Disproves is true if the Service's selector contradicts the Gateway's, or if the Service has Pods and the Gateway
// selects none of them. A Service with no Pod proves nothing.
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
