package planner

import (
	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// All of a host's Routes in one namespace are guarded alike. When two differ, it takes a third value to tell a guard that
// was added to one from a guard that was removed from the other. So each such Route has route.SharedGuardsAnnotation,
// with a hash of each added guard as we last wrote it. Where that does not tell, the guard stays.

// agreement is what the added guards of a host's Routes should be.
type agreement struct {
	values guardSet
	// dropped holds the guards that someone has removed, and disputed those with values that cannot be told apart.
	dropped, disputed sets.Set[string]
	// unsettled holds the keys on which some Route does not yet agree.
	unsettled sets.Set[string]
	// allowlistName is the name that the allowlist was given under.
	allowlistName string
	// several is set if the host has more than one Route, or is about to.
	several bool
}

// alike returns the Routes that are to have the same added guards as r's, its own among them.
func (v *view) alike(r *row) []*route.Route {
	routes := kube.Filter(oldestFirst(r.routes, r.deleted), func(other *route.Route) bool {
		return other.Namespace == r.namespace() && !route.IsReleased(other)
	})
	for _, peer := range v.Peers[r.id] {
		follows := !route.IsReleased(peer.Route) && (peer.Source == nil || peer.Source.OptedOut == "")
		if follows && (peer.Route == r.have && !r.passes || v.isGuardedAlike(r, peer)) {
			routes = append(routes, peer.Route)
		}
	}
	return routes
}

// isGuardedAlike reports whether another Gateway's Route is the team's, is in r's namespace, and is asked for on the same routers.
func (v *view) isGuardedAlike(r *row, peer Peer) bool {
	if r.generated || route.HostOf(peer.Route) != r.id || !v.isTeamsBeside(r, peer) {
		return false
	}
	if !v.routersKnown() || peer.GivenUp {
		return true
	}
	asksFor := func(given map[string]string) sets.Set[string] {
		asked := *peer.Route
		asked.Labels = labels.Merge(labels.Merge(given, kube.Pick(peer.Labels, route.IsOwnLabel)), r.rule.Labels)
		return v.Routers.Selecting(&asked)
	}
	ours, theirs := asksFor(v.Source.Labels), asksFor(kube.Pick(peer.Labels, v.copiesOn(peer.Route).Labels.Has))
	if peer.Source != nil {
		theirs = asksFor(peer.Source.Labels)
	}
	// Two Routes that meet on a router are alike even so, or one would be a way past the other's guards.
	meet := ours.Intersection(v.Routers.Selecting(peer.Route)).Len()+theirs.Intersection(v.Routers.Selecting(r.before())).Len() > 0
	return ours.Equal(theirs) || meet
}

// agree works out the agreement for r's host.
func (v *view) agree(r *row) agreement {
	routes := v.alike(r)
	getsTwin := r.isTwin || r.hasTwin && (r.have == nil || route.LimitingPath(route.SpecOf(r.have)) == "")
	a := agreement{several: len(routes) > 1 || getsTwin || len(routes) == 1 && r.before() == nil && r.replaces == nil}
	if len(routes) < 2 {
		return a
	}
	a.values, a.dropped, a.disputed, a.unsettled = guardSet{}, sets.New[string](), sets.New[string](), sets.New[string]()
	guarded, hashes, keys := make([]guardSet, len(routes)), make([]labels.Set, len(routes)), sets.New[string]()
	for i, member := range routes {
		added := v.additionsOn(member)
		guarded[i], hashes[i] = v.guardsAmong(added), sharedHashes(member)
		keys = keys.Union(sets.KeySet(guarded[i]))
		a.allowlistName = kube.Or(a.allowlistName, allowlistName(added.Annotations))
	}
	for key := range keys {
		var values, edited []string
		removed := false
		for i := range routes {
			value, has := guarded[i][key]
			if !has {
				// A key that a rule or the Gateway has taken over was not removed.
				_, stillThere := v.guardsOf(routes[i])[key]
				removed = removed || hashes[i].Has(key) && !stillThere
				continue
			}
			if values = append(values, value); hashes[i][key] != hashOfGuard(value) {
				edited = append(edited, value)
			}
		}
		if len(values) < len(routes) || !allSame(key, values) {
			a.unsettled.Insert(key)
		}
		switch {
		case len(edited) == 0 && removed:
			a.dropped.Insert(key)
		case len(edited) == 0 && allSame(key, values):
			a.values[key] = values[0]
		case len(edited) > 0 && allSame(key, edited):
			a.values[key] = edited[0]
		default:
			a.disputed.Insert(key)
		}
	}
	return a
}

func allSame(key string, values []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !route.SameGuard(key, value, values[0]) })
}

func sharedHashes(r *route.Route) labels.Set {
	hashes, _ := labels.ConvertSelectorToLabelsMap(r.Annotations[route.SharedGuardsAnnotation]) // a damaged one tells nothing
	return hashes
}

func hashOfGuard(value string) string { return hash(value)[:minHashDigits] }

// apply gives want the agreed guards, as additions. copies are want's.
func (a agreement) apply(r *row, want *route.Route, copies route.Copies) {
	if a.disputed.Len() > 0 {
		r.warn(route.ReasonKeyConflict, "give them the same value", "the Routes of host %q have different values for %s, which someone added", r.Name, some(a.disputed))
	}
	have := route.AdditionsOn(want, copies)
	name := allowlistName(have.Annotations)
	for key := range a.dropped {
		switch _, added := have.Labels[key]; {
		case key == route.PathKey:
			setPath(r, want, "")
		case key == route.AllowlistAnnotation && name != "":
			delete(want.Annotations, route.AllowlistAnnotation)
			delete(want.Annotations, route.WhitelistAnnotation)
		case added:
			delete(want.Labels, key)
		}
	}
	for key, value := range a.values {
		switch {
		case key == route.PathKey:
			setPath(r, want, value)
		case key != route.AllowlistAnnotation:
			want.Labels[key] = value
			disown(want, route.CopiedLabelsAnnotation, key)
		case name == "":
			// The Route's present list is ours, and must not stay under the name that routers prefer.
			delete(want.Annotations, route.AllowlistAnnotation)
			want.Annotations[a.allowlistName] = value
			disown(want, route.CopiedAnnotationsAnnotation, a.allowlistName)
		case !route.SameGuard(key, have.Annotations[name], value):
			want.Annotations[name] = value
		}
	}
}

func setPath(r *row, want *route.Route, path string) {
	spec, e := route.SpecOf(want), route.EditSpec(want.Spec)
	switch {
	case route.LimitingPath(spec) == path:
	case path == "":
		e.Remove("path")
	case isPassthrough(spec):
		r.warn(route.ReasonSideDoor, "remove the host's TLS server, or limit the path in Istio",
			"someone limited another Route of host %q to one path, which the passthrough Route %s cannot be", r.Name, want.Key())
	default:
		e.SetString(path, "path")
	}
	want.Spec = e.JSON()
}

// record sets want's route.SharedGuardsAnnotation. A Route that someone has edited goes on showing the edit until the
// others have followed, so that it is not lost if one of those writes fails.
func (a agreement) record(v *view, r *row, want *route.Route) {
	delete(want.Annotations, route.SharedGuardsAnnotation)
	if !a.several {
		return
	}
	guarded, hashes := v.guardsAmong(v.additionsOn(want)), labels.Set{}
	for key, value := range guarded {
		hashes[key] = hashOfGuard(value)
	}
	if !r.isNew() {
		had, recorded := v.guardsAmong(v.additionsOn(r.have)), sharedHashes(r.have)
		for key := range a.unsettled.Difference(a.disputed) {
			_, present := had[key]
			if _, stays := guarded[key]; present != stays || had[key] != guarded[key] {
				continue // it follows another Route's edit
			}
			if delete(hashes, key); recorded.Has(key) {
				hashes[key] = recorded[key]
			}
		}
	}
	if len(hashes) > 0 {
		want.Annotations[route.SharedGuardsAnnotation] = hashes.String()
	}
}
