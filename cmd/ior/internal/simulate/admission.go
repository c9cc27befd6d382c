package simulate

import (
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// This file predicts which Routes OpenShift's routers admit.
//
// A router takes the Routes that it selects, oldest first, and gives each host
// and path to the first that asks. This is the state that a router reaches when
// it starts. Certificates, which a router also checks, are not looked at.

// The reasons of a Verdict, besides route.HostAlreadyClaimed and any other that a router gives.
const (
	Admitted         = "Admitted"
	RouteNotAdmitted = "RouteNotAdmitted"
	// Pending is for a router that has not answered, where its answer cannot be predicted.
	Pending = "Pending"
)

// Verdict is one router's answer to one Route.
type Verdict struct {
	Router string `json:"name"`
	// Reason is Admitted, Pending, or why the router rejects the Route, in the words of a Route's status.
	Reason string `json:"reason"`
	// Predicted is set unless the Route's status gives the answer. Only a prediction has Route and Address.
	Predicted bool         `json:"predicted"`
	Route     *route.Route `json:"-"`
	Address   Address      `json:"-"`
	// Since is when the router admitted the Route, if the status says so.
	Since *metav1.Time `json:"-"`
	// Cause and Remedy explain a rejection, and Holder is the older Route that is in the way, if there is one.
	Cause, Remedy string       `json:"-"`
	Holder        *route.Route `json:"-"`
}

// Admits reports whether the router serves the Route.
func (v Verdict) Admits() bool { return v.Reason == Admitted }

// The causes of a predicted rejection. The last three follow the name of the older Route.
const (
	noWildcards       = "it is a wildcard Route, and the router's spec.routeAdmission.wildcardPolicy is not WildcardsAllowed"
	invalidHost       = "its host is not a DNS name"
	otherNamespace    = "holds the host for its own namespace"
	samePath          = "holds the host"
	besidePassthrough = "holds the host, and a passthrough Route cannot share one with other TLS Routes"
)

// predict returns the routers' verdicts on routes, which has the oldest first.
func predict(set *routers.Set, routes []*route.Route) map[key][]Verdict {
	verdicts := make(map[key][]Verdict, len(routes))
	each := kube.Map(kube.SortedKeys(set.Routers), func(name string) router { return router{name, set, map[slot][]*route.Route{}} })
	for _, r := range routes {
		verdicts[r.Key()] = nil
		for _, router := range each {
			if set.Selects(router.name, r) {
				verdicts[r.Key()] = append(verdicts[r.Key()], router.judge(r))
			}
		}
	}
	return verdicts
}

// router is one router's memory of the Routes that it has accepted so far. As they come oldest first, none is ever withdrawn.
type router struct {
	name string
	set  *routers.Set
	// holders has a slot's oldest Route, and the oldest from any other namespace.
	// One of the two is outside whichever namespace asks, if any Route is.
	holders map[slot][]*route.Route
}

// slot is something that goes to the oldest Route that asks for it, such as a host, or a host's path.
type slot struct{ kind, name, path string }

// check is one row of a router's stage. If it applies and an older Route holds the slot, the Route is rejected for cause.
type check struct {
	slot  slot
	cause string
	// takes is set if a Route that passes the whole stage then holds the slot.
	applies, takes bool
}

// judge takes a Route through both of the router's stages. One that passes the first still holds its host there even if
// the second rejects it.
func (r router) judge(of *route.Route) Verdict {
	spec, settings := route.SpecOf(of), r.set.Routers[r.name]
	host := hostOn(r.set, r.name, of, spec)
	domain, strict, wildcard, hasTLS := route.DomainOf(host), !settings.AllowsInterNamespace, route.IsWildcard(spec), spec.TLS != nil
	isPassthrough := hasTLS && spec.TLS.Termination == routev1.TLSTerminationPassthrough

	// The first stage weighs wildcards against the hosts in their domain.
	first := []check{
		{slot{"host", host, ""}, otherNamespace, strict, !wildcard},
		{slot{"wildcard", domain, ""}, otherNamespace, strict, wildcard},
		{slot{"domain", domain, ""}, otherNamespace, strict && wildcard, !wildcard},
		{slot{"host's path", host, spec.Path}, samePath, !wildcard, !wildcard},
		{slot{"wildcard's path", domain, spec.Path}, samePath, wildcard, wildcard},
	}
	// The second compares spec.host as written, even a wildcard Route's.
	second := []check{
		{slot{"served host", host, ""}, otherNamespace, strict, true},
		{slot{"served path", host, spec.Path}, samePath, true, true},
		{slot{"passthrough", host, ""}, besidePassthrough, hasTLS, isPassthrough},
		{slot{"TLS", host, ""}, besidePassthrough, isPassthrough, hasTLS},
	}
	v := Verdict{Router: r.name, Reason: RouteNotAdmitted, Predicted: true, Route: of, Address: addressOf(host, spec)}
	switch {
	case wildcard && !settings.AllowsWildcards:
		v.Cause = noWildcards
		v.Remedy = "name each host, or set spec.routeAdmission.wildcardPolicy: WildcardsAllowed on IngressController " + r.name
	case settings.AllowsWildcards && !r.pass(first, &v):
	case !isValidHost(host):
		v.Cause, v.Remedy = invalidHost, "correct the host"
	case r.pass(second, &v):
		v.Reason = Admitted
	}
	return v
}

// pass reports whether v's Route passes a stage, and then gives it its slots. Otherwise it writes the rejection into v.
func (r router) pass(stage []check, v *Verdict) bool {
	for _, c := range stage {
		for _, holder := range r.holders[c.slot] {
			if c.applies && (c.cause != otherNamespace || holder.Namespace != v.Route.Namespace) {
				v.Reason, v.Holder = route.HostAlreadyClaimed, holder
				v.Cause = fmt.Sprintf("the older Route %s %s", holder.Key(), c.cause)
				v.Remedy = fmt.Sprintf("choose another host, or have the owner of Route %s give this one up", holder.Key())
				return false
			}
		}
	}
	for _, c := range stage {
		if held := r.holders[c.slot]; c.takes && (len(held) == 0 || len(held) == 1 && held[0].Namespace != v.Route.Namespace) {
			r.holders[c.slot] = append(held, v.Route)
		}
	}
	return true
}

func isValidHost(host string) bool {
	isInvalid := func(label string) bool { return len(validation.IsDNS1123Label(label)) > 0 }
	labels := strings.Split(strings.TrimSuffix(host, "."+UnknownDomain), ".")
	return len(host) <= validation.DNS1123SubdomainMaxLength && !slices.ContainsFunc(labels, isInvalid)
}
