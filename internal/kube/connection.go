package kube

import (
	"context"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Connection is a dynamic client that can also write an object as it is. The dynamic client would turn the object and
// the response into maps, which costs the controller a fifth more processor time.
type Connection struct {
	dynamic.Interface
	client rest.Interface
}

// Connect returns a Connection whose reads and writes share one rate limit.
func Connect(config *rest.Config) (*Connection, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return &Connection{Interface: dynamic.New(client), client: client}, err
}

// Write names a request that stores an object of a namespaced resource outside the core group.
type Write struct {
	Resource schema.GroupVersionResource
	// Create makes it a POST, and Status a PUT to the status subresource. Otherwise it is a PUT to the object.
	Create, Status bool
	FieldManager   string
}

// Send makes the request, and decodes the object as it was stored into stored.
func (c *Connection) Send(ctx context.Context, w Write, object metav1.Object, stored runtime.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request := c.client.Verb(http.MethodPost)
	if !w.Create {
		request = c.client.Verb(http.MethodPut).Name(object.GetName())
	}
	if w.Status {
		request.SubResource("status")
	}
	return send(ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body), w, object).Into(stored)
}

// PatchStatus gives an object the status of d, if it still has d's resourceVersion. An update will not do,
// because d is only part of the object: the API server would take each label that d lacks away from its field manager,
// whose next apply then could not remove it.
func (c *Connection) PatchStatus(ctx context.Context, w Write, d *Document) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	body, err := json.Marshal([]operation{{"replace", "/metadata/resourceVersion", d.ResourceVersion}, {"add", "/status", d.Status}})
	if err == nil {
		err = send(ctx, c.client.Patch(types.JSONPatchType).Name(d.Name).SubResource("status").Body(body), w, d).Error()
	}
	return err
}

func send(ctx context.Context, request *rest.Request, w Write, object metav1.Object) rest.Result {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	return request.AbsPath("apis", w.Resource.Group, w.Resource.Version).Namespace(object.GetNamespace()).
		Resource(w.Resource.Resource).Param("fieldManager", w.FieldManager).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
}
