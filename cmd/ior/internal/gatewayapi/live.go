package gatewayapi

import (
	"context"
	"fmt"
	"sync"
	"time"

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
	around, err := k.live.surroundings(ctx, g)
	if err != nil {
		return nil, err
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
	return !sets.New(services.Find(gw).Candidates...).Has(service), nil
}

// reuseFor is how long a list from many namespaces is used again. The API server cannot select routes by their parent,
// so such a list is costly, and hosts that go at about the same time share one. It is much shorter than the grace, so
// the list that confirms a deletion is still newer than the loss of the host.
const reuseFor = 5 * time.Second

// liveReader lists, in pages, only the kinds and namespaces from which a Gateway could get a host.
type liveReader struct {
	client dynamic.Interface
	// namespaces are all in which attachments count.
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

func newLiveReader(client dynamic.Interface, namespaces []string) *liveReader {
	return &liveReader{client: client, namespaces: namespaces, recent: map[*kube.API]*listing{}}
}

func (r *liveReader) surroundings(ctx context.Context, g *Gateway) (Surroundings, error) {
	known := &listing{}
	if g.SelectsNamespaces() {
		var err error
		if known, err = r.shared(ctx, namespacesAPI, []string{metav1.NamespaceAll}); err != nil {
			return Surroundings{}, err
		}
	}
	around := Surroundings{Unread: map[*kube.API]sets.Set[string]{}, Labels: func(namespace string) (labels.Set, bool) {
		set, ok := known.labels[namespace]
		return set, ok
	}}
	// ListenerSets come first, and their listeners say where to look for routes.
	for _, api := range Attachments {
		var found *listing
		var err error
		switch own, others := g.reach(api, around); {
		case others:
			found, err = r.shared(ctx, api, r.namespaces)
		case own:
			found, err = r.list(ctx, api, []string{g.Namespace})
		default:
			continue
		}
		if err != nil {
			return Surroundings{}, err
		}
		around.Attachments, around.Unread[api] = append(around.Attachments, found.attachments...), found.forbidden
	}
	return around, nil
}

// reach reports whether an object of a kind could give the Gateway a host from its own namespace, and from others.
func (g *Gateway) reach(api *kube.API, around Surroundings) (own, others bool) {
	if isListenerSet(api) {
		from := g.spec.AllowedListeners.Namespaces.From
		return from == fromSame, from == fromAll || from == fromSelector
	}
	s := &survey{Surroundings: around, gateway: g}
	s.mergeListeners()
	for _, l := range s.listeners {
		if l.mayGetHostsFrom(api, metav1.NamespaceAll) {
			own = true
			others = others || l.AllowedRoutes.Namespaces.From != fromSame || l.owner.name.Namespace != g.Namespace
		}
	}
	return own, others
}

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
				return found.add(api, item.(*unstructured.Unstructured))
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

func (l *listing) add(api *kube.API, u *unstructured.Unstructured) error {
	if api == namespacesAPI {
		l.labels[u.GetName()] = u.GetLabels()
		return nil
	}
	d, err := kube.DocumentFromUnstructured(u)
	if err != nil {
		return err
	}
	a, _ := DecodeAttachment(api, d) // the cache ignores this error too
	l.attachments = append(l.attachments, a)
	return nil
}
