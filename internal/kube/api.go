package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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

// API is a kind that a cluster may serve under any of several versions, or not at all.
type API struct {
	Group, Kind, Resource string
	// Versions has the newest first.
	Versions []string
}

func (a *API) String() string { return a.Newest().GroupResource().String() }

// Newest returns the resource under its first version.
func (a *API) Newest() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: a.Group, Version: a.Versions[0], Resource: a.Resource}
}

// Try makes a request under each version in turn, until the answer is other than NotFound.
func (a *API) Try(request func(schema.GroupVersionResource) error) (err error) {
	for _, version := range a.Versions {
		if err = request(a.Newest().GroupResource().WithVersion(version)); !apierrors.IsNotFound(err) {
			break
		}
	}
	return err
}

// jsonClient lists and watches an API in one namespace, and decodes straight into T. A dynamic client would first
// build a map of each object, which costs the controller three tenths more processor time.
type jsonClient[T runtime.Object] struct {
	client    rest.Interface
	api       *API
	namespace string
	// served is where the last list was made. An informer lists and watches in turn, and never at once.
	served schema.GroupVersionResource
}

// restClientFor returns a client that decodes the API's objects into the type of example.
func restClientFor[T runtime.Object](config *rest.Config, api *API, example T) (rest.Interface, error) {
	scheme := runtime.NewScheme()
	for _, name := range api.Versions {
		version := schema.GroupVersion{Group: api.Group, Version: name}
		scheme.AddKnownTypeWithName(version.WithKind(api.Kind), example)
		scheme.AddKnownTypeWithName(version.WithKind(api.Kind+"List"), &typedList[T]{})
		metav1.AddToGroupVersion(scheme, version)
	}
	config = rest.CopyConfig(config)
	// The host may prefer protobuf, as istiod does, and these types decode from JSON only.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.UnversionedRESTClientFor(config)
}

func (c *jsonClient[T]) request(opts metav1.ListOptions) *rest.Request {
	root := dynamic.LegacyAPIPathResolverFunc(c.served.GroupVersion().WithKind(c.api.Kind))
	return c.client.Get().AbsPath(root, c.served.Group, c.served.Version).Namespace(c.namespace).Resource(c.served.Resource).
		SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (c *jsonClient[T]) List(ctx context.Context, opts metav1.ListOptions) (*typedList[T], error) {
	var response runtime.Object
	err := c.api.Try(func(resource schema.GroupVersionResource) (err error) {
		c.served = resource
		result := c.request(opts).Do(ctx)
		if err = result.Error(); err == nil {
			response, err = result.Get()
		}
		return err
	})
	list, ok := response.(*typedList[T])
	if err == nil && !ok {
		err = fmt.Errorf("the response is no list of %s", c.api)
	}
	return list, err
}

func (c *jsonClient[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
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

// eventDecoder reads a watch whose objects are of type T. The API server sends each event as one line of JSON.
// client-go's decoder parses that five times, which costs the controller an eighth more processor time, because each of
// its writes comes back as an event.
type eventDecoder[T runtime.Object] struct {
	body  io.Closer
	lines *bufio.Reader
}

type event[T runtime.Object] struct {
	Type   watch.EventType `json:"type"`
	Object *T              `json:"object"`
}

// Decode implements watch.Decoder.
func (d eventDecoder[T]) Decode() (watch.EventType, runtime.Object, error) {
	line, err := d.lines.ReadBytes('\n')
	if err != nil {
		return "", nil, err
	}
	var e event[T]
	err = utiljson.Unmarshal(line, &e)
	if e.Type != watch.Error {
		return e.result(err)
	}
	var failure event[*metav1.Status]
	err = utiljson.Unmarshal(line, &failure)
	return failure.result(err)
}

func (e *event[T]) result(err error) (watch.EventType, runtime.Object, error) {
	switch {
	case err != nil:
		return "", nil, err
	case e.Object == nil:
		return "", nil, errors.New("the event has no object")
	}
	return e.Type, *e.Object, nil
}

// Close implements watch.Decoder.
func (d eventDecoder[T]) Close() { _ = d.body.Close() }
