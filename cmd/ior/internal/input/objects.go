// Package input gathers what the read-only commands work from, out of files or a cluster.
package input

import (
	"fmt"

	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
	"github.com/maistra/ior-labelsync/internal/store"
)

type key = types.NamespacedName

// Objects is the state to plan for.
type Objects struct {
	// Scope has a member roll's namespaces filled in. Objects outside it may be here too.
	Scope scope.Scope

	// Gateways are Istio's, and APIGateways are Gateway API's.
	Gateways    map[key]*gateway.Source
	APIGateways map[key]*gatewayapi.Gateway
	Ingresses   map[key]*networkingv1.Ingress
	Routes      map[key]*route.Route
	Services    map[key]*corev1.Service
	// Pods and Namespaces hold labels alone.
	Pods       map[key]labels.Set
	Namespaces map[string]labels.Set
	Routers    map[string]routers.Router
	// UnreadableRouters says why a cluster may have routers that are not among Routers.
	UnreadableRouters string
	IngressClasses    map[string]*networkingv1.IngressClass
	// TLSSecrets says of each Secret among the files whether it holds a certificate and a key. Its data is not kept.
	TLSSecrets map[key]bool
	// Meshes has the settings of each namespace.
	Meshes *scope.Set

	// AppsDomain is the domain of generated hosts, if a flag gives it.
	AppsDomain string

	// Rules is nil if there are no host rules, or if they are not known. UnknownRules then says why not.
	Rules        *policy.HostRules
	UnknownRules string
	// ControllerNamespace is where the host rules and the store are, or would be.
	ControllerNamespace string
	// Store, if set, holds what the controllers remember of earlier Routes.
	Store *store.Store
	// UnknownStore says why a cluster's store was not read, and DamagedStore what is wrong with parts of it.
	UnknownStore string
	DamagedStore []error

	// Live is set if the objects are all that a cluster has. Files leave much out.
	Live bool
	// Gone holds, for a cluster, the Gateways of each kind that Routes name and that are known not to exist.
	Gone map[route.Kind]sets.Set[key]
	// Unread holds, by resource, the namespaces that could not be listed. All are "".
	Unread map[Resource]sets.Set[string]
	// Refused holds the resources that the caller lacks some right to.
	Refused sets.Set[Resource]
	// Omissions are the parts of the files that were not read as they will be applied.
	Omissions []Omission
	// Manifests has each object among the files that says how hosts are exposed.
	Manifests map[Object]Manifest
	// Notes say what was skipped or could not be read.
	Notes []string

	traffic
	// noManifests are the files in folders that were skipped.
	noManifests []Omission
	// attachments holds the routes and ListenerSets of Gateway API.
	attachments gatewayapi.Index
	// inventory has the control planes among the files.
	inventory scope.Inventory
	// readAlone holds the exceptions to an Unread of all namespaces.
	readAlone map[Resource]sets.Set[string]
	// skipped names the Gateway API Gateways, if that controller is off.
	skipped sets.Set[string]
}

// Resource is a kind that a cluster may refuse to list.
type Resource = schema.GroupVersionResource

func newObjects(s scope.Scope) *Objects {
	return &Objects{
		Scope: s, Gateways: map[key]*gateway.Source{}, APIGateways: map[key]*gatewayapi.Gateway{},
		Ingresses: map[key]*networkingv1.Ingress{}, Routes: map[key]*route.Route{}, Services: map[key]*corev1.Service{},
		Pods: map[key]labels.Set{}, Namespaces: map[string]labels.Set{}, Routers: map[string]routers.Router{},
		IngressClasses: map[string]*networkingv1.IngressClass{}, TLSSecrets: map[key]bool{}, Manifests: map[Object]Manifest{},
		Gone: map[route.Kind]sets.Set[key]{}, Unread: map[Resource]sets.Set[string]{}, Refused: sets.New[Resource](),
		readAlone: map[Resource]sets.Set[string]{}, skipped: sets.New[string](),
		traffic: traffic{
			documents: map[place]map[key]*kube.Document{}, madeByOpenShift: sets.New[key](), listed: map[*kube.API]map[string]string{},
		},
	}
}

func (o *Objects) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

func (o *Objects) noteSkipped() {
	if o.skipped.Len() > 0 {
		o.note("Gateway API Gateways were skipped (%s); add gateway-api to --controllers to include them", route.Some(sets.List(o.skipped)))
	}
}

// WasRead reports whether all of resources could be listed in namespace.
func (o *Objects) WasRead(namespace string, resources ...Resource) bool {
	return !slices.ContainsFunc(resources, func(resource Resource) bool {
		return o.Unread[resource].HasAny(namespace, metav1.NamespaceAll) && !o.readAlone[resource].Has(namespace)
	})
}

// FindMeshes completes Objects that are from files. It takes the policy as scope.FromFiles does.
func (o *Objects) FindMeshes(policy scope.PolicyFile, overrides bool) error {
	found, err := scope.FromFiles(scope.Config{Scope: o.Scope, Policy: policy}, overrides, &o.inventory)
	if err == nil {
		found.AddNamespaces(o.Namespaces)
		o.setMeshes(found)
	}
	return err
}

func (o *Objects) setMeshes(found *scope.Set) {
	o.Meshes = found
	if note := found.Note(); note != "" {
		o.note("%s", note)
	}
}

// NamespaceLabels returns the labels of a Namespace, if it was read.
func (o *Objects) NamespaceLabels(name string) (set labels.Set, known bool) {
	set, known = o.Namespaces[name]
	return set, known
}

// Surroundings returns what the objects hold that bears on the hosts of a Gateway API Gateway.
func (o *Objects) Surroundings(gw key) gatewayapi.Surroundings {
	unread := map[*kube.API]sets.Set[string]{}
	for _, api := range gatewayapi.Attachments {
		unread[api] = o.Unread[api.Newest()]
	}
	return gatewayapi.Surroundings{Attachments: o.attachments.Of(gw), Unread: unread, FromFiles: !o.Live, Labels: o.NamespaceLabels}
}

// DescribeAPIGateways returns Gateway API's Gateways with their hosts.
func (o *Objects) DescribeAPIGateways() map[types.NamespacedName]*gateway.Source {
	described := make(map[key]*gateway.Source, len(o.APIGateways))
	for name, g := range o.APIGateways {
		described[name] = g.Describe(o.Surroundings(name))
	}
	return described
}

// Follow tells o what the files held before a change. Each side uses the other's routers, Namespaces, Services and Pods
// where it has none. They are often given once, and would otherwise read as just added or just removed.
func (o *Objects) Follow(base *Objects) {
	share(&o.Routers, &base.Routers)
	share(&o.Namespaces, &base.Namespaces)
	o.Meshes.AddNamespaces(o.Namespaces)
	base.Meshes.AddNamespaces(base.Namespaces)
	if (len(o.Services) == 0) != (len(base.Services) == 0) {
		share(&o.Services, &base.Services)
		share(&o.Pods, &base.Pods)
	}
	base.AppsDomain, o.Store = o.AppsDomain, kube.Or(o.Store, base.Store)
	if base.UnknownRules != "" {
		base.Rules = o.Rules
	}
	// Files with no VirtualService say nothing of them, unless the change has removed the last.
	if o.all(VirtualServices) == nil && base.all(VirtualServices) != nil {
		o.documents[place{VirtualServices, metav1.NamespaceAll}] = map[key]*kube.Document{}
	}
	manifests := sets.New[string]()
	for _, m := range base.Manifests {
		manifests.Insert(m.name)
	}
	for _, skipped := range o.noManifests {
		if manifests.Has(skipped.Name) {
			o.Omissions = append(o.Omissions, skipped)
		}
	}
}

func share[K comparable, V any](a, b *map[K]V) {
	if len(*a) == 0 {
		*a = *b
	} else if len(*b) == 0 {
		*b = *a
	}
}
