package kube

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// NamespacedInformer is an informer over a changing set of namespaces. It runs one of client-go's informers for each,
// and knows how each is doing, so that a namespace that may not be listed holds up no other.
type NamespacedInformer struct {
	newInformer func(*part) cache.SharedIndexInformer
	// quiet keeps a missing right out of the log.
	quiet bool
	// listed, if set, is called once the handlers have the objects of a namespace that had not been listed.
	listed func()
	// parts is nil until the namespaces have been set. Nothing modifies the map.
	parts   atomic.Pointer[map[string]*part]
	absence absence

	// delivering is held while the handlers run. store holds the objects that they have been given.
	delivering sync.Mutex
	handlers   []cache.ResourceEventHandler
	store      cache.Store
}

// part is the informer of one namespace.
type part struct {
	informer  *NamespacedInformer
	namespace string
	stop      chan struct{}
	// delivered reports whether the handlers have been given the first list.
	delivered func() bool
	// listErr points to the outcome of the last list, once there has been one.
	listErr atomic.Pointer[error]
}

// newNamespaced is NewInformer for each namespace.
func newNamespaced[List, In, Out runtime.Object](client func(namespace string) Client[List], name string, example In, slim func(In) Out) *NamespacedInformer {
	n := &NamespacedInformer{store: cache.NewStore(cache.DeletionHandlingMetaNamespaceKeyFunc)}
	n.newInformer = func(p *part) cache.SharedIndexInformer {
		return NewInformer[List](retrying[List]{client(p.namespace), p}, name, example, func(full In) (Out, error) { return slim(full), nil })
	}
	return n
}

// setNamespaces starts a part for each new namespace. It stops the others, and tells the handlers that their objects are gone.
func (n *NamespacedInformer) setNamespaces(namespaces sets.Set[string]) {
	n.delivering.Lock()
	defer n.delivering.Unlock()
	before, now := n.current(), make(map[string]*part, len(namespaces))
	for namespace := range namespaces {
		if now[namespace] = before[namespace]; now[namespace] == nil {
			now[namespace] = n.start(namespace)
		}
	}
	n.parts.Store(&now)

	dropped := sets.KeySet(before).Difference(namespaces)
	if dropped.Len() == 0 {
		return
	}
	for namespace := range dropped {
		close(before[namespace].stop)
	}
	for _, obj := range n.store.List() {
		if dropped.HasAny(obj.(metav1.Object).GetNamespace(), metav1.NamespaceAll) {
			n.deliverDeletion(obj)
		}
	}
}

// stop ends every part without an event.
func (n *NamespacedInformer) stop() {
	n.delivering.Lock()
	defer n.delivering.Unlock()
	for _, p := range n.current() {
		close(p.stop)
	}
}

func (n *NamespacedInformer) start(namespace string) *part {
	p := &part{informer: n, namespace: namespace, stop: make(chan struct{})}
	unlessStopped := func(deliver func()) {
		n.delivering.Lock()
		defer n.delivering.Unlock()
		select {
		case <-p.stop:
		default:
			deliver()
		}
	}
	// Neither call can fail on an informer that has yet to run.
	informer := n.newInformer(p)
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if !apierrors.IsResourceExpired(err) && !errors.Is(err, io.EOF) && !errors.Is(err, errStopped) {
			utilruntime.HandleError(err)
		}
	})
	registration, _ := informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { unlessStopped(func() { n.deliver(nil, obj, initial) }) },
		UpdateFunc: func(old, obj any) { unlessStopped(func() { n.deliver(old, obj, false) }) },
		DeleteFunc: func(obj any) { unlessStopped(func() { n.deliverDeletion(obj) }) },
	})
	p.delivered = registration.HasSynced
	go informer.Run(p.stop)
	return p
}

func (n *NamespacedInformer) deliver(old, obj any, initial bool) {
	_ = n.store.Update(obj) // an informer's object has a key
	for _, handler := range n.handlers {
		if old == nil {
			handler.OnAdd(obj, initial)
		} else {
			handler.OnUpdate(old, obj)
		}
	}
}

func (n *NamespacedInformer) deliverDeletion(obj any) {
	_ = n.store.Delete(obj) // an informer's object has a key
	for _, handler := range n.handlers {
		handler.OnDelete(obj)
	}
}

// AddEventHandler adds a handler for life. The handlers of one informer run one after the other.
func (n *NamespacedInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	n.delivering.Lock()
	defer n.delivering.Unlock()
	n.handlers = append(n.handlers, handler)
	for _, obj := range n.store.List() {
		handler.OnAdd(obj, true)
	}
	return nil, nil
}

// GetStore returns the objects that the handlers have been given.
func (n *NamespacedInformer) GetStore() cache.Store { return n.store }

func (n *NamespacedInformer) current() map[string]*part {
	if parts := n.parts.Load(); parts != nil {
		return *parts
	}
	return nil
}

// partFor returns nil if namespace is not watched.
func (n *NamespacedInformer) partFor(namespace string) *part {
	parts := n.current()
	if p := parts[namespace]; p != nil {
		return p
	}
	return parts[metav1.NamespaceAll]
}

// HasSynced reports whether the handlers have the objects of every namespace that may be listed. It is false if none may be.
func (n *NamespacedInformer) HasSynced() bool {
	parts := n.current()
	some := parts != nil && len(parts) == 0
	for _, p := range parts {
		if p.delivered() {
			some = true
		} else if !apierrors.IsForbidden(p.lastFailure()) {
			return false
		}
	}
	return some
}

// HasSyncedIn reports whether the handlers have the objects of one namespace.
func (n *NamespacedInformer) HasSyncedIn(namespace string) bool {
	p := n.partFor(namespace)
	return p != nil && p.delivered()
}

// Failure returns why some namespace has never synced, or nil if no such list has failed.
func (n *NamespacedInformer) Failure() error {
	for _, p := range n.current() {
		if err := p.lastFailure(); err != nil && !p.delivered() {
			return err
		}
	}
	return nil
}

// LastFailure returns why the last list of some namespace failed, or nil. Its objects are then missing or out of date.
func (n *NamespacedInformer) LastFailure() error {
	for _, p := range n.current() {
		if err := p.lastFailure(); err != nil {
			return err
		}
	}
	return nil
}

func (p *part) lastFailure() error {
	if err := p.listErr.Load(); err != nil {
		return *err
	}
	return nil
}

// Optional is an informer that a controller can do without. It counts as synced even where its list has failed.
type Optional struct{ *NamespacedInformer }

// HasSynced reports whether the list of every namespace has been delivered or has failed.
func (o Optional) HasSynced() bool {
	parts := o.current()
	for namespace := range parts {
		if !o.HasSyncedIn(namespace) {
			return false
		}
	}
	return parts != nil
}

// HasSyncedIn is HasSynced for one namespace.
func (o Optional) HasSyncedIn(namespace string) bool {
	p := o.partFor(namespace)
	return p != nil && (p.delivered() || p.lastFailure() != nil)
}

// Unread returns the namespaces that may have objects which the handlers lack. An API that is not installed has none.
func (o Optional) Unread() sets.Set[string] {
	unread := sets.New[string]()
	for namespace, p := range o.current() {
		if err := p.lastFailure(); !apierrors.IsNotFound(err) && (err != nil || !p.delivered()) {
			unread.Insert(namespace)
		}
	}
	return unread
}
