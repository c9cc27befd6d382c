package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// Informer is a NamespacedInformer, or an Optional one.
type Informer interface {
	AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
	HasSynced() bool
	HasSyncedIn(namespace string) bool
}

// Client is the read half of a typed, dynamic or metadata client.
type Client[List runtime.Object] interface {
	List(ctx context.Context, opts metav1.ListOptions) (List, error)
	Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error)
}

// NewInformer returns an informer that stores slim(object) for each object that client serves.
func NewInformer[List, In, Out runtime.Object](client Client[List], name string, example In, slim func(In) (Out, error)) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformerWithOptions(paged{&cache.ListWatch{
		ListFunc: func(metav1.ListOptions) (runtime.Object, error) {
			return list(context.Background(), client, slim)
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

// paged stops a current client-go from asking for a streaming list. OpenShift refuses those, and one that worked would
// bypass Client.List, from which a NamespacedInformer learns how a namespace is doing.
type paged struct{ *cache.ListWatch }

func (paged) IsWatchListSemanticsUnSupported() bool { return true }

// list reads the current objects in pages, and slims each page as it arrives. An informer's own first list accepts any
// version, so the server would send it in one piece, and perhaps out of date.
func list[List, In, Out runtime.Object](ctx context.Context, client Client[List], slim func(In) (Out, error)) (runtime.Object, error) {
	all, _, err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		full, err := client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(full)
		if err != nil {
			return nil, err
		}
		page := &internalversion.List{
			ListMeta: metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()},
		}
		return page, meta.EachListItem(full, func(obj runtime.Object) error {
			item, err := slim(obj.(In))
			page.Items = append(page.Items, item)
			return err
		})
	}).List(ctx, metav1.ListOptions{})
	return all, err
}
