// Package store remembers what others have added to Routes, so that a host keeps
// it when its Route is made again, even after a restart.
//
// Reads and changes go to a copy in the process (store.go). The leader saves that copy in the background (save.go), and
// takes in what others write (observe.go). It is saved in ConfigMaps in the controller's own namespace, where no tenant
// writes (format.go). A private key is never saved.
//
// Invariants:
//
//  1. No two namespaces of Gateways share a ConfigMap, so one tenant cannot crowd out another.
//  2. The entry of a Route that exists is never dropped. If it cannot be saved, Failure says why.
//  3. A ConfigMap that cannot be read is never written.
//  4. An entry leaves a ConfigMap of format 1 only once it has been saved in format 2.
package store

import (
	"bytes"
	"reflect"
	"sort"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/exp/maps"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

type key = types.NamespacedName

// Retention is how long a memory outlives its Route.
const Retention = 30 * 24 * time.Hour

// Config sets up a Store.
type Config struct {
	// Client has the ConfigMaps of the controller's namespace.
	Client typedcorev1.ConfigMapInterface
	// Generator marks the Routes of the controller that uses the Store. It reads the other controllers' memories too.
	Generator string
	// Route returns a Route from the controller's cache, or nil. Gateways lists the Gateways there.
	Route    func(name key) *route.Route
	Gateways func() []key
	// Changed is told of the Gateways for which the Store has other answers now, unless Update was the cause.
	Changed func(gateways ...key)
	Clock   clock.PassiveClock
	Log     logr.Logger
}

// Store holds the memories. It is safe for concurrent use, and calls only Config.Route under its lock.
type Store struct {
	config Config

	mu sync.Mutex
	// shards has the name of each ConfigMap as its key.
	shards    map[string]*shard
	byHost    kube.MultiMap[string, *entry]
	byGateway kube.MultiMap[key, *entry]
	// queue holds the names of the shards to save. It is nil between terms.
	queue workqueue.RateLimitingInterface
	// refused is the API server's answer for as long as the controller may not list ConfigMaps.
	refused error
	// changed and allChanged say what locked has to tell Config.Changed.
	changed    sets.Set[key]
	allChanged bool
}

// New returns an empty Store.
func New(config Config) *Store {
	return &Store{config: config, shards: map[string]*shard{}, changed: sets.New[key]()}
}

// shard is what one ConfigMap holds, or will once it is saved.
type shard struct {
	name    string
	entries map[entryID]*entry
	// unsaved has the number of the last change to each entry that differs from the ConfigMap's. changes counts them all.
	unsaved map[entryID]int
	changes int
	// uid is the ConfigMap's, if it exists. version is the last that was seen, and outlasts a deletion.
	uid     types.UID
	version string
	// damage says why the ConfigMap cannot be read. failure says why the changes up to number failedAt were not saved.
	damage   error
	failure  string
	failedAt int
}

// entryID tells entries apart. A Route that is made again has the name that it had.
type entryID struct {
	pair
	route, host string
}

// entry is not modified once it is in a shard.
type entry struct {
	route.Memory
	generator string
	in        *shard
}

func (e *entry) id() entryID {
	return entryID{pair: pair{Routes: e.Route.Namespace, Gateways: e.Gateway.Namespace}, route: e.Route.Name, host: e.Host}
}

func idOf(r *route.Route) entryID {
	return entryID{pair: pair{Routes: r.Namespace, Gateways: r.Labels[route.GatewayNamespaceLabel]}, route: r.Name, host: route.HostOf(r)}
}

func (id entryID) shardName() string { return id.nameFor(id.host) }

func (e *entry) isGone() bool { return !e.Gone.IsZero() }

// savesAs reports whether a ConfigMap would have the same text for both entries.
func (e *entry) savesAs(other *entry) bool {
	return other != nil && (reflect.DeepEqual(e.Memory, other.Memory) || bytes.Equal(e.encode(), other.encode()))
}

// Memories returns what is remembered of the Routes for a host, latest first.
func (s *Store) Memories(host string) []route.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memories(s.byHost.List(host), "")
}

// OfGateway returns what is remembered of a Gateway's Routes, whether or not they have gone, latest first.
func (s *Store) OfGateway(generator string, gateway key) []route.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memories(s.byGateway.List(gateway), generator)
}

// All returns every memory, latest first.
func (s *Store) All() []route.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []*entry
	for _, sh := range s.shards {
		entries = append(entries, maps.Values(sh.entries)...)
	}
	return s.memories(entries, "")
}

// memories leaves out what has expired, and what other generators made if one is given.
func (s *Store) memories(entries []*entry, generator string) (memories []route.Memory) {
	for _, e := range latestFirst(entries) {
		if !s.expired(e) && (generator == "" || e.generator == generator) {
			memories = append(memories, e.Memory)
		}
	}
	return memories
}

// latestFirst puts the Routes that exist ahead of those that have gone.
func latestFirst(entries []*entry) []*entry {
	sort.Slice(entries, func(i, j int) bool {
		a, b := entries[i], entries[j]
		if !a.Gone.Equal(b.Gone) {
			return !a.isGone() || b.isGone() && a.Gone.After(b.Gone)
		}
		return a.Route.String()+a.Host+a.Gateway.Namespace < b.Route.String()+b.Host+b.Gateway.Namespace
	})
	return entries
}

func (s *Store) expired(e *entry) bool { return e.isGone() && s.config.Clock.Since(e.Gone) > Retention }

// Damaged reports whether a ConfigMap that could hold a memory of the host cannot be read.
func (s *Store) Damaged(routeNamespace, gatewayNamespace, host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := pair{Routes: routeNamespace, Gateways: gatewayNamespace}
	return s.shards[p.nameFor(host)].isDamaged() || s.shards[p.format1Name()].isDamaged()
}

func (sh *shard) isDamaged() bool { return sh != nil && sh.damage != nil }

// Failure says why the additions to a Gateway's Routes cannot be saved. It returns "" if they can, or if there are none.
func (s *Store) Failure(gateway key) (cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.byGateway.Get(gateway) {
		if e.in.failure > cause && e.in.isUnsaved(e.id()) {
			cause = e.in.failure // the same one each time, if there are several
		}
	}
	return cause
}

// IsSaved reports whether the memory of r would outlive the process, or cannot be made to by waiting.
func (s *Store) IsSaved(r *route.Route) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := idOf(r)
	sh := s.shards[id.shardName()]
	return sh == nil || sh.isDamaged() || s.refused != nil || !sh.isUnsaved(id)
}

func (sh *shard) isUnsaved(id entryID) bool { return sh.unsaved[id] != 0 }

// Update takes in the memories of the Routes that a Gateway has or is about to get, and of those that it has just lost.
func (s *Store) Update(gateway key, current, lost []route.Memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range lost {
		if old, now := s.entriesFor(m); old == nil || !old.isGone() {
			s.update(old, now)
		}
	}
	wanted := sets.New[entryID]()
	for _, m := range current {
		old, now := s.entriesFor(m)
		s.update(old, now)
		wanted.Insert(now.id())
	}
	for _, e := range s.byGateway.List(gateway) {
		if !wanted.Has(e.id()) {
			s.noteIfGone(e)
		}
	}
}

// entriesFor returns the entry that there is for m, if any, and a new one that has m.
func (s *Store) entriesFor(m route.Memory) (old, now *entry) {
	m.Gone = time.Time{}
	now = &entry{Memory: m, generator: s.config.Generator}
	old, _ = kube.Find(s.byHost.List(m.Host), func(e *entry) bool { return e.id() == now.id() })
	return old, now
}

func (s *Store) update(old, now *entry) {
	if old != nil && !old.isGone() && !reflect.DeepEqual(old.Memory, now.Memory) {
		s.followEdit(old, now)
	}
	switch {
	case now.IsZero() && old != nil:
		s.forget(old)
	case now.IsZero():
	case now.savesAs(old):
		s.put(old.in, *now) // its key pair may differ
	default:
		s.change(s.shard(now.id().shardName()), *now)
	}
}

// followEdit makes the host's earlier Routes forget what someone has changed or dropped on the live one. It would
// otherwise return with the host's next Route.
func (s *Store) followEdit(old, now *entry) {
	for _, e := range s.byHost.List(old.Host) {
		if e == old || e.id().pair != old.id().pair || s.exists(e) {
			continue
		}
		next := *e
		next.Labels, next.Annotations = unedited(e.Labels, old.Labels, now.Labels), unedited(e.Annotations, old.Annotations, now.Annotations)
		next.KeptLabels = unedited(e.KeptLabels, old.KeptLabels, now.KeptLabels)
		next.KeptAnnotations = unedited(e.KeptAnnotations, old.KeptAnnotations, now.KeptAnnotations)
		next.Frozen = e.Frozen && (now.Frozen || !old.Frozen)
		if old.Path != "" && old.Path != now.Path {
			next.Path = ""
		}
		if len(old.HTTPHeaders) > 0 && len(now.HTTPHeaders) == 0 {
			next.HTTPHeaders = nil
		}
		lostTermination := old.Termination != "" && old.Termination != now.Termination
		if lostTermination {
			next.Termination, next.Insecure, next.DestinationCA = "", "", ""
		}
		if lostTermination || old.HasCertificate() && !now.HasCertificate() {
			next.HasKey, next.KeyPair, next.ExternalCertificate = false, nil, ""
		}
		if next.IsZero() {
			s.forget(e)
		} else if !next.savesAs(e) {
			s.change(e.in, next)
		}
	}
}

// unedited returns values less the keys that old has, and that now lacks or has with another value.
func unedited(values, old, now map[string]string) map[string]string {
	var edited []string
	for name, was := range old {
		if value, present := now[name]; present && value == was {
			continue
		}
		if edited = append(edited, name); route.IsAllowlist(name) {
			edited = append(edited, route.AllowlistAnnotation, route.WhitelistAnnotation)
		}
	}
	return kube.Omit(values, edited...)
}

// exists reports whether an entry's Route is there, and still serves that host for a Gateway in that namespace.
func (s *Store) exists(e *entry) bool {
	r := s.config.Route(e.Route)
	return r != nil && idOf(r) == e.id()
}

// noteIfGone starts the retention of an entry whose Route has gone.
func (s *Store) noteIfGone(e *entry) {
	if !e.isGone() && e.generator == s.config.Generator && !s.exists(e) {
		next := *e
		next.Gone = s.config.Clock.Now().UTC().Truncate(time.Second)
		s.change(e.in, next)
	}
}

// shard returns the shard with a name, which it makes if there is none.
func (s *Store) shard(name string) *shard {
	if s.shards[name] == nil {
		s.shards[name] = &shard{name: name, entries: map[entryID]*entry{}, unsaved: map[entryID]int{}}
	}
	return s.shards[name]
}

// put and remove change the process's copy alone.
func (s *Store) put(sh *shard, e entry) {
	if old := sh.entries[e.id()]; old != nil {
		s.remove(old)
	}
	e.in, sh.entries[e.id()] = sh, &e
	s.byHost.Insert(e.Host, &e)
	s.byGateway.Insert(e.Gateway, &e)
}

func (s *Store) remove(e *entry) {
	delete(e.in.entries, e.id())
	s.byHost.Delete(e.Host, e)
	s.byGateway.Delete(e.Gateway, e)
}

// change and forget are put and remove for what is to be saved.
func (s *Store) change(sh *shard, e entry) {
	s.put(sh, e)
	s.saveLater(sh, &e)
}

func (s *Store) forget(e *entry) {
	s.remove(e)
	s.saveLater(e.in, e)
}

func (s *Store) saveLater(sh *shard, e *entry) {
	sh.changes++
	sh.unsaved[e.id()] = sh.changes
	s.queueIfUnsaved(sh)
}

func (s *Store) queueIfUnsaved(sh *shard) {
	if s.queue != nil && len(sh.unsaved) > 0 {
		s.queue.Add(sh.name)
	}
}

// locked calls do under the lock, and then tells Config.Changed what it has noted.
func (s *Store) locked(do func()) {
	s.mu.Lock()
	do()
	gateways, all := s.changed.UnsortedList(), s.allChanged
	s.changed, s.allChanged = sets.New[key](), false
	s.mu.Unlock()
	if all {
		gateways = append(gateways, s.config.Gateways()...)
	}
	if len(gateways) > 0 {
		s.config.Changed(gateways...)
	}
}
