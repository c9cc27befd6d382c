package kube

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// InformerFactory makes informers that all watch the same namespaces. Make them before Run.
type InformerFactory struct {
	config    *rest.Config
	informers []*NamespacedInformer

	mu sync.Mutex
	// namespaces is nil until they have been set.
	namespaces sets.Set[string]
	running    bool
}

// NewInformerFactory returns a InformerFactory whose informers watch nothing until SetNamespaces and Run.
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
	for i := 0; f.running && f.namespaces != nil && i < len(f.informers); i++ {
		f.informers[i].setNamespaces(f.namespaces)
	}
}

// Run runs the informers until stop is closed. Call it once.
func (f *InformerFactory) Run(stop <-chan struct{}) {
	f.mu.Lock()
	f.running = true
	f.point()
	f.mu.Unlock()

	<-stop
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running = false
	for _, i := range f.informers {
		i.stop()
	}
}

// Quietly calls add. The informers that it makes do not log that they lack the right to start.
func (f *InformerFactory) Quietly(add func()) {
	earlier := len(f.informers)
	add()
	for _, i := range f.informers[earlier:] {
		i.quiet = true
	}
}

// WatchObjects returns an informer that keeps slim(object) for each object of a resource.
func WatchObjects[T, Out runtime.Object](f *InformerFactory, resource schema.GroupVersionResource, kind string, example T, slim func(T) Out) (*NamespacedInformer, error) {
	client, err := newJSONClient(f.config, resource, kind, example)
	if err != nil {
		return nil, err
	}
	i := newNamespaced(func(namespace string) Client[*typedList[T]] { return client.in(namespace) },
		resource.GroupResource().String(), example, func(full T) (Out, error) { return slim(full), nil })
	f.informers = append(f.informers, i)
	return i, nil
}

// Metadata returns an informer that keeps each object's identity and labels.
func (f *InformerFactory) Metadata(resource schema.GroupVersionResource) (*NamespacedInformer, error) {
	client, err := metadata.NewForConfig(f.config)
	if err != nil {
		return nil, err
	}
	in := func(namespace string) Client[*metav1.PartialObjectMetadataList] {
		return client.Resource(resource).Namespace(namespace)
	}
	i := newNamespaced(in, resource.GroupResource().String(), &metav1.PartialObjectMetadata{},
		func(full *metav1.PartialObjectMetadata) (*metav1.PartialObjectMetadata, error) {
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
				Labels: InternMap(full.Labels),
			}}, nil
		})
	f.informers = append(f.informers, i)
	return i, nil
}
