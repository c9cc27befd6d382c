package gatewayapi

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/multimap"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Kind is the generator.Kind of Gateway API's Gateways.
type Kind struct {
	// GatewayInformer and HTTPRouteInformer are those of the two kinds.
	GatewayInformer, HTTPRouteInformer *kube.NamespacedInformer

	client          dynamic.Interface
	serviceInformer kube.Informer
	// namespaces are those in which an HTTPRoute is looked for before its host is deleted.
	namespaces []string

	mu       sync.Mutex
	gateways map[key]*Gateway
	routes   byGateway[*HTTPRoute]
	services byGateway[*corev1.Service]
}

// NewKind makes its informers in f, but for that of Services, which it shares.
func NewKind(f *kube.InformerFactory, client dynamic.Interface, services kube.Informer, namespaces []string) (*Kind, error) {
	k := &Kind{
		client: client, serviceInformer: services, namespaces: namespaces, gateways: map[key]*Gateway{},
		routes:   byGateway[*HTTPRoute]{gatewaysOf: (*HTTPRoute).AcceptedBy, byName: map[key]*HTTPRoute{}},
		services: byGateway[*corev1.Service]{gatewaysOf: GatewaysOf, byName: map[key]*corev1.Service{}},
	}
	var gatewaysErr, routesErr error
	k.GatewayInformer, gatewaysErr = kube.WatchObjects(f, Gateways, "Gateway", &kube.Document{}, func(d *kube.Document) *Gateway {
		g, _ := DecodeGateway(d) // its Source reports the fault
		return g
	})
	k.HTTPRouteInformer, routesErr = kube.WatchObjects(f, HTTPRoutes, "HTTPRoute", &kube.Document{}, func(d *kube.Document) *HTTPRoute {
		r, _ := DecodeHTTPRoute(d) // the CRD checks these fields, and what did decode is the best guess
		return r
	})
	return k, errors.Join(gatewaysErr, routesErr)
}

// byGateway indexes objects by the Gateways that they belong to.
type byGateway[T metav1.Object] struct {
	gatewaysOf func(T) []key
	byName     map[key]T
	names      multimap.Map[key, key]
}

func (x *byGateway[T]) handler() kube.Handler[T] {
	return kube.Handler[T]{Delete: x.remove, Set: func(obj T, _ bool) []key {
		name, gateways := kube.KeyOf(obj), x.gatewaysOf(obj)
		before := x.remove(name)
		for _, gw := range gateways {
			x.byName[name] = obj
			x.names.Insert(gw, name)
		}
		return append(before, gateways...)
	}}
}

func (x *byGateway[T]) remove(name key) []key {
	obj, held := x.byName[name]
	if !held {
		return nil
	}
	delete(x.byName, name)
	gateways := x.gatewaysOf(obj)
	for _, gw := range gateways {
		x.names.Delete(gw, name)
	}
	return gateways
}

func (x *byGateway[T]) of(gw key) (objects []T) {
	for name := range x.names.Get(gw) {
		objects = append(objects, x.byName[name])
	}
	return objects
}

// Name implements generator.Kind.
func (k *Kind) Name() string { return "gateway-api" }

// Generator implements generator.Kind.
func (k *Kind) Generator() string { return route.ByGatewayAPI }

// Watch implements generator.Kind.
func (k *Kind) Watch(caches *kube.Caches, seen func(key, *gateway.Source)) error {
	return errors.Join(
		kube.AddHandler(caches, "Gateway API's Gateways", k.GatewayInformer, kube.Handler[*Gateway]{
			Set: func(g *Gateway, _ bool) []key {
				seen(g.Key(), &g.Source)
				k.gateways[g.Key()] = g
				return []key{g.Key()}
			},
			Delete: func(gw key) []key {
				seen(gw, nil)
				delete(k.gateways, gw)
				return []key{gw}
			},
		}.Under(&k.mu)),
		kube.AddHandler(caches, "HTTPRoutes", k.HTTPRouteInformer, k.routes.handler().Under(&k.mu)),
		kube.AddHandler(caches, "Services", k.serviceInformer, k.services.handler().Under(&k.mu)))
}

// Gateways implements generator.Kind.
func (k *Kind) Gateways() []types.NamespacedName {
	k.mu.Lock()
	defer k.mu.Unlock()
	return sets.KeySet(k.gateways).UnsortedList()
}

// Track does nothing: only a Gateway's own Services bear on it.
func (k *Kind) Track(key, []key) {}

// Describe implements generator.Kind.
func (k *Kind) Describe(gw key) (*gateway.Source, gateway.Backends) {
	k.mu.Lock()
	g, routes, services := k.gateways[gw], k.routes.of(gw), k.services.of(gw)
	k.mu.Unlock()
	if g == nil {
		return nil, gateway.Backends{}
	}
	return g.Describe(routes), gateway.Backends{Candidates: services}
}

// Read implements generator.Kind. It reads the HTTPRoutes too, since a host may come from one.
func (k *Kind) Read(ctx context.Context, gw key) (*gateway.Source, error) {
	u, err := kube.Get(ctx, k.client, Gateways, gw)
	if u == nil {
		return nil, err
	}
	d, err := kube.DocumentFromUnstructured(u)
	if err != nil {
		return nil, err
	}
	g, _ := DecodeGateway(d) // its Source reports the fault
	var routes []*HTTPRoute
	for _, namespace := range g.routeNamespaces(k.namespaces) {
		items, err := kube.List(ctx, k.client, HTTPRoutes, namespace, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for i := range items {
			if d, err = kube.DocumentFromUnstructured(&items[i]); err != nil {
				return nil, err
			}
			r, _ := DecodeHTTPRoute(d) // as in the cache
			routes = append(routes, r)
		}
	}
	return g.Describe(routes), nil
}

// routeNamespaces returns those of all namespaces from which an HTTPRoute could give the Gateway a host.
func (g *Gateway) routeNamespaces(all []string) (namespaces []string) {
	for _, l := range g.listeners {
		switch {
		case isExact(l.Hostname):
		case l.takesOtherNamespaces():
			return all
		default:
			namespaces = []string{g.Namespace}
		}
	}
	return namespaces
}

// Disproves implements generator.Kind.
func (k *Kind) Disproves(_ context.Context, gw *gateway.Source, service *corev1.Service) (bool, error) {
	return len(Find(gw.Key(), []*corev1.Service{service}).Candidates) == 0, nil
}
