package informer

import (
	"context"
	"sync"
	"sync/atomic"

	xns "github.com/maistra/xns-informer/pkg/informers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// Namespaced is an informer over a changing set of namespaces. It knows how
// each is doing, so that one that may not be listed holds up no other.
type Namespaced struct {
	xns.MultiNamespaceInformer
	namespaces xns.NamespaceSet

	mu    sync.Mutex
	parts map[string]*part
}

// part is the informer of one namespace.
type part struct {
	cache.SharedIndexInformer
	// listErr points to the outcome of the last list, once there has been one.
	listErr atomic.Pointer[error]
}

func (p *part) failure() error {
	if err := p.listErr.Load(); err != nil && !p.HasSynced() {
		return *err
	}
	return nil
}

// observed is a Client that tells its part how each list went.
type observed[List runtime.Object] struct {
	Client[List]
	part *part
}

func (c observed[List]) List(ctx context.Context, opts metav1.ListOptions) (List, error) {
	list, err := c.Client.List(ctx, opts)
	c.part.listErr.Store(&err)
	return list, err
}

// NewNamespaced is New for each of namespaces.
func NewNamespaced[List, In, Out runtime.Object](namespaces xns.NamespaceSet, client func(namespace string) Client[List],
	name string, example In, slim func(In) (Out, error),
) *Namespaced {
	n := &Namespaced{namespaces: namespaces, parts: map[string]*part{}}
	n.MultiNamespaceInformer = xns.NewMultiNamespaceInformer(namespaces, 0, func(namespace string) cache.SharedIndexInformer {
		p := &part{}
		p.SharedIndexInformer = New[List](observed[List]{Client: client(namespace), part: p}, name, example, slim)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.parts[namespace] = p
		return p.SharedIndexInformer
	})
	namespaces.AddHandler(xns.NamespaceSetHandlerFuncs{RemoveFunc: func(namespace string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.parts, namespace)
	}})
	return n
}

// current returns the parts, and false before the namespaces have been set.
func (n *Namespaced) current() ([]*part, bool) {
	if !n.namespaces.Initialized() {
		return nil, false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	parts := make([]*part, 0, len(n.parts))
	for _, p := range n.parts {
		parts = append(parts, p)
	}
	return parts, true
}

// HasSynced reports whether every namespace has synced, but for those that may
// not be listed. If none may be, it has not.
func (n *Namespaced) HasSynced() bool {
	parts, initialized := n.current()
	some := len(parts) == 0
	for _, p := range parts {
		if p.HasSynced() {
			some = true
		} else if !apierrors.IsForbidden(p.failure()) {
			return false
		}
	}
	return initialized && some
}

// HasSyncedIn reports whether the informer holds all of one namespace.
func (n *Namespaced) HasSyncedIn(namespace string) bool {
	n.mu.Lock()
	p := n.parts[namespace]
	if p == nil {
		p = n.parts[metav1.NamespaceAll]
	}
	n.mu.Unlock()
	return p != nil && p.HasSynced()
}

// Failure returns why some namespace has not synced, or nil if no list has failed.
func (n *Namespaced) Failure() error {
	parts, _ := n.current()
	for _, p := range parts {
		if err := p.failure(); err != nil {
			return err
		}
	}
	return nil
}
