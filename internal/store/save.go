package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

const (
	sweepInterval = time.Hour
	// lastSaveTimeout is how long the end of a term waits for the changes that are not yet saved.
	lastSaveTimeout = 2 * time.Second
)

// Run reads the ConfigMaps, and then calls lead while it saves changes. It returns when lead has, or if ctx ends first.
func (s *Store) Run(ctx context.Context, lead func()) {
	if !s.start(ctx) {
		return
	}
	queue := workqueue.NewRateLimitingQueue(workqueue.NewItemExponentialFailureRateLimiter(100*time.Millisecond, time.Minute))
	saving, stopSaving := context.WithCancel(context.Background())
	var saver, loops wait.Group
	s.setQueue(queue)
	saver.Start(func() {
		for s.saveNext(saving, queue) {
		}
	})
	loops.StartWithContext(saving, s.sweepRegularly)
	if s.config.Namespace != "" && !s.isForbidden() {
		loops.StartWithContext(saving, s.follow)
	}

	lead()
	s.setQueue(nil)
	deadline := time.AfterFunc(lastSaveTimeout, stopSaving)
	queue.ShutDown()
	saver.Wait()
	deadline.Stop()
	stopSaving()
	loops.Wait()
}

// Load reads the ConfigMaps once. A program that changes nothing needs no more.
func (s *Store) Load(ctx context.Context) error {
	items, err := kube.List(ctx, s.config.Client, kube.ConfigMaps, s.config.Namespace, metav1.ListOptions{LabelSelector: Label})
	if err != nil {
		return err
	}
	listed := sets.New[types.UID]("")
	for i := range items {
		s.observe(&items[i])
		listed.Insert(items[i].GetUID())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleted.Clear()
	for id, sh := range s.shards {
		if !listed.Has(sh.uid) {
			s.replace(id, nil) // another leader has deleted it since our last term
			sh.uid, sh.version, sh.unreadable = "", "", false
		}
	}
	return nil
}

// start reads the ConfigMaps, since a Route that is made before that could lack
// its guards. It gives up only on the lack of a right, and returns false if ctx ends first.
func (s *Store) start(ctx context.Context) bool {
	if s.config.Namespace == "" {
		return true
	}
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := s.Load(ctx)
		if s.setForbidden(err); err != nil && !apierrors.IsForbidden(err) {
			s.config.Log.Error(err, "No Route is written until the store of additions has been read")
			return false, nil
		}
		return true, nil
	}) == nil
}

func (s *Store) setQueue(queue workqueue.RateLimitingInterface) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = queue
	for id, sh := range s.shards {
		if queue != nil && len(sh.unsaved) > 0 {
			queue.Add(id)
		}
	}
}

func (s *Store) isForbidden() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forbidden
}

// setForbidden notes how a request went, and says so when the right to store is found missing.
func (s *Store) setForbidden(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	forbidden := apierrors.IsForbidden(err)
	if forbidden && !s.forbidden {
		s.config.Log.Error(err, "The additions to Routes cannot be stored, so they last only as long as this process; "+
			"grant it get, list, watch, create, update and delete on configmaps", "namespace", s.config.Namespace)
	}
	if forbidden || err == nil {
		s.forbidden = forbidden
	}
}

func (s *Store) configMaps() dynamic.ResourceInterface {
	return s.config.Client.Resource(kube.ConfigMaps).Namespace(s.config.Namespace)
}

// labelled lists and watches the store's ConfigMaps alone.
type labelled struct{ dynamic.ResourceInterface }

func (c labelled) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	opts.LabelSelector = Label
	return c.ResourceInterface.List(ctx, opts)
}

func (c labelled) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.LabelSelector = Label
	return c.ResourceInterface.Watch(ctx, opts)
}

// follow takes in what others write. The controller of another kind of Gateway may lead in another replica.
func (s *Store) follow(ctx context.Context) {
	whole := func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) { return u, nil }
	informer := kube.NewInformer[*unstructured.UnstructuredList](labelled{s.configMaps()}, "configmaps", &unstructured.Unstructured{}, whole)
	// This fails only on an informer that has stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { s.observe(obj.(*unstructured.Unstructured)) },
		UpdateFunc: func(_, obj any) { s.observe(obj.(*unstructured.Unstructured)) },
		DeleteFunc: func(obj any) {
			if unknown, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = unknown.Obj
			}
			s.observeDeletion(obj.(*unstructured.Unstructured))
		},
	})
	informer.Run(ctx.Done())
}

// observe takes in a version of a ConfigMap. Changes that are not yet saved stay on top of it.
func (s *Store) observe(u *unstructured.Unstructured) {
	id, entries, err := decode(u)
	if err != nil {
		s.config.Log.Error(err, "A ConfigMap of the store cannot be read, and is left as it is; delete it to start afresh", "configMap", u.GetName())
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deleted.Has(u.GetUID()) {
		return
	}
	if sh := s.shard(id); sh.uid != u.GetUID() || isLater(u.GetResourceVersion(), sh.version) {
		s.replace(id, entries)
		sh.uid, sh.version, sh.unreadable = u.GetUID(), u.GetResourceVersion(), false
	}
}

// isLater tells a new version from the echo of one of our earlier writes.
func isLater(version, than string) bool {
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return a > b || (errA != nil || errB != nil) && version != than
}

func (s *Store) observeDeletion(u *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleted.Delete(u.GetUID())
	for id, sh := range s.shards {
		if sh.uid == u.GetUID() {
			s.forgetConfigMap(id)
		}
	}
}

// forgetConfigMap follows the deletion of a shard's ConfigMap. The Routes that exist are saved again.
func (s *Store) forgetConfigMap(id shardID) {
	sh := s.shards[id]
	for _, e := range sh.entries {
		if e.generator == s.config.Generator && e.gone.IsZero() {
			s.change(id, e.id(), e)
		}
	}
	s.replace(id, nil)
	sh.uid, sh.version, sh.unreadable = "", "", false
}

func (s *Store) replace(id shardID, entries []*entry) {
	sh, next := s.shards[id], map[entryID]*entry{}
	for entryID := range sh.entries {
		next[entryID] = nil
	}
	for _, e := range entries {
		if old := sh.entries[e.id()]; old != nil && e.HasKey {
			e.KeyPair = old.KeyPair
		}
		next[e.id()] = e
	}
	for entryID, e := range next {
		if sh.unsaved[entryID] == 0 {
			s.put(id, entryID, e)
		}
	}
}

func (s *Store) saveNext(ctx context.Context, queue workqueue.RateLimitingInterface) bool {
	item, shutDown := queue.Get()
	if shutDown {
		return false
	}
	defer queue.Done(item)
	id := item.(shardID)
	err := s.save(ctx, id)
	if err == nil {
		queue.Forget(id)
		return true
	}
	expected := apierrors.IsForbidden(err) || errors.Is(err, kube.ErrStale) || errors.Is(err, kube.ErrFenced) || ctx.Err() != nil
	if !expected {
		s.config.Log.Error(err, "Saving the additions to Routes failed and will be retried", "configMap", id.name())
	}
	queue.AddRateLimited(id)
	return true
}

// save writes one shard, if it has changed.
func (s *Store) save(ctx context.Context, id shardID) error {
	body, upTo := s.prepare(id)
	if body == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	written, err := s.write(ctx, body)
	s.setForbidden(err)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && body.GetUID() != "" {
		return s.reread(ctx, id)
	} else if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shard(id)
	for entryID, change := range sh.unsaved {
		if change <= upTo {
			delete(sh.unsaved, entryID)
		}
	}
	if written == nil {
		s.deleted.Insert(body.GetUID())
		sh.uid, sh.version = "", ""
	} else if sh.uid != written.GetUID() || isLater(written.GetResourceVersion(), sh.version) {
		sh.uid, sh.version = written.GetUID(), written.GetResourceVersion()
	}
	return nil
}

// prepare returns a shard's ConfigMap, which has no data if it is to be deleted, and the number of its last change.
// It returns nil if there is nothing to write.
func (s *Store) prepare(id shardID) (*unstructured.Unstructured, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim(id)
	sh := s.shards[id]
	for entryID := range sh.unsaved {
		// An entry that was never stored needs no removing.
		if sh.entries[entryID] == nil && sh.uid == "" {
			delete(sh.unsaved, entryID)
		}
	}
	if len(sh.entries) == 0 && sh.uid == "" {
		delete(s.shards, id)
	}
	if len(sh.unsaved) == 0 || sh.unreadable || s.config.Namespace == "" {
		return nil, 0
	}
	body := encode(id, sh.entries)
	body.SetUID(sh.uid)
	body.SetResourceVersion(sh.version)
	if len(sh.entries) == 0 {
		delete(body.Object, "data")
	}
	return body, sh.changes
}

// write returns the ConfigMap as stored, or nil if it was deleted.
func (s *Store) write(ctx context.Context, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	uid, version := body.GetUID(), body.GetResourceVersion()
	switch {
	case body.Object["data"] == nil:
		return nil, s.configMaps().Delete(ctx, body.GetName(), metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version}})
	case uid == "":
		return s.configMaps().Create(ctx, body, metav1.CreateOptions{FieldManager: route.FieldManager})
	}
	return s.configMaps().Update(ctx, body, metav1.UpdateOptions{FieldManager: route.FieldManager})
}

// reread takes in a ConfigMap that someone else has changed, and asks for another try.
func (s *Store) reread(ctx context.Context, id shardID) error {
	u, err := kube.Get(ctx, s.config.Client, kube.ConfigMaps, key{Namespace: s.config.Namespace, Name: id.name()})
	if err != nil {
		return err
	}
	if u != nil {
		s.observe(u)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if sh := s.shard(id); u == nil {
		s.forgetConfigMap(id)
	} else if _, _, err := decode(u); err != nil {
		sh.uid, sh.unreadable = u.GetUID(), true
	}
	return kube.ErrStale
}

func (s *Store) sweepRegularly(ctx context.Context) {
	ticker := s.config.Clock.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		s.sweep()
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

// sweep drops what has expired, and finds the Routes that went along with their Gateway while no controller ran.
func (s *Store) sweep() {
	present := sets.New(s.config.Gateways()...) // Update keeps the entries of these
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, sh := range s.shards {
		for _, e := range sh.entries {
			if s.expired(e) {
				s.change(id, e.id(), nil)
			} else if !present.Has(e.Gateway) {
				s.checkExists(e)
			}
		}
	}
}
