// Package store remembers what others have added to Routes, so that a host keeps
// it when its Route is made again, even after a restart.
//
// Memories are kept in ConfigMaps in the controller's own namespace, where no tenant
// writes. There is one for each pair of a namespace of Routes and a namespace of
// Gateways, so that one tenant's churn evicts no other's. Reads and changes go to a copy
// in the process, and Run saves that in the background. A private key stays in that copy.
package store

import (
	"reflect"
	"sort"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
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
	Client dynamic.Interface
	// Namespace holds the ConfigMaps. Without it, nothing is saved.
	Namespace string
	// Generator marks the Routes of the controller that uses the Store. It reads the other controllers' memories too.
	Generator string
	// Exists reports whether a Route is in the controller's cache.
	Exists func(name key) bool
	// Gateways lists those in the controller's cache.
	Gateways func() []key
	Clock    clock.WithTicker
	Log      logr.Logger
}

// Store holds the memories. It is safe for concurrent use, and calls only Config.Exists under its lock.
type Store struct {
	config Config

	mu        sync.Mutex
	shards    map[shardID]*shard
	byHost    kube.MultiMap[string, *entry]
	byGateway kube.MultiMap[key, *entry]
	// queue holds the shards to save. It is nil between terms.
	queue workqueue.RateLimitingInterface
	// forbidden is set while the controller lacks the right to save.
	forbidden bool
	// deleted holds the ConfigMaps that we have deleted, until the watch has shown that.
	deleted sets.Set[types.UID]
}

// New returns an empty Store.
func New(config Config) *Store {
	return &Store{config: config, shards: map[shardID]*shard{}, deleted: sets.New[types.UID]()}
}

// shardID names the namespaces whose memories share a ConfigMap.
type shardID struct{ routes, gateways string }

// entryID tells a shard's entries apart. A Route that is made again has the name that it had.
type entryID struct{ name, host string }

type entry struct {
	route.Memory
	generator string
	// gone is when the Route was found to have gone. It is zero while it exists.
	gone time.Time
}

func (e *entry) id() entryID { return entryID{name: e.Route.Name, host: e.Host} }

func (e *entry) shard() shardID {
	return shardID{routes: e.Route.Namespace, gateways: e.Gateway.Namespace}
}

type shard struct {
	entries map[entryID]*entry
	// unsaved numbers, by the last change to each, the entries that differ from the ConfigMap's.
	unsaved map[entryID]int
	changes int
	// uid and version are the ConfigMap's, if there is one.
	uid     types.UID
	version string
	// unreadable is set if the ConfigMap is damaged or of a later format. It is then left as it is.
	unreadable bool
}

// Memories returns what is remembered of the Routes for a host, latest first.
func (s *Store) Memories(host string) []route.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	var memories []route.Memory
	for _, e := range latestFirst(s.byHost.Get(host).UnsortedList()) {
		if !s.expired(e) {
			memories = append(memories, e.Memory)
		}
	}
	return memories
}

// Current returns the memories that Update was last given for a Gateway of one generator, as far as they hold anything.
func (s *Store) Current(generator string, gateway key) []route.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	var memories []route.Memory
	for _, e := range latestFirst(s.byGateway.Get(gateway).UnsortedList()) {
		if e.gone.IsZero() && e.generator == generator {
			memories = append(memories, e.Memory)
		}
	}
	return memories
}

func latestFirst(entries []*entry) []*entry {
	sort.Slice(entries, func(i, j int) bool {
		a, b := entries[i], entries[j]
		if !a.gone.Equal(b.gone) {
			return a.gone.IsZero() || !b.gone.IsZero() && a.gone.After(b.gone)
		}
		return a.Route.String()+a.Host < b.Route.String()+b.Host
	})
	return entries
}

func (s *Store) expired(e *entry) bool {
	return !e.gone.IsZero() && s.config.Clock.Since(e.gone) > Retention
}

// Update takes in the memories of the Routes that a Gateway has or is about to get, and of those that it has just lost.
func (s *Store) Update(gateway key, current, lost []route.Memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range lost {
		now := &entry{Memory: m, generator: s.config.Generator}
		if old := s.shards[now.shard()].get(now.id()); old == nil || old.gone.IsZero() {
			s.update(now)
		}
	}
	wanted := sets.New[key]()
	for _, m := range current {
		s.update(&entry{Memory: m, generator: s.config.Generator})
		wanted.Insert(m.Route)
	}
	for _, e := range s.byGateway.Get(gateway).UnsortedList() {
		if !wanted.Has(e.Route) {
			s.checkExists(e)
		}
	}
}

func (s *Store) update(now *entry) {
	old := s.shards[now.shard()].get(now.id())
	switch {
	case old == nil && now.IsZero():
		return
	case old != nil && old.gone.IsZero() && reflect.DeepEqual(old.Memory, now.Memory):
		return
	case old != nil && old.gone.IsZero():
		s.followEdit(old, now)
	}
	switch {
	case now.IsZero():
		s.change(now.shard(), now.id(), nil)
	case old != nil && old.gone.IsZero() && reflect.DeepEqual(storedOf(old), storedOf(now)):
		s.put(now.shard(), now.id(), now) // only the key pair differs
	default:
		s.change(now.shard(), now.id(), now)
	}
}

// followEdit makes the host's earlier Routes forget what someone has changed or
// dropped on the live one. It would otherwise return with the next.
func (s *Store) followEdit(old, now *entry) {
	edited := editedKeys(old.Additions, now.Additions)
	lostCertificate := old.HasCertificate() && !now.HasCertificate()
	for _, e := range s.byHost.Get(old.Host).UnsortedList() {
		// An edit reaches from a shared namespace into the tenant's own, from where the Route may have moved, but never back.
		reached := e.Route.Namespace == old.Route.Namespace || e.Route.Namespace == old.Gateway.Namespace && e.Gateway.Namespace == e.Route.Namespace
		if !reached || e.id() == old.id() && e.shard() == old.shard() || s.config.Exists(e.Route) {
			continue
		}
		next := *e
		if e.Gateway.Namespace != old.Gateway.Namespace {
			next.Additions = e.Without(sets.List(edited.Clone().Delete(old.TenantKeys...)))
		} else {
			next.Additions = e.Without(sets.List(edited))
			next.Kept = stillKept(e.Kept, old.Kept, now.Kept)
			if lostCertificate {
				next.HasKey, next.KeyPair, next.ExternalCertificate = false, nil, ""
			}
		}
		if next.IsZero() {
			s.change(e.shard(), e.id(), nil)
		} else if !reflect.DeepEqual(next.Memory, e.Memory) {
			s.change(e.shard(), e.id(), &next)
		}
	}
}

// editedKeys returns the keys that old has, and now lacks or has with another value.
func editedKeys(old, now route.Additions) sets.Set[string] {
	edited := sets.New[string]()
	for _, values := range [][2]map[string]string{{old.Labels, now.Labels}, {old.Annotations, now.Annotations}} {
		for key, value := range values[0] {
			if current, present := values[1][key]; !present || current != value {
				edited.Insert(key)
			}
		}
	}
	if old.Termination != "" && old.Termination != now.Termination {
		edited.Insert(route.TLSKey)
	}
	return edited
}

// stillKept returns kept less the copies that the live Route has stopped keeping.
func stillKept(kept, old, now route.Kept) route.Kept {
	asAdditions := func(k route.Kept) route.Additions {
		return route.Additions{Labels: k.KeptLabels, Annotations: k.KeptAnnotations}
	}
	left := asAdditions(kept).Without(sets.List(editedKeys(asAdditions(old), asAdditions(now))))
	kept.KeptLabels, kept.KeptAnnotations = left.Labels, left.Annotations
	kept.Frozen = kept.Frozen && (now.Frozen || !old.Frozen)
	return kept
}

// checkExists starts the retention of an entry whose Route has gone.
func (s *Store) checkExists(e *entry) {
	if e.gone.IsZero() && e.generator == s.config.Generator && !s.config.Exists(e.Route) {
		next := *e
		next.gone = s.config.Clock.Now().UTC().Truncate(time.Second)
		s.change(e.shard(), e.id(), &next)
	}
}

// IsSaved reports whether the memory of r would outlive the process, or never can.
func (s *Store) IsSaved(r *route.Route) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shards[shardID{routes: r.Namespace, gateways: r.Labels[route.GatewayNamespaceLabel]}]
	if sh == nil || sh.unreadable || s.forbidden || s.config.Namespace == "" {
		return true
	}
	return sh.unsaved[entryID{name: r.Name, host: route.HostOf(r)}] == 0
}

func (sh *shard) get(id entryID) *entry {
	if sh == nil {
		return nil
	}
	return sh.entries[id]
}

func (s *Store) shard(id shardID) *shard {
	if s.shards[id] == nil {
		s.shards[id] = &shard{entries: map[entryID]*entry{}, unsaved: map[entryID]int{}}
	}
	return s.shards[id]
}

// put replaces an entry, or removes it if now is nil. Nothing modifies an entry once it is in.
func (s *Store) put(in shardID, id entryID, now *entry) {
	sh := s.shard(in)
	if old := sh.entries[id]; old != nil {
		s.byHost.Delete(old.Host, old)
		s.byGateway.Delete(old.Gateway, old)
		delete(sh.entries, id)
	}
	if now != nil {
		sh.entries[id] = now
		s.byHost.Insert(now.Host, now)
		s.byGateway.Insert(now.Gateway, now)
	}
}

// change is put for a change that is to be saved.
func (s *Store) change(in shardID, id entryID, now *entry) {
	s.put(in, id, now)
	sh := s.shards[in]
	sh.changes++
	sh.unsaved[id] = sh.changes
	if s.queue != nil {
		s.queue.Add(in)
	}
}
