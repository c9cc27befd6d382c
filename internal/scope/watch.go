package scope

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Watch calls found with the meshes, and again whenever they may have changed, until ctx ends. While they cannot be
// read, it calls found with an error.
func (c Cluster) Watch(ctx context.Context, finder Finder, found func(*Set, error)) {
	w := &watcher{Cluster: c, stop: ctx.Done(), informers: map[kindIn]*informer{}, changed: make(chan struct{}, 1)}
	for {
		var in *Inventory
		var err error
		if finder.Scope.FindsMeshes {
			in, err = gather(w.list)
		} else {
			in, err = gatherInScope(w.list, finder.Scope)
		}
		var expired <-chan time.Time
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			found(nil, err)
		default:
			s := finder.Find(in, time.Now())
			if !s.expires.IsZero() {
				expired = time.After(time.Until(s.expires))
			}
			found(s, nil)
		}
		select {
		case <-w.changed:
			time.Sleep(gatherFor)
		case <-expired:
		case <-ctx.Done():
		}
	}
}

// gatherFor lets one pass take in a burst of events, such as those for the members of a new mesh.
const gatherFor = 50 * time.Millisecond

// watcher starts each informer when it is first needed.
type watcher struct {
	Cluster
	stop      <-chan struct{}
	informers map[kindIn]*informer
	changed   chan struct{}
}

type kindIn struct {
	kind      *Kind
	namespace string
}

func (w *watcher) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// list is a lister. It waits until the informer has synced, or has failed to.
func (w *watcher) list(in *Inventory, kind *Kind, namespace string) error {
	i := w.informers[kindIn{kind, namespace}]
	if i == nil {
		i = w.newInformer(kindClient{w.Cluster, kind, namespace})
		w.informers[kindIn{kind, namespace}] = i
		go i.shared.Run(w.stop)
	}
	for {
		synced, err := i.shared.HasSynced(), i.failure()
		if err != nil && (!synced || apierrors.IsNotFound(err)) {
			return err
		}
		if synced {
			break
		}
		select {
		case <-w.stop:
			return errors.New("stopped")
		case <-time.After(kube.PollInterval):
		}
	}
	for _, obj := range i.shared.GetStore().List() {
		obj.(*parsedObject).fact(in)
	}
	return nil
}

// informer keeps each object as a fact, and knows how its last list went.
type informer struct {
	kindClient
	shared  cache.SharedIndexInformer
	listErr atomic.Pointer[error]
	watcher *watcher
}

type parsedObject struct {
	metav1.PartialObjectMetadata
	fact fact
}

func (p *parsedObject) DeepCopyObject() runtime.Object {
	return &parsedObject{PartialObjectMetadata: *p.DeepCopy(), fact: p.fact}
}

func (w *watcher) newInformer(client kindClient) *informer {
	i := &informer{kindClient: client, watcher: w}
	name := client.kind.Resource.GroupResource().String()
	i.shared = kube.NewInformer[*unstructured.UnstructuredList](i, name, &unstructured.Unstructured{},
		func(u *unstructured.Unstructured) (*parsedObject, error) {
			d, err := kube.DocumentFromUnstructured(u)
			if err != nil {
				return nil, err
			}
			p := &parsedObject{fact: parse(client.kind, d, true)}
			p.Namespace, p.Name, p.ResourceVersion = d.Namespace, d.Name, d.ResourceVersion
			return p, nil
		})
	// This fails only on an informer that has stopped.
	_, _ = i.shared.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { w.notify() }, UpdateFunc: func(_, _ any) { w.notify() }, DeleteFunc: func(any) { w.notify() },
	})
	return i
}

// askAgain is how often to ask for an API or a right that is missing.
func (i *informer) askAgain() time.Duration {
	if i.namespace != metav1.NamespaceAll {
		return time.Minute // there may be many such informers
	}
	return 10 * time.Second
}

// List waits for those, so that the informer does not log what may be no fault. Whoever calls failure decides.
func (i *informer) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	for {
		list, err := i.kindClient.List(ctx, opts)
		i.listErr.Store(&err)
		i.watcher.notify()
		if neverAllowed := apierrors.IsForbidden(err) && !i.shared.HasSynced(); !neverAllowed && !apierrors.IsNotFound(err) {
			return list, err
		}
		select {
		case <-i.watcher.stop:
			return nil, err
		case <-time.After(i.askAgain()):
		}
	}
}

func (i *informer) failure() error {
	if err := i.listErr.Load(); err != nil {
		return *err
	}
	return nil
}
