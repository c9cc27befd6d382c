package scope

import (
	"reflect"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/planner"
)

// Place is all that a Set says of one namespace.
type Place struct {
	State    State
	Settings planner.Mesh
	// Roll is the member roll that lists the namespace, and so could prove that it has left. It may be nil.
	Roll *types.NamespacedName
	// backends has the state of each trusted namespace.
	backends map[string]State
}

func (s *Set) place(namespace string) Place {
	if s.finds() && len(s.governing(namespace)) == 0 {
		return Place{State: s.state(namespace)} // no mesh's settings apply
	}
	p := Place{State: s.state(namespace), Settings: s.settings(namespace), Roll: s.roll(namespace), backends: map[string]State{}}
	for trusted := range p.Settings.Trusted {
		p.backends[trusted] = s.state(trusted)
	}
	return p
}

func (p Place) equal(other Place) bool {
	// A compiled policy has its own test of equality.
	samePolicy := p.Settings.Policy.Equal(other.Settings.Policy)
	p.Settings.Policy = other.Settings.Policy
	return samePolicy && reflect.DeepEqual(p, other)
}

// Change is a namespace's Place before and after an update.
type Change struct{ Before, After Place }

type follower struct {
	view    *Set
	changed func(map[string]Change)
}

// Follow has changed called after each update, with the namespaces whose Place differs. metav1.NamespaceAll stands for
// those that the Set has not heard of. Nothing else updates the Set until changed returns.
func (s *Set) Follow(changed func(map[string]Change)) {
	s.updating.Lock()
	defer s.updating.Unlock()
	s.followers = append(s.followers, follower{s, changed})
}

// Version changes whenever some namespace's Place does. It waits until the followers have heard of that.
func (s *Set) Version() int {
	s.updating.Lock()
	defer s.updating.Unlock()
	return s.version
}

// SetNamespaces replaces Scope.Namespaces, as when a member roll changes.
func (s *Set) SetNamespaces(namespaces []string) {
	listed := sets.New(namespaces...)
	s.update(func() sets.Set[string] { return listed.SymmetricDifference(s.listed) }, func() { s.listed = listed })
}

// SetSelectors replaces Scope.NamespaceSelectors. Namespaces are watched only if the Set started with some.
func (s *Set) SetSelectors(selectors []labels.Selector) {
	s.update(func() sets.Set[string] { return sets.New(metav1.NamespaceAll) }, func() { s.selectors = selectors })
}

// update calls change, and tells the followers what came of it. touched returns the namespaces that change is about.
func (s *Set) update(touched func() sets.Set[string], change func()) {
	s.updating.Lock()
	defer s.updating.Unlock()
	var followers []follower
	var affected []string
	if s.HasSynced() && len(s.followers) > 0 {
		followers, affected = s.followers, s.dependents(touched())
	}
	// Only this function writes to the index, so it reads without mu.
	changes := make([]map[string]Change, len(followers))
	for i, f := range followers {
		changes[i] = map[string]Change{}
		for _, namespace := range affected {
			changes[i][namespace] = Change{Before: f.view.place(namespace)}
		}
	}
	s.mu.Lock()
	change()
	s.allTrusted.Store(nil)
	s.mu.Unlock()
	for i, f := range followers {
		for namespace, c := range changes[i] {
			c.After = f.view.place(namespace)
			if changes[i][namespace] = c; c.Before.equal(c.After) {
				delete(changes[i], namespace)
			}
		}
		s.version += len(changes[i])
		f.changed(changes[i])
	}
}

// dependents returns touched, and every other namespace whose Place can depend on those or on the objects in them.
// So a change to one multi-tenant mesh costs nothing for the namespaces of the others.
func (s *Set) dependents(touched sets.Set[string]) []string {
	affected := touched.Clone()
	addMeshIn := func(namespace string) {
		affected.Insert(namespace).Insert(s.rolls[namespace].members.UnsortedList()...).Insert(s.labelled.Get(namespace).UnsortedList()...)
		everywhere := !s.finds() && s.config.Scope.trusts(namespace)
		for _, m := range s.selecting {
			everywhere = everywhere || m.Namespace == namespace
		}
		if everywhere {
			affected.Insert(metav1.NamespaceAll)
		}
	}
	for namespace := range touched {
		addMeshIn(namespace)
	}
	for _, m := range s.meshes {
		if affected.HasAny(m.gatewayNamespaces()...) {
			addMeshIn(m.Namespace)
		}
	}
	if affected.Has(metav1.NamespaceAll) {
		affected = affected.Union(s.known())
	}
	return affected.UnsortedList()
}

// known returns every namespace that the Set has heard of.
func (s *Set) known() sets.Set[string] {
	known := sets.KeySet(s.namespaces).Union(s.listed).Union(sets.KeySet(s.smcps))
	for _, r := range s.rolls {
		known.Insert(r.members.UnsortedList()...)
	}
	return known
}

// put adds, replaces or removes objects in one update. It drops the locks that have run out by now, and returns when
// the next one will, or the zero time.
func (s *Set) put(read available, objects []*object, now time.Time) (next time.Time) {
	s.update(func() sets.Set[string] { return s.touchedBy(read, objects, now) }, func() {
		s.available = read
		for _, o := range objects {
			s.store(o)
		}
		for namespace, expires := range s.locks {
			if !now.Before(expires) {
				delete(s.locks, namespace)
			} else if next.IsZero() || expires.Before(next) {
				next = expires
			}
		}
		s.rankMeshes()
	})
	s.synced.Store(true)
	return next
}

// touchedBy returns the namespaces that the new versions of objects name. dependents adds those of the old versions.
func (s *Set) touchedBy(read available, objects []*object, now time.Time) sets.Set[string] {
	touched, relabelled := sets.New[string](), 0
	for _, o := range objects {
		switch {
		case o.kind == namespaces:
			if touched.Insert(o.Name); o.Labels[memberOfLabel] != s.memberOf(o.Name) {
				relabelled++
			}
		case !o.kind.namespaced, o.kind == ControlPlanes && (!s.sawControlPlane || !o.deleted && o.controlPlane.clusterWide):
			touched.Insert(metav1.NamespaceAll, o.Namespace)
		default:
			touched.Insert(o.Namespace).Insert(o.roll.members.UnsortedList()...)
		}
	}
	for namespace, expires := range s.locks {
		if !now.Before(expires) {
			touched.Insert(namespace)
		}
	}
	// The first label, or the loss of the last, decides whether any roll counts without labels.
	if read != s.available || relabelled > 0 && relabelled >= s.labelled.Len() {
		touched.Insert(metav1.NamespaceAll)
	}
	return touched
}

func (s *Set) store(o *object) {
	switch o.kind {
	case ControlPlanes, Istios:
		s.storeMesh(o)
	case revisions:
		setOrDelete(s.revisions, o.Name, o.revision, o.deleted)
	case rolls:
		setOrDelete(s.rolls, o.Namespace, o.roll, o.deleted)
	case locks:
		setOrDelete(s.locks, o.Namespace, o.expires, o.deleted)
	case namespaces:
		s.labelled.Delete(s.memberOf(o.Name), o.Name)
		if setOrDelete(s.namespaces, o.Name, o.Labels, o.deleted); s.memberOf(o.Name) != "" {
			s.labelled.Insert(s.memberOf(o.Name), o.Name)
		}
	}
}

func setOrDelete[V any](m map[string]V, key string, value V, deleted bool) {
	if m[key] = value; deleted {
		delete(m, key)
	}
}

// storeMesh leaves the last valid settings in force if a control plane's new ones are invalid.
func (s *Set) storeMesh(o *object) {
	var lastValid *inForce
	for i, m := range s.meshes {
		if m.Object.Name == o.Name && m.Object.Namespace == o.Namespace {
			lastValid, s.meshes = m.inForce, append(s.meshes[:i], s.meshes[i+1:]...)
			break
		}
	}
	if o.deleted {
		return
	}
	m := newMesh(s.config, o.controlPlane)
	if m.Invalid != nil {
		m.inForce = lastValid
	}
	i := sort.Search(len(s.meshes), func(i int) bool { return m.olderThan(s.meshes[i].ControlPlane) })
	s.meshes = append(s.meshes[:i], append([]*Mesh{m}, s.meshes[i:]...)...)
	s.sawControlPlane = true
}

// rankMeshes works out what depends on more than a control plane's own object.
func (s *Set) rankMeshes() {
	s.smcps, s.selecting = make(map[string]*Mesh, len(s.meshes)), nil
	for i, m := range s.meshes {
		if m.rank, m.reach = i, s.reachOf(m.ControlPlane); m.reach.selectors != nil {
			s.selecting = append(s.selecting, m)
		}
		if !m.isIstio() && s.smcps[m.Namespace] == nil {
			s.smcps[m.Namespace] = m
		}
	}
}

// reachOf prefers an Istio's revisions, which have its profiles merged in, and a multi-tenant mesh's roll.
func (s *Set) reachOf(cp *ControlPlane) reach {
	if r := s.rolls[cp.Namespace]; !cp.isIstio() && !cp.clusterWide {
		return reach{selectors: r.selectors, assumed: r.assumed, ownPodsOnly: cp.own.ownPodsOnly}
	}
	merged, found := reach{ownPodsOnly: true}, false
	for _, r := range s.revisions {
		if cp.isIstio() && r.istio == cp.Name {
			merged.selectors, merged.ownPodsOnly, found = append(merged.selectors, r.selectors...), merged.ownPodsOnly && r.ownPodsOnly, true
		}
	}
	if !found {
		return cp.own
	}
	return merged
}
