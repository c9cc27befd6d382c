package input

import (
	"context"
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// Where the API serves the kinds that only the commands read.
var (
	Namespaces     = kube.Namespaces
	IngressClasses = networkingv1.SchemeGroupVersion.WithResource("ingressclasses")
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

// Read returns the objects that `ior run` would see in s, and the routers and
// Routes that decide admission. It goes on without a namespace that may not be
// listed, and without the API of one controller.
func (c Cluster) Read(ctx context.Context, s scope.Scope) (*Objects, error) {
	r, err := newReader(c, newObjects(s))
	if err != nil {
		return nil, err
	}
	r.Live, r.traffic.list = true, r.lister(ctx)
	for _, step := range []step{r.readRoll, r.readMeshes, r.readRoutesAndSources, r.readRules, r.readNamespaces, r.readBackends} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.noteSkipped()
	r.noteRefused()
	return r.Objects, nil
}

func (r reader) readRoll(ctx context.Context) error {
	name := r.Scope.MemberRoll
	if name == nil {
		return nil
	}
	roll, err := r.Dynamic.Resource(scope.MemberRolls).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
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

func (r reader) readRoutesAndSources(ctx context.Context) error {
	steps := []step{r.readRoutes, r.readRouters}
	if !r.RoutesOnly {
		steps = append(steps, r.sources()...)
	}
	if r.Focus != nil {
		steps = append(steps, r.readVirtualServices)
	}
	return r.together(ctx, steps...)
}

// readRoutes prefers all Routes, since one outside the scope can hold a host.
func (r reader) readRoutes(ctx context.Context) error {
	if !r.Scope.Contains(metav1.NamespaceAll) {
		if err := r.list(ctx, route.Resource, metav1.NamespaceAll, addRoute); !apierrors.IsForbidden(err) {
			return err
		}
		r.Refused.Insert(route.Resource)
		if !r.Diagnosis {
			r.note("Routes outside the scope may not be listed, so their claims on hosts are not known")
		}
	}
	return r.listScope(ctx, route.Resource, addRoute)
}

// sources returns a step for each kind that the chosen controllers read.
func (r reader) sources() (steps []step) {
	s := r.Scope
	if s.Runs(route.Istio) {
		steps = append(steps, r.readGateways)
	}
	if s.Ingresses {
		steps = append(steps, r.readIngresses)
	}
	if !s.Runs(route.GatewayAPI) {
		return append(steps, r.findSkipped)
	}
	return append(steps, r.readGatewayAPI)
}

func (r reader) readGateways(ctx context.Context) error {
	err := r.listScope(ctx, gateway.IstioResource, addGateway)
	if err == nil && r.Scope.Contains(metav1.NamespaceAll) && r.WasRead(metav1.NamespaceAll, gateway.IstioResource) {
		r.traffic.listed[IstioGateways] = map[string]string{metav1.NamespaceAll: ""}
	}
	if apierrors.IsNotFound(err) {
		r.note("the cluster has no Istio Gateways")
		r.unread(gateway.IstioResource, metav1.NamespaceAll)
		return nil
	}
	return err
}

// readIngresses goes beyond a member roll if it may. Like `ior run`, it does without a right that no one asked to use.
func (r reader) readIngresses(ctx context.Context) error {
	if r.Scope.MemberRoll != nil {
		if err := r.list(ctx, ingress.Resource, metav1.NamespaceAll, addIngress); !apierrors.IsForbidden(err) {
			return err
		}
	}
	err := r.listScope(ctx, ingress.Resource, addIngress)
	if apierrors.IsForbidden(err) && r.Scope.DefaultControllers {
		return nil // it has a note
	}
	return err
}

// findSkipped only serves a note, so it gives up at any error.
func (r reader) findSkipped(ctx context.Context) error {
	skip := func(o *Objects, d *kube.Document) error {
		o.skipped.Insert(keyOf(d).String())
		return nil
	}
	for _, namespace := range r.Scope.Namespaces {
		if r.list(ctx, APIGateways, namespace, skip) != nil {
			break
		}
	}
	return ctx.Err()
}

// readBackends reads the Services and Pods, and asks after the Gateways that seem to be gone.
func (r reader) readBackends(ctx context.Context) error {
	if r.RoutesOnly {
		return nil
	}
	if r.Focus != nil {
		return r.readFocus(ctx, r.Focus(r.Objects))
	}
	steps := []step{r.readStore, func(ctx context.Context) error { return r.findGone(ctx, sets.KeySet(r.Routes)) }}
	if len(r.Gateways)+len(r.APIGateways) > 0 {
		steps = append(steps, func(ctx context.Context) error { return r.listScope(ctx, kube.Services, addService) })
	}
	if len(r.Gateways) > 0 {
		steps = append(steps, func(ctx context.Context) error { return r.listScope(ctx, kube.Pods, addPod) })
	}
	return r.together(ctx, steps...)
}

// readRouters reads what `ior run` can do without, and so may have no right to.
func (r reader) readRouters(ctx context.Context) error {
	err := r.list(ctx, routers.Resource, routers.Namespace, addRouter)
	switch {
	case kube.LacksAPI(ctx, r.Dynamic, routers.Resource, err):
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

func (r reader) readNamespaces(ctx context.Context) error {
	required := len(r.Scope.NamespaceSelectors) > 0
	wanted := required || r.selectsNamespaces()
	for _, router := range r.Routers {
		wanted = wanted || !router.Spec.Namespaces.Empty() || router.Status != nil && !router.Status.Namespaces.Empty()
	}
	if !wanted {
		return nil
	}
	err := r.list(ctx, Namespaces, metav1.NamespaceAll, addNamespace)
	if apierrors.IsForbidden(err) && (!required || r.Diagnosis) {
		r.refused(Namespaces, metav1.NamespaceAll, err)
		return nil
	}
	return err
}

// findGone asks after each Gateway that one of routes names and that was not listed.
// One outside the scope may well exist, and belong to another mesh.
func (r reader) findGone(ctx context.Context, routes sets.Set[key]) error {
	asked := sets.New[Owner]()
	for routeName := range routes {
		candidate := r.Routes[routeName]
		owner := Owner{Generator: route.Generator(candidate)}
		name, named := route.GatewayOf(candidate, owner.Generator)
		owner.Gateway = name
		resource, missing := gateway.IstioResource, r.Scope.Runs(route.Istio) && r.Gateways[name] == nil
		if owner.Generator == route.ByGatewayAPI {
			resource, missing = APIGateways, r.Scope.Runs(route.GatewayAPI) && r.APIGateways[name] == nil
		}
		if owner.Generator == "" || !named || !missing || asked.Has(owner) {
			continue
		}
		if !r.Scope.Contains(candidate.Namespace) || !r.WasRead(name.Namespace, resource) {
			continue
		}
		asked.Insert(owner)
		if r.Scope.Contains(name.Namespace) {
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

// noteRefused gives a diagnosis one note, however many rights are missing.
func (r reader) noteRefused() {
	if !r.Diagnosis || r.Refused.Len() == 0 {
		return
	}
	kinds, read := sets.New[string](), sets.New[string]()
	for resource := range r.Refused {
		kinds.Insert(resource.Resource)
		read = read.Union(r.readAlone[resource])
	}
	text := "you may not list " + strings.Join(sets.List(kinds), ", ") + " everywhere"
	if read.Len() > 0 {
		text += ", so this uses what you may read in " + route.Some(sets.List(read))
	}
	r.note("%s", text)
}
