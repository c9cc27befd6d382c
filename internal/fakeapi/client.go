package fakeapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// client has only the verbs of istiod's role. Any other panics.
type client struct {
	dynamic.ResourceInterface
	api       *API
	recorded  bool
	resource  schema.GroupVersionResource
	namespace string
	// opened is the watch that starts where the last list ended.
	opened watch.Interface
}

func (c *client) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return &client{api: c.api, recorded: c.recorded, resource: resource}
}

func (c *client) Namespace(namespace string) dynamic.ResourceInterface {
	return &client{api: c.api, recorded: c.recorded, resource: c.resource, namespace: namespace}
}

func (c *client) store() dynamic.ResourceInterface {
	return c.api.store.Resource(c.resource).Namespace(c.namespace)
}

func call[T any](c *client, verb, name string, do func() (T, error)) (result T, err error) {
	c.api.mu.Lock()
	defer c.api.mu.Unlock()
	text := strings.TrimSuffix(fmt.Sprintf("%s %s %s/%s", verb, c.resource.Resource, c.namespace, name), "/")
	if wait := c.api.delays[text]; wait != nil {
		delete(c.api.delays, text)
		c.api.mu.Unlock()
		wait()
		c.api.mu.Lock()
	}
	if c.recorded {
		c.api.calls = append(c.api.calls, text)
	} else {
		text = "informer " + text
	}
	for prefix, err := range c.api.failures {
		if strings.HasPrefix(text, prefix) {
			return result, err
		}
	}
	return do()
}

func (c *client) conflict(name string) error {
	return apierrors.NewConflict(c.resource.GroupResource(), name, errors.New("it has changed"))
}

func (c *client) Get(ctx context.Context, name string, opts metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	return call(c, "get", name, func() (*unstructured.Unstructured, error) { return c.store().Get(ctx, name, opts) })
}

func (c *client) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return call(c, "list", "", func() (_ *unstructured.UnstructuredList, err error) {
		if !c.recorded {
			if c.opened, err = c.store().Watch(ctx, opts); err != nil {
				return nil, err
			}
		}
		return c.store().List(ctx, opts)
	})
}

func (c *client) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return call(c, "watch", "", func() (watch.Interface, error) {
		return watch.Filter(c.opened, func(event watch.Event) (watch.Event, bool) {
			return event, event.Object.(metav1.Object).GetAnnotations()[Unseen] == ""
		}), nil
	})
}

func (c *client) Create(ctx context.Context, u *unstructured.Unstructured, opts metav1.CreateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return call(c, "create", u.GetName(), func() (*unstructured.Unstructured, error) {
		if u = c.api.stamp(u, nil); c.api.webhook != nil {
			c.api.webhook(u)
		}
		return c.store().Create(ctx, u, opts)
	})
}

func (c *client) Update(ctx context.Context, u *unstructured.Unstructured, opts metav1.UpdateOptions, _ ...string) (*unstructured.Unstructured, error) {
	return call(c, "update", u.GetName(), func() (*unstructured.Unstructured, error) {
		old, err := c.store().Get(ctx, u.GetName(), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if u.GetResourceVersion() != old.GetResourceVersion() {
			return nil, c.conflict(u.GetName())
		}
		if u = c.api.stamp(u, old); c.api.webhook != nil {
			c.api.webhook(u)
		}
		// As on a server, the writer earns the labels that it changes.
		for key, value := range u.GetLabels() {
			if was, had := old.GetLabels()[key]; len(u.GetManagedFields()) > 0 && (!had || was != value) {
				u.SetManagedFields(kube.ClaimLabels(u.GetManagedFields(), opts.FieldManager, u.GetAPIVersion(), []string{key}))
			}
		}
		// Nor does an update that changes nothing make a new version.
		same := u.DeepCopy()
		if same.SetResourceVersion(old.GetResourceVersion()); equality.Semantic.DeepEqual(same, old) {
			return old, nil
		}
		return c.store().Update(ctx, u, opts)
	})
}

// Delete insists on a UID precondition.
func (c *client) Delete(ctx context.Context, name string, opts metav1.DeleteOptions, _ ...string) error {
	_, err := call(c, "delete", name, func() (bool, error) {
		old, err := c.store().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if p := opts.Preconditions; p == nil || p.UID == nil || *p.UID != old.GetUID() ||
			p.ResourceVersion != nil && *p.ResourceVersion != old.GetResourceVersion() {
			return false, c.conflict(name)
		}
		return true, c.store().Delete(ctx, name, opts)
	})
	return err
}
