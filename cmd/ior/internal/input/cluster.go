package input

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// Cluster reads objects from an API server. It only gets and lists.
type Cluster struct {
	Config *rest.Config
	// Policy is that of the flag or the variables.
	Policy scope.PolicyFile
	// Diagnosis goes on without any right.
	Diagnosis bool
	// Home is the caller's namespace. A diagnosis reads it, and its mesh's gateways', if it may not read all.
	Home string
	// StoreNamespace is where the controllers have the host rules and the store.
	StoreNamespace string
	// RoutesOnly leaves out the sources and their backends.
	RoutesOnly bool
	// Focus, if set, is given the Routes, routers and sources, and says which of them the caller needs more of.
	Focus func(*Objects) Focus
}

// Focus names the sources and Routes that one question is about.
type Focus struct {
	Gateways, APIGateways, Ingresses, Routes sets.Set[key]
}

// Read returns the objects that `ior run` would see in s, and the routers and Routes that decide admission.
// It goes on without a namespace that may not be listed, and without the API of one controller.
func (c Cluster) Read(ctx context.Context, s scope.Scope) (*Objects, error) {
	client, err := kube.Connect(c.Config)
	if err != nil {
		return nil, err
	}
	r := reader{Cluster: c, Objects: newObjects(s), ctx: ctx, client: client, turn: &sync.Mutex{}}
	r.turn.Lock()
	r.Live, r.traffic.list = true, r.listDocuments
	for _, step := range []step{r.readRoll, r.readMeshes, r.readRoutesAndSources, r.readRules, r.readNamespaces, r.readBackends} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.noteSkipped()
	r.noteRefused()
	return r.Objects, nil
}

func (r reader) readRoll() error {
	name := r.Scope.MemberRoll
	if name == nil {
		return nil
	}
	roll, err := r.client.Resource(scope.MemberRolls).Namespace(name.Namespace).Get(r.ctx, name.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		r.Scope.Namespaces = scope.ConfiguredMembers(roll)
	case apierrors.IsForbidden(err) && r.Diagnosis:
		r.refused(scope.MemberRolls, name.Namespace, err)
		r.Scope.Namespaces = []string{metav1.NamespaceAll}
	default:
		return fmt.Errorf("--member-roll: %w", err)
	}
	return nil
}

// readMeshes finds the meshes as `ior run` does. A caller who only asks what is served can do without the right.
func (r reader) readMeshes() error {
	unread := scope.New(scope.Config{Scope: r.Scope, Policy: r.Policy, REST: r.Config})
	found, err := unread.Read(r.ctx)
	if apierrors.IsForbidden(err) && (r.Diagnosis || r.RoutesOnly) {
		r.refused(scope.ControlPlanes.Resource, metav1.NamespaceAll, err)
		found, err = unread, nil
	}
	if err == nil {
		r.setMeshes(found)
	}
	return err
}

func (r reader) readRoutesAndSources() error {
	steps := []step{r.readRoutes, r.readRouters}
	if !r.RoutesOnly {
		steps = append(append(steps, forEach(gatewayKinds, r.readGateways)...), r.readIngresses)
	}
	if r.Focus != nil {
		// This is the one large list that an explanation needs, so it overlaps those of the Routes and Gateways.
		steps = append(steps, func() error {
			r.load(VirtualServices, metav1.NamespaceAll)
			return nil
		})
	}
	return r.together(steps...)
}

// readRoutes prefers all Routes, since one outside the scope can hold a host.
func (r reader) readRoutes() error {
	if !r.Scope.Contains(metav1.NamespaceAll) {
		if err := r.list(route.Resource, metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return err
		}
		r.Refused.Insert(route.Resource)
		if !r.Diagnosis {
			r.note("Routes outside the scope may not be listed, so their claims on hosts are not known")
		}
	}
	return r.listScope(route.Resource)
}

// readRouters reads what `ior run` can do without, and so may have no right to.
func (r reader) readRouters() error {
	switch err := r.list(routers.Resource, routers.Namespace); {
	case kube.LacksAPI(r.ctx, r.client, routers.Resource, err):
	case apierrors.IsForbidden(err):
		r.refused(routers.Resource, metav1.NamespaceAll, err)
		r.UnreadableRouters = routers.Unreadable(err, "--routers=false")
	case err != nil:
		return err
	case len(r.Routers) == 0 && r.UnreadableRouters == "":
		r.UnreadableRouters = routers.NoneJustNow
	}
	return nil
}

// readGateways reads the Gateways of a kind, and if there are any, each kind that attaches to them and may be read.
func (r reader) readGateways(kind gatewayKind) error {
	resource, optional := kind.api.Newest(), kind.optional && (len(r.Scope.Kinds) > 1 || r.Scope.Ingresses)
	if !r.Scope.Runs(kind.Kind) {
		return r.findSkipped(kind)
	}
	switch err := r.listAPI(kind.api); {
	case apierrors.IsNotFound(err):
		r.unread(resource, metav1.NamespaceAll)
		if !optional {
			r.note("the cluster has no %s Gateways", kind.title)
		}
		return nil
	case apierrors.IsForbidden(err) && optional:
		return nil // it has a note
	case err != nil:
		return err
	}
	if r.Scope.Contains(metav1.NamespaceAll) && r.WasRead(metav1.NamespaceAll, resource) {
		r.listed[kind.api] = map[string]string{metav1.NamespaceAll: ""} // so Documents need not list them again
	}
	if len(r.all(kind.api)) == 0 {
		return nil
	}
	return r.together(forEach(kind.attachments, func(api *kube.API) error {
		return utilerrors.FilterOut(r.listAPI(api), apierrors.IsNotFound, apierrors.IsForbidden)
	})...)
}

// findSkipped names the Gateways of an optional kind whose controller is off. It only serves a note, so it gives up at any error.
func (r reader) findSkipped(kind gatewayKind) error {
	skip := func(d *kube.Document) { r.skipped.Insert(kube.KeyOf(d).String()) }
	for _, namespace := range r.Scope.Namespaces {
		if !kind.optional || r.visit(query{resource: kind.api.Newest(), namespace: namespace}, skip) != nil {
			break
		}
	}
	return r.ctx.Err()
}

// readIngresses goes beyond a member roll if it may. Like `ior run`, it does without a right that no one asked to use.
func (r reader) readIngresses() error {
	if !r.Scope.Ingresses {
		return nil
	}
	if r.Scope.MemberRoll != nil {
		if err := r.list(ingress.Resource, metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return err
		}
	}
	err := r.listScope(ingress.Resource)
	if apierrors.IsForbidden(err) && r.Scope.DefaultControllers {
		return nil // it has a note
	}
	return err
}

// readNamespaces reads them if the scope, a router or a listener selects by their labels.
func (r reader) readNamespaces() error {
	required, set := len(r.Scope.NamespaceSelectors) > 0, routers.Set{Routers: r.Routers}
	byListener := slices.ContainsFunc(maps.Values(r.APIGateways), (*gatewayapi.Gateway).SelectsNamespaces)
	if !required && !set.SelectsByNamespace() && !byListener {
		return nil
	}
	err := r.list(kube.Namespaces, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) && (!required || r.Diagnosis) {
		r.refused(kube.Namespaces, metav1.NamespaceAll, err)
		return nil
	}
	return err
}

// readBackends reads the Services, the Pods and the store, and asks after the Gateways that seem to be gone.
func (r reader) readBackends() error {
	if r.RoutesOnly {
		return nil
	}
	if r.Focus != nil {
		return r.readFocus(r.Focus(r.Objects))
	}
	steps := []step{r.readStore, func() error { return r.findGone(sets.KeySet(r.Routes)) }}
	if len(r.Gateways)+len(r.APIGateways) > 0 {
		steps = append(steps, func() error { return r.listScope(kube.Services) })
	}
	if len(r.Gateways) > 0 {
		steps = append(steps, func() error { return r.listScope(kube.Pods) })
	}
	return r.together(steps...)
}

// readFocus drops the other sources, so that they are not planned, and reads the Services and Pods of the
// namespaces where the remaining ones can have a backend.
func (r reader) readFocus(f Focus) error {
	if err := r.findGone(f.Routes); err != nil {
		return err
	}
	maps.DeleteFunc(r.Gateways, func(name key, _ *gateway.Source) bool { return !f.Gateways.Has(name) })
	maps.DeleteFunc(r.APIGateways, func(name key, _ *gatewayapi.Gateway) bool { return !f.APIGateways.Has(name) })
	maps.DeleteFunc(r.Ingresses, func(name key, _ *networkingv1.Ingress) bool { return !f.Ingresses.Has(name) })

	namespaces, selectors := sets.New[string](), sets.New[string]()
	for name := range f.Routes.Union(f.APIGateways).Union(f.Ingresses) {
		namespaces.Insert(name.Namespace)
	}
	for name, gw := range r.Gateways {
		namespaces = namespaces.Union(r.Meshes.Settings(name.Namespace).Trusted).Insert(name.Namespace)
		if selector, err := labels.ValidatedSelectorFromSet(gw.Selector); err == nil && !selector.Empty() {
			selectors.Insert(selector.String())
		}
	}
	// A gateway in any other namespace is no backend, but it is what the remedy has to name.
	for selector := range selectors {
		pods := query{resource: kube.Pods, selector: selector, metadataOnly: true}
		if err := r.visit(pods, func(d *kube.Document) { namespaces.Insert(d.Namespace) }); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return r.together(
		func() error { return r.listOnly(kube.Services, namespaces) },
		func() error { return r.listOnly(kube.Pods, namespaces) },
		r.readIngressClasses,
		r.readStore,
	)
}

// readIngressClasses only serves to say why an Ingress has no Route, so it does without the right.
func (r reader) readIngressClasses() error {
	if len(r.Ingresses) == 0 {
		return nil
	}
	err := r.list(IngressClasses, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		r.unread(IngressClasses, metav1.NamespaceAll)
		return nil
	}
	return err
}

// findGone asks after each Gateway that one of routes names and that was not listed.
// One outside the scope may well exist, and belong to another mesh.
func (r reader) findGone(routes sets.Set[key]) error {
	for _, kind := range gatewayKinds {
		resource, gone := kind.api.Newest(), sets.New[key]()
		for routeName := range routes {
			name, named := route.GatewayOf(r.Routes[routeName], kind.Generator)
			inScope := r.Scope.Runs(kind.Kind) && r.Scope.Contains(routeName.Namespace)
			if named && inScope && r.all(kind.api)[name] == nil && r.WasRead(name.Namespace, resource) {
				gone.Insert(name)
			}
		}
		for name := range gone {
			if r.Scope.Contains(name.Namespace) {
				continue
			}
			_, err := r.client.Resource(resource).Namespace(name.Namespace).Get(r.ctx, name.Name, metav1.GetOptions{})
			if err == nil || apierrors.IsForbidden(err) {
				gone.Delete(name)
			} else if !apierrors.IsNotFound(err) {
				return err
			}
		}
		r.Gone[kind.Kind] = gone
	}
	return nil
}
