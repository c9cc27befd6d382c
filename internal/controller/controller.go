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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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

type key = types.NamespacedName

// Kind is one kind of Gateway, with its backends. It is safe for concurrent use.
type Kind interface {
	// Traits returns its entry in route.Kinds.
	Traits() route.Kind
	// Watch adds the kind's informers to caches. It calls seen with each version of a Gateway, and with nil once it is deleted.
	Watch(caches *kube.Caches, seen func(name key, now *gateway.Source)) error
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

// Config sets up a Controller.
type Config struct {
	engine.Options
	Kind Kind
	// Scope says which namespaces are served, and by which settings.
	Scope *scope.Set
	// Routers is set by Wiring.New, and may be nil.
	Routers routers.Reader
}

// Controller keeps Routes in step with Gateways. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct {
	config     Config
	engine     *engine.Engine
	mesh       *namespaceStates
	departures *departures
	store      *store.Store
	rules      *ruleWatch
	graces     graces
	asked      askedHosts
	settled    settledGateways
	// claims may be shared with the controllers of other kinds.
	claims *claims
	// deletedGateways has the Gateways that left the cache within restoreGrace.
	deletedGateways *utilcache.Expiring

	// leading is set while Run is at work.
	leading atomic.Bool

	// listing is held while the list of watched namespaces changes, and while one of them is
	// admitted. It comes before every other lock.
	listing sync.Mutex
	// joined wakes admit, and dropped wakes confirmDepartures.
	joined, dropped chan struct{}
}

// newController registers the controller with its informers.
func newController(config Config, rules *ruleWatch) (*Controller, error) {
	c := &Controller{
		config: config, rules: rules, departures: &departures{byNamespace: map[string]*departure{}},
		claims: &claims{}, joined: make(chan struct{}, 1), dropped: make(chan struct{}, 1),
	}
	c.mesh = &namespaceStates{scope: config.Scope.For(c.kind()), departures: c.departures}
	var err error
	if c.engine, err = engine.New(engine.Config{Options: config.Options, Name: c.kind().Controller, OwnerOf: c.ownerOf}); err != nil {
		return nil, err
	}
	c.deletedGateways = utilcache.NewExpiringWithClock(c.engine.Clock)
	c.store = store.New(store.Config{
		Client: config.ConfigMaps, Generator: c.kind().Generator, Clock: c.engine.Clock, Log: c.engine.Log,
		Route: c.engine.Routes.Get, Gateways: config.Kind.Gateways, Changed: c.engine.EnqueueBacklog,
	})
	c.mesh.scope.Follow(c.scopeChanged)
	return c, config.Kind.Watch(c.engine.Caches, c.seen)
}

// seen is told of each event of a Gateway, under the lock of its Kind.
func (c *Controller) seen(name key, now *gateway.Source) {
	if now == nil {
		c.deletedGateways.Set(name, nil, restoreGrace)
	}
	if c.rules != nil {
		c.rules.gatewayEvents.Add(1)
	}
	if !c.kind().Dedicated {
		// Another Gateway may be held for a host of this one's that has no Route.
		c.engine.EnqueueBacklog(c.engine.Routes.Readers(c.asked.put(name, now)...)...)
	}
}

func (c *Controller) ownerOf(r *route.Route) (key, bool) {
	return route.GatewayOf(r, c.kind().Generator)
}

// Run waits for the informers, reconciles every Gateway and Route, and then
// follows changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) {
	if !c.WaitForSync(ctx) {
		return
	}
	c.leading.Store(true)
	defer c.leading.Store(false)
	c.admitSynced(true)
	var loops wait.Group
	loops.StartWithContext(ctx, c.admit)
	loops.StartWithContext(ctx, c.confirmDepartures)
	c.graces.reset()
	defer c.claims.release(c.kind().Generator)
	c.store.Run(ctx, func() { c.engine.Run(ctx, reconciler{c}) })
	loops.Wait()
}

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool {
	return len(c.engine.Caches.Unsynced()) == 0 && c.hasSettings()
}

// WaitForSync returns true once they have, or false if ctx ends first.
func (c *Controller) WaitForSync(ctx context.Context) bool {
	return c.engine.Caches.WaitForSync(ctx) && kube.WaitUntil(ctx.Done(), c.hasSettings)
}

func (c *Controller) hasSettings() bool { return c.config.Scope.HasSynced() && c.rules.answered.Load() }
