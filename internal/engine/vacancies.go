package engine

import (
	"bytes"
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// vacancyLife is how long after a Route has gone a router may still report a rejection for its sake.
const vacancyLife = time.Minute

// vacancies finds our Routes that a router rejected for the sake of another of ours, which has
// since been deleted or changed. A router that allows wildcards does not look at them
// again until they change, or for 30 minutes.
type vacancies struct {
	// rejected holds the Routes that wait for a claim to be given up.
	rejected kube.MultiMap[claim, Key]
	// recent holds the claims that were lately given up.
	recent map[claim]vacancy
	swept  time.Time
	// due holds, for a rejected Route, the name of the one that was in its way.
	due map[Key]string
}

type vacancy struct {
	route Key
	// tenant is the namespace of its Gateway.
	tenant string
	at     time.Time
}

// nameFor returns the name of the Route, unless that would tell one tenant of another.
func (v vacancy) nameFor(owner Key) string {
	if owner.Namespace != v.tenant {
		return "another Route"
	}
	return v.route.String()
}

// claim is something that a Route holds on a router.
type claim struct {
	kind claimKind
	name string
}

type claimKind int

const (
	exactHost    claimKind = iota // the host that is named
	wholeDomain                   // every host in the domain that is named
	partOfDomain                  // at least one host in it
)

// claimsOf returns the claims that r holds, and those of others that can get it rejected.
func claimsOf(r *route.Route) (holds, yieldsTo []claim) {
	spec := route.SpecOf(r)
	_, domain, _ := strings.Cut(spec.Host, ".")
	host := claim{exactHost, spec.Host}
	whole, part := claim{wholeDomain, domain}, claim{partOfDomain, domain}
	if spec.WildcardPolicy == routev1.WildcardPolicySubdomain {
		return []claim{whole, part}, []claim{part}
	}
	return []claim{host, part}, []claim{host, whole}
}

// observe takes in an event by which the Route before became now. Either may be
// nil. It returns the owners of the other Routes that have become due.
func (v *vacancies) observe(x *index, before, now *route.Route, at time.Time) (owners []Key) {
	v.sweep(at)
	_, wasOwned := x.owner(before)
	wasRejected := wasOwned && route.IsHostClaimed(before)
	if wasRejected {
		_, yieldsTo := claimsOf(before)
		for _, c := range yieldsTo {
			v.rejected.Delete(c, before.Key())
		}
	}
	// A Route that was rejected may have been in the way on another router.
	if before != nil && route.Generator(before) != "" && mayHaveLeft(before, now) {
		owners = v.vacate(x, before, now == nil, at)
	}

	owner, owned := x.owner(now)
	isRejected := owned && route.IsHostClaimed(now)
	if wasRejected && (!isRejected || !sameContent(before, now)) {
		delete(v.due, before.Key()) // the routers look at it anyway
	}
	if !isRejected {
		return owners
	}
	_, yieldsTo := claimsOf(now)
	for _, c := range yieldsTo {
		v.rejected.Insert(c, now.Key())
		// A rejection can arrive after the deletion. Only a new one counts, so that our own write starts no other.
		if gone, ok := v.recent[c]; ok && !wasRejected && gone.route != now.Key() && at.Sub(gone.at) < vacancyLife {
			v.due[now.Key()] = gone.nameFor(owner)
		}
	}
	return owners
}

// mayHaveLeft reports whether a Route may have stopped holding its host on some router.
func mayHaveLeft(before, now *route.Route) bool {
	if now == nil || now.UID != before.UID {
		return true
	}
	for _, key := range changedKeys(before.Labels, now.Labels) {
		if !route.IsOwnLabel(key) {
			return true
		}
	}
	return !bytes.Equal(before.Spec, now.Spec) && route.HostOf(before) != route.HostOf(now)
}

func (v *vacancies) vacate(x *index, r *route.Route, deleted bool, at time.Time) (owners []Key) {
	if !deleted && v.rejected.Len() == 0 {
		return nil // nobody waits, as is usual when a policy relabels every Route
	}
	gone := vacancy{route: r.Key(), tenant: r.Labels[route.GatewayNamespaceLabel], at: at}
	holds, _ := claimsOf(r)
	for _, c := range holds {
		if deleted {
			v.recent[c] = gone
		}
		for name := range v.rejected.Get(c) {
			if _, already := v.due[name]; !already && name != r.Key() {
				waiting, _ := x.owner(x.Get(name))
				v.due[name], owners = gone.nameFor(waiting), append(owners, waiting)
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
func (v *vacancies) of(routes []*route.Route) (due map[Key]string) {
	for _, r := range routes {
		if gone, ok := v.due[r.Key()]; ok {
			if due == nil {
				due = map[Key]string{}
			}
			due[r.Key()] = gone
		}
	}
	return due
}
