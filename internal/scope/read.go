package scope

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Read returns another Set with the same flags, and with the objects that the API server has now. If a right that it
// needs is missing, the error names it, and is a Forbidden one.
func (s *Set) Read(ctx context.Context) (*Set, error) {
	client, err := dynamic.NewForConfig(s.config.REST)
	if err != nil {
		return nil, err
	}
	var objects []*object
	read, err := gather(s.config.Scope, func(kind *Kind, namespace string) error {
		c := kindClient{client, kind, namespace}
		return pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return c.List(ctx, opts)
		}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			o, err := c.parse(item.(*unstructured.Unstructured))
			if err == nil && !kind.ignores(o.Name) {
				objects = append(objects, o)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	current := New(s.config)
	current.put(read, objects, time.Now())
	return current, nil
}

// gather calls list for each kind that the flags call for. To find meshes it needs every right but that to the locks,
// for each API that is installed. With a scope flag it reads what it may, since the flags say what is served.
func gather(flags Scope, list func(kind *Kind, namespace string) error) (read available, failed error) {
	served := func(kind *Kind) (some bool) {
		if failed != nil {
			return false
		}
		err := list(kind, metav1.NamespaceAll)
		if some = err == nil; apierrors.IsForbidden(err) && kind.namespaced && !flags.FindsMeshes {
			for _, namespace := range sets.List(flags.Trusted.Clone().Insert(flags.Namespaces...).Delete(metav1.NamespaceAll)) {
				if err = list(kind, namespace); err != nil && !apierrors.IsForbidden(err) {
					break
				}
				some = some || err == nil
			}
		}
		switch {
		case err == nil || apierrors.IsNotFound(err):
		case !apierrors.IsForbidden(err):
			failed = fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		case flags.FindsMeshes && kind != locks:
			failed = fmt.Errorf("the meshes cannot be found without the right to list %s in all namespaces; grant it, as the"+
				" ClusterRole ior-meshes does, or give a scope flag such as --namespaces: %w", kind.Resource.GroupResource(), err)
		}
		return some
	}
	read.live = true
	for _, api := range [][]*Kind{{ControlPlanes, rolls, locks}, {Istios, revisions}} {
		if len(flags.Kinds) > 0 && served(api[0]) {
			read.installed = true
			for _, kind := range api[1:] {
				served(kind)
			}
		}
	}
	read.allNamespaces = (read.installed || len(flags.NamespaceSelectors) > 0) && served(namespaces)
	return read, failed
}

// kindClient lists and watches the objects of a kind that matter.
type kindClient struct {
	client    dynamic.Interface
	kind      *Kind
	namespace string
}

// named limits a request to one name, unless that is "". A role that is limited to the name allows no other request.
func named(name string, opts metav1.ListOptions) metav1.ListOptions {
	if name != "" {
		opts.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return opts
}

// List fails with NotFound if the API is not installed, whatever the caller's rights.
func (c kindClient) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	list, err := c.client.Resource(c.kind.Resource).Namespace(c.namespace).List(ctx, named(c.kind.only, opts))
	if apierrors.IsForbidden(err) && kube.LacksAPI(ctx, c.client, c.kind.Resource, err) {
		err = apierrors.NewNotFound(c.kind.Resource.GroupResource(), "")
	}
	return list, err
}

func (c kindClient) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return c.client.Resource(c.kind.Resource).Namespace(c.namespace).Watch(ctx, named(c.kind.only, opts))
}

func (c kindClient) parse(u *unstructured.Unstructured) (*object, error) {
	d, err := kube.DocumentFromUnstructured(u)
	return parse(c.kind, d, true), err
}
