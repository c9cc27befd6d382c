package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"
)

// Informer is a NamespacedInformer, or an Optional one.
type Informer interface {
	AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	HasSynced() bool
	HasSyncedIn(namespace string) bool
}

// installPoll is how often to look for an API that is not installed.
const installPoll = 5 * time.Second

// NamespacedInformer is an informer over a changing set of namespaces. It has a Watch for each, and knows how each is
// doing, so that a namespace that may not be listed holds up no other.
type NamespacedInformer struct {
	name         string
	listAndWatch func(*part) error
	// quiet keeps a missing right out of the log.
	quiet bool
	// listed is called once the handlers have the objects of a namespace that had not been listed.
	listed func()
	// parts is nil until the namespaces have been set. Nothing modifies the map.
	parts atomic.Pointer[map[string]*part]
	// notInstalled is set while the API is missing. Then probes lets one part ask for all.
	notInstalled atomic.Pointer[error]
	probes       flowcontrol.RateLimiter

	// delivering is held while the handlers run. store holds the objects that they have been given.
	delivering sync.Mutex
	handlers   []cache.ResourceEventHandler
	store      cache.Indexer
}

// newNamespaced returns an informer that keeps slim(object) for each object that the clients serve.
func newNamespaced[L Page, In, Out runtime.Object](name string, clientIn func(namespace string) Client[L], slim func(In) Out) *NamespacedInformer {
	return &NamespacedInformer{
		name: name, listed: func() {}, probes: flowcontrol.NewTokenBucketRateLimiter(float32(1/installPoll.Seconds()), 1),
		store: cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
		listAndWatch: func(p *part) error {
			return Watch[L, runtime.Object]{
				Client: clientIn(p.namespace), Slim: func(full runtime.Object) runtime.Object { return slim(full.(In)) },
				Listed: p.listed, Set: p.set, Deleted: p.deleted, Failed: p.failed,
			}.ListAndWatch(p.ctx)
		},
	}
}

// setNamespaces starts a part for each new namespace, which runs until ctx ends. It stops the parts of other
// namespaces, and tells the handlers that their objects are gone.
func (n *NamespacedInformer) setNamespaces(ctx context.Context, namespaces sets.Set[string]) {
	n.delivering.Lock()
	defer n.delivering.Unlock()
	before, now := n.current(), make(map[string]*part, len(namespaces))
	for namespace := range namespaces {
		if now[namespace] = before[namespace]; now[namespace] == nil {
			now[namespace] = startPart(ctx, n, namespace)
		}
	}
	n.parts.Store(&now)

	for namespace, p := range before {
		if !namespaces.Has(namespace) {
			p.stop()
			n.deleteAllBut(namespace, nil)
		}
	}
}

// put, delete and deleteAllBut change the store, and tell the handlers. The caller holds delivering.
func (n *NamespacedInformer) put(obj any, initial bool) {
	old, existed, _ := n.store.Get(obj) // the store fails only on an object without metadata
	_ = n.store.Update(obj)
	for _, handler := range n.handlers {
		if existed {
			handler.OnUpdate(old, obj)
		} else {
			handler.OnAdd(obj, initial)
		}
	}
}

func (n *NamespacedInformer) delete(obj any) {
	_ = n.store.Delete(obj)
	for _, handler := range n.handlers {
		handler.OnDelete(obj)
	}
}

func (n *NamespacedInformer) deleteAllBut(namespace string, kept sets.Set[Key]) {
	held, _ := n.store.ByIndex(cache.NamespaceIndex, namespace) // it has that index
	if namespace == metav1.NamespaceAll {
		held = n.store.List()
	}
	for _, obj := range held {
		if !kept.Has(KeyOf(obj.(metav1.Object))) {
			n.delete(obj)
		}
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

// stateIn returns the zero state if namespace is not watched.
func (n *NamespacedInformer) stateIn(namespace string) partState {
	parts := n.current()
	if p := Or(parts[namespace], parts[metav1.NamespaceAll]); p != nil {
		return *p.state.Load()
	}
	return partState{}
}

func (n *NamespacedInformer) states() []partState {
	return Map(maps.Values(n.current()), func(p *part) partState { return *p.state.Load() })
}

// HasSynced reports whether the handlers have the objects of every namespace that may be listed. It is false if none may be.
func (n *NamespacedInformer) HasSynced() bool {
	known, states := n.current() != nil, n.states()
	allowed := Filter(states, func(s partState) bool { return s.synced || !apierrors.IsForbidden(s.failure) })
	return known && (len(states) == 0 || len(allowed) > 0) && !slices.ContainsFunc(allowed, func(s partState) bool { return !s.synced })
}

// HasSyncedIn reports whether the handlers have the objects of one namespace.
func (n *NamespacedInformer) HasSyncedIn(namespace string) bool { return n.stateIn(namespace).synced }

// Failure returns why some namespace has never synced, or nil if no such list has failed.
func (n *NamespacedInformer) Failure() error {
	state, _ := Find(n.states(), func(s partState) bool { return s.failure != nil && !s.synced })
	return state.failure
}

// LastFailure returns why the last list of some namespace failed, or nil. Its objects are then missing or out of date.
func (n *NamespacedInformer) LastFailure() error {
	state, _ := Find(n.states(), func(s partState) bool { return s.failure != nil })
	return state.failure
}

// Optional is an informer that a controller can do without. It counts as synced even where its list has failed.
type Optional struct{ *NamespacedInformer }

// HasSynced reports whether the list of every namespace has been delivered or has failed.
func (o Optional) HasSynced() bool {
	return o.current() != nil && !slices.ContainsFunc(o.states(), partState.isUntried)
}

// HasSyncedIn is HasSynced for one namespace.
func (o Optional) HasSyncedIn(namespace string) bool { return !o.stateIn(namespace).isUntried() }

// Unread returns the namespaces that may have objects which the handlers lack. An API that is not installed has none.
func (o Optional) Unread() sets.Set[string] {
	unread := sets.New[string]()
	for namespace, p := range o.current() {
		if s := p.state.Load(); s.isUntried() || s.failure != nil && !apierrors.IsNotFound(s.failure) {
			unread.Insert(namespace)
		}
	}
	return unread
}

// part feeds the objects of one namespace to an informer, until ctx ends.
type part struct {
	informer  *NamespacedInformer
	namespace string
	ctx       context.Context
	stop      context.CancelFunc
	state     atomic.Pointer[partState]
}

type partState struct {
	// synced is set once the handlers have been given a list. failure is the error of the last list.
	synced  bool
	failure error
}

func (s partState) isUntried() bool { return !s.synced && s.failure == nil }

func startPart(ctx context.Context, informer *NamespacedInformer, namespace string) *part {
	p := &part{informer: informer, namespace: namespace}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.state.Store(&partState{})
	go p.run()
	return p
}

// run lists and watches again and again. It never logs a missing API, and logs a missing right once at most.
func (p *part) run() {
	n, delays := p.informer, retryDelays(time.Second)
	for p.ctx.Err() == nil {
		var err error
		earlier := p.state.Load().failure
		if missing := n.notInstalled.Load(); missing != nil && !n.probes.TryAccept() {
			p.failed(*missing)
		} else {
			err = n.listAndWatch(p)
		}

		var delay time.Duration
		var expected bool
		switch failure := p.state.Load().failure; {
		case apierrors.IsNotFound(failure):
			delay, expected = installPoll, true
		case apierrors.IsForbidden(failure):
			delay, expected = delays(), n.quiet || apierrors.IsForbidden(earlier)
		default:
			delay, expected = wait.Jitter(delays(), 1), err == nil || apierrors.IsResourceExpired(err) || errors.Is(err, io.EOF)
		}
		if !expected && p.ctx.Err() == nil {
			utilruntime.HandleError(fmt.Errorf("failed to list or watch %s: %w", n.name, err))
		}
		select {
		case <-time.After(delay):
		case <-p.ctx.Done():
		}
	}
}

// deliver calls do under the informer's lock, unless the part has been stopped.
func (p *part) deliver(do func()) {
	p.informer.delivering.Lock()
	defer p.informer.delivering.Unlock()
	if p.ctx.Err() == nil {
		do()
	}
}

func (p *part) listed(all []runtime.Object, _ string) {
	before, present := p.state.Load(), sets.New[Key]()
	p.informer.notInstalled.Store(nil)
	for _, obj := range all {
		present.Insert(KeyOf(obj.(metav1.Object)))
		p.deliver(func() { p.informer.put(obj, !before.synced) })
	}
	p.deliver(func() { p.informer.deleteAllBut(p.namespace, present) })
	p.state.Store(&partState{synced: true})
	if !before.synced || before.failure != nil {
		p.informer.listed()
	}
}

func (p *part) set(obj runtime.Object) { p.deliver(func() { p.informer.put(obj, false) }) }

func (p *part) deleted(obj runtime.Object) { p.deliver(func() { p.informer.delete(obj) }) }

func (p *part) failed(err error) {
	p.state.Store(&partState{synced: p.state.Load().synced, failure: err})
	if apierrors.IsNotFound(err) {
		p.informer.notInstalled.Store(&err)
	}
}
