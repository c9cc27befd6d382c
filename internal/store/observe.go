package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Read returns a Store that is only to be read. Give it the ConfigMaps of the controller's namespace and no others,
// since a tenant could plant one. It passes over those that are not the store's, and says what is wrong with each that
// is damaged.
func Read(configMaps []*corev1.ConfigMap) (s *Store, damaged []error) {
	s = New(Config{Clock: clock.RealClock{}, Log: logr.Discard()})
	s.observeAll(configMaps, "")
	for _, name := range kube.SortedKeys(s.shards) {
		if err := s.shards[name].damage; err != nil {
			damaged = append(damaged, err)
		}
	}
	return s, damaged
}

// observeAll takes in all the ConfigMaps that there were at a resource version.
func (s *Store) observeAll(configMaps []*corev1.ConfigMap, version string) {
	listed := sets.New[string]()
	for _, configMap := range configMaps {
		s.observe(configMap)
		listed.Insert(configMap.Name)
	}
	for name, sh := range s.shards {
		if !listed.Has(name) {
			s.observeDeletion(sh, version)
		}
	}
	for _, sh := range s.shards {
		s.migrate(sh)
		s.queueIfUnsaved(sh)
	}
	s.refused = nil
}

// observe takes in a version of a ConfigMap, unless a later one is known.
func (s *Store) observe(configMap *corev1.ConfigMap) {
	if !strings.HasPrefix(configMap.Name, NamePrefix) {
		return
	}
	sh := s.shard(configMap.Name)
	if !sh.isBehind(configMap.ResourceVersion) {
		return
	}
	sh.uid, sh.version = configMap.UID, configMap.ResourceVersion
	entries, err := decode(configMap)
	if err != nil {
		err = fmt.Errorf("ConfigMap %s is damaged: %w; restore it from a backup, or delete it", sh.name, err)
		s.config.Log.Error(err, "The hosts that a ConfigMap of the store may hold get no new Route, unless a rule names them")
	} else {
		s.replace(sh, entries)
	}
	s.setDamage(sh, err)
	// What this process knows goes back once the damage is repaired. So does a label that someone has removed.
	if err != nil || configMap.Labels[label] == "" {
		for _, e := range sh.entries {
			s.saveLater(sh, e)
		}
	}
}

// observeDeletion forgets a ConfigMap's entries. Their Gateways are reconciled, which stores the Routes that exist again.
func (s *Store) observeDeletion(sh *shard, version string) {
	if sh != nil && sh.isBehind(version) {
		sh.uid, sh.version = "", version
		s.replace(sh, nil)
		s.setDamage(sh, nil)
	}
}

// isBehind tells a new version from the echo of one of our earlier writes.
func (sh *shard) isBehind(version string) bool {
	seen, errSeen := strconv.ParseUint(version, 10, 64)
	known, errKnown := strconv.ParseUint(sh.version, 10, 64)
	return seen > known || errSeen != nil || errKnown != nil
}

func (s *Store) setDamage(sh *shard, damage error) {
	// Any Gateway may have been refused a Route for it, and the name of a ConfigMap does not say which.
	s.allChanged = s.allChanged || sh.isDamaged() != (damage != nil)
	sh.damage = damage
	s.queueIfUnsaved(sh)
}

// replace gives a shard the entries of its ConfigMap. Changes that are not yet saved stay on top of them.
func (s *Store) replace(sh *shard, entries []*entry) {
	present := sets.New[entryID]()
	for _, e := range entries {
		old := sh.entries[e.id()]
		if present.Insert(e.id()); sh.isUnsaved(e.id()) || e.savesAs(old) {
			continue
		}
		if old != nil && e.HasKey {
			e.KeyPair = old.KeyPair
		}
		s.put(sh, *e)
		s.changed.Insert(e.Gateway)
		s.allChanged = s.allChanged || old != nil && old.isGone() && e.isGone()
	}
	for id, old := range sh.entries {
		if !present.Has(id) && !sh.isUnsaved(id) {
			s.remove(old)
			s.changed.Insert(old.Gateway)
			s.allChanged = s.allChanged || old.isGone() // it may have held another Gateway's Route
		}
	}
}

// migrate moves this controller's entries out of a ConfigMap of format 1. An entry that format 2 has too is later
// there. The other controller's stay, since its leader may be a replica that reads only format 1.
func (s *Store) migrate(sh *shard) {
	if sh == nil || sh.isDamaged() {
		return
	}
	for id, e := range sh.entries {
		if sh.name != id.format1Name() {
			return
		}
		if s.config.Generator == "" || e.generator == s.config.Generator {
			if home := s.shard(id.shardName()); home.entries[id] == nil && !home.isUnsaved(id) {
				s.change(home, *e)
			}
			s.forget(e)
		}
	}
}
