// Package input gathers what the read-only commands work from, out of files or a cluster.
package input

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
	routestore "github.com/maistra/ior-labelsync/internal/store"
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
	Store *routestore.Store
	// UnknownStore says why a cluster's store was not read, and DamagedStore what is wrong with parts of it.
	UnknownStore string
	DamagedStore []error

	// Live is set if the objects are all that a cluster has. Files leave much out.
	Live bool
	// Gone holds, for a cluster, the Gateways that Routes name and that are known not to exist.
	Gone sets.Set[Owner]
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

	// noManifests are the files in folders that were skipped.
	noManifests []Omission
	// traffic holds what Documents and Lookup return.
	traffic *traffic
	// attachments holds the routes and ListenerSets of Gateway API.
	attachments gatewayapi.Index
	// inventory has the control planes among the files.
	inventory scope.Inventory
	// readAlone holds the exceptions to an Unread of all namespaces.
	readAlone map[Resource]sets.Set[string]
	// skipped names the Gateway API Gateways, if that controller is off.
	skipped sets.Set[string]
}

// Owner is the Gateway that a Route names. Generator says which kind it is.
type Owner struct {
	Generator string
	Gateway   key
}

// Resource is a kind that a cluster may refuse to list.
type Resource = schema.GroupVersionResource

// WasRead reports whether all of resources could be listed in namespace.
func (o *Objects) WasRead(namespace string, resources ...Resource) bool {
	for _, resource := range resources {
		if o.Unread[resource].HasAny(namespace, "") && !o.readAlone[resource].Has(namespace) {
			return false
		}
	}
	return true
}

func newObjects(s scope.Scope) *Objects {
	return &Objects{
		Scope:    s,
		Gateways: map[key]*gateway.Source{}, APIGateways: map[key]*gatewayapi.Gateway{},
		Ingresses: map[key]*networkingv1.Ingress{}, Routes: map[key]*route.Route{}, Services: map[key]*corev1.Service{},
		Pods: map[key]labels.Set{}, Namespaces: map[string]labels.Set{}, Routers: map[string]routers.Router{},
		traffic: newTraffic(), IngressClasses: map[string]*networkingv1.IngressClass{}, TLSSecrets: map[key]bool{},
		Refused: sets.New[Resource](), Manifests: map[Object]Manifest{},
		Gone: sets.New[Owner](), Unread: map[Resource]sets.Set[string]{}, readAlone: map[Resource]sets.Set[string]{}, skipped: sets.New[string](),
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
