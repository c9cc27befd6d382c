package run

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// routerWatch is the routers.Reader of --routers. If the routers cannot be read,
// the controllers go on, with a Set that says so.
type routerWatch struct {
	client                  dynamic.Interface
	log                     logr.Logger
	factory                 *kube.InformerFactory
	controllers, namespaces *kube.NamespacedInformer
	// changed is told the namespace whose Routes are affected, or metav1.NamespaceAll.
	changed func(namespace string)

	mu sync.Mutex
	// parsed saves parsing an IngressController for each reconcile.
	parsed map[string]parsedRouter
}

type parsedRouter struct {
	from *kube.Document
	// router is nil if it was not understood.
	router *routers.Router
}

func newRouterWatch(config *rest.Config, client dynamic.Interface, namespaces *kube.NamespacedInformer, log logr.Logger, changed func(string)) (*routerWatch, error) {
	w := &routerWatch{client: client, log: log, factory: kube.NewInformerFactory(config), namespaces: namespaces, changed: changed}
	var err error
	w.controllers, err = kube.WatchObjects(w.factory, routers.Resource, "IngressController", &kube.Document{}, func(d *kube.Document) *kube.Document { return d })
	if err != nil {
		return nil, err
	}
	_, controllersErr := w.controllers.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed(metav1.NamespaceAll) },
		DeleteFunc: func(any) { changed(metav1.NamespaceAll) },
		UpdateFunc: func(old, now any) {
			// The operator updates the conditions in the status far more often than what we read.
			before, _ := parse(old.(*kube.Document))
			if after, _ := parse(now.(*kube.Document)); !reflect.DeepEqual(before, after) {
				changed(metav1.NamespaceAll)
			}
		},
	})
	_, namespacesErr := namespaces.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(obj any, initial bool) {
			if !initial {
				changed(obj.(metav1.Object).GetName())
			}
		},
		UpdateFunc: func(old, now any) {
			if namespace := now.(metav1.Object); !labels.Equals(old.(metav1.Object).GetLabels(), namespace.GetLabels()) {
				changed(namespace.GetName())
			}
		},
	})
	return w, errors.Join(controllersErr, namespacesErr)
}

func parse(d *kube.Document) (*routers.Router, error) {
	doc, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	router, err := routers.Parse(doc)
	if err != nil {
		return nil, err
	}
	return &router, nil
}

func (w *routerWatch) run(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	w.factory.SetNamespaces([]string{routers.Namespace})
	running.StartWithChannel(ctx.Done(), w.factory.Run)
	if !w.waitUntilSettled(ctx) {
		return
	}
	if err := errors.Join(w.controllers.Failure(), w.namespaces.Failure()); err != nil {
		w.log.Error(err, "The routers cannot be read, so no status entry is removed")
		if cache.WaitForCacheSync(ctx.Done(), w.controllers.HasSynced, w.namespaces.HasSynced) {
			w.changed(metav1.NamespaceAll)
		}
	}
}

// settled reports whether both informers have synced or have tried to.
func (w *routerWatch) settled() bool {
	tried := func(i *kube.NamespacedInformer) bool { return i.HasSynced() || i.Failure() != nil }
	return tried(w.controllers) && tried(w.namespaces)
}

func (w *routerWatch) waitUntilSettled(ctx context.Context) bool {
	return cache.WaitForCacheSync(ctx.Done(), w.settled)
}

// Cached implements routers.Reader.
func (w *routerWatch) Cached() *routers.Set {
	// A cluster without the API has no router that we could know of.
	incomplete := !w.controllers.HasSynced() && !apierrors.IsNotFound(w.controllers.Failure())
	set := &routers.Set{Routers: map[string]routers.Router{}, NamespaceLabels: w.cachedNamespace, Incomplete: incomplete}
	documents := w.controllers.GetStore().List()

	w.mu.Lock()
	defer w.mu.Unlock()
	parsed := make(map[string]parsedRouter, len(documents))
	for _, obj := range documents {
		d := obj.(*kube.Document)
		p := w.parsed[d.Name]
		if p.from != d {
			var err error
			if p.router, err = parse(d); err != nil {
				w.log.Error(err, "An IngressController cannot be read, so its status entries stay", "name", d.Name)
			}
		}
		if parsed[d.Name] = (parsedRouter{from: d, router: p.router}); p.router != nil {
			set.Routers[d.Name] = *p.router
			set.Incomplete = set.Incomplete || !p.router.Spec.Namespaces.Empty() && !w.namespaces.HasSynced()
		}
	}
	w.parsed = parsed
	return set
}

func (w *routerWatch) cachedNamespace(name string) (labels.Set, bool) {
	obj, exists, _ := w.namespaces.GetStore().GetByKey(name)
	if !exists {
		return nil, false
	}
	return obj.(metav1.Object).GetLabels(), true
}

// Live implements routers.Reader.
func (w *routerWatch) Live(ctx context.Context, namespaces []string) (*routers.Set, error) {
	items, err := kube.List(ctx, w.client, routers.Resource, routers.Namespace, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	read := map[string]labels.Set{}
	set := &routers.Set{Routers: map[string]routers.Router{}, NamespaceLabels: func(name string) (labels.Set, bool) {
		found, known := read[name]
		return found, known
	}}
	byNamespace := false
	for i := range items {
		doc, err := items[i].MarshalJSON()
		if err != nil {
			return nil, err
		}
		if router, err := routers.Parse(doc); err == nil {
			set.Routers[items[i].GetName()] = router
			byNamespace = byNamespace || !router.Spec.Namespaces.Empty()
		}
	}
	for i := 0; byNamespace && i < len(namespaces); i++ {
		u, err := kube.Get(ctx, w.client, namespacesResource, types.NamespacedName{Name: namespaces[i]})
		if u != nil {
			read[namespaces[i]] = u.GetLabels()
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return set, nil
}
