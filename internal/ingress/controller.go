package ingress

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// Controller carries out Plan for every Ingress.
type Controller struct {
	engine     *engine.Engine
	reconciler *reconciler
}

type reconciler struct {
	client  dynamic.Interface
	routers routers.Reader

	mu        sync.Mutex
	ingresses map[engine.Key]metav1.Object
}

// New registers the controller with its informers. reader may be nil.
func New(options engine.Options, ingresses kube.Informer, reader routers.Reader) (*Controller, error) {
	e, err := engine.New(engine.Config{Options: options, Name: "ingress", OwnerOf: OwnerOf})
	if err != nil {
		return nil, err
	}
	r := &reconciler{client: options.Client, routers: reader, ingresses: map[engine.Key]metav1.Object{}}
	return &Controller{engine: e, reconciler: r}, kube.AddHandler(e.Caches, "Ingresses", ingresses, kube.Handler[metav1.Object]{
		Set: func(ingress metav1.Object, _ bool) []engine.Key {
			r.ingresses[kube.KeyOf(ingress)] = ingress
			return []engine.Key{kube.KeyOf(ingress)}
		},
		Delete: func(key engine.Key) []engine.Key {
			delete(r.ingresses, key)
			return []engine.Key{key}
		},
	}.Under(&r.mu))
}

// Run waits for the informers, reconciles every Ingress, and then follows
// changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) {
	if c.WaitForSync(ctx) {
		c.engine.Run(ctx, c.reconciler)
	}
}

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return len(c.engine.Caches.Unsynced()) == 0 }

// WaitForSync returns true once they have, or false if ctx ends first.
func (c *Controller) WaitForSync(ctx context.Context) bool { return c.engine.Caches.WaitForSync(ctx) }

// RoutersChanged reconciles the Routes in a namespace, or in all for metav1.NamespaceAll.
func (c *Controller) RoutersChanged(namespace string) { c.engine.EnqueueRoutesIn(namespace) }

func (r *reconciler) Owners() []engine.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	return sets.KeySet(r.ingresses).UnsortedList()
}

func (r *reconciler) Reconcile(ctx context.Context, request engine.Request) (engine.Result, error) {
	r.mu.Lock()
	ingress := r.ingresses[request.Owner]
	r.mu.Unlock()
	if ingress == nil {
		return engine.Result{Forget: true}, nil
	}
	plan := Plan(ingress, request.Routes)
	if updates(plan) {
		// A Route can show OpenShift's copy of an edit before our cache shows the edit, and must not be put back.
		current, err := kube.Get(ctx, r.client, Resource, request.Owner)
		if err != nil {
			return engine.Result{}, err
		} else if current == nil {
			return engine.Result{}, kube.ErrStale
		}
		ingress, plan = current, Plan(current, request.Routes)
	}
	err := routers.FollowStatus(ctx, r.routers, &plan)
	return engine.Result{
		Object: corev1.ObjectReference{
			APIVersion: Resource.GroupVersion().String(), Kind: "Ingress", Namespace: ingress.GetNamespace(), Name: ingress.GetName(), UID: ingress.GetUID(),
		},
		Plan: &plan, Routers: routers.Cached(r.routers), StaleLabels: countStale(ingress, plan),
	}, err
}

func updates(plan route.Plan) bool {
	for _, change := range plan.Changes {
		if change.Action == route.Update {
			return true
		}
	}
	return false
}
