package kube

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// NamespacedInformer is an informer over a changing set of namespaces. It knows how each
// is doing, so that one that may not be listed holds up no other. Maistra's
// xns-informer does not, and does not compile with a current client-go.
type NamespacedInformer struct {
	newPart func(namespace string) *part
	quiet   bool

	// mu is never held while a handler runs.
	mu sync.Mutex
	// parts is nil until the namespaces have been set.
	parts    map[string]*part
	handlers []cache.ResourceEventHandler
}

// newNamespaced is NewInformer for each namespace.
func newNamespaced[List, In, Out runtime.Object](client func(namespace string) Client[List], name string, example In, slim func(In) (Out, error)) *NamespacedInformer {
	return &NamespacedInformer{newPart: func(namespace string) *part {
		p := &part{stop: make(chan struct{})}
		p.SharedIndexInformer = NewInformer[List](observed[List]{Client: client(namespace), part: p}, name, example, slim)
		return p
	}}
}

// setNamespaces starts a part for each new namespace, and drops those of the others.
func (n *NamespacedInformer) setNamespaces(namespaces sets.Set[string]) {
	n.mu.Lock()
	kept, handlers := make(map[string]*part, len(namespaces)), n.handlers
	var dropped []*part
	for namespace, p := range n.parts {
		if namespaces.Has(namespace) {
			kept[namespace] = p
		} else {
			dropped = append(dropped, p)
		}
	}
	var added []*part
	for namespace := range namespaces.Difference(sets.KeySet(kept)) {
		p := n.newPart(namespace)
		p.logFailures(n.quiet)
		for _, handler := range handlers {
			p.addHandler(handler)
		}
		kept[namespace], added = p, append(added, p)
	}
	n.parts = kept
	n.mu.Unlock()

	// A part for all namespaces has the same objects as those that it replaces, so deletions come first.
	for _, p := range dropped {
		p.drop(handlers)
	}
	for _, p := range added {
		go p.Run(p.stop)
	}
}

// stop ends every part without an event.
func (n *NamespacedInformer) stop() {
	for _, p := range n.current() {
		p.drop(nil)
	}
}

// current returns the parts. Nothing modifies the map.
func (n *NamespacedInformer) current() map[string]*part {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.parts
}

// partFor returns nil if namespace is not watched.
func (n *NamespacedInformer) partFor(namespace string) *part {
	parts := n.current()
	if p := parts[namespace]; p != nil {
		return p
	}
	return parts[metav1.NamespaceAll]
}

// AddEventHandler adds a handler for life. When a namespace is dropped, it is told that its objects were deleted.
func (n *NamespacedInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handlers = append(n.handlers, handler)
	for _, p := range n.parts {
		p.addHandler(handler)
	}
	return nil, nil
}

// HasSynced reports whether every namespace has synced, but for those that may
// not be listed. If none may be, it has not.
func (n *NamespacedInformer) HasSynced() bool {
	parts := n.current()
	some := parts != nil && len(parts) == 0
	for _, p := range parts {
		if p.HasSynced() {
			some = true
		} else if !apierrors.IsForbidden(p.failure()) {
			return false
		}
	}
	return some
}

// HasSyncedIn reports whether the informer holds all of one namespace.
func (n *NamespacedInformer) HasSyncedIn(namespace string) bool {
	p := n.partFor(namespace)
	return p != nil && p.HasSynced()
}

// Failure returns why some namespace has not synced, or nil if no list has failed.
func (n *NamespacedInformer) Failure() error {
	for _, p := range n.current() {
		if err := p.failure(); err != nil {
			return err
		}
	}
	return nil
}

// LastFailure is Failure for an informer that may have synced before, and whose store is then out of date.
func (n *NamespacedInformer) LastFailure() error {
	for _, p := range n.current() {
		if err := p.listErr.Load(); err != nil && *err != nil {
			return *err
		}
	}
	return nil
}

// GetStore returns a view of all parts. It has only List, ListKeys and GetByKey.
func (n *NamespacedInformer) GetStore() cache.Store { return store{informer: n} }

type store struct {
	cache.Store
	informer *NamespacedInformer
}

func (s store) List() (all []any) {
	for _, p := range s.informer.current() {
		all = append(all, p.GetStore().List()...)
	}
	return all
}

func (s store) ListKeys() (all []string) {
	for _, p := range s.informer.current() {
		all = append(all, p.GetStore().ListKeys()...)
	}
	return all
}

func (s store) GetByKey(key string) (any, bool, error) {
	namespace, _, err := cache.SplitMetaNamespaceKey(key)
	if p := s.informer.partFor(namespace); err == nil && p != nil {
		return p.GetStore().GetByKey(key)
	}
	return nil, false, err
}
