// Package engine is what the Gateway and Ingress controllers share: the work
// queue, the cache of Routes, the writes, Events and metrics. An owner is the
// Gateway or Ingress that a Route comes from.
package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/maistra/ior-labelsync/pkg/controller"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// RequestTimeout bounds each API request, so that one cannot hold a worker.
const RequestTimeout = 30 * time.Second

// Key names an object.
type Key = types.NamespacedName

// ErrStale says that a cache is behind the API. The owner is retried quietly.
var ErrStale = errors.New("the cache is behind the API server")

// Config is what differs between the controllers.
type Config struct {
	controller.Options
	// Name is the owner's kind in lower case, for logs and metrics.
	Name string
	// OwnerOf says whose a Route is.
	OwnerOf func(*route.Route) (Key, bool)
	// Owners lists the owners that the controller knows of.
	Owners func() []Key
	// Reconcile is given an owner and its Routes, which show all our earlier writes.
	Reconcile func(ctx context.Context, owner Key, routes []*route.Route) error
}

// Engine runs one controller.
type Engine struct {
	Log logr.Logger

	config  Config
	routes  *routeCache
	mirrors []*mirror
	metrics *metrics

	// running keeps a new term from starting before the last one has drained.
	running sync.Mutex

	mu   sync.Mutex
	term *term // nil unless running
}

// term is the state of one period of leadership.
type term struct {
	queue    workqueue.RateLimitingInterface
	recorder record.EventRecorder
	// histories is guarded by Engine.mu. An entry belongs to the worker that has its key.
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
		config.Workers = controller.DefaultWorkers
	}
	e := &Engine{Log: config.Log, config: config, routes: newRouteCache(config.OwnerOf)}
	var err error
	if e.metrics, err = newMetrics(config.Metrics, config.Name, e.depth); err != nil {
		return nil, err
	}
	return e, Mirror(e, "Routes", config.Routes, Handler[*route.Route]{Set: e.routes.set, Delete: e.routes.delete})
}

// Run waits for the caches, reconciles every owner, and then follows events
// until ctx ends. It returns once no write is in flight, and can be called again.
func (e *Engine) Run(ctx context.Context) {
	e.running.Lock()
	defer e.running.Unlock()
	if !e.WaitForSync(ctx) {
		return
	}

	broadcaster := record.NewBroadcaster()
	defer broadcaster.Shutdown()
	if e.config.Events != nil {
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: e.config.Events.Events("")})
	}
	t := &term{
		queue: workqueue.NewRateLimitingQueueWithConfig(
			workqueue.NewItemExponentialFailureRateLimiter(20*time.Millisecond, 30*time.Second),
			workqueue.RateLimitingQueueConfig{Name: e.config.Name, MetricsProvider: e.metrics}),
		recorder:  broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: route.FieldManager}),
		histories: map[Key]*history{},
	}
	e.setTerm(t)
	e.EnqueueAll()
	e.Log.Info("Controller started", "controller", e.config.Name)

	var workers sync.WaitGroup
	for i := 0; i < e.config.Workers; i++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for e.work(ctx, t.queue) {
			}
		}()
	}
	<-ctx.Done()
	t.queue.ShutDown()
	workers.Wait()
	e.setTerm(nil)
	e.metrics.withheld.Reset()
	e.Log.Info("Controller stopped", "controller", e.config.Name)
}

func (e *Engine) work(ctx context.Context, queue workqueue.RateLimitingInterface) bool {
	item, shutdown := queue.Get()
	if shutdown {
		return false
	}
	defer queue.Done(item)
	if ctx.Err() != nil {
		return false
	}
	owner := item.(Key)
	routes, wait := e.routes.current(owner)
	if wait > 0 {
		// The event for our write brings the owner back sooner.
		queue.AddAfter(owner, wait)
		return true
	}
	err := e.config.Reconcile(ctx, owner, routes)
	if err == nil {
		queue.Forget(owner)
		return true
	}
	if err := utilerrors.FilterOut(err, isRace); err != nil && ctx.Err() == nil {
		e.Log.Error(err, "Reconcile failed and will be retried", e.config.Name, owner.String())
	}
	queue.AddRateLimited(owner)
	return true
}

func isRace(err error) bool {
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// Enqueue schedules owners. Between terms it does nothing, as a term starts with all of them.
func (e *Engine) Enqueue(owners ...Key) {
	if t := e.currentTerm(); t != nil {
		for _, owner := range owners {
			t.queue.Add(owner)
		}
	}
}

// EnqueueAll schedules every owner that is known, or that a Route names.
func (e *Engine) EnqueueAll() {
	e.Enqueue(append(e.config.Owners(), e.routes.owners()...)...)
}

func (e *Engine) setTerm(t *term) {
	e.routes.setLeading(t != nil)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.term = t
}

func (e *Engine) currentTerm() *term {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.term
}

func (e *Engine) depth() float64 {
	if t := e.currentTerm(); t != nil {
		return float64(t.queue.Len())
	}
	return 0
}
