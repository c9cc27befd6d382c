package planner

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Input is everything that decides a Gateway's Routes.
type Input struct {
	Gateway key
	Kind    gateway.Kind
	Mesh
	// Source is nil if the Gateway is gone.
	Source   *gateway.Source
	Services gateway.Backends
	// Routers is nil if no router selects by label.
	Routers *routers.Set

	// Routes are those whose labels name the Gateway. The planner decides which are really its own.
	Routes []*route.Route
	// Deleted are such Routes that have just been deleted, as they were last seen.
	Deleted []*route.Route
	// Unseen are such Routes in namespaces that cannot be seen just now. Their hosts get no other Route.
	Unseen []*route.Route
	// Peers holds, by route.HostOf, the Routes of others that have one of its hosts, oldest first.
	Peers map[string][]Peer
	// Holder, if set, returns the Route that has a name, or nil if it is free.
	Holder func(name key) *route.Route
	// Memories, if set, returns what is remembered of the Routes for a host, latest first.
	Memories func(host string) []route.Memory
	// Awaited is what is remembered of the Routes that the Gateway lacks, for hosts that it had when it was last planned.
	Awaited []route.Memory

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
	// GivenUp is set if it is the Route of a Gateway of the same kind that is gone, or no longer has the host.
	GivenUp bool
}

// Grace holds back the changes that would cost requests if their cause soon went away again.
type Grace interface {
	// Holds reports whether r has to stay as it is, in spite of cause. With
	// contested, another Route cannot be served until r goes.
	Holds(r *route.Route, cause route.Cause, contested bool) bool
	// LeftFor reports whether the Gateway had host already when it dropped the host of r.
	LeftFor(r *route.Route, host string) bool
}

// Cluster is what Gather reads: a controller's caches, or a set of manifests.
type Cluster interface {
	MeshOf(namespace string) Mesh
	Sight(namespace string) Sight
	Routers() *routers.Set
	// Gateway returns a Gateway of the kind that is planned. If it returns nil, gone
	// says whether the Gateway counts as deleted, and not just as out of sight.
	Gateway(name key) (_ *gateway.Source, gone bool)
	// Describe returns the Gateway, or nil, and its Services, among them those that routes lead to.
	Describe(name key, routes []*route.Route) (*gateway.Source, gateway.Backends)
	// Route returns the Route that has a name, or nil.
	Route(name key) *route.Route
	// RoutesFor returns the Routes for which route.HostOf gives host. It may leave
	// out those that are neither generated nor rejected.
	RoutesFor(host string) []*route.Route
	// Memories returns what is remembered of the Routes for a host, latest first.
	Memories(host string) []route.Memory
	// Current returns the memories of the Routes that a Gateway had or awaited when it was last planned.
	Current(kind gateway.Kind, name key) []route.Memory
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
func Gather(c Cluster, kind gateway.Kind, name key, routes, deleted []*route.Route) Input {
	in := Input{Gateway: name, Kind: kind, Mesh: c.MeshOf(name.Namespace), Routers: c.Routers(), Holder: c.Route, Memories: c.Memories}
	sort := func(all []*route.Route) (seen []*route.Route) {
		for _, r := range all {
			switch c.Sight(r.Namespace) {
			case Seen:
				seen = append(seen, r)
			case Unseen:
				in.Unseen = append(in.Unseen, r)
			}
		}
		return seen
	}
	// A cache reports the Routes of a namespace that it stops watching as deleted.
	in.Routes, in.Deleted = sort(routes), sort(deleted)

	inUse := append(append([]*route.Route(nil), in.Routes...), in.Deleted...)
	for _, m := range withoutThoseOf(c.Current(kind, name), deleted) {
		if c.Route(m.Route) == nil && c.Sight(m.Route.Namespace) == Seen {
			in.Awaited = append(in.Awaited, m)
		}
	}
	in.Source, in.Services = c.Describe(name, inUse)
	if givenUp := in.gatherPeers(c); len(givenUp) > 0 && in.Source != nil {
		// The Gateway may take these over, so their Services count too.
		in.Source, in.Services = c.Describe(name, append(inUse, givenUp...))
	}
	in.Services = in.Services.Filter(func(service *corev1.Service) bool { return c.Sight(service.Namespace) == Seen })
	if in.OwnPodsOnly {
		in.Services = in.Services.OnlyIn(name.Namespace)
	}
	return in
}

// withoutThoseOf returns memories less those of routes.
func withoutThoseOf(memories []route.Memory, routes []*route.Route) (others []route.Memory) {
	if len(memories) == 0 {
		return nil
	}
	names := sets.New[key]()
	for _, r := range routes {
		names.Insert(r.Key())
	}
	for _, m := range memories {
		if !names.Has(m.Route) {
			others = append(others, m)
		}
	}
	return others
}

// gatherPeers fills in.Peers, and returns those that were given up in the Gateway's namespace.
func (in *Input) gatherPeers(c Cluster) (givenUp []*route.Route) {
	hosts := sets.New[string]()
	if in.Source != nil {
		for _, h := range in.Source.Hosts {
			hosts.Insert(newHost(h).id(in.Gateway))
		}
	}
	for _, r := range in.Routes {
		hosts.Insert(route.HostOf(r))
	}

	wishes := map[key]wishes{}
	for id := range hosts.Delete("") {
		for _, r := range oldestFirst(c.RoutesFor(id)) {
			owner, sameKind := route.GatewayOf(r, in.Kind.Generator)
			if sameKind && owner == in.Gateway || c.Sight(r.Namespace) == Unseen {
				continue
			}
			peer := Peer{Route: r}
			if sameKind && !route.IsReleased(r) {
				if _, asked := wishes[owner]; !asked {
					wishes[owner] = wishesOf(c, owner)
				}
				peer.GivenUp = !wishes[owner].include(r)
			}
			if in.Peers == nil {
				in.Peers = map[string][]Peer{}
			}
			in.Peers[id] = append(in.Peers[id], peer)
			if peer.GivenUp && owner.Namespace == in.Gateway.Namespace {
				givenUp = append(givenUp, r)
			}
		}
	}
	return givenUp
}

// wishes are the hosts for which a Gateway wants its Routes to stay, and the wildcards over those that it may
// have unread. nil stands for all.
type wishes sets.Set[string]

func wishesOf(c Cluster, name key) wishes {
	source, gone := c.Gateway(name)
	if source == nil && !gone || source != nil && !source.InRevision(c.MeshOf(name.Namespace).Revision) {
		return nil
	}
	return wishesIn(source)
}

// wishesIn takes nil for a Gateway that is gone.
func wishesIn(source *gateway.Source) wishes {
	w := wishes{}
	if source == nil {
		return w
	}
	if source.OptedOut != "" || source.Invalid {
		return nil
	}
	for pattern := range source.Unread.Hostnames {
		w[pattern] = sets.Empty{}
	}
	for _, h := range source.Hosts {
		w[newHost(h).id(source.Key())] = sets.Empty{}
	}
	return w
}

func (w wishes) include(r *route.Route) bool {
	// A Route whose host someone has edited is repaired, and not given up.
	gw := key{Namespace: r.Labels[route.GatewayNamespaceLabel]}
	h, wanted := recordedHost(r), sets.Set[string](w)
	return w == nil || wanted.HasAny(route.HostOf(r), h.id(gw)) || wanted.HasAny(gateway.Covering(h.Name)...)
}

// HasGivenUp reports whether a Gateway, which is nil if it is gone, no longer wants any of routes.
func HasGivenUp(source *gateway.Source, routes []*route.Route) bool {
	w := wishesIn(source)
	for _, r := range routes {
		if w.include(r) {
			return false
		}
	}
	return true
}

// isGenerated reports whether r is a generator's Route for a whole host. Tools
// that serve one path, as for a certificate's challenge, copy its labels too.
func isGenerated(r *route.Route) bool {
	if owner := metav1.GetControllerOfNoCopy(r); route.Generator(r) == "" || owner != nil && !isGateway(*owner) {
		return false
	}
	path := route.SpecOf(r).Path
	return path == "" || path == rootPath || hasGeneratedName(r)
}
