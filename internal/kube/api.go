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

// Connection is a dynamic client that can also send and receive plain JSON. The dynamic client turns each object into
// a map, which would cost the controller three tenths more processor time for its reads, and a fifth for its writes.
type Connection struct {
	dynamic.Interface
	client rest.Interface
}

// Connect returns a Connection whose requests share one rate limit.
func Connect(config *rest.Config) (*Connection, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return &Connection{Interface: dynamic.New(client), client: client}, err
}

// Request starts a request that is answered in JSON, even if the config prefers protobuf, as istiod's does.
func (c *Connection) Request(verb string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	root := dynamic.LegacyAPIPathResolverFunc(resource.GroupVersion().WithKind(""))
	return c.client.Verb(verb).AbsPath(root, resource.Group, resource.Version).Namespace(namespace).Resource(resource.Resource).
		SetHeader("Accept", runtime.ContentTypeJSON)
}

// jsonClient lists and watches an API in one namespace, and decodes straight into T.
type jsonClient[T runtime.Object] struct {
	connection *Connection
	api        *API
	namespace  string
	// served is where the last list was made. A Watch lists and watches in turn, and never at once.
	served schema.GroupVersionResource
}

func (c *jsonClient[T]) request(opts metav1.ListOptions) *rest.Request {
	return c.connection.Request(http.MethodGet, c.served, c.namespace).
		SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (c *jsonClient[T]) List(ctx context.Context, opts metav1.ListOptions) (*typedList[T], error) {
	list := &typedList[T]{}
	return list, c.api.Try(func(resource schema.GroupVersionResource) error {
		c.served = resource
		result := c.request(opts).Do(ctx)
		body, err := result.Raw()
		if err != nil {
			return result.Error() // it has the server's own words
		}
		if err := utiljson.Unmarshal(body, list); err != nil || list.Kind == c.api.Kind+"List" {
			return err
		}
		return fmt.Errorf("the response is no list of %s", c.api)
	})
}

func (c *jsonClient[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch = true
	body, err := c.request(opts).Stream(ctx)
	if utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) {
		return watch.NewEmptyWatch(), nil // as in client-go, so that the reflector does not report an error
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
	items := Map(l.Items, func(item T) T { return item.DeepCopyObject().(T) })
	return &typedList[T]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: items}
}

// eventDecoder reads a watch whose objects are of type T. The API server sends each event as one line of JSON.
// client-go's decoder parses that five times, which costs the controller an eighth more processor time, because each of
// its writes comes back as an event.
type eventDecoder[T runtime.Object] struct {
	body  io.Closer
	lines *bufio.Reader
}

// Decode implements watch.Decoder.
func (d eventDecoder[T]) Decode() (watch.EventType, runtime.Object, error) {
	line, err := d.lines.ReadBytes('\n')
	if err != nil {
		return "", nil, err
	}
	if kind, object, err := decodeEvent[T](line); kind != watch.Error {
		return kind, object, err
	}
	return decodeEvent[*metav1.Status](line)
}

func decodeEvent[T runtime.Object](line []byte) (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object *T              `json:"object"`
	}
	if err := utiljson.Unmarshal(line, &event); err != nil {
		return event.Type, nil, err
	}
	if event.Object == nil {
		return event.Type, nil, errors.New("the event has no object")
	}
	return event.Type, *event.Object, nil
}

// Close implements watch.Decoder.
func (d eventDecoder[T]) Close() { _ = d.body.Close() }
