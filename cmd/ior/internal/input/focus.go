package input

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Focus names the sources and Routes that one question is about.
type Focus struct {
	Gateways, APIGateways, Ingresses, Routes sets.Set[key]
}

// readFocus drops the other sources, so that they are not planned, and reads the Services and Pods of the
// namespaces where the remaining ones can have a backend.
func (r reader) readFocus(ctx context.Context, f Focus) error {
	namespaces := sets.New[string]()
	for name := range f.Routes {
		namespaces.Insert(name.Namespace)
	}
	if err := r.findGone(ctx, f.Routes); err != nil {
		return err
	}
	keepOnly(r.Gateways, f.Gateways)
	keepOnly(r.APIGateways, f.APIGateways)
	keepOnly(r.Ingresses, f.Ingresses)

	for name := range f.APIGateways.Union(f.Ingresses) {
		namespaces.Insert(name.Namespace)
	}
	selectors := sets.New[string]()
	for name, gw := range r.Gateways {
		namespaces = namespaces.Union(r.trusted(name.Namespace)).Insert(name.Namespace)
		if selector, err := labels.ValidatedSelectorFromSet(gw.Selector); err == nil && !selector.Empty() {
			selectors.Insert(selector.String())
		}
	}
	// A gateway in any other namespace is no backend, but it is what the remedy has to name.
	for selector := range selectors {
		err := r.listMatching(ctx, kube.Pods, metav1.NamespaceAll, selector, func(_ *Objects, d *kube.Document) error {
			namespaces.Insert(d.Namespace)
			return nil
		})
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return r.together(ctx,
		func(ctx context.Context) error { return r.listOnly(ctx, kube.Services, namespaces, addService) },
		func(ctx context.Context) error { return r.listOnly(ctx, kube.Pods, namespaces, addPod) },
		r.readIngressClasses,
		r.readStore,
	)
}

func keepOnly[T any](objects map[key]T, names sets.Set[key]) {
	for name := range objects {
		if !names.Has(name) {
			delete(objects, name)
		}
	}
}

// readIngressClasses only serves to say why an Ingress has no Route, so it does without the right.
func (r reader) readIngressClasses(ctx context.Context) error {
	if len(r.Ingresses) == 0 {
		return nil
	}
	err := r.list(ctx, IngressClasses, metav1.NamespaceAll, addIngressClass)
	if apierrors.IsForbidden(err) {
		r.unread(IngressClasses, metav1.NamespaceAll)
		return nil
	}
	return err
}

// MayHaveRoutesIn reports whether namespace is an Istio Gateway's own, or one that its mesh trusts.
func (o *Objects) MayHaveRoutesIn(gateway key, namespace string) bool {
	return namespace == gateway.Namespace || o.trusted(gateway.Namespace).Has(namespace)
}
