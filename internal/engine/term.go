package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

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
	// histories lacks the owners that a worker has, so a history itself needs no lock.
	histories map[Key]*history
}

// history is what the next reconcile of an owner has to know of the earlier ones.
type history struct {
	backoff   backoff
	conflicts conflicts
	created   []*route.Route
	// failing stands for all the writes that keep failing, so that one Event covers them.
	failing *route.Warning
	// warned and gauges are what was last reported.
	warned sets.Set[route.Warning]
	gauges []prometheus.Gauge
}

// Run reconciles every owner, and then follows events until ctx ends. Wait for
// the caches first. It returns once no write is in flight, and can be called again.
func (e *Engine) Run(ctx context.Context, reconciler Reconciler) {
	e.running.Lock()
	defer e.running.Unlock()
	recorder, stop := NewRecorder(e.config.Events)
	defer stop()
	t := e.beginTerm(reconciler, recorder)
	e.EnqueueAll()
	e.Log.Info("Controller started", "controller", e.config.Name)

	var workers wait.Group
	t.queue.serve(ctx, &workers, e.config.Workers, e.config.Workers/2, t.work)
	t.statuses.queue.serve(ctx, &workers, 1, 1, t.writeStatus)
	t.watchOverdue(ctx)

	t.queue.delays.ShutDown()
	t.statuses.queue.delays.ShutDown()
	workers.Wait()
	e.Routes.setLeading(false)
	e.metrics.endTerm()
	e.term.Store(nil)
	e.Log.Info("Controller stopped", "controller", e.config.Name)
}

func (e *Engine) beginTerm(reconciler Reconciler, recorder record.EventRecorder) *term {
	t := &term{
		Engine: e, reconciler: reconciler, recorder: recorder, queue: newQueue(e.Clock), whole: sets.New[Key](), histories: map[Key]*history{},
		statuses: &statusWriter{queue: newQueue(e.Clock), owners: map[Key]*ownerStatus{}, refused: map[string]time.Time{}},
	}
	e.Routes.setLeading(true)
	e.metrics.leader.Set(1)
	e.term.Store(t)
	return t
}

// watchOverdue queues the owners for whose writes no event has come, until ctx ends.
func (t *term) watchOverdue(ctx context.Context) {
	wait.Until(func() { t.Enqueue(t.Routes.overdue()...) }, time.Second, ctx.Done())
}

func (t *term) work(ctx context.Context, item *entry) {
	owner, began := item.owner, t.Clock.Now()
	t.metrics.latency.Observe(began.Sub(item.added).Seconds())
	request, ready := t.Routes.request(owner)
	if !ready {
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
	owner, h := request.Owner, t.takeHistory(&request)
	result, err := t.reconciler.Reconcile(ctx, request)
	if result.RequeueAfter > 0 {
		t.retryAfter(owner, result.RequeueAfter)
	}
	if result.Forget {
		_, waiting := t.Routes.settle(request, nil)
		t.Enqueue(waiting...)
		t.statuses.forget(owner)
		h.setGauges(nil)
		return err
	}
	defer t.keepHistory(owner, h)

	// After an error the plan may be incomplete. After a write, its event queues the owner again.
	settled := err == nil
	var standing []route.Warning
	if result.Plan != nil {
		edited, waiting := t.Routes.settle(request, result.Plan.Changes, result.Returning...)
		t.Enqueue(waiting...)
		h.conflicts.follow(result.Plan.Changes, edited, t.Clock.Now())
		p := &pass{term: t, history: h, owner: owner, result: result, stored: map[Key]*route.Route{}, skipped: sets.New[Key]()}
		if applyErr := p.apply(ctx); err == nil {
			err = applyErr
		}
		standing, settled = p.report(), settled && len(p.stored) == 0
	}
	var update *StatusUpdate
	if settled && result.Status != nil {
		update = result.Status(standing)
	}
	t.statuses.want(owner, update, backlog, t.Clock.Now())
	return err
}

// takeHistory returns the owner's history, and completes a request with what has happened since the last.
func (t *term) takeHistory(request *Request) *history {
	t.mu.Lock()
	defer t.mu.Unlock()
	owner := request.Owner
	h := kube.Or(t.histories[owner], &history{backoff: backoff{}, conflicts: conflicts{}})
	request.Created, h.created = h.created, nil
	// A conflict is forgotten once a plan lacks its Route, so no host may be left out while there is one.
	request.Whole, request.Hosts = t.whole.Has(owner) || len(h.conflicts) > 0, t.hosts.Take(owner)
	t.whole.Delete(owner)
	delete(t.histories, owner)
	return h
}

func (t *term) keepHistory(owner Key, h *history) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(h.backoff)+len(h.conflicts)+len(h.created)+len(h.warned)+len(h.gauges) > 0 {
		t.histories[owner] = h
	}
}
