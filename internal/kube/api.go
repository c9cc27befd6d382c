package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// API is a kind that a cluster may serve under any of several versions, or not at all.
type API struct {
	Group, Kind, Resource string
	// Versions has the newest first.
	Versions []string
}

func (a *API) String() string { return a.Newest().GroupResource().String() }

// Newest returns the resource under its first version.
func (a *API) Newest() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: a.Group, Version: a.Versions[0], Resource: a.Resource}
}

// Try makes a request under each version in turn, until the answer is other than NotFound.
func (a *API) Try(request func(schema.GroupVersionResource) error) (err error) {
	for _, version := range a.Versions {
		if err = request(a.Newest().GroupResource().WithVersion(version)); !apierrors.IsNotFound(err) {
			break
		}
	}
	return err
}

// How often to look for an API that is not installed, and to try one that is forbidden.
const (
	installPoll   = 5 * time.Second
	forbiddenPoll = 15 * time.Second
)

// WatchAPI is WatchObjects under whichever version is served. While none is, it waits quietly, and the informer's
// Failure is NotFound. It calls listed whenever its handlers have been given a namespace's list.
func WatchAPI[Out runtime.Object](
	f *InformerFactory, api *API, listed func(), slim func(*Document) Out,
) (*NamespacedInformer, error) {
	client, err := dynamic.NewForConfig(f.config)
	if err != nil {
		return nil, err
	}
	missing := &absence{}
	i := &NamespacedInformer{newPart: func(namespace string) *part {
		p := &part{stop: make(chan struct{})}
		c := &apiClient{api: api, client: client, namespace: namespace, part: p, missing: missing, listed: listed}
		p.SharedIndexInformer = NewInformer[*unstructured.UnstructuredList](c, api.String(), &unstructured.Unstructured{},
			func(u *unstructured.Unstructured) (Out, error) {
				d, err := DocumentFromUnstructured(u)
				return slim(d), err
			})
		return p
	}}
	f.informers = append(f.informers, i)
	return i, nil
}

// absence lets the parts of an informer share the answer that its API is not installed, so that one asks for all.
type absence struct {
	mu    sync.Mutex
	err   error
	until time.Time
}

// ask makes the request, unless the last answer was NotFound and another part has asked since.
func (a *absence) ask(request func() error) error {
	a.mu.Lock()
	if err := a.err; err != nil && time.Now().Before(a.until) {
		a.mu.Unlock()
		return err
	}
	a.until = time.Now().Add(installPoll)
	a.mu.Unlock()

	err := request()
	a.mu.Lock()
	defer a.mu.Unlock()
	if apierrors.IsNotFound(err) {
		a.err = err
	} else if err == nil {
		a.err = nil
	}
	return err
}

// apiClient is the Client of one part. Its informer lists and watches in turn, and never at once.
type apiClient struct {
	api       *API
	client    dynamic.Interface
	namespace string
	part      *part
	missing   *absence
	listed    func()
	// served is where the last list was made.
	served schema.GroupVersionResource
}

func (c *apiClient) List(ctx context.Context, opts metav1.ListOptions) (list *unstructured.UnstructuredList, _ error) {
	for {
		err := c.missing.ask(func() error {
			return c.api.Try(func(resource schema.GroupVersionResource) (err error) {
				c.served = resource
				list, err = c.client.Resource(resource).Namespace(c.namespace).List(ctx, opts)
				return err
			})
		})
		last, delay := c.part.listErr.Swap(&err), installPoll
		if err == nil && list.GetContinue() == "" {
			go c.announce()
		}
		switch {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err) && last != nil && apierrors.IsForbidden(*last):
			delay = forbiddenPoll // the informer has logged it once, and would do so for ever
		default:
			return list, err
		}
		select {
		case <-c.part.stop:
			return nil, err
		case <-time.After(delay):
		}
	}
}

func (c *apiClient) announce() {
	if WaitUntil(c.part.stop, c.part.delivered) {
		c.listed()
	}
}

func (c *apiClient) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return c.client.Resource(c.served).Namespace(c.namespace).Watch(ctx, opts)
}

// Optional is an informer that a controller can do without. It counts as synced once its list has been tried.
type Optional struct{ *NamespacedInformer }

// HasSynced reports whether every namespace has been tried.
func (o Optional) HasSynced() bool {
	parts := o.current()
	for _, p := range parts {
		if !p.tried() {
			return false
		}
	}
	return parts != nil
}

// HasSyncedIn reports whether one namespace has been tried.
func (o Optional) HasSyncedIn(namespace string) bool {
	p := o.partFor(namespace)
	return p != nil && p.tried()
}

// Unread returns the namespaces that may have objects which the handlers lack. An API that is not installed has none.
func (o Optional) Unread() sets.Set[string] {
	unread := sets.New[string]()
	for namespace, p := range o.current() {
		if err := p.listErr.Load(); err == nil || !apierrors.IsNotFound(*err) && (*err != nil || !p.delivered()) {
			unread.Insert(namespace)
		}
	}
	return unread
}
