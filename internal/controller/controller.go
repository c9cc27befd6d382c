// Package controller makes Routes from the Gateways of one kind. For each Gateway that an event bears on, it:
//
//  1. gathers the planner's input from its caches and its store (reconcile.go);
//  2. plans, holding back what has to wait out the grace (grace.go);
//  3. has the API server confirm whatever would take a Route away, and what a new one inherits (confirm.go);
//  4. tells the store what others have added to the Routes, and hands the plan to the engine.
//
// It keeps these invariants:
//
//  1. Only a Gateway whose namespace is a member, and fully in the caches, is served (membership.go).
//  2. A cache miss proves nothing. A Route is deleted, moved or taken over only on a live read.
//  3. A Route outlasts its Gateway, host or Service by the grace, so that their return fails no request.
//  4. No Route is made before the store has been read, or deleted before its additions have been saved.
package controller

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
	"github.com/maistra/ior-labelsync/internal/store"
)

type key = kube.Key

// Kind is one kind of Gateway, with its backends. It is safe for concurrent use.
type Kind interface {
	// Traits returns its entry in route.Kinds.
	Traits() route.Kind
	// Watch adds the kind's informers to caches. It calls seen with each version of a Gateway, and with nil once it is deleted.
	Watch(caches *kube.Caches, seen func(name key, now *gateway.Source))
	// Gateways lists the Gateways in the cache.
	Gateways() []key
	// Track names the Services that a Gateway's Routes lead to, so that Describe includes them.
	Track(gateway key, services []key)
	// Describe returns a Gateway from the cache, or nil, and its Services.
	Describe(gateway key) (*gateway.Source, gateway.Backends)
	// Read returns a Gateway from the API server, or nil if it is gone.
	Read(ctx context.Context, gateway key) (*gateway.Source, error)
	// Disproves reports whether the API server shows that service, as it has just
	// returned it, does not lead to the Gateway.
	Disproves(ctx context.Context, gateway *gateway.Source, service *corev1.Service) (bool, error)
}

// NewKind makes a Kind, with its informers in w. It also returns the informer of the Gateways themselves.
// namespaces are where a live read looks for the objects that give a Gateway its hosts.
type NewKind func(w *Wiring, client dynamic.Interface, namespaces []string) (Kind, *kube.NamespacedInformer, error)

// Controller keeps Routes in step with Gateways. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct {
	// Source is the informer of its Gateways.
	Source *kube.NamespacedInformer

	engine.Options
	wiring  *Wiring
	kind    Kind
	scope   *scope.Set
	routers routers.Reader
	engine  *engine.Engine
	store   *store.Store
	// leading is set while Run is at work.
	leading atomic.Bool

	// waits and settled are what each Gateway's last reconcile left for the next. departures is by namespace.
	waits      table[key, map[waitID]graceWait]
	settled    table[key, *settledHosts]
	departures table[string, *departure]
	// deletedGateways has the Gateways that left the cache within restoreGrace.
	deletedGateways *utilcache.Expiring
	// joined wakes admit, and dropped wakes confirmDepartures.
	joined, dropped chan struct{}

	mu sync.Mutex
	// asked has the hosts that Gateways ask for on shared ingress gateways, whether or not they have Routes.
	asked gateway.HostIndex
	// admitted has the namespaces of the informers, or metav1.NamespaceAll. Each is true once its objects are in the caches.
	admitted map[string]bool
	// listedAt is when they were last set, and admissions counts those that have become true.
	listedAt   time.Time
	admissions int
}

// New returns a controller that follows SetNamespaces. It writes nothing until its Run.
func (w *Wiring) New(newKind NewKind, options engine.Options) (_ *Controller, err error) {
	c := &Controller{
		Options: options, wiring: w, deletedGateways: utilcache.NewExpiring(),
		joined: make(chan struct{}, 1), dropped: make(chan struct{}, 1),
	}
	namespaces := w.config.Scope.Namespaces
	if w.config.Scope.MemberRoll != nil {
		namespaces = []string{metav1.NamespaceAll} // an HTTPRoute in a member that was dropped still counts
	}
	if c.kind, c.Source, err = newKind(w, options.Client, namespaces); err != nil {
		return nil, err
	}
	traits := c.kind.Traits()
	if c.engine, err = engine.New(engine.Config{Options: options, Name: traits.Controller, OwnerOf: c.ownerOf}); err != nil {
		return nil, err
	}
	c.store = store.New(store.Config{
		Client: options.ConfigMaps, Generator: traits.Generator, Clock: c.engine.Clock, Log: c.Log,
		Route: c.engine.Routes.Get, Gateways: c.kind.Gateways, Changed: c.engine.EnqueueBacklog,
	})
	c.scope, c.routers = w.Scope.For(traits), w.Routers(c.enqueueDependents)
	c.scope.Follow(c.scopeChanged)
	if w.controllers = append(w.controllers, c); len(w.controllers) == 1 && c.Metrics != nil {
		err = c.Metrics.Register(w.rules.gauge())
	}
	c.kind.Watch(c.engine.Caches, c.seen)
	return c, err
}

// seen is told of each event of a Gateway, under the lock of its Kind.
func (c *Controller) seen(name key, now *gateway.Source) {
	if now == nil {
		c.deletedGateways.Set(name, nil, restoreGrace)
	}
	c.wiring.rules.gatewayEvents.Add(1)
	if !c.kind.Traits().Dedicated {
		c.mu.Lock()
		topics := c.asked.Put(name, now)
		c.mu.Unlock()
		// Another Gateway may be held for a host of this one's that has no Route.
		c.engine.EnqueueBacklog(c.engine.Routes.Readers(topics...)...)
	}
}

func (c *Controller) ownerOf(r *route.Route) (key, bool) {
	return route.GatewayOf(r, c.kind.Traits().Generator)
}

// Run waits for the informers, reconciles every Gateway and Route, and then
// follows changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) {
	if !c.WaitForSync(ctx) {
		return
	}
	if c == c.wiring.controllers[0] { // so that each Event is raised once
		recorder, stop := engine.NewRecorder(c.Events)
		defer stop()
		c.wiring.meshes.setRecorder(recorder)
		defer c.wiring.meshes.setRecorder(nil)
	}
	c.leading.Store(true)
	defer c.leading.Store(false)
	c.admitSynced()
	var loops wait.Group
	defer loops.Wait()
	loops.StartWithContext(ctx, c.admit)
	loops.StartWithContext(ctx, c.confirmDepartures)
	// While another replica led, the cause of a wait may have gone away and come back.
	for name := range c.waits.all() {
		c.waits.Delete(name)
	}
	defer c.wiring.claims.release(c)
	c.store.Run(ctx, func() { c.engine.Run(ctx, c) })
}

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool {
	return len(c.engine.Caches.Unsynced()) == 0 && c.hasSettings()
}

// WaitForSync returns true once they have, or false if ctx ends first.
func (c *Controller) WaitForSync(ctx context.Context) bool {
	return c.engine.Caches.WaitForSync(ctx) && kube.WaitUntil(ctx.Done(), c.hasSettings)
}

func (c *Controller) hasSettings() bool {
	return c.scope.HasSynced() && c.wiring.rules.version.Load() != nil && c.wiring.RoutersSettled()
}

// table is a map that is safe for concurrent use. The zero value is empty.
type table[K comparable, V any] struct{ sync.Map }

// get returns the zero value for a key that is absent.
func (t *table[K, V]) get(key K) V {
	stored, _ := t.Load(key)
	value, _ := stored.(V)
	return value
}

func (t *table[K, V]) all() map[K]V {
	all := map[K]V{}
	t.Range(func(key, value any) bool {
		all[key.(K)] = value.(V)
		return true
	})
	return all
}

// repeat calls step at once, whenever it is woken, and after interval if the last step returned true.
func repeat(ctx context.Context, woken <-chan struct{}, interval time.Duration, step func() (again bool)) {
	for ctx.Err() == nil {
		var poll <-chan time.Time
		if step() {
			poll = time.After(interval)
		}
		select {
		case <-poll:
		case <-woken:
		case <-ctx.Done():
		}
	}
}

func wake(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}
