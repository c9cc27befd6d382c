// Package engine runs a controller: it queues owners, asks the controller for a
// plan, makes the writes, and reports. An owner is the Gateway or Ingress that a
// Route comes from.
//
// A worker takes these steps for one owner (term.go):
//
//  1. Wait until the cache shows the owner's earlier writes (expectations.go).
//  2. Ask the Reconciler for a plan.
//  3. Make the plan's writes, host by host (apply.go).
//  4. Report its warnings, and those that the writes gave rise to (report.go).
//  5. If there was nothing more to write, queue the owner's own status to be written (status.go).
//
// Invariants:
//
//  1. One worker at a time has an owner, and none writes once Run has returned.
//  2. An update or a deletion applies only to the version of the Route that it was planned from.
//  3. A write that fails, or that the server alters, holds up the later writes for its host, and no others.
//  4. The same write is then tried again after a longer wait each time. A different write goes at once.
//  5. Labels follow even if the rest of an update is refused.
//  6. Someone's edit waits neither for the backlog that a start or a new policy leaves, nor for another namespace's
//     writes (queue.go).
//  7. A warning gets one Event and one log line for as long as it stands, with no control character and no private key.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Key names an object.
type Key = kube.Key

// Options are common to both controllers. Client and Routes are required.
type Options struct {
	// Client makes every write and live read.
	Client *kube.Connection
	// Routes delivers *route.Route.
	Routes kube.Informer
	// Events receives Warning Events. Without it, warnings are only logged.
	Events typedcorev1.EventsGetter
	// ConfigMaps has those of the process's own namespace, for the store. The controller of Ingresses needs none.
	ConfigMaps typedcorev1.ConfigMapInterface
	// Log defaults to klog.
	Log logr.Logger
	// Metrics, if set, receives the controller's metrics.
	Metrics prometheus.Registerer
	// Workers defaults to DefaultWorkers.
	Workers int
}

// DefaultWorkers is how many Gateways or Ingresses are reconciled at once. Half as many spare workers stand by, each for
// a change from a namespace that has no other in progress.
const DefaultWorkers = 8

// Config is what differs between the controllers.
type Config struct {
	Options
	// Name is the controller's, for logs and metrics.
	Name string
	// OwnerOf says whose a Route claims to be.
	OwnerOf func(*route.Route) (Key, bool)
	// Clock defaults to the real one.
	Clock clock.WithTicker
}

// Reconciler plans for one owner. It makes no write, and does not call the engine.
type Reconciler interface {
	// Owners lists the owners that the controller knows of.
	Owners() []Key
	// Reconcile may return a plan together with an error. The plan is then
	// carried out, and the owner is tried again.
	Reconcile(ctx context.Context, request Request) (Result, error)
}

// Request is what the engine knows of an owner's Routes.
type Request struct {
	Owner Key
	// Whole is set if anything may have changed since the last reconcile. Otherwise only the owner's status,
	// its Routes and the named Hosts have.
	Whole bool
	Hosts sets.Set[string]
	// Routes show all our earlier writes.
	Routes []*route.Route
	// Deleted are the Routes that have been deleted since the last reconcile, or that it listed as Returning.
	// Edited are those that someone else has changed since. Both are as they were before that.
	Deleted, Edited []*route.Route
	// Created are the Routes that the last reconcile made. One that is not among
	// Routes is in a namespace that is no longer watched.
	Created []*route.Route
	// Vacated holds, for a Route that a router has rejected, the name of a Route that is no longer in its way.
	Vacated map[Key]string
}

// Result says what is to be done for an owner. The zero value is nothing.
type Result struct {
	// Object is what Events refer to. It has no UID if the owner is gone.
	Object corev1.ObjectReference
	Plan   *route.Plan
	// Forget is set, in place of a plan, if the owner is not the controller's.
	// Its warnings, backoff and share of the metrics are dropped.
	Forget bool
	// RequeueAfter asks for another reconcile, at the latest after this time.
	RequeueAfter time.Duration
	// Returning names the deleted Routes that must not be forgotten yet.
	Returning []Key
	// Routers, if set, lets a move between routers raise an Event.
	Routers *routers.Set
	// StaleLabels counts the Routes whose labels are left out of step.
	StaleLabels int
	// Status, if set, is called once the Routes are written, with the warnings that then stand. It returns what to write
	// to the owner's own status, or nil if that is right. It needs no Plan.
	Status func(standing []route.Warning) *StatusUpdate
}

// Engine runs one controller.
type Engine struct {
	Log   logr.Logger
	Clock clock.WithTicker
	// Caches has the informer of Routes. The controller adds its others before Run.
	Caches *kube.Caches
	Routes *Routes

	config  Config
	metrics *metrics
	// running keeps a new term from starting before the last one has drained.
	running sync.Mutex
	term    atomic.Pointer[term]
}

// New registers the engine's metrics and its handler for Routes.
func New(config Config) (*Engine, error) {
	if config.Log.GetSink() == nil {
		config.Log = klog.Background()
	}
	if config.Workers <= 0 {
		config.Workers = DefaultWorkers
	}
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	e := &Engine{Log: config.Log, Clock: config.Clock, Routes: newRoutes(config.OwnerOf, config.Clock), config: config}
	e.Caches = &kube.Caches{Queue: e, Log: config.Log}
	// Routes has a lock of its own.
	kube.AddHandler(e.Caches, "Routes", config.Routes, &sync.Mutex{}, kube.Handler[*route.Route]{
		Set:    func(r *route.Route, initial bool) []Key { return e.observe(r.Key(), r, initial) },
		Delete: func(name Key) []Key { return e.observe(name, nil, false) },
	})
	var err error
	e.metrics, err = newMetrics(config.Metrics, config.Name, e.depth)
	return e, err
}

// observe takes in the event of a Route. It returns the owners to reconcile whole, which the Route's own need not be.
func (e *Engine) observe(name Key, now *route.Route, initial bool) []Key {
	owner, owned := e.Routes.ownerOf(kube.Or(now, e.Routes.Get(name)))
	affected := e.Routes.observe(name, now)
	if initial || !owned || len(affected) == 0 {
		return affected
	}
	e.EnqueueHosts(owner)
	return kube.Filter(affected, func(other Key) bool { return other != owner })
}

// Enqueue schedules owners. Between terms it does nothing, as a term starts with all of them.
func (e *Engine) Enqueue(owners ...Key) { e.enqueue(owners, false) }

// EnqueueBacklog is Enqueue for work that nobody is waiting on.
func (e *Engine) EnqueueBacklog(owners ...Key) { e.enqueue(owners, true) }

func (e *Engine) enqueue(owners []Key, backlog bool) {
	if t := e.term.Load(); t != nil {
		t.mu.Lock()
		t.whole.Insert(owners...)
		t.mu.Unlock()
		for _, owner := range owners {
			t.queue.add(owner, backlog)
		}
	}
}

// EnqueueHosts is Enqueue for a change that bears on no other host of the owner.
func (e *Engine) EnqueueHosts(owner Key, hosts ...string) {
	if t := e.term.Load(); t != nil {
		t.mu.Lock()
		for _, host := range hosts {
			t.hosts.Insert(owner, host)
		}
		t.mu.Unlock()
		t.queue.add(owner, false)
	}
}

// EnqueueAll puts in the backlog every owner that is known, or that a Route names.
func (e *Engine) EnqueueAll() {
	if t := e.term.Load(); t != nil {
		e.EnqueueBacklog(append(t.reconciler.Owners(), e.Routes.Owners()...)...)
	}
}

func (e *Engine) depth() float64 {
	if t := e.term.Load(); t != nil {
		_, all := t.queue.depth()
		return float64(all)
	}
	return 0
}
