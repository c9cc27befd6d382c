package scope

import (
	"reflect"
	"time"

	"golang.org/x/exp/maps"
	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
)

// Place is all that a Set says of one namespace.
type Place struct {
	State    State
	Settings planner.Mesh
	// Roll is the member roll that lists the namespace, and so could prove that it has left. It may be nil.
	Roll *kube.Key
}

func (s *Set) place(namespace string) Place {
	if s.finds() && len(s.governing(namespace)) == 0 {
		return Place{State: s.state(namespace)} // no mesh's settings apply
	}
	return Place{s.state(namespace), s.settings(namespace), s.roll(namespace)}
}

func (p Place) equal(other Place) bool {
	// A compiled policy has its own test of equality.
	samePolicy := p.Settings.Policy.Equal(other.Settings.Policy)
	p.Settings.Policy = other.Settings.Policy
	return samePolicy && reflect.DeepEqual(p, other)
}

type follower struct {
	view    *Set
	changed func(before map[string]Place)
}

// Follow has changed called after each update, with the former Place of each namespace that has another now.
// metav1.NamespaceAll stands for those that the Set has not heard of. Nothing updates the Set until changed returns.
func (s *Set) Follow(changed func(before map[string]Place)) {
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
	s.updating.Lock()
	defer s.updating.Unlock()
	listed := sets.New(namespaces...)
	s.update(listed.SymmetricDifference(s.listed), func() { s.listed = listed })
}

// SetSelectors replaces Scope.NamespaceSelectors. Namespaces are watched only if the Set started with some.
func (s *Set) SetSelectors(selectors []labels.Selector) {
	s.updating.Lock()
	defer s.updating.Unlock()
	s.update(sets.New(metav1.NamespaceAll), func() { s.selectors = selectors })
}

// put adds, replaces or removes objects in one update. It drops the locks that have run out by now, and returns when
// the next one will, or the zero time.
func (s *Set) put(read available, objects []*object, now time.Time) (next time.Time) {
	s.updating.Lock()
	defer s.updating.Unlock()
	objects = kube.Filter(objects, func(o *object) bool { return !o.kind.ignores(o.Name) })
	s.update(s.touchedBy(read, objects, now), func() {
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
		s.indexMeshes()
	})
	s.synced.Store(true)
	return next
}

// update calls change, which is about the touched namespaces, and tells the followers what came of it. Call it under
// s.updating. Nothing else writes to the index, so it reads without s.mu.
func (s *Set) update(touched sets.Set[string], change func()) {
	before := make([]map[string]Place, len(s.followers))
	for i := 0; i < len(before) && s.HasSynced(); i++ {
		before[i] = map[string]Place{}
		for namespace := range s.dependents(touched) {
			before[i][namespace] = s.followers[i].view.place(namespace)
		}
	}
	s.mu.Lock()
	change()
	s.allTrusted.Store(nil)
	s.mu.Unlock()
	for i, f := range s.followers {
		maps.DeleteFunc(before[i], func(namespace string, was Place) bool { return was.equal(f.view.place(namespace)) })
		s.version += len(before[i])
		f.changed(before[i])
	}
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
		case !o.kind.namespaced, o.kind == ControlPlanes && (!s.sawControlPlane || !o.deleted && o.mesh.clusterWide):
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

// dependents returns touched, and every other namespace whose Place can depend on those or on the objects in them.
// So a change to one multi-tenant mesh costs nothing for the namespaces of the others.
func (s *Set) dependents(touched sets.Set[string]) sets.Set[string] {
	affected := touched.Clone()
	addMeshIn := func(namespace string) {
		affected.Insert(namespace).Insert(s.rolls[namespace].members.UnsortedList()...).Insert(s.labelled.List(namespace)...)
		selects := slices.ContainsFunc(s.selecting, func(m *Mesh) bool { return m.Namespace == namespace })
		if selects || !s.finds() && s.config.Scope.trusts(namespace) {
			affected.Insert(metav1.NamespaceAll)
		}
	}
	for namespace := range touched {
		addMeshIn(namespace)
	}
	for _, m := range s.meshes {
		if affected.HasAny(m.inForce.gatewayNamespaces...) {
			addMeshIn(m.Namespace)
		}
	}
	if affected.Has(metav1.NamespaceAll) {
		return affected.Union(s.known())
	}
	return affected
}

// known returns every namespace that the Set has heard of.
func (s *Set) known() sets.Set[string] {
	known := sets.KeySet(s.namespaces).Union(s.listed).Union(sets.KeySet(s.smcps))
	for _, r := range s.rolls {
		known.Insert(r.members.UnsortedList()...)
	}
	return known
}

func (s *Set) store(o *object) {
	switch o.kind {
	case ControlPlanes, Istios:
		s.replaceMesh(o.Namespace, o.Name, o.mesh)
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

// replaceMesh stores a copy of parsed, or removes the control plane if that is nil. The last valid settings stay in
// force if the new ones are invalid.
func (s *Set) replaceMesh(namespace, name string, parsed *Mesh) {
	var lastValid settings
	if i := slices.IndexFunc(s.meshes, func(m *Mesh) bool { return m.Object.Name == name && m.Object.Namespace == namespace }); i >= 0 {
		lastValid = s.meshes[i].inForce
		s.meshes = slices.Delete(s.meshes, i, i+1)
	}
	if parsed == nil {
		return
	}
	m := *parsed
	if m.inForce, m.Invalid = s.config.settingsFor(parsed); m.Invalid != nil {
		m.inForce = lastValid
	}
	s.meshes, s.sawControlPlane = insertByAge(s.meshes, &m), true
}

// indexMeshes works out what depends on more than a control plane's own object.
func (s *Set) indexMeshes() {
	s.smcps, s.selecting = make(map[string]*Mesh, len(s.meshes)), nil
	for _, m := range s.meshes {
		if m.reach = s.reachOf(m); m.reach.selectors != nil {
			s.selecting = append(s.selecting, m)
		}
		if !m.isIstio() && s.smcps[m.Namespace] == nil {
			s.smcps[m.Namespace] = m
		}
	}
}

// reachOf prefers a multi-tenant mesh's roll, and an Istio's revisions, which have its profiles merged in.
func (s *Set) reachOf(m *Mesh) reach {
	if m.needsRoll() {
		return reach{s.rolls[m.Namespace].selectors, m.own.ownPodsOnly}
	}
	owned := kube.Filter(maps.Values(s.revisions), func(r revision) bool { return m.isIstio() && r.istio == m.Name })
	if len(owned) == 0 {
		return m.own
	}
	merged := reach{ownPodsOnly: true}
	for _, r := range owned {
		merged = reach{append(merged.selectors, r.selectors...), merged.ownPodsOnly && r.ownPodsOnly}
	}
	return merged
}
