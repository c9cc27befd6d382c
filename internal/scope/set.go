// Package scope says which namespaces are served, which mesh each is in, and what that mesh trusts. istiod, `ior run`
// and the read-only commands all ask a Set:
//
//  1. Each control plane, member roll, revision, lock and Namespace is parsed once (object.go), whether it comes from
//     files (files.go) or from a cluster (cluster.go).
//  2. The Set indexes those objects, and works out which namespaces a change to one can bear on (update.go).
//  3. Every answer about a namespace is a pure function of those objects and the flags (set.go and members.go).
package scope

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// State says whether a namespace is served.
type State int

// The states.
const (
	// Outside namespaces are not the controller's.
	Outside State = iota
	// Joining ones are in scope, but a controller's caches may still lack their objects. A Set never returns it.
	Joining
	// Member namespaces are served.
	Member
	// Frozen ones were dropped from a member roll, but may not have left the mesh. Their Routes stay as they are.
	Frozen
)

// Config is what a process's flags and variables say.
type Config struct {
	Scope Scope
	// Policy, if it was given, takes the place of every control plane's.
	Policy PolicyFile
	// StandBy pauses a mesh whose own IOR is on. The read-only commands leave it unset, to show what happens afterwards.
	StandBy bool
	// REST leads to the cluster, for Read.
	REST *rest.Config
	// policyYields is set if Policy is only for the control planes that set none.
	policyYields bool
}

// Set is the meshes, as the controller of one kind of Gateway sees them. It is safe for concurrent use.
type Set struct {
	*index
	// dedicated is set for a kind of Gateway that shares no ingress gateway, and so needs no mesh.
	dedicated bool
}

// index is what the Sets of all kinds share.
type index struct {
	config Config
	synced atomic.Bool

	// updating is held from the start of a change until every follower has heard of it. It comes before mu.
	updating  sync.Mutex
	version   int
	followers []follower

	mu sync.RWMutex
	available
	// listed and selectors start as Scope.Namespaces and Scope.NamespaceSelectors.
	listed    sets.Set[string]
	selectors selectors
	// sawControlPlane stays set, so that removing an operator's CRDs cannot widen the scope to all namespaces.
	sawControlPlane bool

	// meshes has the oldest first. selecting is those of them that have selectors.
	meshes, selecting []*Mesh
	// smcps, rolls and locks are by namespace. A lock is the time at which it runs out.
	smcps      map[string]*Mesh
	rolls      map[string]roll
	locks      map[string]time.Time
	revisions  map[string]revision
	namespaces map[string]labels.Set
	// labelled has the namespaces for each value of memberOfLabel.
	labelled kube.MultiMap[string, string]
	// allTrusted saves the result of trustedByAny until the next change.
	allTrusted atomic.Pointer[sets.Set[string]]
}

// available says what could be read. It is the zero value for files.
type available struct {
	// live is set if the objects are from a cluster, and installed if that has an API of control planes.
	live, installed bool
	// allNamespaces is set if the Namespaces were listed, so that one which is missing does not exist.
	allNamespaces bool
}

// New returns the Set for Istio's Gateways. It knows only the flags until it is given objects, as by Watch.
func New(config Config) *Set {
	s := &Set{index: &index{
		config: config, listed: sets.New(config.Scope.Namespaces...), selectors: config.Scope.NamespaceSelectors,
		rolls: map[string]roll{}, locks: map[string]time.Time{}, revisions: map[string]revision{}, namespaces: map[string]labels.Set{},
	}}
	s.synced.Store(len(config.Scope.Kinds) == 0 && len(s.selectors) == 0)
	return s
}

// For returns the same meshes as another kind of Gateway sees them.
func (s *Set) For(kind route.Kind) *Set { return &Set{s.index, kind.Dedicated} }

// HasSynced reports whether the Set has been given the objects that it needs.
func (s *Set) HasSynced() bool { return s.synced.Load() }

// locked returns answer(namespace). It is how each exported method reads the index.
func locked[T any](s *Set, answer func(string) T, namespace string) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return answer(namespace)
}

// Finds reports whether control planes decide what is served. Otherwise all that is in scope counts as one mesh.
func (s *Set) Finds() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.finds()
}

func (s *Set) finds() bool { return s.config.Scope.FindsMeshes && (s.installed || s.sawControlPlane) }

// InScope reports whether the flags include a namespace, whichever mesh it is in.
func (s *Set) InScope(namespace string) bool { return locked(s, s.inScope, namespace) }

func (s *Set) inScope(namespace string) bool {
	return s.isListed(namespace) && (len(s.selectors) == 0 || s.selects(s.selectors, namespace))
}

func (s *Set) isListed(namespace string) bool { return s.listed.HasAny(namespace, metav1.NamespaceAll) }

// State returns Member, Frozen or Outside.
func (s *Set) State(namespace string) State { return locked(s, s.state, namespace) }

func (s *Set) state(namespace string) State {
	switch {
	case !s.inScope(namespace):
		return Outside
	case !s.finds() || s.dedicated || len(s.meshesOf(namespace)) > 0:
		return Member
	case s.smcps[s.memberOf(namespace)] != nil:
		return Frozen // the operator takes a member off the configured ones at any error
	}
	return Outside
}

// Settings returns those for the Gateways in a namespace, whatever its state. Do not modify them.
func (s *Set) Settings(namespace string) planner.Mesh { return locked(s, s.settings, namespace) }

func (s *Set) settings(namespace string) planner.Mesh {
	meshes, flags := s.governing(namespace), s.config.Scope
	settings := planner.Mesh{Policy: s.config.Policy.Policy, OwnPodsOnly: flags.OwnPodsOnly || len(meshes) > 0}
	for _, m := range meshes {
		settings.OwnPodsOnly = settings.OwnPodsOnly && m.reach.ownPodsOnly
		settings.Paused = kube.Or(settings.Paused, s.standingBy(m))
	}
	if !s.finds() {
		settings.Trusted, settings.Revision = flags.Trusted, flags.Revision
		return settings
	}
	if len(meshes) > 0 {
		// A namespace is in two meshes while it moves from one to the other, and follows the older one's policy.
		if settings.Policy = meshes[0].inForce.Policy; !meshes[0].inForce.valid {
			settings.Paused = meshes[0].String() + " has no valid policy"
		}
	}
	switch {
	case s.dedicated:
		// Such a Gateway's Routes are in its own namespace, and its class says which istiod has it.
		return settings
	case len(meshes) == 0:
		settings.Trusted = s.trustedByAny()
	case len(meshes) == 1 && meshes[0].Object.Kind == ControlPlanes.Name && !meshes[0].assumed:
		// An Istio's revisions and tags come and go, so only a ServiceMeshControlPlane has one name to go by.
		settings.Revision = &meshes[0].Object.Name
	}
	for _, m := range meshes {
		// Of two meshes, only the one that lets Gateways select other namespaces' Pods has gateways to share.
		if settings.OwnPodsOnly || !m.reach.ownPodsOnly {
			settings.Trusted = settings.Trusted.Union(sets.New(s.trustedBy(m)...))
		}
	}
	return settings
}

// governing returns the meshes whose settings bear on a namespace, oldest first. With a scope flag, those are its own
// ServiceMeshControlPlane, or else the control planes of the gateways that its Routes may lead to.
func (s *Set) governing(namespace string) []*Mesh {
	if s.finds() {
		meshes := s.meshesOf(namespace)
		if m := s.smcps[s.memberOf(namespace)]; len(meshes) == 0 && m != nil {
			return []*Mesh{m}
		}
		return meshes
	}
	if m := s.claimant(namespace); m != nil {
		return []*Mesh{m}
	}
	return kube.Filter(s.meshes, func(m *Mesh) bool {
		return s.config.Scope.trusts(m.Namespace) || m.vouchedFor && slices.Contains(s.meshesOf(namespace), m)
	})
}

// ControlPlaneNamespace returns that of the istiod which serves a namespace, or "" if it is not known.
func (s *Set) ControlPlaneNamespace(namespace string) string {
	if meshes := locked(s, s.governing, namespace); len(meshes) > 0 {
		return meshes[0].Namespace
	}
	return ""
}

// roll returns the member roll that lists a namespace, and so could prove that it has left, or nil.
func (s *Set) roll(namespace string) *kube.Key {
	if s.listed.Has(namespace) {
		return s.config.Scope.MemberRoll
	}
	if m := s.claimant(namespace); m != nil && s.finds() && !s.dedicated {
		return &kube.Key{Namespace: m.Namespace, Name: rollName}
	}
	return nil
}

// Keeps reports whether a namespace keeps its Routes even if roll omits it.
func (s *Set) Keeps(namespace string, roll kube.Key) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.config.Scope.MemberRoll != nil {
		return s.isListed(namespace)
	}
	m := s.smcps[roll.Namespace]
	if m == nil || m.deleting || !s.writesFor(m) {
		return true
	}
	return slices.Contains(s.meshesOf(namespace), m) || len(s.istiosOf(namespace)) > 0
}

// ownIOR says why the IOR in a mesh's istiod counts as on, or returns "".
func (s *Set) ownIOR(m *Mesh) string {
	switch _, locked := s.locks[m.Namespace]; {
	case m.RunsIOR:
		return "its own IOR is on"
	case locked && !m.isIstio():
		return "its own IOR still holds the lock " + locks.only
	}
	return ""
}

// standingBy says why this process leaves a mesh to its own IOR, or returns "".
func (s *Set) standingBy(m *Mesh) string {
	if why := s.ownIOR(m); s.config.StandBy && why != "" {
		return "standing by for " + m.String() + ", as " + why
	}
	return ""
}

func (s *Set) writesFor(m *Mesh) bool { return m.inForce.valid && s.standingBy(m) == "" }
