package engine

import (
	"time"

	"golang.org/x/exp/maps"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// vacancyLife is how long after a Route has gone a router may still report a rejection for its sake.
const vacancyLife = time.Minute

// vacancies finds our Routes that a router rejected for the sake of another of ours, which has since been deleted or
// changed. A router that allows wildcards does not look at them again until they change, or for 30 minutes.
type vacancies struct {
	// rejected holds the Routes that wait for a claim to be given up.
	rejected kube.MultiMap[route.Topic, *route.Route]
	// recent holds a vacancy for each claim of the Routes that were lately deleted.
	recent *utilcache.Expiring
	// due holds, for a rejected Route, the name of the one that was in its way.
	due map[Key]string
}

// vacancy names a Route that has given up its claims, and the namespace of its Gateway.
type vacancy struct {
	route  Key
	tenant string
}

// nameFor returns the name of the Route, unless that would tell one tenant of another.
func (v vacancy) nameFor(owner Key) string {
	if owner.Namespace != v.tenant {
		return "another Route"
	}
	return v.route.String()
}

// claimsOf returns what r holds on a router, and the claims of others that can get it rejected. A claim is to one
// host, to every host of a domain, or to at least one of them.
func claimsOf(r *route.Route) (holds, yieldsTo []route.Topic) {
	spec := route.SpecOf(r)
	domain := route.DomainOf(spec.Host)
	host, whole, part := route.ForHost(spec.Host), route.WildcardFor(domain), route.InDomain(domain)
	if route.IsWildcard(spec) {
		return []route.Topic{whole, part}, []route.Topic{part}
	}
	return []route.Topic{host, part}, []route.Topic{host, whole}
}

// awaitedBy returns the claims that r waits for. There are none unless it is ours, and was rejected for its host.
func (c *Routes) awaitedBy(r *route.Route) (claims []route.Topic) {
	if _, owned := c.ownerOf(r); owned && route.IsHostClaimed(r) {
		_, claims = claimsOf(r)
	}
	return claims
}

// observeVacancies takes in an event by which the Route before became now. Either may be nil. It returns the owners of
// the other Routes that have become due.
func (c *Routes) observeVacancies(before, now *route.Route, changed bool) (owners []Key) {
	v, awaited, awaits := &c.vacancies, c.awaitedBy(before), c.awaitedBy(now)
	for _, claim := range awaited {
		v.rejected.Delete(claim, before)
	}
	if awaited != nil && (awaits == nil || changed) {
		delete(v.due, before.Key()) // the routers look at it anyway
	}
	// A Route that was rejected may have been in the way on another router.
	if before != nil && route.Generator(before) != "" && (now == nil || v.rejected.Len() > 0 && mayHaveLeft(before, now)) {
		owners = c.vacate(before, now == nil)
	}
	for _, claim := range awaits {
		v.rejected.Insert(claim, now)
		// A rejection can arrive after the deletion. Only a new one counts, so that our own write starts no other.
		if gone, ok := v.recent.Get(claim); ok && awaited == nil && gone.(vacancy).route != now.Key() {
			owner, _ := c.ownerOf(now)
			v.due[now.Key()] = gone.(vacancy).nameFor(owner)
		}
	}
	return owners
}

// mayHaveLeft reports whether a Route may have stopped holding its host on some router.
func mayHaveLeft(before, now *route.Route) bool {
	selectable := func(key string) bool { return !route.IsOwnLabel(key) }
	return now.UID != before.UID || route.HostOf(before) != route.HostOf(now) ||
		!maps.Equal(kube.Pick(before.Labels, selectable), kube.Pick(now.Labels, selectable))
}

func (c *Routes) vacate(r *route.Route, deleted bool) (owners []Key) {
	v, gone := &c.vacancies, vacancy{route: r.Key(), tenant: r.Labels[route.GatewayNamespaceLabel]}
	holds, _ := claimsOf(r)
	for _, claim := range holds {
		if deleted {
			v.recent.Set(claim, gone, vacancyLife)
		}
		for waiting := range v.rejected.Get(claim) {
			if owner, _ := c.ownerOf(waiting); v.due[waiting.Key()] == "" {
				v.due[waiting.Key()], owners = gone.nameFor(owner), append(owners, owner)
			}
		}
	}
	return owners
}
