package store

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"golang.org/x/exp/maps"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	sweepInterval = time.Hour
	// lastSaveTimeout is how long the end of a term waits for the changes that are not yet saved.
	lastSaveTimeout = 2 * time.Second
	// quietRetries is how often a save is tried again, in about 3 seconds, before Failure reports it.
	quietRetries = 5
)

// errWaiting is for a ConfigMap of format 1 whose entries are not yet saved in format 2.
var errWaiting = errors.New("it waits for other ConfigMaps")

// Run reads the ConfigMaps, since a Route that is made before that could lack its guards. It then calls lead, and saves
// changes until that returns. Only the lack of a right lets it go on without reading them.
func (s *Store) Run(ctx context.Context, lead func()) {
	saving, stopSaving := context.WithCancel(context.Background())
	var saver, loops wait.Group
	defer loops.Wait()
	defer stopSaving()
	read, haveRead := context.WithCancel(ctx)
	defer haveRead()
	loops.StartWithContext(saving, s.watch(haveRead).Run)
	if <-read.Done(); ctx.Err() != nil {
		return
	}

	queue := workqueue.NewRateLimitingQueue(workqueue.NewItemExponentialFailureRateLimiter(100*time.Millisecond, 30*time.Second))
	s.locked(func() {
		s.queue = queue
		s.queueUnsaved()
	})
	saver.Start(func() {
		for name, shutDown := queue.Get(); !shutDown; name, shutDown = queue.Get() {
			s.saveOrRetry(saving, queue, name.(string))
		}
	})
	sweep := func() {
		present := sets.New(s.config.Gateways()...)
		s.locked(func() { s.sweep(present) })
	}
	loops.Start(func() { wait.Until(sweep, sweepInterval, saving.Done()) })
	lead()

	s.locked(func() {
		s.queueUnsaved() // those that wait for a retry get one more
		s.queue = nil
	})
	defer time.AfterFunc(lastSaveTimeout, stopSaving).Stop()
	queue.ShutDown()
	saver.Wait()
}

// watch takes in what others write, such as a restore, or the controller of another kind of Gateway.
func (s *Store) watch(haveRead func()) kube.ConfigMapWatch {
	return kube.ConfigMapWatch{
		Client: s.config.Client, PageSize: 100,
		Listed: func(all []*corev1.ConfigMap, version string) {
			s.locked(func() { s.observeAll(all, version) })
			haveRead()
		},
		Set: func(configMap *corev1.ConfigMap) {
			s.locked(func() {
				s.observe(configMap)
				s.migrate(s.shards[configMap.Name])
			})
		},
		Deleted: func(configMap *corev1.ConfigMap) {
			s.locked(func() { s.observeDeletion(s.shards[configMap.Name], configMap.ResourceVersion) })
		},
		Failed: func(err error) {
			if !apierrors.IsForbidden(err) {
				s.config.Log.Error(err, "The store cannot be read, and a new leader writes no Route until it can")
				return
			}
			s.locked(func() {
				if s.refused == nil {
					s.config.Log.Error(err, "The additions to Routes cannot be stored, so they last only as long as this process; "+
						"grant it get, list, watch, create, update and delete on configmaps")
				}
				s.refused = err
			})
			haveRead()
		},
	}
}

func (s *Store) queueUnsaved() {
	for _, sh := range s.shards {
		s.queueIfUnsaved(sh)
	}
}

func (s *Store) saveOrRetry(ctx context.Context, queue workqueue.RateLimitingInterface, name string) {
	defer queue.Done(name)
	err := s.save(ctx, name)
	if err == nil {
		queue.Forget(name)
	} else {
		queue.AddRateLimited(name)
	}
	expected := errors.Is(err, errWaiting) || errors.Is(err, kube.ErrFenced) || ctx.Err() != nil
	if err == nil || !expected && queue.NumRequeues(name) > quietRetries {
		s.locked(func() { s.setFailure(s.shard(name), err) })
	}
}

// setFailure notes how a save went, for Failure.
func (s *Store) setFailure(sh *shard, err error) {
	cause, failedAt := "", 0
	if err != nil {
		if cause, failedAt = err.Error(), sh.changes; cause != sh.failure {
			s.config.Log.Error(err, "Saving the additions to Routes fails, and will be retried", "configMap", sh.name)
		}
	}
	if cause != sh.failure || failedAt != sh.failedAt {
		for _, e := range sh.entries {
			s.changed.Insert(e.Gateway)
		}
	}
	sh.failure, sh.failedAt = cause, failedAt
}

// save writes one shard, if it has changed.
func (s *Store) save(ctx context.Context, name string) error {
	body, upTo, err := s.prepare(name)
	if body == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	// A conflict needs no read: the watch brings the other writer's version before one of the retries.
	written := &corev1.ConfigMap{}
	switch {
	case body.Data == nil && body.UID == "":
	case body.Data == nil:
		err = s.config.Client.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &body.UID, ResourceVersion: &body.ResourceVersion}})
	case body.UID == "":
		written, err = s.config.Client.Create(ctx, body, metav1.CreateOptions{FieldManager: route.FieldManager})
	default:
		written, err = s.config.Client.Update(ctx, body, metav1.UpdateOptions{FieldManager: route.FieldManager})
	}
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shard(name)
	switch {
	case body.Data == nil && sh.uid == body.UID:
		sh.uid = ""
	case body.Data == nil:
	case sh.isBehind(written.ResourceVersion):
		sh.uid, sh.version = written.UID, written.ResourceVersion
	case sh.version != written.ResourceVersion:
		return nil // the watch has shown a later write already, and has queued the shard again
	}
	maps.DeleteFunc(sh.unsaved, func(_ entryID, change int) bool { return change <= upTo })
	return nil
}

// prepare returns a shard's ConfigMap, which has no data if it is to be deleted, and the number of its last change.
// It returns nil if nothing needs to be written, or nothing can be.
func (s *Store) prepare(name string) (body *corev1.ConfigMap, upTo int, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shard(name)
	var doc document
	for id := range sh.unsaved {
		if doc.pair = id.pair; name == id.format1Name() && s.shard(id.shardName()).isUnsaved(id) {
			return nil, 0, errWaiting
		}
	}
	if len(sh.unsaved) == 0 {
		return nil, 0, nil
	}
	limited := doc.formatOf(name) == "2" // one of format 1 only shrinks
	if limited {
		s.trim(sh)
	}
	doc.Entries = kube.Map(latestFirst(maps.Values(sh.entries)), (*entry).stored)
	switch body = encode(name, doc); {
	case sh.isDamaged():
		return nil, 0, sh.damage
	case len(doc.Entries) == 0:
		body.Data = nil
	case s.refused != nil:
		return nil, 0, s.refused
	case len(body.Data[dataKey]) > maxBytes && limited:
		return nil, 0, fmt.Errorf("ConfigMap %s would pass its limit of %d KiB; remove the largest additions, or declare them in host rules", name, maxBytes>>10)
	}
	if sh.uid != "" {
		body.UID, body.ResourceVersion = sh.uid, sh.version
	}
	return body, sh.changes, nil
}

// trim forgets the Routes that went longest ago, and their key pairs, until the rest are within their limits. Those with
// no additions go first, since a tenant can make any number of them.
func (s *Store) trim(sh *shard) {
	entries, goneBytes, keyBytes := latestFirst(kube.Filter(maps.Values(sh.entries), (*entry).isGone)), 0, 0
	sort.SliceStable(entries, func(i, j int) bool { return !entries[i].Additions.IsZero() && entries[j].Additions.IsZero() })
	for _, e := range entries {
		size := len(e.encode())
		if goneBytes+size > maxGoneBytes {
			s.forget(e)
			s.config.Log.Error(nil, "A ConfigMap of the store is full, so a deleted Route is forgotten", "route", e.Route.String(), "configMap", sh.name)
			continue
		}
		if goneBytes += size; e.KeyPair == nil {
			continue
		}
		if keyBytes += len(e.KeyPair.Certificate) + len(e.KeyPair.Key) + len(e.KeyPair.CACertificate); keyBytes > maxKeyBytes {
			next := *e
			next.KeyPair = nil
			s.put(sh, next)
		}
	}
}

// sweep drops what has expired, and finds the Routes that went along with their Gateway while no controller ran.
// Update keeps the entries of the Gateways that are present.
func (s *Store) sweep(present sets.Set[key]) {
	for name, sh := range s.shards {
		for _, e := range sh.entries {
			if s.expired(e) {
				s.forget(e)
				s.allChanged = true // it may have held any Gateway's Route
			} else if !present.Has(e.Gateway) {
				s.noteIfGone(e)
			}
		}
		if sh.uid == "" && len(sh.entries)+len(sh.unsaved) == 0 {
			delete(s.shards, name)
		}
	}
}
