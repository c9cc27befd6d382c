package planner

import (
	"golang.org/x/exp/slices"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Input is everything that decides a Gateway's Routes.
type Input struct {
	Gateway key
	Kind    route.Kind
	Mesh
	// Source is nil if the Gateway is gone.
	Source   *gateway.Source
	Services gateway.Backends
	// Routers is nil if no router selects by label.
	Routers *routers.Set
	Rules   *policy.HostRules

	// Routes are those whose labels name the Gateway. The planner decides which are really its own.
	Routes []*route.Route
	// Deleted are such Routes that have just been deleted, as they were last seen.
	Deleted []*route.Route
	// Unseen are such Routes in namespaces that cannot be seen just now. Their hosts get no other Route.
	Unseen []*route.Route
	// Peers holds, by route.HostOf, the Routes of others that have one of its hosts, oldest first.
	Peers map[string][]Peer
	// Cluster answers the questions that only some plans have. It may be nil if the Gateway is gone.
	Cluster Cluster

	// The rest is set by a controller alone. Without it, the plan is the one that holds once every wait is over.

	// Vacated holds, for one of Routes that a router has rejected, the name of a Route that is no longer in its way.
	Vacated map[key]string
	// Grace says which changes have to wait.
	Grace Grace
	// Unproven is set if the API server has not confirmed this input. No Route is then deleted, moved or taken over.
	Unproven bool
}

// Peer is someone else's Route for a host.
type Peer struct {
	*route.Route
	// Source is its Gateway, if that is of the same kind and is known.
	Source *gateway.Source
	// GivenUp is set if it is the Route of a Gateway of the same kind that is gone, or no longer has the host.
	GivenUp bool
	// Deleted is set if it has just been deleted, and may be about to return.
	Deleted bool
}

// Grace holds back the changes that would cost requests if their cause soon went away again.
type Grace interface {
	// Holds reports whether r has to stay as it is, in spite of cause. With
	// contested, another Route cannot be served until r goes.
	Holds(r *route.Route, cause route.Cause, contested bool) bool
	// IsOver reports whether a Route that another Gateway has given up has had its grace.
	IsOver(r *route.Route) bool
}

// Cluster is what the planner reads: a controller's caches, or a set of manifests.
type Cluster interface {
	MeshOf(namespace string) Mesh
	Sight(namespace string) Sight
	Routers() *routers.Set
	Rules() *policy.HostRules
	// Gateway returns a Gateway of the kind that is planned. If it returns nil, gone
	// says whether the Gateway counts as deleted, and not just as out of sight.
	Gateway(name key) (_ *gateway.Source, gone bool)
	// Gateways is gateway.HostIndex.Find, for the Gateways that may share an ingress gateway.
	Gateways(topic route.Topic) []*gateway.Source
	// Describe returns the Gateway, or nil, and its Services, among them those that routes lead to.
	Describe(name key, routes []*route.Route) (*gateway.Source, gateway.Backends)
	// Route returns the Route that has a name, or nil.
	Route(name key) *route.Route
	// Routes returns the Routes that have a topic, whoever made them, and those of a host that have just been deleted.
	Routes(topic route.Topic) (existing, deleted []*route.Route)
	// Memories returns what is remembered of the Routes for a host, and MemoriesOf of those of a Gateway, latest first.
	Memories(host string) []route.Memory
	MemoriesOf(kind route.Kind, name key) []route.Memory
	// Damaged reports whether what is remembered of a host cannot be read.
	Damaged(routeNamespace, gatewayNamespace, host string) bool
}

// Sight says how much is known of a namespace.
type Sight int

const (
	// Outside namespaces are none of the controller's business.
	Outside Sight = iota
	// Unseen ones may be, but what is known of them is incomplete.
	Unseen
	// Seen ones are served.
	Seen
)

// Gather collects the input for a Gateway, given the Routes whose labels name it and those that were just deleted.
func Gather(c Cluster, kind route.Kind, name key, routes, deleted []*route.Route) Input {
	in := Input{Gateway: name, Kind: kind, Mesh: c.MeshOf(name.Namespace), Routers: c.Routers(), Rules: c.Rules(), Cluster: c}
	withSight := func(sight Sight, all []*route.Route) []*route.Route {
		return kube.Filter(all, func(r *route.Route) bool { return c.Sight(r.Namespace) == sight })
	}
	// A cache reports the Routes of a namespace that it stops watching as deleted.
	in.Routes, in.Deleted = withSight(Seen, routes), withSight(Seen, deleted)
	in.Unseen = append(withSight(Unseen, routes), withSight(Unseen, deleted)...)

	inUse := append(slices.Clone(in.Routes), in.Deleted...)
	in.Source, in.Services = c.Describe(name, inUse)
	if givenUp := in.gatherPeers(); len(givenUp) > 0 && in.Source != nil {
		// The Gateway may take these over, so their Services count too.
		in.Source, in.Services = c.Describe(name, append(inUse, givenUp...))
	}
	in.Services = in.Services.Filter(func(service *corev1.Service) bool { return c.Sight(service.Namespace) == Seen })
	if in.OwnPodsOnly {
		in.Services = in.Services.OnlyIn(name.Namespace)
	}
	return in
}

// gatherPeers fills in.Peers, and returns those that were given up where the Gateway may have Routes.
func (in *Input) gatherPeers() (givenUp []*route.Route) {
	hosts := sets.New(kube.Map(in.Routes, route.HostOf)...)
	if in.Source != nil {
		for _, h := range in.Source.Hosts {
			hosts.Insert(newHost(h, in.Gateway.Namespace).id)
		}
	}

	in.Peers = map[string][]Peer{}
	owners := map[key]wishes{}
	for id := range hosts.Delete("") {
		existing, deleted := in.Cluster.Routes(route.ForHost(id))
		for _, r := range oldestFirst(existing, deleted) {
			owner, sameKind := route.GatewayOf(r, in.Kind.Generator)
			if sameKind && owner == in.Gateway || in.Cluster.Sight(r.Namespace) == Unseen {
				continue
			}
			peer := Peer{Route: r, Deleted: slices.Contains(deleted, r)}
			if sameKind && !route.IsReleased(r) {
				if _, asked := owners[owner]; !asked {
					owners[owner] = wishesOf(in.Cluster, owner)
				}
				peer.Source, peer.GivenUp = owners[owner].source, !owners[owner].include(r)
			}
			in.Peers[id] = append(in.Peers[id], peer)
			if peer.GivenUp && in.canTrust(r.Namespace) {
				givenUp = append(givenUp, r)
			}
		}
	}
	return givenUp
}

// wishes says which of its Routes a Gateway wants to stay.
type wishes struct {
	source *gateway.Source
	// hosts has the Gateway's hosts, and wildcards over those that it may have unread. If it is nil, every Route is wanted.
	hosts sets.Set[string]
}

func wishesOf(c Cluster, name key) wishes {
	source, gone := c.Gateway(name)
	if source == nil && !gone || source != nil && !source.InRevision(c.MeshOf(name.Namespace).Revision) {
		return wishes{}
	}
	return wishesIn(source)
}

// wishesIn takes nil for a Gateway that is gone.
func wishesIn(source *gateway.Source) wishes {
	switch {
	case source == nil:
		return wishes{hosts: sets.New[string]()}
	case source.OptedOut != "" || source.Invalid:
		return wishes{source: source}
	}
	w := wishes{source: source, hosts: source.Unread.Hostnames.Clone()}
	for _, h := range source.Hosts {
		w.hosts.Insert(newHost(h, source.Namespace).id)
	}
	return w
}

func (w wishes) include(r *route.Route) bool {
	// A Route whose host someone has edited is repaired, and not given up.
	h := recordedHost(r)
	return w.hosts == nil || w.hosts.HasAny(route.HostOf(r), h.id) || w.hosts.HasAny(gateway.Covering(h.Name)...)
}

// HasGivenUp reports whether a Gateway, which is nil if it is gone, no longer wants any of routes.
func HasGivenUp(source *gateway.Source, routes []*route.Route) bool {
	return !slices.ContainsFunc(routes, wishesIn(source).include)
}

// isGenerated reports whether r is a generator's Route for a whole host. Tools
// that serve one path, as for a certificate's challenge, copy its labels too.
func isGenerated(r *route.Route) bool {
	if owner := metav1.GetControllerOfNoCopy(r); route.Generator(r) == "" || owner != nil && !isGateway(*owner) {
		return false
	}
	return route.LimitingPath(route.SpecOf(r)) == "" || hasGeneratedName(r)
}

// isOwn reports whether r's labels name the Gateway.
func (in *Input) isOwn(r *route.Route) bool {
	owner, named := route.GatewayOf(r, in.Kind.Generator)
	return named && owner == in.Gateway
}

// canTrust reports whether a namespace is the Gateway's own or a trusted one. Another tenant could forge a Route in any other.
func (in *Input) canTrust(namespace string) bool {
	return namespace == in.Gateway.Namespace || in.Trusted.Has(namespace)
}

// waits reports whether the grace keeps r as it is for now.
func (in *Input) waits(r *route.Route, cause route.Cause) bool {
	return in.Grace != nil && in.Grace.Holds(r, cause, false)
}
