package kube

import (
	"context"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/clock"
)

// Page is the answer to one request for a list.
type Page interface {
	runtime.Object
	metav1.ListInterface
}

// Client is the read half of a typed, dynamic or metadata client.
type Client[L Page] interface {
	List(ctx context.Context, opts metav1.ListOptions) (L, error)
	Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error)
}

// Watch follows the objects that a client serves, and keeps no copy of them. It makes one call at a time.
type Watch[L Page, T runtime.Object] struct {
	Client        Client[L]
	FieldSelector string
	// PageSize is how many objects to list at a time, if not client-go's 500.
	PageSize int64
	// Slim, if set, makes a T of each object as it arrives, so that a whole list is never in memory.
	Slim func(runtime.Object) T
	// Listed is given all that there were at a resource version. That comes first, and again after a gap in the watch.
	Listed func(all []T, version string)
	// Set and Deleted are given each later change.
	Set, Deleted func(T)
	// Failed is given the error of each list that fails. The list is tried again.
	Failed func(error)
}

// ConfigMapWatch follows ConfigMaps.
type ConfigMapWatch = Watch[*corev1.ConfigMapList, *corev1.ConfigMap]

// Run returns when ctx ends. Without the right to watch, the lists alone keep the caller up to date.
func (w Watch[L, T]) Run(ctx context.Context) {
	_ = retryDelays(250*time.Millisecond).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		_ = w.ListAndWatch(ctx)
		return false, nil
	})
}

// retryDelays doubles from first up to 15 seconds, and starts again after two minutes without a retry.
func retryDelays(first time.Duration) wait.DelayFunc {
	backoff := wait.Backoff{Duration: first, Factor: 2, Steps: math.MaxInt, Cap: 15 * time.Second}
	return backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute)
}

// ListAndWatch is one round of Run. It returns if the list fails, or once the watch cannot go on from where it is.
//
// The reflector only watches. Its own list would accept any version, so the server would send it in one piece, and
// perhaps out of date. istiod's reflector would also log each failure, even of an API that is just not installed.
func (w Watch[L, T]) ListAndWatch(ctx context.Context) error {
	opts := metav1.ListOptions{FieldSelector: w.FieldSelector, Limit: w.PageSize}
	all, err := list(ctx, w.Client, opts, func(obj runtime.Object) (T, error) { return w.slim(obj), nil })
	if err != nil {
		if ctx.Err() == nil {
			w.Failed(err)
		}
		return err
	}
	version := all.ResourceVersion
	w.Listed(Map(all.Items, func(obj runtime.Object) T { return obj.(T) }), version)
	return cache.NewReflector(unstreamed{&cache.ListWatch{
		ListFunc: func(metav1.ListOptions) (runtime.Object, error) {
			return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
		},
		WatchFunc: func(opts metav1.ListOptions) (watch.Interface, error) {
			opts.FieldSelector = w.FieldSelector
			return w.Client.Watch(ctx, opts)
		},
	}}, nil, sink[L, T]{watch: w}, 0).ListAndWatch(ctx.Done())
}

func (w Watch[L, T]) slim(obj any) T {
	if w.Slim == nil {
		return obj.(T)
	}
	return w.Slim(obj.(runtime.Object))
}

// list reads the current objects in pages, and slims each page as it arrives.
func list[L Page, In, Out runtime.Object](ctx context.Context, client Client[L], opts metav1.ListOptions, slim func(In) (Out, error)) (*internalversion.List, error) {
	all, _, err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		full, err := client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		page := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: full.GetResourceVersion(), Continue: full.GetContinue()}}
		return page, meta.EachListItem(full, func(obj runtime.Object) error {
			item, err := slim(obj.(In))
			page.Items = append(page.Items, item)
			return err
		})
	}).List(ctx, opts)
	slimmed, _ := all.(*internalversion.List) // it is nil after an error
	return slimmed, err
}

// NewInformer returns an informer that stores slim(object) for each object that client serves.
func NewInformer[L Page, In, Out runtime.Object](client Client[L], name string, example In, slim func(In) (Out, error)) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformerWithOptions(unstreamed{&cache.ListWatch{
		ListFunc: func(metav1.ListOptions) (runtime.Object, error) {
			return list(context.Background(), client, metav1.ListOptions{}, slim)
		},
		WatchFunc: func(opts metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(context.Background(), opts)
		},
	}}, example, cache.SharedIndexInformerOptions{ObjectDescription: name})
	// This fails only on an informer that has started.
	_ = informer.SetTransform(func(obj any) (any, error) {
		if full, ok := obj.(In); ok {
			return slim(full)
		}
		return obj, nil
	})
	return informer
}

// unstreamed stops a current client-go from asking for a streaming list, which OpenShift refuses.
type unstreamed struct{ *cache.ListWatch }

func (unstreamed) IsWatchListSemanticsUnSupported() bool { return true }

// sink is the part of a cache.Store that a reflector with no resync calls.
type sink[L Page, T runtime.Object] struct {
	cache.Store
	watch Watch[L, T]
}

func (s sink[L, T]) Replace([]any, string) error { return nil }

func (s sink[L, T]) Add(obj any) error { return s.Update(obj) }

func (s sink[L, T]) Update(obj any) error {
	s.watch.Set(s.watch.slim(obj))
	return nil
}

func (s sink[L, T]) Delete(obj any) error {
	s.watch.Deleted(s.watch.slim(obj))
	return nil
}
