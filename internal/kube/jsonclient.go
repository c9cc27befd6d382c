package kube

import (
	"bufio"
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// jsonClient lists and watches a resource, and decodes straight into T. A
// dynamic client would first build a map of each object, at twice the cost.
type jsonClient[T runtime.Object] struct {
	client                    rest.Interface
	resource, kind, namespace string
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
	return jsonClient[T]{client: client, resource: resource.Resource, kind: kind}, err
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
	return l, DecodeResponse(c.request(opts).Do(ctx), c.kind+"List", l)
}

func (c jsonClient[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch = true
	body, err := c.request(opts).Stream(ctx)
	if utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) {
		return watch.NewEmptyWatch(), nil // as in client-go, so that the informer watches again and does not list
	}
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(eventDecoder[T]{body: body, lines: bufio.NewReader(body)}, reporter), nil
}

// DecodeResponse reads a response of JSON, which must be of a kind. Result.Into would parse it twice.
func DecodeResponse(result rest.Result, kind string, into runtime.Object) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // its error is the same
	if err := utiljson.Unmarshal(body, into); err != nil {
		return err
	}
	if got := into.GetObjectKind().GroupVersionKind().Kind; got != kind {
		return fmt.Errorf("the response has the kind %q, not %s", got, kind)
	}
	return nil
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
