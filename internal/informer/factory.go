package informer

import (
	"sync"

	xns "github.com/maistra/xns-informer/pkg/informers"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Factory makes informers that all watch the same namespaces. Make them before Run.
type Factory struct {
	config     *rest.Config
	namespaces xns.NamespaceSet
	informers  []*Namespaced

	// mu keeps namespaces from changing once the informers stop, which would panic.
	mu      sync.Mutex
	stopped bool
}

// NewFactory returns a Factory whose informers watch nothing until SetNamespaces.
func NewFactory(config *rest.Config) *Factory {
	return &Factory{config: config, namespaces: xns.NewUninitializedNamespaceSet()}
}

// SetNamespaces points the informers at namespaces. metav1.NamespaceAll stands for all.
func (f *Factory) SetNamespaces(namespaces []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.stopped {
		f.namespaces.SetNamespaces(namespaces)
	}
}

// Run runs the informers until stop is closed.
func (f *Factory) Run(stop <-chan struct{}) {
	var running wait.Group
	stopInformers := make(chan struct{})
	for _, i := range f.informers {
		running.StartWithChannel(stopInformers, i.Run)
	}
	<-stop
	f.mu.Lock()
	f.stopped = true
	f.mu.Unlock()
	close(stopInformers)
	running.Wait()
}

// Objects returns an informer that keeps slim(object) for each object of a resource.
func Objects[T, Out runtime.Object](f *Factory, resource schema.GroupVersionResource, kind string, example T, slim func(T) Out) (*Namespaced, error) {
	client, err := newJSONClient(f.config, resource, kind, example)
	if err != nil {
		return nil, err
	}
	i := NewNamespaced(f.namespaces, func(namespace string) Client[*typedList[T]] { return client.in(namespace) },
		resource.GroupResource().String(), example, func(full T) (Out, error) { return slim(full), nil })
	f.informers = append(f.informers, i)
	return i, nil
}

// Metadata returns an informer that keeps each object's identity and labels, and its annotations if asked to.
func (f *Factory) Metadata(resource schema.GroupVersionResource, annotations bool) (*Namespaced, error) {
	client, err := metadata.NewForConfig(f.config)
	if err != nil {
		return nil, err
	}
	in := func(namespace string) Client[*metav1.PartialObjectMetadataList] {
		return client.Resource(resource).Namespace(namespace)
	}
	i := NewNamespaced(f.namespaces, in, resource.GroupResource().String(), &metav1.PartialObjectMetadata{},
		func(full *metav1.PartialObjectMetadata) (*metav1.PartialObjectMetadata, error) {
			slim := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Namespace: full.Namespace, Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion, Labels: full.Labels,
			}}
			if annotations {
				slim.Annotations = full.Annotations
			}
			return slim, nil
		})
	f.informers = append(f.informers, i)
	return i, nil
}
