package manifest

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/scope"
	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/memberroll"
	"github.com/maistra/ior-labelsync/ior"
	"github.com/maistra/ior-labelsync/pkg/ingress"
	"github.com/maistra/ior-labelsync/pkg/route"
)

var (
	routers    = schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1", Resource: "ingresscontrollers"}
	namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")
)

// routerNamespace is the only one in which OpenShift honours an IngressController.
const routerNamespace = "openshift-ingress-operator"

// Cluster reads objects from an API server. It only gets and lists.
type Cluster struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
}

// Read returns the objects that `ior run` would see in s.
func (c Cluster) Read(ctx context.Context, s scope.Scope) (*Objects, error) {
	o := newObjects()
	o.Live = true
	if s.MemberRoll != nil {
		roll, err := c.Dynamic.Resource(memberroll.Resource).Namespace(s.MemberRoll.Namespace).Get(ctx, s.MemberRoll.Name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("--member-roll: %w", err)
		}
		s.Namespaces = memberroll.Configured(roll)
	}

	err := c.objects(ctx, route.Resource, s.Namespaces, func(u *unstructured.Unstructured) (err error) {
		o.Routes[keyOf(u)], err = route.FromUnstructured(u)
		return err
	})
	if err == nil && s.Gateways {
		err = c.readMesh(ctx, s, o)
	}
	if err == nil && s.Ingresses {
		err = c.metadata(ctx, ingress.Resource, s.Namespaces, func(meta *metav1.ObjectMeta) { o.Ingresses[keyOf(meta)] = meta })
	}
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; --namespaces and --controllers narrow what is read", err)
	}
	if err != nil {
		return nil, err
	}
	return o, c.readRouters(ctx, o)
}

func (c Cluster) readMesh(ctx context.Context, s scope.Scope, o *Objects) error {
	err := c.objects(ctx, gateway.Resource, s.Namespaces, func(u *unstructured.Unstructured) (err error) {
		o.Gateways[keyOf(u)], err = gateway.FromUnstructured(u)
		return err
	})
	served := !apierrors.IsNotFound(err)
	if !served {
		o.Notes = append(o.Notes, "the cluster has no Istio Gateways")
	} else if err != nil {
		return err
	}

	for _, r := range o.Routes {
		name, generated := ior.GatewayOf(r)
		if _, asked := o.Elsewhere[name]; !generated || asked || served && s.Contains(name.Namespace) {
			continue
		}
		_, err := c.Dynamic.Resource(gateway.Resource).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
		o.Elsewhere[name] = !served || !apierrors.IsNotFound(err)
	}
	if !served {
		return nil
	}
	return errors.Join(
		c.objects(ctx, backend.Services, s.Namespaces, func(u *unstructured.Unstructured) (err error) {
			o.Services[keyOf(u)], err = backend.ServiceFromUnstructured(u)
			return err
		}),
		c.metadata(ctx, backend.Pods, s.Namespaces, func(meta *metav1.ObjectMeta) { o.Pods[keyOf(meta)] = meta.Labels }))
}

// readRouters reads what `ior run` has no need of, and so may have no right to.
func (c Cluster) readRouters(ctx context.Context, o *Objects) error {
	byNamespace := false
	err := c.objects(ctx, routers, []string{routerNamespace}, func(u *unstructured.Unstructured) error {
		var ic ingressController
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &ic); err != nil {
			return err
		}
		if err := o.addRouter(u.GetName(), ic); err != nil {
			return fmt.Errorf("%s: %w", u.GetName(), err)
		}
		byNamespace = byNamespace || !o.Routers[u.GetName()].Namespaces.Empty()
		return nil
	})
	if err == nil && byNamespace {
		err = c.metadata(ctx, namespaces, []string{""}, func(meta *metav1.ObjectMeta) { o.Namespaces[meta.Name] = meta.Labels })
	}
	if apierrors.IsForbidden(err) {
		o.Notes = append(o.Notes, err.Error())
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (c Cluster) objects(ctx context.Context, resource schema.GroupVersionResource, in []string, visit func(*unstructured.Unstructured) error) error {
	return each(ctx, resource, in, visit, func(ctx context.Context, namespace string, opts metav1.ListOptions) (runtime.Object, error) {
		return c.Dynamic.Resource(resource).Namespace(namespace).List(ctx, opts)
	})
}

func (c Cluster) metadata(ctx context.Context, resource schema.GroupVersionResource, in []string, visit func(*metav1.ObjectMeta)) error {
	return each(ctx, resource, in, func(object *metav1.PartialObjectMetadata) error {
		visit(&object.ObjectMeta)
		return nil
	}, func(ctx context.Context, namespace string, opts metav1.ListOptions) (runtime.Object, error) {
		return c.Metadata.Resource(resource).Namespace(namespace).List(ctx, opts)
	})
}

func each[T runtime.Object](ctx context.Context, resource schema.GroupVersionResource, in []string, visit func(T) error,
	list func(context.Context, string, metav1.ListOptions) (runtime.Object, error),
) error {
	for _, namespace := range in {
		err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return list(ctx, namespace, opts)
		}).EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error { return visit(obj.(T)) })
		if err != nil {
			return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
	}
	return nil
}
