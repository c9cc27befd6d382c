package kube

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// part is the informer of one namespace.
type part struct {
	cache.SharedIndexInformer
	stop chan struct{}
	// quiet is set before the part runs.
	quiet bool
	// listErr points to the outcome of the last list, once there has been one.
	listErr atomic.Pointer[error]

	// delivering is held for reading while a handler runs, so that none does once the part is dropped.
	delivering sync.RWMutex
	dropped    bool

	// registrations holds a cache.ResourceEventHandlerRegistration for each handler.
	registrations sync.Map
}

func (p *part) failure() error {
	if err := p.listErr.Load(); err != nil && !p.HasSynced() {
		return *err
	}
	return nil
}

// logFailures leaves out a missing API, which whoever waits for the informer reports, and with quiet a missing right.
func (p *part) logFailures(quiet bool) {
	p.quiet = quiet
	// This fails only on an informer that has started.
	_ = p.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if !p.failsAsExpected() && !apierrors.IsResourceExpired(err) && !errors.Is(err, io.EOF) {
			utilruntime.HandleError(err)
		}
	})
}

func (p *part) failsAsExpected() bool {
	cause := p.failure()
	return apierrors.IsNotFound(cause) || p.quiet && apierrors.IsForbidden(cause)
}

func (p *part) addHandler(handler cache.ResourceEventHandler) {
	deliver := func(event func()) {
		p.delivering.RLock()
		defer p.delivering.RUnlock()
		if !p.dropped {
			event()
		}
	}
	// This fails only on an informer that has stopped, which has no more events.
	registration, err := p.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { deliver(func() { handler.OnAdd(obj, initial) }) },
		UpdateFunc: func(old, now any) { deliver(func() { handler.OnUpdate(old, now) }) },
		DeleteFunc: func(obj any) { deliver(func() { handler.OnDelete(obj) }) },
	})
	if err == nil {
		p.registrations.Store(registration, nil)
	}
}

// tried reports whether the part has synced, or has failed to.
func (p *part) tried() bool { return p.HasSynced() || p.failure() != nil }

// delivered reports whether every handler has been given the first list.
func (p *part) delivered() bool {
	all := p.HasSynced()
	p.registrations.Range(func(registration, _ any) bool {
		all = all && registration.(cache.ResourceEventHandlerRegistration).HasSynced()
		return all
	})
	return all
}

// drop stops the part, and tells handlers that its objects are gone.
func (p *part) drop(handlers []cache.ResourceEventHandler) {
	p.delivering.Lock()
	p.dropped = true
	p.delivering.Unlock()
	close(p.stop)
	for _, obj := range p.GetStore().List() {
		for _, handler := range handlers {
			handler.OnDelete(obj)
		}
	}
}

// observed is a Client that tells its part how each list went.
type observed[List runtime.Object] struct {
	Client[List]
	part *part
}

// List retries for a quiet part, because istiod's client-go logs each failed list, whatever the error handler does.
func (c observed[List]) List(ctx context.Context, opts metav1.ListOptions) (List, error) {
	backoff := wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Steps: 5}
	for {
		list, err := c.Client.List(ctx, opts)
		c.part.listErr.Store(&err)
		if !c.part.quiet || !c.part.failsAsExpected() {
			return list, err
		}
		select {
		case <-c.part.stop:
			return list, err
		case <-time.After(backoff.Step()):
		}
	}
}
