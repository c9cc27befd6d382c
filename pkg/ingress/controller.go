package ingress

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/pkg/controller"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Config sets up a Controller.
type Config struct {
	controller.Options
	// Ingresses is required. Only their metadata is read.
	Ingresses controller.Informer
}

// Controller carries out Plan for every Ingress. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct {
	engine *engine.Engine
	client dynamic.Interface

	mu        sync.Mutex
	ingresses map[engine.Key]metav1.Object
}

// New registers the controller with its informers. It writes nothing until Run.
func New(config Config) (*Controller, error) {
	c := &Controller{client: config.Client, ingresses: map[engine.Key]metav1.Object{}}
	var err error
	c.engine, err = engine.New(engine.Config{
		Options: config.Options, Name: "ingress", OwnerOf: OwnerOf, Owners: c.known, Reconcile: c.reconcile,
	})
	if err != nil {
		return nil, err
	}
	err = engine.Mirror(c.engine, "Ingresses", config.Ingresses, engine.Handler[metav1.Object]{
		Set: func(ingress metav1.Object) []engine.Key {
			c.ingresses[engine.KeyOf(ingress)] = ingress
			return []engine.Key{engine.KeyOf(ingress)}
		},
		Delete: func(key engine.Key) []engine.Key {
			delete(c.ingresses, key)
			return []engine.Key{key}
		},
	}.Under(&c.mu))
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Run waits for the informers, reconciles every Ingress, and then follows
// changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) { c.engine.Run(ctx) }

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return c.engine.HasSynced() }

func (c *Controller) known() []engine.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sets.KeySet(c.ingresses).UnsortedList()
}

func (c *Controller) reconcile(ctx context.Context, key engine.Key, routes []*route.Route) error {
	c.mu.Lock()
	ingress := c.ingresses[key]
	c.mu.Unlock()
	owner := corev1.ObjectReference{APIVersion: Resource.GroupVersion().String(), Kind: "Ingress", Namespace: key.Namespace, Name: key.Name}
	var plan route.Plan
	if ingress != nil {
		owner.UID, plan = ingress.GetUID(), Plan(ingress, routes)
	}
	for _, change := range plan.Changes {
		if change.Action == route.Update {
			return c.applyLive(ctx, owner, routes)
		}
	}
	return c.engine.Apply(ctx, owner, plan)
}

// applyLive plans from the Ingress as it now is. A Route can show OpenShift's
// copy of an edit before our cache shows the edit, and must not be put back.
func (c *Controller) applyLive(ctx context.Context, owner corev1.ObjectReference, routes []*route.Route) error {
	readCtx, cancel := context.WithTimeout(ctx, engine.RequestTimeout)
	defer cancel()
	live, err := c.client.Resource(Resource).Namespace(owner.Namespace).Get(readCtx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return engine.ErrStale
	} else if err != nil {
		return fmt.Errorf("get the Ingress: %w", err)
	}
	owner.UID = live.GetUID()
	return c.engine.Apply(ctx, owner, Plan(live, routes))
}
