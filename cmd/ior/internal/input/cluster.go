package input

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/meshes"
	"github.com/maistra/ior-labelsync/cmd/ior/internal/output"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/mesh"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Namespaces is where the API serves Namespaces.
var Namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// Cluster reads objects from an API server. It only gets and lists.
type Cluster struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Diagnosis reads Services and Pods for every controller, and makes every missing right a note.
	Diagnosis bool
	// Fallback holds the namespaces to list one by one, if not all may be listed.
	Fallback []string
}

// reader is one reading of a Cluster.
type reader struct {
	Cluster
	*Objects
}

// Read returns the objects that `ior run` would see in s, and the routers and
// Routes that decide admission. It goes on without a namespace that may not be
// listed, and without the API of one controller.
func (c Cluster) Read(ctx context.Context, s meshes.Scope) (*Objects, error) {
	r := reader{c, newObjects(s)}
	r.Live = true
	for _, step := range []func(context.Context) error{r.readRoll, r.readRoutes, r.readSources, r.readRouters, r.readNamespaces, r.findGone} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.noteSkipped()
	return r.Objects, nil
}

func (r reader) readRoll(ctx context.Context) error {
	name := r.Scope.MemberRoll
	if name == nil {
		return nil
	}
	roll, err := r.Dynamic.Resource(mesh.MemberRolls).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		r.Scope.Namespaces = mesh.ConfiguredMembers(roll)
	case apierrors.IsForbidden(err) && r.Diagnosis:
		r.note("every namespace is assumed to be a member: %v", err)
		r.Scope.Namespaces = []string{metav1.NamespaceAll}
	default:
		return fmt.Errorf("--member-roll: %w", err)
	}
	return nil
}

// readRoutes prefers all Routes, since one outside the scope can hold a host.
func (r reader) readRoutes(ctx context.Context) error {
	if !r.Scope.Contains(metav1.NamespaceAll) {
		if err := r.list(ctx, route.Resource, metav1.NamespaceAll, addRoute); !apierrors.IsForbidden(err) {
			return err
		}
		r.note("Routes outside the scope may not be listed, so their claims on hosts are not known")
	}
	return r.listScope(ctx, route.Resource, addRoute)
}

func (r reader) readSources(ctx context.Context) error {
	s := r.Scope
	for _, kind := range []struct {
		wanted   bool
		resource Resource
		add      store
		absent   string
	}{
		{s.Gateways, gateway.IstioResource, addGateway, "Istio Gateways"},
		{s.GatewayAPI, gatewayapi.Gateways, addAPIGateway, "Gateway API Gateways"},
		{s.GatewayAPI, gatewayapi.HTTPRoutes, addHTTPRoute, "HTTPRoutes"},
		{s.Ingresses, ingress.Resource, addIngress, "Ingresses"},
	} {
		if !kind.wanted {
			continue
		}
		if err := r.listScope(ctx, kind.resource, kind.add); apierrors.IsNotFound(err) {
			r.note("the cluster has no %s", kind.absent)
			r.unread(kind.resource, metav1.NamespaceAll)
		} else if err != nil {
			return err
		}
	}
	if !s.GatewayAPI {
		r.findSkipped(ctx)
	}
	if len(r.Gateways)+len(r.APIGateways) > 0 || r.Diagnosis {
		if err := r.listScope(ctx, kube.Services, addService); err != nil {
			return err
		}
	}
	if len(r.Gateways) > 0 || r.Diagnosis {
		return r.listScope(ctx, kube.Pods, addPod)
	}
	return nil
}

// findSkipped only serves a note, so it gives up at any error.
func (r reader) findSkipped(ctx context.Context) {
	for _, namespace := range r.Scope.Namespaces {
		if r.list(ctx, gatewayapi.Gateways, namespace, func(o *Objects, d *kube.Document) error {
			o.skipped.Insert(keyOf(d).String())
			return nil
		}) != nil {
			return
		}
	}
}

// readRouters reads what `ior run` can do without, and so may have no right to.
func (r reader) readRouters(ctx context.Context) error {
	err := r.list(ctx, routers.Resource, routers.Namespace, addRouter)
	switch {
	case routers.LacksAPI(ctx, r.Dynamic, err):
	case apierrors.IsForbidden(err):
		r.note("%v", err)
		r.unread(routers.Resource, metav1.NamespaceAll)
		r.UnreadableRouters = routers.Unreadable(err, "--routers=false")
	case err != nil:
		return err
	case len(r.Routers) == 0 && r.UnreadableRouters == "":
		r.UnreadableRouters = routers.NoneJustNow
	}
	return nil
}

func (r reader) readNamespaces(ctx context.Context) error {
	required := len(r.Scope.NamespaceSelectors) > 0
	wanted := required
	for _, router := range r.Routers {
		wanted = wanted || !router.Spec.Namespaces.Empty() || router.Status != nil && !router.Status.Namespaces.Empty()
	}
	if !wanted {
		return nil
	}
	err := r.list(ctx, Namespaces, metav1.NamespaceAll, addNamespace)
	if apierrors.IsForbidden(err) && (!required || r.Diagnosis) {
		r.note("%v", err)
		r.unread(Namespaces, metav1.NamespaceAll)
		return nil
	}
	return err
}

// findGone asks after each Gateway that a Route names and that was not listed.
// One outside the scope may well exist, and belong to another mesh.
func (r reader) findGone(ctx context.Context) error {
	asked := sets.New[Owner]()
	for _, candidate := range r.Routes {
		owner := Owner{Generator: route.Generator(candidate)}
		name, named := route.GatewayOf(candidate, owner.Generator)
		owner.Gateway = name
		resource, missing := gateway.IstioResource, r.Scope.Gateways && r.Gateways[name] == nil
		if owner.Generator == route.ByGatewayAPI {
			resource, missing = gatewayapi.Gateways, r.Scope.GatewayAPI && r.APIGateways[name] == nil
		}
		if owner.Generator == "" || !named || !missing || asked.Has(owner) || !r.Scope.Contains(candidate.Namespace) || !r.WasRead(name.Namespace, resource) {
			continue
		}
		if asked.Insert(owner); r.Scope.Contains(name.Namespace) {
			r.Gone.Insert(owner)
			continue
		}
		_, err := r.Dynamic.Resource(resource).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			r.Gone.Insert(owner)
		} else if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func (r reader) unread(resource Resource, namespace string) {
	r.Unread[resource] = r.Unread[resource].Union(sets.New(namespace))
}

// listScope notes each namespace that may not be listed. If none may, that is an error.
func (r reader) listScope(ctx context.Context, resource Resource, add store) error {
	var refusals []error
	for _, namespace := range r.Scope.Namespaces {
		if err := r.list(ctx, resource, namespace, add); apierrors.IsForbidden(err) {
			refusals = append(refusals, err)
			r.unread(resource, namespace)
		} else if err != nil {
			return err
		}
	}
	if len(refusals) == len(r.Scope.Namespaces) && !r.Diagnosis {
		return fmt.Errorf("%w; --namespaces and --controllers narrow what is read", refusals[0])
	}
	if len(refusals) == 0 || !r.Scope.Contains(metav1.NamespaceAll) || len(r.Fallback) == 0 {
		for _, err := range refusals {
			r.note("%v", err)
		}
		return nil
	}
	var read []string
	for _, namespace := range r.Fallback {
		if err := r.list(ctx, resource, namespace, add); err == nil {
			read = append(read, namespace)
		} else if !apierrors.IsForbidden(err) {
			return err
		}
	}
	if r.readAlone[resource] = sets.New(read...); len(read) > 0 {
		r.note("it is forbidden to list %s in all namespaces, so they were read only in %s", resource.GroupResource(), output.Some(read))
	} else {
		r.note("it is forbidden to list %s, so none was read", resource.GroupResource())
	}
	return nil
}

// list stores the objects of one namespace. One that does not decode gets a note.
func (r reader) list(ctx context.Context, resource Resource, namespace string, add store) error {
	err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		if resource == kube.Pods || resource == Namespaces {
			return r.Metadata.Resource(resource).Namespace(namespace).List(ctx, opts)
		}
		return r.Dynamic.Resource(resource).Namespace(namespace).List(ctx, opts)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if partial, ok := item.(*metav1.PartialObjectMetadata); ok {
			return add(r.Objects, &kube.Document{ObjectMeta: partial.ObjectMeta})
		}
		u := item.(*unstructured.Unstructured)
		d, err := kube.DocumentFromUnstructured(u)
		if err != nil {
			return err
		}
		// An invalid Gateway reports itself, as a finding.
		if err := add(r.Objects, d); err != nil && u.GetKind() != "Gateway" {
			r.note("%s %s cannot be read: %v", u.GetKind(), keyOf(d), err)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
	}
	return nil
}
