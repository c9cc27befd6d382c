package planner

import (
	"sort"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/route"
)

// predecessor is a Route that a host has or has had, from which a new one could inherit additions.
type predecessor struct {
	route.Memory
	// route is nil if only the store knows of it.
	route *route.Route
	// peer is set if it is the Route of another Gateway.
	peer *Peer
}

// predecessors returns those of h, whichever team they were for: the Routes that have just been deleted, then those that
// exist, and then the stored ones. Only the Gateway's namespace and the trusted ones count, as a tenant writes any other.
func (v *view) predecessors(h *host) (all []predecessor) {
	known := sets.New[key]()
	add := func(f predecessor) {
		// Each Gateway's generated host is another host.
		if v.canTrust(f.Route.Namespace) && (!h.generated || f.Gateway == v.Gateway) && !known.Has(f.Route) {
			known.Insert(f.Route)
			all = append(all, f)
		}
	}
	for _, r := range append(slices.Clip(h.deleted), h.routes...) {
		add(predecessor{Memory: v.memoryOf(r), route: r})
	}
	for i, peer := range v.Peers[h.id] {
		if isGenerated(peer.Route) {
			add(predecessor{Memory: v.memoryOf(peer.Route), route: peer.Route, peer: &v.Peers[h.id][i]})
		}
	}
	for _, m := range v.memoriesOf(h.id) {
		add(predecessor{Memory: m})
	}
	return all
}

func (v *view) memoriesOf(id string) []route.Memory {
	if v.Cluster == nil {
		return nil
	}
	return WithOrphanedGuards(v.Rules, v.Cluster.Memories(id))
}

// WithOrphanedGuards returns memories in which each guard whose rule has gone is an addition, as it would be on a Route.
// They must come latest first.
func WithOrphanedGuards(rules *policy.HostRules, memories []route.Memory) (all []route.Memory) {
	type teamHost struct{ namespace, team, host string }
	latest := map[teamHost]map[string]string{}
	for _, m := range memories {
		id := teamHost{m.Route.Namespace, m.Gateway.Namespace, m.Host}
		m = withLaterRuleGuards(m, latest[id])
		latest[id] = labels.Merge(m.RuleGuards, latest[id])
		if len(m.RuleGuards) > 0 {
			rule := rules.For(route.HostnameFor(m.Host), m.Gateway.Namespace)
			orphans := route.Additions{Labels: kube.Omit(guardSet(m.RuleGuards).labels(), maps.Keys(rule.Labels)...)}
			if list, had := m.RuleGuards[route.AllowlistAnnotation]; had && !rule.HasAllowlist {
				orphans.Annotations = map[string]string{route.AllowlistAnnotation: list}
			}
			m.Additions = m.With(orphans)
		}
		all = append(all, m)
	}
	return all
}

// withLaterRuleGuards gives m's guards the values that a rule has since given them on another of the host's Routes.
// A list that the rule has narrowed would otherwise come back with the name of an earlier Route.
func withLaterRuleGuards(m route.Memory, later map[string]string) route.Memory {
	for key, value := range later {
		added := labels.Set(m.Labels).Has(key) || key == route.AllowlistAnnotation && route.HasAllowlist(m.Annotations)
		if added || labels.Set(m.RuleGuards).Has(key) {
			m.Additions, m.RuleGuards = m.Without(key), labels.Merge(m.RuleGuards, labels.Set{key: value})
		}
	}
	return m
}

// inherited returns what a new Route starts with: the additions of the same host, team and namespace. Where two Routes had
// one key, the one with the new Route's name decides, and otherwise the first predecessor. An existing Route inherits only from the duplicates that it absorbs.
func (v *view) inherited(r *row) (in route.Memory) {
	if before := r.returning(); before != nil && r.isNew() {
		return route.Memory{Additions: v.additionsOn(before)}
	}
	if !r.isNew() {
		for _, absorbed := range r.absorbs {
			in.Additions = in.With(v.withoutGuards(v.additionsOn(absorbed)))
		}
		return in
	}
	predecessors := kube.Filter(v.predecessors(r.host), func(f predecessor) bool {
		return f.Route.Namespace == r.namespace() && v.inTeam(r.host, f.Gateway.Namespace)
	})
	sort.SliceStable(predecessors, func(i, j int) bool {
		return predecessors[i].Route == r.name && predecessors[j].Route != r.name
	})
	served := len(v.alike(r)) > 0
	for _, f := range predecessors {
		switch {
		case f.peer != nil && !v.isGuardedAlike(r, *f.peer), f.route == nil && served && !v.isComingBack(f.Memory):
			// Its guards were for other routers, or the Routes that there are have later ones.
			f.Additions = v.withoutGuards(f.Additions)
		case f.route == nil:
			f.Additions = v.withoutOverruled(r, f.Memory)
		}
		in.Additions = in.With(f.Additions)
		if f.Gateway == v.Gateway && !in.Frozen && len(in.KeptLabels)+len(in.KeptAnnotations) == 0 {
			in.Kept = f.Kept
		}
	}
	return in
}

// isComingBack reports whether m is of a Route that the Gateway never gave up, as one that was deleted while no controller ran.
func (v *view) isComingBack(m route.Memory) bool { return m.Gateway == v.Gateway && m.Gone.IsZero() }

// overruled returns the keys of the remembered guards for which the Gateway or a rule now has another value.
func (v *view) overruled(r *row, m route.Memory) (keys []string) {
	if v.isComingBack(m) {
		return nil
	}
	asked := guardSet(labels.Merge(v.Source.Labels, r.rule.Labels))
	if list := r.rule.Allowlist.Intersect(v.copier.allowlist.list); len(list) > 0 {
		asked[route.AllowlistAnnotation] = list.String()
	}
	for key, value := range v.guardsAmong(m.Additions) {
		declared := key == route.AllowlistAnnotation && len(r.rule.Allowlist) > 0 && route.SameGuard(key, value, r.rule.Allowlist.String())
		if other, isAsked := asked[key]; isAsked && !route.SameGuard(key, value, other) && !declared {
			keys = append(keys, key)
		}
	}
	return keys
}

// withoutOverruled returns the additions of m that may return. Plain HTTP does not return to a host that asks for TLS.
func (v *view) withoutOverruled(r *row, m route.Memory) route.Additions {
	a := m.Without(v.overruled(r, m)...)
	if !v.isComingBack(m) && a.Insecure == routev1.InsecureEdgeTerminationPolicyAllow && (v.Source.Termination != "" || r.Protocol.NeedsTLS()) {
		a.Insecure = routev1.InsecureEdgeTerminationPolicyRedirect
	}
	return a
}

func (v *view) withoutGuards(a route.Additions) route.Additions {
	return a.Without(maps.Keys(v.guardsAmong(a))...)
}

// remember returns what is to be remembered of the Routes that the Gateway has after changes, and of those that it has just lost.
func remember(v *view, changes []route.Change) (current, lost []route.Memory) {
	served := sets.New[string]()
	for _, change := range changes {
		if change.Before != nil {
			served.Insert(change.Host)
		}
	}
	latest := make(map[key]route.Change, len(changes))
	for _, change := range changes {
		// A host's second Route is not remembered until it exists. Its entry would bring back a guard that is then removed from the first.
		if change.Before != nil || !served.Has(change.Host) {
			latest[change.Route().Key()] = change
		}
	}
	for _, change := range latest {
		m := v.memoryOf(change.Route())
		// A Route that stays lists its rule's keys itself, which spares the store an entry for every host with a rule.
		if !m.IsZero() || change.Cause == route.CauseHostGone || change.Cause == route.CauseSourceGone {
			m.RuleGuards = v.ruleGuardsOn(change.Route())
		}
		current = append(current, m)
	}
	for _, r := range kube.Filter(v.placement.atHome(v.Deleted), isGenerated) {
		m := v.memoryOf(r)
		if _, returns := latest[r.Key()]; !returns {
			m.RuleGuards = v.ruleGuardsOn(r)
		}
		lost = append(lost, m)
	}
	return current, lost
}

func (v *view) ruleGuardsOn(r *route.Route) map[string]string {
	return kube.Pick(v.guardsOf(r), route.RuleKeys(r).Has)
}

// memoryOf returns what is to be remembered of a generated Route, which need not be the Gateway's.
func (v *view) memoryOf(r *route.Route) route.Memory {
	m := route.Memory{Route: r.Key(), Host: route.HostOf(r), Additions: v.additionsOn(r)}
	m.Gateway, _ = route.GatewayOf(r, route.Generator(r))
	switch {
	case !v.isOwn(r):
	case v.Source != nil && v.Source.OptedOut == "":
		m.Kept = v.kept(r, m.Host)
	default:
		// Only the Gateway could say which copies a new Route would not get. Without it, the store's last answer stands.
		for _, earlier := range v.memoriesOf(m.Host) {
			if earlier.Route == m.Route && earlier.Gateway == m.Gateway {
				m.Kept = earlier.Kept
				m.KeptLabels, m.KeptAnnotations = kube.Pick(r.Labels, labels.Set(m.KeptLabels).Has), kube.Pick(r.Annotations, labels.Set(m.KeptAnnotations).Has)
			}
		}
	}
	return m
}

// additionsOn returns what others have put on r, and the keys whose rule has gone.
func (v *view) additionsOn(r *route.Route) route.Additions {
	return route.AdditionsOn(r, v.copiesOn(r))
}

// copiesOn returns the keys of r that we keep in step: the Gateway's, and those that a rule still has.
func (v *view) copiesOn(r *route.Route) route.Copies {
	var gateway metav1.ObjectMeta
	if team := teamOf(r); v.Source != nil && (team == v.Gateway.Namespace || team == "") {
		gateway = v.Source.ObjectMeta
	}
	copies := route.CopiesOn(r, gateway.Labels, gateway.Annotations)
	keys := route.RuleKeys(r).Keys()
	if len(keys) == 0 {
		return copies
	}
	rule := v.Rules.For(recordedHost(r).hostname(), teamOf(r))
	for _, key := range keys {
		if _, declared := rule.Labels[key]; declared {
			copies.Labels = with(copies.Labels, key)
		} else if key == route.AllowlistAnnotation && rule.HasAllowlist {
			copies.Annotations = with(copies.Annotations, key)
		}
	}
	return copies
}
