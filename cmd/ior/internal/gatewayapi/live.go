package gatewayapi

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
)

// Read implements controller.Kind. It reads the Gateway's attachments too, since a host may come from one.
func (k *Kind) Read(ctx context.Context, gw key) (*gateway.Source, error) {
	var d *kube.Document
	err := Gateways.Try(func(resource schema.GroupVersionResource) (err error) {
		d, err = kube.GetDocument(ctx, k.live.client, resource, gw)
		return err
	})
	if d == nil || err != nil {
		return nil, err
	}
	g, _ := DecodeGateway(d) // its Source reports the fault
	namespaces := &listing{}
	if g.SelectsNamespaces() {
		if namespaces, err = k.live.shared(ctx, namespacesAPI, []string{metav1.NamespaceAll}); err != nil {
			return nil, err
		}
	}
	around := Surroundings{Unread: map[*kube.API]sets.Set[string]{}, Labels: func(namespace string) (labels.Set, bool) {
		set, known := namespaces.labels[namespace]
		return set, known
	}}
	// Only the kinds and namespaces that could give a host are listed. ListenerSets come first, since routes attach to them.
	for _, api := range Attachments {
		s, found := &survey{Surroundings: around, gateway: g, listeners: g.mergeListeners(around)}, &listing{}
		if open, shared := s.openings(api, metav1.NamespaceAll); shared {
			found, err = k.live.shared(ctx, api, k.live.namespaces)
		} else if len(open) > 0 {
			found, err = k.live.list(ctx, api, []string{g.Namespace})
		}
		if err != nil {
			return nil, err
		}
		around.Attachments, around.Unread[api] = append(around.Attachments, found.attachments...), found.forbidden
	}
	return g.Describe(around), nil
}

// Disproves implements controller.Kind.
func (k *Kind) Disproves(ctx context.Context, gw *gateway.Source, service *corev1.Service) (bool, error) {
	var services ServiceIndex
	for _, name := range gw.Addresses {
		u, err := kube.Get(ctx, k.live.client, kube.Services, key{Namespace: gw.Namespace, Name: name})
		if err != nil {
			return false, err
		}
		if u != nil {
			services.Set(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: gw.Namespace, Name: name}})
		}
	}
	services.Set(service)
	return !slices.Contains(services.Find(gw).Candidates, service), nil
}

// reuseFor is how long a list from many namespaces is used again. The API server cannot select routes by their parent,
// so such a list is costly, and hosts that go at about the same time share one. It is much shorter than the grace, so
// the list that confirms a deletion is still newer than the loss of the host.
const reuseFor = 5 * time.Second

// liveReader lists attachments and Namespaces from the API server, in pages.
type liveReader struct {
	client dynamic.Interface
	// namespaces are those in which attachments count.
	namespaces []string

	// mu is held during a list that spans namespaces, so that other workers wait for it and make none.
	mu     sync.Mutex
	recent map[*kube.API]*listing
}

// listing is the attachments of one kind, or else the labels of Namespaces.
type listing struct {
	attachments []*Attachment
	labels      map[string]labels.Set
	forbidden   sets.Set[string]
}

var namespacesAPI = &kube.API{Kind: "Namespace", Resource: "namespaces", Versions: []string{"v1"}}

// shared is list, but gives the same answer again for a while.
func (r *liveReader) shared(ctx context.Context, api *kube.API, namespaces []string) (*listing, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found := r.recent[api]; found != nil {
		return found, nil
	}
	found, err := r.list(ctx, api, namespaces)
	if err != nil {
		return nil, err
	}
	r.recent[api] = found
	time.AfterFunc(reuseFor, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.recent, api)
	})
	return found, nil
}

// list reads one kind in some namespaces. A kind that is not installed gives an empty listing.
func (r *liveReader) list(ctx context.Context, api *kube.API, namespaces []string) (*listing, error) {
	found := &listing{labels: map[string]labels.Set{}, forbidden: sets.New[string]()}
	for _, namespace := range namespaces {
		namespace := namespace
		err := api.Try(func(resource schema.GroupVersionResource) error {
			return pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
				ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
				defer cancel()
				return r.client.Resource(resource).Namespace(namespace).List(ctx, opts)
			}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
				d, err := kube.DocumentFromUnstructured(item.(*unstructured.Unstructured))
				if err == nil && api == namespacesAPI {
					found.labels[d.Name] = d.Labels
				} else if err == nil {
					a, _ := DecodeAttachment(api, d) // the cache ignores this error too
					found.attachments = append(found.attachments, a)
				}
				return err
			})
		})
		switch {
		case apierrors.IsNotFound(err):
			return found, nil
		case apierrors.IsForbidden(err):
			found.forbidden.Insert(namespace)
		case err != nil:
			return nil, fmt.Errorf("list %s: %w", api, err)
		}
	}
	return found, nil
}
