// Package engine runs a controller: it queues owners, asks the controller for a
// plan, makes the writes, and reports. An owner is the Gateway or Ingress that a
// Route comes from.
//
// A worker takes these steps for one owner:
//
//  1. Wait until the cache shows the owner's earlier writes (expectations.go).
//  2. Ask the Reconciler for a plan.
//  3. Make the plan's writes, host by host (apply.go, write.go).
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
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Key names an object.
type Key = kube.Key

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

// term is the state of one period of leadership.
type term struct {
	*Engine
	reconciler Reconciler
	queue      *queue
	recorder   record.EventRecorder
	statuses   *statusWriter

	mu sync.Mutex
	// whole and hosts collect Request.Whole and Request.Hosts for each owner's next reconcile.
	whole sets.Set[Key]
	hosts kube.MultiMap[Key, string]
	// A history itself belongs to the worker that has its owner, and needs no lock.
	histories map[Key]*history
}

// New registers the engine's metrics and its handler for Routes.
func New(config Config) (*Engine, error) {
	if config.Client == nil {
		return nil, errors.New("a client is required")
	}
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
	var err error
	if e.metrics, err = newMetrics(config.Metrics, config.Name, e.depth); err != nil {
		return nil, err
	}
	return e, kube.AddHandler(e.Caches, "Routes", config.Routes, kube.Handler[*route.Route]{
		Set:    func(r *route.Route, initial bool) []Key { return e.observe(r.Key(), r, initial) },
		Delete: func(name Key) []Key { return e.observe(name, nil, false) },
	})
}

// observe takes in the event of a Route. It returns the owners to reconcile whole, which the Route's own need not be.
func (e *Engine) observe(name Key, now *route.Route, initial bool) []Key {
	owner, owned := e.Routes.index.owner(now)
	if now == nil {
		owner, owned = e.Routes.index.owner(e.Routes.Get(name))
	}
	affected := e.Routes.observe(name, now)
	if initial || !owned || len(affected) == 0 {
		return affected
	}
	e.EnqueueHosts(owner)
	return kube.Filter(affected, func(other Key) bool { return other != owner })
}

// Run reconciles every owner, and then follows events until ctx ends. Wait for
// the caches first. It returns once no write is in flight, and can be called again.
func (e *Engine) Run(ctx context.Context, reconciler Reconciler) {
	e.running.Lock()
	defer e.running.Unlock()
	broadcaster := record.NewBroadcaster()
	defer broadcaster.Shutdown()
	if e.config.Events != nil {
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: e.config.Events.Events("")})
	}
	t := e.newTerm(reconciler, broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: route.FieldManager}))
	e.setTerm(t)
	e.EnqueueAll()
	e.Log.Info("Controller started", "controller", e.config.Name)

	var workers wait.Group
	t.queue.serve(ctx, &workers, e.config.Workers, e.config.Workers/2, t.work)
	t.statuses.queue.serve(ctx, &workers, 1, 1, t.writeStatus)
	t.watchOverdue(ctx)
	t.queue.delays.ShutDown()
	t.statuses.queue.delays.ShutDown()
	workers.Wait()
	e.setTerm(nil)
	e.Log.Info("Controller stopped", "controller", e.config.Name)
}

func (e *Engine) newTerm(reconciler Reconciler, recorder record.EventRecorder) *term {
	return &term{
		Engine: e, reconciler: reconciler, recorder: recorder, histories: map[Key]*history{}, whole: sets.New[Key](),
		queue: newQueue(e.Clock), statuses: newStatusWriter(e),
	}
}

func (e *Engine) setTerm(t *term) {
	e.Routes.setLeading(t != nil)
	e.metrics.setLeading(t != nil)
	e.term.Store(t)
}

// watchOverdue queues the owners for whose writes no event has come, until ctx ends.
func (t *term) watchOverdue(ctx context.Context) {
	ticker := t.Clock.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C():
			t.Enqueue(t.Routes.overdue()...)
		case <-ctx.Done():
			return
		}
	}
}

func (t *term) work(ctx context.Context, item *entry) {
	owner, began := item.owner, t.Clock.Now()
	t.metrics.latency.Observe(began.Sub(item.added).Seconds())
	request, pending := t.Routes.request(owner)
	if pending > 0 {
		return // the event for our write queues the owner again, or else watchOverdue does
	}

	err := t.reconcile(ctx, request, item.backlog)
	t.metrics.work.Observe(t.Clock.Since(began).Seconds())
	if err == nil {
		t.queue.delays.Forget(owner)
		return
	}
	if !errors.Is(err, kube.ErrStale) && !errors.Is(err, kube.ErrFenced) && ctx.Err() == nil {
		t.Log.Error(printable(err), "Reconcile failed and will be retried", t.config.Name, owner.String())
	}
	t.metrics.retries.Inc()
	t.queue.delays.AddRateLimited(owner)
}

func (t *term) retryAfter(owner Key, delay time.Duration) {
	t.metrics.retries.Inc()
	t.queue.delays.AddAfter(owner, delay)
}

func (t *term) reconcile(ctx context.Context, request Request, backlog bool) error {
	owner := request.Owner
	h := t.history(owner)
	defer t.saveHistory(owner, h)
	request.Created, h.created = h.created, nil
	t.mu.Lock()
	// A conflict is forgotten once a plan lacks its Route, so no host may be left out while there is one.
	request.Whole, request.Hosts = t.whole.Has(owner) || len(h.conflicts.byName) > 0, t.hosts.Take(owner)
	t.whole.Delete(owner)
	t.mu.Unlock()

	result, err := t.reconciler.Reconcile(ctx, request)
	if result.RequeueAfter > 0 {
		t.retryAfter(owner, result.RequeueAfter)
	}
	var standing []route.Warning
	if err != nil {
		result.Status = nil // the plan may be incomplete
	}
	switch {
	case result.Forget:
		t.Enqueue(t.Routes.settle(request, Result{})...)
		h.setGauges(nil)
		t.statuses.forget(owner)
		*h = history{}
	case result.Plan != nil:
		t.Enqueue(t.Routes.settle(request, result)...)
		wrote, applyErr := t.apply(ctx, owner, h, result)
		standing = t.report(owner, h, result)
		if wrote {
			result.Status = nil // the write's event queues the owner again
		}
		if err == nil {
			err = applyErr
		}
	}
	t.followStatus(owner, result, standing, backlog)
	return err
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

// EnqueueRoutesIn puts in the backlog the owners of a namespace's Routes. metav1.NamespaceAll stands for all.
func (e *Engine) EnqueueRoutesIn(namespace string) {
	if e.term.Load() != nil {
		e.EnqueueBacklog(e.Routes.ownersOfRoutesIn(namespace)...)
	}
}

func (e *Engine) depth() float64 {
	if t := e.term.Load(); t != nil {
		_, all := t.queue.depth()
		return float64(all)
	}
	return 0
}
