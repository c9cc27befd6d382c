package gatewayapi

import (
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Kind is the controller.Kind of Gateway API's Gateways. It needs Gateways and Services, and does without any of the
// other kinds that is not installed or may not be listed.
type Kind struct {
	gatewayInformer, serviceInformer, namespaceInformer *kube.NamespacedInformer
	attachmentInformers                                 map[*kube.API]kube.Optional
	live                                                *liveReader
	queue                                               kube.Queue
	// waiting holds the Gateways that were last described while some kind had not been read.
	waiting sync.Map

	mu sync.Mutex
	// gateways are filed under the Services that their spec.addresses name, and under anyNamespace if they select namespaces.
	gateways    gateway.Index[key, key, *Gateway]
	attachments Index
	services    ServiceIndex
	namespaces  map[string]labels.Set
}

// anyNamespace is the name of no Service.
var anyNamespace = key{}

// NewKind is a controller.NewKind.
func NewKind(w *controller.Wiring, client dynamic.Interface, namespaces []string) (controller.Kind, *kube.NamespacedInformer, error) {
	k := &Kind{
		attachmentInformers: map[*kube.API]kube.Optional{}, namespaces: map[string]labels.Set{},
		live: &liveReader{client: client, namespaces: namespaces, recent: map[*kube.API]*listing{}},
	}
	var servicesErr, namespacesErr, gatewaysErr error
	k.serviceInformer, servicesErr = w.Services()
	k.namespaceInformer, namespacesErr = w.Namespaces()
	k.gatewayInformer, gatewaysErr = kube.WatchAPI(w.Scoped, Gateways, func() {}, func(d *kube.Document) *Gateway {
		g, _ := DecodeGateway(d) // its Source reports the fault
		return g
	})
	errs := []error{servicesErr, namespacesErr, gatewaysErr}
	for _, api := range Attachments {
		api := api
		informer, err := kube.WatchAPI(w.Scoped, api, k.wakeWaiting, func(d *kube.Document) *Attachment {
			a, _ := DecodeAttachment(api, d) // the CRD checks these fields, and what did decode is the best guess
			return a
		})
		k.attachmentInformers[api], errs = kube.Optional{NamespacedInformer: informer}, append(errs, err)
	}
	return k, k.gatewayInformer, errors.Join(errs...)
}

// Traits implements controller.Kind.
func (k *Kind) Traits() route.Kind { return route.GatewayAPI }

// Watch implements controller.Kind.
func (k *Kind) Watch(caches *kube.Caches, seen func(key, *gateway.Source)) {
	k.queue = caches.Queue
	kube.AddHandler(caches, "Gateway API's Gateways", k.gatewayInformer, &k.mu, kube.Handler[*Gateway]{
		Set: func(g *Gateway, _ bool) []key {
			seen(g.Key(), &g.Source)
			return k.setGateway(g)
		},
		Delete: func(gw key) []key {
			seen(gw, nil)
			k.gateways.Delete(gw)
			k.waiting.Delete(gw)
			return []key{gw}
		},
	})
	kube.AddHandler(caches, "Services", k.serviceInformer, &k.mu, kube.Handler[*corev1.Service]{
		Set: func(service *corev1.Service, _ bool) []key {
			return append(k.services.Set(service), k.gateways.Names(kube.KeyOf(service))...)
		},
		Delete: func(name key) []key { return append(k.services.services.Delete(name), k.gateways.Names(name)...) },
	})
	kube.AddHandler(caches, "Namespaces", kube.Optional{NamespacedInformer: k.namespaceInformer}, &k.mu, kube.Handler[metav1.Object]{
		Set: k.setNamespace,
		Delete: func(namespace key) []key {
			delete(k.namespaces, namespace.Name)
			return nil
		},
	})
	for _, api := range Attachments {
		api := api
		kube.AddHandler(caches, api.Kind+"s", k.attachmentInformers[api], &k.mu, kube.Handler[*Attachment]{
			Set:    func(a *Attachment, initial bool) []key { return k.putAttachment(a.object, a, initial) },
			Delete: func(name key) []key { return k.putAttachment(Object{api, name}, nil, false) },
		})
	}
}

// putAttachment returns the Gateways to plan whole, and itself queues those of which only some hosts have changed.
func (k *Kind) putAttachment(name Object, now *Attachment, initial bool) []key {
	gateways, hosts := k.attachments.put(name, now)
	if hosts == nil || initial {
		return gateways
	}
	for _, gw := range gateways {
		k.queue.EnqueueHosts(gw, hosts...)
	}
	return nil
}

func (k *Kind) setGateway(g *Gateway) []key {
	old := k.gateways.Get(g.Key())
	terms := kube.Map(g.Addresses, func(service string) key { return key{Namespace: g.Namespace, Name: service} })
	if g.SelectsNamespaces() {
		terms = append(terms, anyNamespace)
	}
	k.gateways.Put(g.Key(), g, terms)
	// The status changes with each route, because Istio counts them there and our condition lists their hosts.
	if old != nil && old.asksTheSameAs(g) {
		k.queue.EnqueueHosts(g.Key())
		return nil
	}
	return []key{g.Key()}
}

func (k *Kind) setNamespace(namespace metav1.Object, _ bool) []key {
	old, known := k.namespaces[namespace.GetName()]
	if known && labels.Equals(old, namespace.GetLabels()) {
		return nil
	}
	k.namespaces[namespace.GetName()] = namespace.GetLabels()
	return k.gateways.Names(anyNamespace)
}

func (k *Kind) namespaceLabels(namespace string) (labels.Set, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	set, known := k.namespaces[namespace]
	return set, known
}

// wakeWaiting queues the waiting Gateways once a kind has been read, because a kind with no objects causes no event.
func (k *Kind) wakeWaiting() {
	k.waiting.Range(func(gw, _ any) bool {
		k.queue.EnqueueBacklog(gw.(key))
		return true
	})
}

// Gateways implements controller.Kind.
func (k *Kind) Gateways() []types.NamespacedName {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gateways.All()
}

// Track does nothing: only a Gateway's own Services bear on it.
func (k *Kind) Track(key, []key) {}

// Describe implements controller.Kind.
func (k *Kind) Describe(gw key) (*gateway.Source, gateway.Backends) { return k.DescribeHosts(gw, nil) }

// DescribeHosts implements controller.HostDescriber. It takes nil for all hosts.
func (k *Kind) DescribeHosts(gw key, hosts sets.Set[string]) (*gateway.Source, gateway.Backends) {
	// The Gateway is marked as waiting first. So a kind that is read meanwhile either is in the index, or queues it again.
	k.waiting.Store(gw, nil)
	around := Surroundings{Labels: k.namespaceLabels, Unread: map[*kube.API]sets.Set[string]{}, only: hosts}
	for api, informer := range k.attachmentInformers {
		if namespaces := informer.Unread(); namespaces.Len() > 0 {
			around.Unread[api] = namespaces
		}
	}

	k.mu.Lock()
	g := k.gateways.Get(gw)
	if g == nil || len(around.Unread) == 0 {
		k.waiting.Delete(gw)
	}
	if g == nil {
		k.mu.Unlock()
		return nil, gateway.Backends{}
	}
	around.Attachments = k.attachments.forHosts(gw, hosts)
	backends := k.services.Find(&g.Source)
	k.mu.Unlock()
	return g.Describe(around), backends
}
