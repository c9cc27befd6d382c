package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// jsonClient lists and watches a resource, and decodes straight into T. A
// dynamic client would first build a map of each object, at twice the cost.
type jsonClient[T runtime.Object] struct {
	client              rest.Interface
	resource, namespace string
}

func newJSONClient[T runtime.Object](config *rest.Config, resource schema.GroupVersionResource, kind string, example T) (jsonClient[T], error) {
	version, scheme := resource.GroupVersion(), runtime.NewScheme()
	scheme.AddKnownTypeWithName(version.WithKind(kind), example)
	scheme.AddKnownTypeWithName(version.WithKind(kind+"List"), &typedList[T]{})
	metav1.AddToGroupVersion(scheme, version)
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = dynamic.LegacyAPIPathResolverFunc(version.WithKind(kind)), &version
	// The host may prefer protobuf, as istiod does, and these types decode from JSON only.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	return jsonClient[T]{client: client, resource: resource.Resource}, err
}

func (c jsonClient[T]) in(namespace string) jsonClient[T] {
	c.namespace = namespace
	return c
}

func (c jsonClient[T]) request(opts metav1.ListOptions) *rest.Request {
	return c.client.Get().Namespace(c.namespace).Resource(c.resource).SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (c jsonClient[T]) List(ctx context.Context, opts metav1.ListOptions) (*typedList[T], error) {
	l := &typedList[T]{}
	return l, c.request(opts).Do(ctx).Into(l)
}

func (c jsonClient[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch = true
	return c.request(opts).Watch(ctx)
}

type typedList[T runtime.Object] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []T `json:"items"`
}

func (l *typedList[T]) DeepCopyObject() runtime.Object {
	copied := &typedList[T]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		copied.Items = append(copied.Items, item.DeepCopyObject().(T))
	}
	return copied
}
