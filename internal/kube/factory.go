package kube

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// InformerFactory makes informers that all watch the same namespaces. Make them before Run.
// While its API is not installed an informer waits, and its Failure is NotFound.
type InformerFactory struct {
	config    *rest.Config
	informers []*NamespacedInformer

	mu sync.Mutex
	// namespaces is nil until they have been set.
	namespaces sets.Set[string]
	// running is nil until Run, and ends with it.
	running context.Context
}

// NewInformerFactory returns an InformerFactory whose informers watch nothing until SetNamespaces and Run.
func NewInformerFactory(config *rest.Config) *InformerFactory {
	return &InformerFactory{config: config}
}

// SetNamespaces points the informers at namespaces. metav1.NamespaceAll stands for all.
func (f *InformerFactory) SetNamespaces(namespaces []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.namespaces = sets.New(namespaces...); f.namespaces.Has(metav1.NamespaceAll) {
		f.namespaces = sets.New(metav1.NamespaceAll)
	}
	f.point()
}

func (f *InformerFactory) point() {
	if f.namespaces != nil && f.running != nil && f.running.Err() == nil {
		for _, i := range f.informers {
			i.setNamespaces(f.running, f.namespaces)
		}
	}
}

// Run runs the informers until stop is closed. Call it once.
func (f *InformerFactory) Run(stop <-chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	f.mu.Lock()
	f.running = ctx
	f.point()
	f.mu.Unlock()
	<-stop
}

// Quietly calls add. The informers that it makes do not log that they may not list.
func (f *InformerFactory) Quietly(add func()) {
	earlier := len(f.informers)
	add()
	for _, i := range f.informers[earlier:] {
		i.quiet = true
	}
}

// WatchObjects returns an informer that keeps slim(object) for each object of a resource.
func WatchObjects[T, Out runtime.Object](f *InformerFactory, resource schema.GroupVersionResource, kind string, slim func(T) Out) (*NamespacedInformer, error) {
	return watchAPI(f, &API{Group: resource.Group, Kind: kind, Resource: resource.Resource, Versions: []string{resource.Version}}, slim)
}

// WatchAPI is WatchObjects under whichever version is served. It calls listed once the handlers have the objects of a
// namespace that had not been listed, even if there are none.
func WatchAPI[Out runtime.Object](f *InformerFactory, api *API, listed func(), slim func(*Document) Out) (*NamespacedInformer, error) {
	i, err := watchAPI(f, api, slim)
	i.listed = listed
	return i, err
}

func watchAPI[T, Out runtime.Object](f *InformerFactory, api *API, slim func(T) Out) (*NamespacedInformer, error) {
	connection, err := Connect(f.config)
	in := func(namespace string) Client[*typedList[T]] {
		return &jsonClient[T]{connection: connection, api: api, namespace: namespace}
	}
	return newNamespaced(f, api.String(), in, slim), err
}

// Metadata returns an informer that keeps each object's identity and labels.
func (f *InformerFactory) Metadata(resource schema.GroupVersionResource) (*NamespacedInformer, error) {
	client, err := metadata.NewForConfig(f.config)
	in := func(namespace string) Client[*metav1.PartialObjectMetadataList] {
		return client.Resource(resource).Namespace(namespace)
	}
	slim := func(full *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
			Labels: InternMap(full.Labels),
		}}
	}
	return newNamespaced(f, resource.GroupResource().String(), in, slim), err
}
