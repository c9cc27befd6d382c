package routers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
)

// WatchConfig sets up a Watch.
type WatchConfig struct {
	REST *rest.Config
	// Namespaces delivers their metadata. The caller runs it.
	Namespaces *kube.NamespacedInformer
	Log        logr.Logger
	// Off is the setting by which a user says that no router selects by label, such as --routers=false.
	Off string
	// Changed is told the namespace whose Routes may have other routers now, or metav1.NamespaceAll.
	Changed func(namespace string)
}

// Watch is the Reader of a cluster. If the routers cannot be read, the controllers go on, with a Set that says so.
type Watch struct {
	config      WatchConfig
	client      dynamic.Interface
	factory     *kube.InformerFactory
	controllers *kube.NamespacedInformer
	// parsed saves parsing an IngressController for each reconcile.
	mu     sync.Mutex
	parsed map[*kube.Document]parsed
}

type parsed struct {
	router Router
	err    error
}

// NewWatch returns a Watch that reads nothing until Run.
func NewWatch(config WatchConfig) (*Watch, error) {
	client, err := dynamic.NewForConfig(config.REST)
	if err != nil {
		return nil, err
	}
	w := &Watch{config: config, client: client, factory: kube.NewInformerFactory(config.REST)}
	whole := func(d *kube.Document) *kube.Document { return d }
	if w.controllers, err = kube.WatchObjects(w.factory, Resource, "IngressController", &kube.Document{}, whole); err != nil {
		return nil, err
	}
	changed := config.Changed
	_, controllersErr := w.controllers.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed(metav1.NamespaceAll) },
		DeleteFunc: func(any) { changed(metav1.NamespaceAll) },
		UpdateFunc: func(old, now any) {
			// The operator updates the conditions in the status far more often than what we read.
			if !reflect.DeepEqual(parse(old.(*kube.Document)), parse(now.(*kube.Document))) {
				changed(metav1.NamespaceAll)
			}
		},
	})
	_, namespacesErr := config.Namespaces.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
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

func parse(d *kube.Document) parsed {
	doc, err := json.Marshal(d)
	if err != nil {
		return parsed{err: err}
	}
	router, err := Parse(doc)
	return parsed{router: router, err: err}
}

// Run watches until ctx ends.
func (w *Watch) Run(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	w.factory.SetNamespaces([]string{Namespace})
	running.StartWithChannel(ctx.Done(), w.factory.Run)
	if !cache.WaitForCacheSync(ctx.Done(), w.Settled) {
		return
	}
	for _, informer := range []*kube.NamespacedInformer{w.controllers, w.config.Namespaces} {
		informer := informer
		running.Start(func() {
			if !informer.HasSynced() && cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
				w.config.Changed(metav1.NamespaceAll)
			}
		})
	}
}

// Settled reports whether IngressControllers and Namespaces have been read, or have failed to be.
func (w *Watch) Settled() bool {
	tried := func(i *kube.NamespacedInformer) bool { return i.HasSynced() || i.Failure() != nil }
	return tried(w.controllers) && tried(w.config.Namespaces)
}

// Cached implements Reader.
func (w *Watch) Cached() *Set {
	if failure := w.controllers.Failure(); apierrors.IsNotFound(failure) {
		return nil
	} else if !w.controllers.HasSynced() {
		return &Set{NamespaceLabels: w.cachedNamespace, Incomplete: true, Unreadable: Unreadable(failure, w.config.Off)}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	byName, byDocument := map[string]parsed{}, map[*kube.Document]parsed{}
	for _, obj := range w.controllers.GetStore().List() {
		d := obj.(*kube.Document)
		p, ok := w.parsed[d]
		if !ok {
			p = parse(d)
		}
		byName[d.Name], byDocument[d] = p, p
	}
	w.parsed = byDocument
	return newSet(byName, w.cachedNamespace)
}

// Unreadable words the failure of a list of IngressControllers, for Set.Unreadable. off is as in WatchConfig.
func Unreadable(failure error, off string) string {
	if !apierrors.IsForbidden(failure) {
		return "the IngressControllers could not be listed"
	}
	return fmt.Sprintf("the right to list and watch %s in %s is missing (grant it, or set %s if no router selects by label)",
		Resource.GroupResource(), Namespace, off)
}

// newSet returns the Set of a cluster that has the API.
func newSet(controllers map[string]parsed, namespaceLabels func(string) (labels.Set, bool)) *Set {
	set := &Set{Routers: map[string]Router{}, NamespaceLabels: namespaceLabels}
	if len(controllers) == 0 {
		set.Unreadable = "there is no IngressController just now"
	}
	for name, p := range controllers {
		if p.err == nil {
			set.Routers[name] = p.router
		} else if cause := fmt.Sprintf("IngressController %s cannot be read (%v)", name, p.err); cause > set.Unreadable {
			set.Unreadable = cause // always the same one of several, so that a warning does not change
		}
	}
	set.Incomplete = set.Unreadable != ""
	return set
}

func (w *Watch) cachedNamespace(name string) (labels.Set, bool) {
	obj, exists, _ := w.config.Namespaces.GetStore().GetByKey(name)
	if !exists {
		return nil, false
	}
	return obj.(metav1.Object).GetLabels(), true
}

// Live implements Reader.
func (w *Watch) Live(ctx context.Context, namespaces []string) (*Set, error) {
	items, err := kube.List(ctx, w.client, Resource, Namespace, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	controllers, byNamespace := map[string]parsed{}, false
	for i := range items {
		d, err := kube.DocumentFromUnstructured(&items[i])
		if err != nil {
			return nil, err
		}
		p := parse(d)
		controllers[d.Name] = p
		byNamespace = byNamespace || p.err == nil && !p.router.Spec.Namespaces.Empty()
	}
	read := map[string]labels.Set{}
	for i := 0; byNamespace && i < len(namespaces); i++ {
		u, err := kube.Get(ctx, w.client, kube.Namespaces, types.NamespacedName{Name: namespaces[i]})
		if u != nil {
			read[namespaces[i]] = u.GetLabels()
		} else if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return newSet(controllers, func(name string) (labels.Set, bool) {
		found, known := read[name]
		return found, known
	}), nil
}
