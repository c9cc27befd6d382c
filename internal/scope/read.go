package scope

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Cluster reads the objects from which meshes are found.
type Cluster struct {
	dynamic   dynamic.Interface
	discovery rest.Interface
}

// NewCluster makes no request.
func NewCluster(config *rest.Config) (c Cluster, err error) {
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return c, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return c, err
	}
	c.discovery = client.RESTClient()
	return c, nil
}

// Read lists what it takes to find the meshes. If a right is missing, the error names it, and is a Forbidden one.
func (c Cluster) Read(ctx context.Context) (*Inventory, error) {
	return gather(func(in *Inventory, kind *Kind, namespace string) error {
		client := kindClient{c, kind, namespace}
		return pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, opts)
		}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			d, err := kube.DocumentFromUnstructured(item.(*unstructured.Unstructured))
			if err == nil {
				parse(kind, d, true)(in)
			}
			return err
		})
	})
}

// lister adds the objects of one kind in a namespace, or in all, to an Inventory.
type lister func(in *Inventory, kind *Kind, namespace string) error

// gather needs every right but that to the locks, for each API that is installed.
func gather(list lister) (*Inventory, error) {
	in := &Inventory{live: true}
	need := func(kind *Kind) (served bool, _ error) {
		err := list(in, kind, metav1.NamespaceAll)
		switch {
		case err == nil || apierrors.IsNotFound(err) || kind == locks && apierrors.IsForbidden(err):
			return err == nil, nil
		case apierrors.IsForbidden(err):
			return false, fmt.Errorf("the meshes cannot be found without the right to list %s in all namespaces; grant it, as the"+
				" ClusterRole ior-meshes does, or give a scope flag such as --namespaces: %w", kind.Resource.GroupResource(), err)
		}
		return false, fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
	}
	for _, api := range [][]*Kind{{ControlPlanes, rolls, locks}, {Istios, revisions}} {
		served, err := need(api[0])
		for _, kind := range api[1:] {
			if served && err == nil {
				_, err = need(kind)
			}
		}
		if err != nil {
			return nil, err
		}
		in.installed = in.installed || served
	}
	in.namespaces = map[string]labels.Set{}
	if in.installed {
		if _, err := need(namespaces); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// gatherInScope reads what it may of the ServiceMeshControlPlanes. With a scope flag they only say when to stand by.
func gatherInScope(list lister, scope Scope) (*Inventory, error) {
	in := &Inventory{live: true}
	try := func(kind *Kind) error {
		err := list(in, kind, metav1.NamespaceAll)
		if apierrors.IsForbidden(err) && kind.namespaced {
			for _, namespace := range sets.List(scope.Trusted.Clone().Insert(scope.Namespaces...).Delete(metav1.NamespaceAll)) {
				if err = list(in, kind, namespace); err != nil && !apierrors.IsForbidden(err) {
					break
				}
			}
		}
		if err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil
		}
		return fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
	}
	err := try(ControlPlanes)
	for _, kind := range []*Kind{rolls, locks, namespaces} {
		if err == nil && len(in.controlPlanes) > 0 {
			err = try(kind)
		}
	}
	return in, err
}

// kindClient lists and watches the objects of a kind that matter.
type kindClient struct {
	Cluster
	kind      *Kind
	namespace string
}

func (c kindClient) narrow(opts metav1.ListOptions) metav1.ListOptions {
	if c.kind.only != "" {
		// A role that is limited to the name allows the request only with this.
		opts.FieldSelector = fields.OneTermEqualSelector("metadata.name", c.kind.only).String()
	}
	return opts
}

// List fails with NotFound if the API is not installed, whatever the caller's rights.
func (c kindClient) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	list, err := c.dynamic.Resource(c.kind.Resource).Namespace(c.namespace).List(ctx, c.narrow(opts))
	if apierrors.IsForbidden(err) && c.isAbsent(ctx) {
		err = apierrors.NewNotFound(c.kind.Resource.GroupResource(), "")
	}
	return list, err
}

// isAbsent asks discovery, which is open to all. The server checks rights first, so its refusal says nothing of this.
func (c kindClient) isAbsent(ctx context.Context) bool {
	resource := c.kind.Resource
	if resource.Group == "" {
		return false
	}
	var served metav1.APIResourceList
	if err := c.discovery.Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Into(&served); err != nil {
		return apierrors.IsNotFound(err)
	}
	for _, candidate := range served.APIResources {
		if candidate.Name == resource.Resource {
			return false
		}
	}
	return true
}

func (c kindClient) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return c.dynamic.Resource(c.kind.Resource).Namespace(c.namespace).Watch(ctx, c.narrow(opts))
}
