package planner

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// guarder judges one host of a Gateway, for which it may need to know all the others.
type guarder struct {
	*view
	rows []row
	// These are filled in when they are first needed.
	ofDropped []guardSet
	ownHosts  []exposure
	byServer  map[*gateway.Server][]exposure
}

// A check may hold a new Route. The first that does gives the reason.
var checks = []struct {
	hold func(*guarder, *row)
	// evenIfReturning is set if it also stops the return of a Route that has just been deleted.
	evenIfReturning bool
}{
	{hold: (*guarder).holdForRouters, evenIfReturning: true},
	{hold: (*guarder).holdForAllowlist},
	{hold: (*guarder).holdForStore},
	{hold: (*guarder).holdForAdditions},
	{hold: (*guarder).holdForOwner, evenIfReturning: true},
	{hold: (*guarder).holdForWithheld},
	{hold: (*guarder).holdForDoor, evenIfReturning: true},
}

// checkNew holds a new Route that would expose its host, or another.
func (g *guarder) checkNew(r *row) {
	for _, check := range checks {
		if !r.held && (check.evenIfReturning || r.returning() == nil) {
			check.hold(g, r)
		}
	}
}

const remedyForRouters = "correct the Gateway's labels, or ask an administrator to give the rule the labels that its routers select by"

// holdForRouters keeps a host to the routers of its rule.
func (g *guarder) holdForRouters(r *row) {
	if why := g.breaksRouters(r.rule, r.want); why != "" {
		r.hold(route.ReasonRuleBroken, remedyForRouters, "%s", why)
	}
}

// breaksRouters says how a Route breaks the routers of a rule, or returns "".
func (v *view) breaksRouters(rule policy.HostSettings, r *route.Route) string {
	switch {
	case rule.Routers == nil:
	case !v.routersKnown():
		return "a host rule names its routers, but the IngressControllers are not known"
	case !rule.Routers.IsSuperset(v.Routers.Selecting(r)):
		return "router " + some(v.Routers.Selecting(r).Difference(rule.Routers)) + " selects it, which its host rule does not list"
	}
	return ""
}

// holdForStore waits for a ConfigMap that may hold the host's guards, and cannot be read.
func (g *guarder) holdForStore(r *row) {
	if r.storeDamaged && !r.rule.Named && !r.hasRouteIn(r.namespace()) {
		r.hold(route.ReasonStoreFailed, "ask an administrator to restore or delete that ConfigMap, or to add a host rule that names the host",
			"the ConfigMap that could hold its guards is damaged")
	}
}

// holdForOwner waits for the last Route of the team that has given the host up.
func (g *guarder) holdForOwner(r *row) {
	if r.awaitsOwner {
		r.have, r.passes = nil, false
		r.refuseOwned()
	}
}

// holdForAdditions holds a Route that lacks guards which others have added. Who should inherit them is not guessed:
// an administrator says so with a rule.
func (g *guarder) holdForAdditions(r *row) {
	// A second Route in one namespace gets the guards of the first.
	if r.rule.Named || r.hasRouteIn(r.namespace()) {
		return
	}
	hold := func(missing guardSet, why string) {
		r.hold(route.ReasonExposureHeld, "an administrator must add a host rule that names this host, which `ior explain` prints", "%s", why)
		r.warnings[len(r.warnings)-1].Rule = missing.asRule(r.host, g.Gateway.Namespace)
	}
	has, hadHost := g.guardsOf(r.want), len(r.routes)+len(r.deleted) > 0
	for _, f := range g.predecessors(r.host) {
		guarded, sameTeam := g.guardsAmong(f.Additions), g.inTeam(r.host, f.Gateway.Namespace)
		sameNamespace := f.Route.Namespace == r.namespace()
		hadHost = hadHost || f.Gateway == g.Gateway && f.Gone.IsZero()
		switch {
		case has.includes(guarded):
		case !sameTeam:
			hold(guarded, "someone added guards to the host for another team, and they do not pass to this one")
		case !sameNamespace:
			hold(guarded, "someone added guards to its Route in another namespace, and they do not pass to this one")
		case f.route == nil && len(g.overruled(r, f.Memory)) > 0:
			hold(guarded, "someone added a guard to its last Route, for which the Gateway or a rule now has another value")
		}
		if r.held {
			return
		}
	}
	for _, guarded := range g.guardsOfDroppedHosts() {
		if !hadHost && !has.includes(guarded) {
			hold(guarded, "the Gateway has dropped a host to which someone added guards, and this one may be its successor")
			return
		}
	}
}

// guardsOfDroppedHosts returns the distinct sets of added guards that the Gateway's former hosts had.
func (g *guarder) guardsOfDroppedHosts() []guardSet {
	if g.ofDropped != nil {
		return g.ofDropped
	}
	g.ofDropped = []guardSet{}
	wanted, known, seen := wishesIn(g.Source).hosts, sets.New[key](), sets.New[string]()
	add := func(m route.Memory) {
		if wanted.Has(m.Host) || known.Has(m.Route) {
			return
		}
		known.Insert(m.Route)
		if guarded := g.guardsAmong(m.Additions); len(guarded) > 0 && !seen.Has(guarded.String()) && !g.livesOn(m) {
			seen.Insert(guarded.String())
			g.ofDropped = append(g.ofDropped, guarded)
		}
	}
	for _, r := range oldestFirst(g.placement.atHome(g.Routes), g.placement.atHome(g.Deleted)) {
		if route.IsReleased(r) {
			known.Insert(r.Key())
		} else if !wanted.Has(route.HostOf(r)) && isGenerated(r) {
			add(g.memoryOf(r))
		}
	}
	for _, m := range WithOrphanedGuards(g.Rules, g.Cluster.MemoriesOf(g.Kind, g.Gateway)) {
		add(m)
	}
	return g.ofDropped
}

// livesOn reports whether another of the team's Gateways now has a dropped host, as after a split.
func (v *view) livesOn(m route.Memory) bool {
	routes, _ := v.Cluster.Routes(route.ForHost(m.Host))
	return slices.ContainsFunc(routes, func(r *route.Route) bool {
		return r.Namespace == m.Route.Namespace && teamOf(r) == v.Gateway.Namespace && !v.isOwn(r) && isGenerated(r) && !recordedHost(r).generated
	})
}

// holdForWithheld holds a Route that the policy keeps from having a guard of its Gateway's.
func (g *guarder) holdForWithheld(r *row) {
	const remedy = "let it be copied, by the policy or the Gateway's exclude annotations, or remove it from the Gateway"
	if g.copier.allowlist.withheld && !route.HasAllowlist(r.want.Annotations) {
		r.hold(route.ReasonExposureHeld, remedy, "the Gateway's IP allowlist is withheld, so anyone could connect")
		return
	}
	missing := kube.Pick(g.Source.Labels, func(key string) bool {
		return !labels.Set(r.want.Labels).Has(key) && g.copier.labels.withholds(key) && g.Routers.IsGuard(key)
	})
	if len(missing) == 0 {
		return
	}
	why := g.whyGuards(sets.KeySet(missing))
	if g.routersKnown() {
		whole := *r.want
		whole.Labels = labels.Merge(whole.Labels, missing)
		entered := g.Routers.Selecting(r.want).Difference(g.Routers.Selecting(&whole))
		if entered.Len() == 0 {
			return
		}
		why = "without it the Route would be on router " + some(entered)
	}
	r.hold(route.ReasonExposureHeld, remedy, "label %s is withheld, and %s", some(sets.KeySet(missing)), why)
}

// holdForDoor holds a Route through which a request could reach a guarded host.
func (g *guarder) holdForDoor(r *row) {
	if door := g.doorThrough(r, r.want); door != nil {
		r.hold(route.ReasonSideDoor, door.remedy, "%s", door.how)
	}
}
