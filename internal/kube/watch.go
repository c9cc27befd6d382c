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
		_ = w.listAndWatch(ctx)
		return false, nil
	})
}

// retryDelays doubles from first up to 15 seconds, and starts again after two minutes without a retry.
func retryDelays(first time.Duration) wait.DelayFunc {
	backoff := wait.Backoff{Duration: first, Factor: 2, Steps: math.MaxInt, Cap: 15 * time.Second}
	return backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute)
}

// listAndWatch is one round of Run. It returns if the list fails, or once the watch cannot go on from where it is.
//
// The reflector only watches. Its own list would accept any version, so the server would send it in one piece, and
// perhaps out of date. istiod's reflector would also log each failure, even of an API that is just not installed.
func (w Watch[L, T]) listAndWatch(ctx context.Context) error {
	version, err := w.list(ctx)
	if err != nil {
		if ctx.Err() == nil {
			w.Failed(err)
		}
		return err
	}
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

// list reads the current objects in pages, gives them to Listed, and returns their version.
func (w Watch[L, T]) list(ctx context.Context) (version string, _ error) {
	read, _, err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		full, err := w.Client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		page := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: full.GetResourceVersion(), Continue: full.GetContinue()}}
		return page, meta.EachListItem(full, func(obj runtime.Object) error {
			page.Items = append(page.Items, w.slim(obj))
			return nil
		})
	}).List(ctx, metav1.ListOptions{FieldSelector: w.FieldSelector, Limit: w.PageSize})
	if err != nil {
		return "", err
	}
	all := read.(*internalversion.List)
	w.Listed(Map(all.Items, func(obj runtime.Object) T { return obj.(T) }), all.ResourceVersion)
	return all.ResourceVersion, nil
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
