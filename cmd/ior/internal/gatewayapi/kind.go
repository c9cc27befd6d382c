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
	// GatewayInformer is that of the one API without which there is nothing to do.
	GatewayInformer *kube.NamespacedInformer

	serviceInformer     kube.Informer
	namespaceInformer   kube.Optional
	attachmentInformers map[*kube.API]kube.Optional
	live                *liveReader

	mu          sync.Mutex
	queue       kube.Queue
	gateways    map[key]*Gateway
	attachments Index
	services    ServiceIndex
	namespaces  map[string]labels.Set
	// naming holds the Gateways whose spec.addresses name each Service, and selecting those that select namespaces.
	naming    kube.MultiMap[key, key]
	selecting sets.Set[key]
	// waiting holds the Gateways that were last described while some kind had not been read.
	waiting sets.Set[key]
}

// NewKind is a controller.NewKind.
func NewKind(w *controller.Wiring, client dynamic.Interface, namespaces []string) (controller.Kind, *kube.NamespacedInformer, error) {
	k := &Kind{
		attachmentInformers: map[*kube.API]kube.Optional{}, live: newLiveReader(client, namespaces),
		gateways: map[key]*Gateway{}, namespaces: map[string]labels.Set{},
		selecting: sets.New[key](), waiting: sets.New[key](),
	}
	var err error
	if k.serviceInformer, err = w.Services(); err != nil {
		return nil, nil, err
	}
	if k.namespaceInformer.NamespacedInformer, err = w.Namespaces(); err != nil {
		return nil, nil, err
	}
	k.GatewayInformer, err = kube.WatchAPI(w.Scoped, Gateways, func() {}, func(d *kube.Document) *Gateway {
		g, _ := DecodeGateway(d) // its Source reports the fault
		return g
	})
	if err != nil {
		return nil, nil, err
	}
	for _, api := range Attachments {
		api := api
		informer, err := kube.WatchAPI(w.Scoped, api, k.wakeWaiting, func(d *kube.Document) *Attachment {
			a, _ := DecodeAttachment(api, d) // the CRD checks these fields, and what did decode is the best guess
			return a
		})
		if err != nil {
			return nil, nil, err
		}
		k.attachmentInformers[api] = kube.Optional{NamespacedInformer: informer}
	}
	return k, k.GatewayInformer, nil
}

// Traits implements controller.Kind.
func (k *Kind) Traits() route.Kind { return route.GatewayAPI }

// Watch implements controller.Kind.
func (k *Kind) Watch(caches *kube.Caches, seen func(key, *gateway.Source)) error {
	k.queue = caches.Queue
	errs := []error{
		kube.AddHandler(caches, "Gateway API's Gateways", k.GatewayInformer, kube.Handler[*Gateway]{
			Set: func(g *Gateway, _ bool) []key {
				seen(g.Key(), &g.Source)
				return k.setGateway(g)
			},
			Delete: func(gw key) []key {
				seen(gw, nil)
				return k.deleteGateway(gw)
			},
		}.Under(&k.mu)),
		kube.AddHandler(caches, "Services", k.serviceInformer, kube.Handler[*corev1.Service]{
			Set: func(service *corev1.Service, _ bool) []key {
				return append(k.services.Set(service), k.naming.Get(kube.KeyOf(service)).UnsortedList()...)
			},
			Delete: func(name key) []key { return append(k.services.delete(name), k.naming.Get(name).UnsortedList()...) },
		}.Under(&k.mu)),
		kube.AddHandler(caches, "Namespaces", k.namespaceInformer, kube.Handler[metav1.Object]{
			Set: k.setNamespace,
			Delete: func(namespace key) []key {
				delete(k.namespaces, namespace.Name)
				return nil
			},
		}.Under(&k.mu)),
	}
	for _, api := range Attachments {
		api := api
		errs = append(errs, kube.AddHandler(caches, api.Kind+"s", k.attachmentInformers[api], kube.Handler[*Attachment]{
			Set:    func(a *Attachment, initial bool) []key { return k.putAttachment(a.ref, a, initial) },
			Delete: func(name key) []key { return k.putAttachment(ref{api, name}, nil, false) },
		}.Under(&k.mu)))
	}
	return errors.Join(errs...)
}

// putAttachment returns the Gateways to plan whole, and itself queues those of which only some hosts have changed.
func (k *Kind) putAttachment(name ref, now *Attachment, initial bool) []key {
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
	// The status changes with each route, because Istio counts them there and our condition lists their hosts.
	if old := k.gateways[g.Key()]; old != nil && old.asksTheSameAs(g) {
		k.gateways[g.Key()] = g
		k.queue.EnqueueHosts(g.Key())
		return nil
	}
	changed := k.deleteGateway(g.Key())
	k.gateways[g.Key()] = g
	for _, service := range g.Addresses {
		k.naming.Insert(key{Namespace: g.Namespace, Name: service}, g.Key())
	}
	if g.SelectsNamespaces() {
		k.selecting.Insert(g.Key())
	}
	return changed
}

func (k *Kind) deleteGateway(gw key) []key {
	if old := k.gateways[gw]; old != nil {
		for _, service := range old.Addresses {
			k.naming.Delete(key{Namespace: gw.Namespace, Name: service}, gw)
		}
	}
	delete(k.gateways, gw)
	k.selecting.Delete(gw)
	k.waiting.Delete(gw)
	return []key{gw}
}

func (k *Kind) setNamespace(namespace metav1.Object, _ bool) []key {
	old, known := k.namespaces[namespace.GetName()]
	if known && labels.Equals(old, namespace.GetLabels()) {
		return nil
	}
	k.namespaces[namespace.GetName()] = namespace.GetLabels()
	return k.selecting.UnsortedList()
}

func (k *Kind) namespaceLabels(namespace string) (labels.Set, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	set, known := k.namespaces[namespace]
	return set, known
}

// wakeWaiting queues the waiting Gateways once a kind has been read, because a kind with no objects causes no event.
func (k *Kind) wakeWaiting() {
	k.mu.Lock()
	gateways := k.waiting.UnsortedList()
	k.mu.Unlock()
	k.queue.EnqueueBacklog(gateways...)
}

// Gateways implements controller.Kind.
func (k *Kind) Gateways() []types.NamespacedName {
	k.mu.Lock()
	defer k.mu.Unlock()
	return sets.KeySet(k.gateways).UnsortedList()
}

// Track does nothing: only a Gateway's own Services bear on it.
func (k *Kind) Track(key, []key) {}

// Describe implements controller.Kind.
func (k *Kind) Describe(gw key) (*gateway.Source, gateway.Backends) { return k.DescribeHosts(gw, nil) }

// DescribeHosts implements controller.HostDescriber. It takes nil for all hosts.
func (k *Kind) DescribeHosts(gw key, hosts sets.Set[string]) (*gateway.Source, gateway.Backends) {
	// The Gateway is marked as waiting first. So a kind that is read meanwhile either is in the index, or queues it again.
	k.setWaiting(gw, true)
	around := Surroundings{Labels: k.namespaceLabels, Unread: map[*kube.API]sets.Set[string]{}, only: hosts}
	for api, informer := range k.attachmentInformers {
		if namespaces := informer.Unread(); namespaces.Len() > 0 {
			around.Unread[api] = namespaces
		}
	}
	k.setWaiting(gw, len(around.Unread) > 0)

	k.mu.Lock()
	g := k.gateways[gw]
	if g == nil {
		k.mu.Unlock()
		return nil, gateway.Backends{}
	}
	around.Attachments = k.attachments.forHosts(gw, hosts)
	backends := k.services.Find(&g.Source)
	k.mu.Unlock()
	return g.Describe(around), backends
}

func (k *Kind) setWaiting(gw key, waiting bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if waiting && k.gateways[gw] != nil {
		k.waiting.Insert(gw)
	} else {
		k.waiting.Delete(gw)
	}
}
