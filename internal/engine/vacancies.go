package engine

import (
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/multimap"
	"github.com/maistra/ior-labelsync/internal/route"
)

// vacancyLife is how long after a Route has gone a router may still report a rejection for its sake.
const vacancyLife = time.Minute

// vacancies finds the Routes that a router rejected for the sake of a Route that
// has since been deleted, as when a Gateway is renamed. A router that allows
// wildcards does not look at them again until they change, or for 30 minutes.
//
// Only owners in one namespace are matched, so that no tenant can cause a write to another's Route.
type vacancies struct {
	// rejected holds the Routes that wait for a claim to be given up.
	rejected multimap.Map[claim, Key]
	// recent holds the claims that were lately given up.
	recent map[claim]vacancy
	swept  time.Time
	// due holds, for a rejected Route, the deleted one that was in its way.
	due map[Key]Key
}

type vacancy struct {
	route Key
	at    time.Time
}

// claim is something that a Route holds on a router, on behalf of an owner in namespace.
type claim struct {
	namespace string
	kind      claimKind
	name      string
}

type claimKind int

const (
	exactHost    claimKind = iota // the host that is named
	wholeDomain                   // every host in the domain that is named
	partOfDomain                  // at least one host in it
)

// claimsOf returns the claims that r holds, and those of others that can get it rejected.
func claimsOf(owner Key, r *route.Route) (holds, yieldsTo []claim) {
	spec := route.SpecOf(r)
	_, domain, _ := strings.Cut(spec.Host, ".")
	host := claim{owner.Namespace, exactHost, spec.Host}
	whole, part := claim{owner.Namespace, wholeDomain, domain}, claim{owner.Namespace, partOfDomain, domain}
	if spec.WildcardPolicy == routev1.WildcardPolicySubdomain {
		return []claim{whole, part}, []claim{part}
	}
	return []claim{host, part}, []claim{host, whole}
}

// observe takes in an event by which the Route before became now. Either may be
// nil. It returns the owners of the other Routes that have become due.
func (v *vacancies) observe(x *index, before, now *route.Route, at time.Time) (owners []Key) {
	v.sweep(at)
	wasRejected := false
	if owner, owned := x.owner(before); owned {
		if wasRejected = route.IsHostClaimed(before); wasRejected {
			_, yieldsTo := claimsOf(owner, before)
			for _, c := range yieldsTo {
				v.rejected.Delete(c, before.Key())
			}
		}
		// A Route that was rejected may have been in the way on another router.
		if now == nil {
			owners = v.vacate(x, owner, before, at)
		}
	}

	owner, owned := x.owner(now)
	isRejected := owned && route.IsHostClaimed(now)
	if wasRejected && (!isRejected || !sameContent(before, now)) {
		delete(v.due, before.Key()) // the routers look at it anyway
	}
	if !isRejected {
		return owners
	}
	_, yieldsTo := claimsOf(owner, now)
	for _, c := range yieldsTo {
		v.rejected.Insert(c, now.Key())
		// A rejection can arrive after the deletion. Only a new one counts, so that our own write starts no other.
		if gone, ok := v.recent[c]; ok && !wasRejected && gone.route != now.Key() && at.Sub(gone.at) < vacancyLife {
			v.due[now.Key()] = gone.route
		}
	}
	return owners
}

func (v *vacancies) vacate(x *index, owner Key, deleted *route.Route, at time.Time) (owners []Key) {
	holds, _ := claimsOf(owner, deleted)
	for _, c := range holds {
		v.recent[c] = vacancy{route: deleted.Key(), at: at}
		for name := range v.rejected.Get(c) {
			if _, already := v.due[name]; !already {
				waiting, _ := x.owner(x.byName[name])
				v.due[name], owners = deleted.Key(), append(owners, waiting)
			}
		}
	}
	return owners
}

// sweep drops what has expired. It does the work once in a vacancy's life at most.
func (v *vacancies) sweep(now time.Time) {
	if now.Sub(v.swept) < vacancyLife {
		return
	}
	v.swept = now
	for c, gone := range v.recent {
		if now.Sub(gone.at) >= vacancyLife {
			delete(v.recent, c)
		}
	}
}

// of returns the part of due that is about routes.
func (v *vacancies) of(routes []*route.Route) (due map[Key]Key) {
	for _, r := range routes {
		if gone, ok := v.due[r.Key()]; ok {
			if due == nil {
				due = map[Key]Key{}
			}
			due[r.Key()] = gone
		}
	}
	return due
}
