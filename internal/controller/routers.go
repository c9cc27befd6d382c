package controller

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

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

// routerWatchConfig sets up a routerWatch.
type routerWatchConfig struct {
	REST *rest.Config
	// Namespaces delivers their metadata. The caller runs it.
	Namespaces *kube.NamespacedInformer
	Log        logr.Logger
	// Off is the setting by which a user says that no router selects by label, such as --routers=false.
	Off string
	// Changed is told the namespace whose Routes may have other routers now, or metav1.NamespaceAll.
	Changed func(namespace string)
}

// routerWatch is the routers.Reader of a cluster. If the routers cannot be read, the controllers go on, with a Set that says so.
type routerWatch struct {
	config      routerWatchConfig
	client      dynamic.Interface
	factory     *kube.InformerFactory
	controllers *kube.NamespacedInformer
	// access is nil until the first lists have ended, well or not.
	access atomic.Pointer[routerAccess]
}

// routerAccess is how the informers' lists have gone. An informer has no event for that.
type routerAccess struct {
	lacksAPI bool
	// unreadable is empty if the cache of IngressControllers can be trusted.
	unreadable    string
	hasNamespaces bool
}

// parsedRouter is an IngressController as the informer holds it.
type parsedRouter struct {
	metav1.PartialObjectMetadata
	router routers.Router
	err    error
}

// newRouterWatch returns a routerWatch that reads nothing until Run.
func newRouterWatch(config routerWatchConfig) (*routerWatch, error) {
	client, err := dynamic.NewForConfig(config.REST)
	if err != nil {
		return nil, err
	}
	w := &routerWatch{config: config, client: client, factory: kube.NewInformerFactory(config.REST)}
	w.factory.Quietly(func() { // setAccess logs a missing right, once
		w.controllers, err = kube.WatchObjects(w.factory, routers.Resource, "IngressController", &kube.Document{}, parseRouter)
	})
	if err != nil {
		return nil, err
	}
	changed := config.Changed
	_, controllersErr := w.controllers.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed(metav1.NamespaceAll) },
		DeleteFunc: func(any) { changed(metav1.NamespaceAll) },
		UpdateFunc: func(old, now any) {
			// The operator updates the conditions in the status far more often than what we read.
			if a, b := old.(*parsedRouter), now.(*parsedRouter); !reflect.DeepEqual(a.router, b.router) || !reflect.DeepEqual(a.err, b.err) {
				changed(metav1.NamespaceAll)
			}
		},
	})
	relabelled := func(namespace any) {
		if w.Cached().SelectsByNamespace() {
			changed(namespace.(metav1.Object).GetName())
		}
	}
	_, namespacesErr := config.Namespaces.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(obj any, initial bool) {
			if !initial {
				relabelled(obj)
			}
		},
		UpdateFunc: func(old, now any) {
			if !labels.Equals(old.(metav1.Object).GetLabels(), now.(metav1.Object).GetLabels()) {
				relabelled(now)
			}
		},
	})
	return w, errors.Join(controllersErr, namespacesErr)
}

func parseRouter(d *kube.Document) *parsedRouter {
	p := &parsedRouter{}
	p.Namespace, p.Name, p.ResourceVersion = d.Namespace, d.Name, d.ResourceVersion
	doc, _ := json.Marshal(d) // it was just read from JSON
	p.router, p.err = routers.Parse(doc)
	return p
}

// Run watches until ctx ends.
func (w *routerWatch) Run(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	w.factory.SetNamespaces([]string{routers.Namespace})
	running.StartWithChannel(ctx.Done(), w.factory.Run)
	tried := func(i *kube.NamespacedInformer) bool { return i.HasSynced() || i.Failure() != nil }
	if !kube.WaitUntil(ctx.Done(), func() bool { return tried(w.controllers) && tried(w.config.Namespaces) }) {
		return
	}
	var lastFailure error
	var now routerAccess
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		now.hasNamespaces = w.config.Namespaces.HasSynced()
		switch failure := w.controllers.LastFailure(); {
		case failure == nil && w.controllers.HasSynced():
			now.lacksAPI, now.unreadable = false, ""
		case failure == nil, errors.Is(failure, lastFailure):
			// A list is under way, or none has ended since the last look.
		case apierrors.IsForbidden(failure) || apierrors.IsNotFound(failure) || w.access.Load() == nil:
			// Any other failure is the API server's, and changes nothing of what was known.
			lastFailure = failure
			now.lacksAPI, now.unreadable = kube.LacksAPI(ctx, w.client, routers.Resource, failure), routers.Unreadable(failure, w.config.Off)
		}
		w.setAccess(now)
	}, time.Second)
}

func (w *routerWatch) setAccess(now routerAccess) {
	before := w.access.Swap(&now)
	if before != nil && *before == now {
		return
	}
	if now.unreadable != "" && !now.lacksAPI {
		w.config.Log.Error(errors.New(now.unreadable), "The routers cannot be read, so the policy withholds no label from a Route")
	}
	w.config.Changed(metav1.NamespaceAll)
}

// Settled reports whether IngressControllers and Namespaces have been read, or have failed to be.
func (w *routerWatch) Settled() bool { return w.access.Load() != nil }

// Cached implements routers.Reader.
func (w *routerWatch) Cached() *routers.Set {
	switch access := w.access.Load(); {
	case access == nil:
		return &routers.Set{NamespaceLabels: w.cachedNamespace, Incomplete: true, Unreadable: routers.Unreadable(nil, w.config.Off)}
	case access.lacksAPI:
		return nil
	case access.unreadable != "":
		return &routers.Set{NamespaceLabels: w.cachedNamespace, Incomplete: true, Unreadable: access.unreadable}
	}
	var controllers []*parsedRouter
	for _, obj := range w.controllers.GetStore().List() {
		controllers = append(controllers, obj.(*parsedRouter))
	}
	return newRouterSet(controllers, w.cachedNamespace)
}

// newRouterSet returns the Set of a cluster that has the API.
func newRouterSet(controllers []*parsedRouter, namespaceLabels func(string) (labels.Set, bool)) *routers.Set {
	set := &routers.Set{Routers: map[string]routers.Router{}, NamespaceLabels: namespaceLabels}
	if len(controllers) == 0 {
		set.Unreadable = routers.NoneJustNow
	}
	for _, p := range controllers {
		if p.err == nil {
			set.Routers[p.Name] = p.router
		} else if cause := routers.Unparsed(p.Name, p.err); cause > set.Unreadable {
			set.Unreadable = cause // always the same one of several, so that a warning does not change
		}
	}
	set.Incomplete = set.Unreadable != ""
	return set
}

func (w *routerWatch) cachedNamespace(name string) (labels.Set, bool) {
	obj, exists, _ := w.config.Namespaces.GetStore().GetByKey(name)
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
	var controllers []*parsedRouter
	for i := range items {
		d, err := kube.DocumentFromUnstructured(&items[i])
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, parseRouter(d))
	}
	read := map[string]labels.Set{}
	set := newRouterSet(controllers, func(name string) (labels.Set, bool) {
		found, known := read[name]
		return found, known
	})
	if !set.SelectsByNamespace() {
		return set, nil
	}
	for _, namespace := range namespaces {
		u, err := kube.Get(ctx, w.client, kube.Namespaces, types.NamespacedName{Name: namespace})
		if u != nil {
			read[namespace] = u.GetLabels()
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return set, nil
}
