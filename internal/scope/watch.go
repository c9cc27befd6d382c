package scope

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// gatherFor lets one update take in a burst of events, such as those for the members of a new mesh.
const gatherFor = 50 * time.Millisecond

// Watch keeps the Set in step with the cluster until ctx ends. It calls done after each update, or with the reason why
// there was none. Call it once.
func (s *Set) Watch(ctx context.Context, done func(error)) {
	client, err := dynamic.NewForConfig(s.config.REST)
	if err != nil {
		done(err)
		return
	}
	w := &watcher{client: client, stop: ctx.Done(), informers: map[id]*informer{}, changed: make(chan struct{}, 1), batch: map[id]*object{}}
	for {
		read, err := gather(s.config.Scope, w.collect)
		if ctx.Err() != nil {
			return
		} else if err == nil && len(s.config.Scope.NamespaceSelectors) > 0 && !read.allNamespaces {
			err = errors.New("namespaces cannot be selected by label without the right to list and watch them")
		}
		var expired <-chan time.Time
		if err == nil {
			if next := s.put(read, w.take(), time.Now()); !next.IsZero() {
				expired = time.After(time.Until(next))
			}
		}
		done(err)
		select {
		case <-w.changed:
			time.Sleep(gatherFor)
		case <-expired:
		case <-ctx.Done():
		}
	}
}

// watcher starts each informer when it is first needed, and collects their events.
type watcher struct {
	client    dynamic.Interface
	stop      <-chan struct{}
	informers map[id]*informer
	changed   chan struct{}
	// batch has the objects for the next update.
	batch map[id]*object
}

// id is that of an object or, without a name, of an informer.
type id struct {
	kind            *Kind
	namespace, name string
}

func (w *watcher) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watcher) take() (objects []*object) {
	for _, o := range w.batch {
		objects = append(objects, o)
	}
	w.batch = map[id]*object{}
	return objects
}

// collect waits until a kind has been listed, or has failed to be, and adds its changed objects to the batch.
func (w *watcher) collect(kind *Kind, namespace string) (err error) {
	i := w.informers[id{kind, namespace, ""}]
	if i == nil {
		i = w.start(kindClient{w.client, kind, namespace})
		w.informers[id{kind, namespace, ""}] = i
	}
	kube.WaitUntil(w.stop, func() bool {
		synced := i.delivered.HasSynced()
		if err = *i.listErr.Load(); synced && !apierrors.IsNotFound(err) {
			err = nil // what was read before still counts
		}
		return synced || err != nil
	})
	i.mu.Lock()
	defer i.mu.Unlock()
	for name, o := range i.pending {
		// A list may have begun to arrive since the error, and the update must not get half of it.
		if err == nil || o.deleted {
			w.batch[name] = o
			delete(i.pending, name)
		}
	}
	return err
}

// informer is the client of a shared informer, and so knows how its last list went.
type informer struct {
	kindClient
	watcher   *watcher
	shared    cache.SharedIndexInformer
	delivered cache.ResourceEventHandlerRegistration
	listErr   atomic.Pointer[error]

	mu sync.Mutex
	// pending has the latest version of each object that has changed since collect.
	pending map[id]*object
}

func (w *watcher) start(client kindClient) *informer {
	i := &informer{kindClient: client, watcher: w, pending: map[id]*object{}}
	i.listErr.Store(new(error))
	i.shared = kube.NewInformer[*unstructured.UnstructuredList](i, client.kind.Name, &unstructured.Unstructured{}, client.parse)
	// This fails only on an informer that has stopped.
	i.delivered, _ = i.shared.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { i.set(obj.(*object)) }, UpdateFunc: func(_, obj any) { i.set(obj.(*object)) }, DeleteFunc: i.remove,
	})
	go i.shared.Run(w.stop)
	return i
}

func (i *informer) set(o *object) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !o.kind.ignores(o.Name) {
		i.pending[id{o.kind, o.Namespace, o.Name}] = o
		i.watcher.notify()
	}
}

func (i *informer) remove(obj any) {
	key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(obj) // every object has metadata
	namespace, name, _ := cache.SplitMetaNamespaceKey(key)
	o := newObject(i.kind, namespace, name)
	o.deleted = true
	i.set(o)
}

// List waits for an API or a right that is missing, so that client-go does not log what may be no fault.
func (i *informer) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	askAgain := 10 * time.Second
	if i.namespace != metav1.NamespaceAll {
		askAgain = time.Minute // there may be many such informers
	}
	for {
		list, err := i.kindClient.List(ctx, opts)
		if apierrors.IsNotFound(err) {
			for _, obj := range i.shared.GetStore().List() {
				i.remove(obj) // the API has been removed
			}
		}
		i.listErr.Store(&err)
		i.watcher.notify()
		if neverAllowed := apierrors.IsForbidden(err) && !i.shared.HasSynced(); !neverAllowed && !apierrors.IsNotFound(err) {
			return list, err
		}
		select {
		case <-i.watcher.stop:
			return nil, err
		case <-time.After(askAgain):
		}
	}
}
