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
	OnChange(handler func(old, now metav1.Object, initial bool))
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

	// delivering is held while the handlers run.
	delivering sync.Mutex
	handlers   []func(old, now metav1.Object, initial bool)
}

// newNamespaced adds to f an informer that keeps slim(object) for each object that the clients serve.
func newNamespaced[L Page, In, Out runtime.Object](f *InformerFactory, name string, clientIn func(namespace string) Client[L], slim func(In) Out) *NamespacedInformer {
	n := &NamespacedInformer{
		name: name, listed: func() {}, probes: flowcontrol.NewTokenBucketRateLimiter(float32(1/installPoll.Seconds()), 1),
		listAndWatch: func(p *part) error {
			return Watch[L, runtime.Object]{
				Client: clientIn(p.namespace), Slim: func(full runtime.Object) runtime.Object { return slim(full.(In)) },
				Listed: p.listed, Set: p.set, Deleted: p.deleted, Failed: p.failed,
			}.listAndWatch(p.ctx)
		},
	}
	f.informers = append(f.informers, n)
	return n
}

// setNamespaces starts a part for each new namespace, which runs until ctx ends. It stops the parts of other
// namespaces, and tells the handlers that their objects are gone.
func (n *NamespacedInformer) setNamespaces(ctx context.Context, namespaces sets.Set[string]) {
	n.delivering.Lock()
	defer n.delivering.Unlock()
	before, now := n.current(), make(map[string]*part, len(namespaces))
	for namespace := range namespaces {
		if now[namespace] = before[namespace]; now[namespace] == nil {
			p := &part{informer: n, namespace: namespace, store: cache.NewStore(cache.MetaNamespaceKeyFunc)}
			p.ctx, p.stop = context.WithCancel(ctx)
			now[namespace] = p
			go p.run()
		}
	}
	n.parts.Store(&now)

	for namespace, p := range before {
		if !namespaces.Has(namespace) {
			p.stop()
			p.deleteAllBut(nil)
		}
	}
}

// OnChange adds a handler before the informer runs. old is nil for a new object, and now for a deleted one. initial is
// set for the objects of a namespace's first list. The handlers of one informer run one after the other.
func (n *NamespacedInformer) OnChange(handler func(old, now metav1.Object, initial bool)) {
	n.handlers = append(n.handlers, handler)
}

// Get returns an object as the handlers were last given it, or nil.
func (n *NamespacedInformer) Get(key Key) metav1.Object {
	if p := n.partFor(key.Namespace); p != nil {
		return p.get(&metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name})
	}
	return nil
}

func (n *NamespacedInformer) current() map[string]*part {
	if parts := n.parts.Load(); parts != nil {
		return *parts
	}
	return nil
}

// partFor returns nil if namespace is not watched.
func (n *NamespacedInformer) partFor(namespace string) *part {
	parts := n.current()
	return Or(parts[namespace], parts[metav1.NamespaceAll])
}

func (n *NamespacedInformer) states() []partState {
	return Map(maps.Values(n.current()), (*part).state)
}

// HasSynced reports whether the handlers have the objects of every namespace that may be listed. It is false if none may be.
func (n *NamespacedInformer) HasSynced() bool {
	parts := n.current()
	some := parts != nil && len(parts) == 0
	for _, p := range parts {
		if s := p.state(); s.synced {
			some = true
		} else if !apierrors.IsForbidden(s.failure) {
			return false
		}
	}
	return some
}

// HasSyncedIn reports whether the handlers have the objects of one namespace.
func (n *NamespacedInformer) HasSyncedIn(namespace string) bool {
	return n.partFor(namespace).state().synced
}

// Failure returns why some namespace has never synced, or nil if no such list has failed.
func (n *NamespacedInformer) Failure() error {
	state, _ := Find(n.states(), func(s partState) bool { return s.failure != nil && !s.synced })
	return state.failure
}

// Optional is an informer that a controller can do without. It counts as synced even where its list has failed.
type Optional struct{ *NamespacedInformer }

// HasSynced reports whether the list of every namespace has been delivered or has failed.
func (o Optional) HasSynced() bool {
	return o.current() != nil && !slices.ContainsFunc(o.states(), partState.isUntried)
}

// HasSyncedIn is HasSynced for one namespace.
func (o Optional) HasSyncedIn(namespace string) bool {
	return !o.partFor(namespace).state().isUntried()
}

// Unread returns the namespaces that may have objects which the handlers lack. An API that is not installed has none.
func (o Optional) Unread() sets.Set[string] {
	unread := sets.New[string]()
	for namespace, p := range o.current() {
		if s := p.state(); s.isUntried() || s.failure != nil && !apierrors.IsNotFound(s.failure) {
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
	// store holds the objects that the handlers have been given.
	store  cache.Store
	latest atomic.Pointer[partState]
}

type partState struct {
	// synced is set once the handlers have been given a list. failure is the error of the last list.
	synced  bool
	failure error
}

func (s partState) isUntried() bool { return !s.synced && s.failure == nil }

// state returns the zero state for a nil part.
func (p *part) state() partState {
	if p == nil || p.latest.Load() == nil {
		return partState{}
	}
	return *p.latest.Load()
}

// run lists and watches again and again. It never logs a missing API, and logs a missing right once at most.
func (p *part) run() {
	n, delays := p.informer, retryDelays(time.Second)
	for p.ctx.Err() == nil {
		var err error
		earlier := p.state().failure
		if missing := n.notInstalled.Load(); missing != nil && !n.probes.TryAccept() {
			p.failed(*missing)
		} else {
			err = n.listAndWatch(p)
		}

		var delay time.Duration
		var expected bool
		switch failure := p.state().failure; {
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
	before, present := p.state(), sets.New[Key]()
	p.informer.notInstalled.Store(nil)
	for _, obj := range all {
		present.Insert(KeyOf(obj.(metav1.Object)))
		p.set(obj)
	}
	p.deliver(func() { p.deleteAllBut(present) })
	p.latest.Store(&partState{synced: true})
	if !before.synced || before.failure != nil {
		p.informer.listed()
	}
}

func (p *part) set(obj runtime.Object) {
	p.deliver(func() {
		old := p.get(obj)
		_ = p.store.Update(obj)
		p.tell(old, obj.(metav1.Object))
	})
}

func (p *part) deleted(obj runtime.Object) { p.deliver(func() { p.delete(obj) }) }

func (p *part) failed(err error) {
	p.latest.Store(&partState{synced: p.state().synced, failure: err})
	if apierrors.IsNotFound(err) {
		p.informer.notInstalled.Store(&err)
	}
}

func (p *part) get(named any) metav1.Object {
	held, _, _ := p.store.Get(named) // the store fails only on an object without metadata
	obj, _ := held.(metav1.Object)
	return obj
}

// deleteAllBut, delete and tell are called under the informer's lock.
func (p *part) deleteAllBut(kept sets.Set[Key]) {
	for _, obj := range p.store.List() {
		if !kept.Has(KeyOf(obj.(metav1.Object))) {
			p.delete(obj)
		}
	}
}

func (p *part) delete(obj any) {
	_ = p.store.Delete(obj)
	p.tell(obj.(metav1.Object), nil)
}

func (p *part) tell(old, now metav1.Object) {
	for _, handler := range p.informer.handlers {
		handler(old, now, now != nil && !p.state().synced)
	}
}
