package ingress

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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

	mu        sync.Mutex
	ingresses map[engine.Key]metav1.Object
}

// New registers the controller with its informers. It writes nothing until Run.
func New(config Config) (*Controller, error) {
	c := &Controller{ingresses: map[engine.Key]metav1.Object{}}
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
	return c.engine.Apply(ctx, owner, plan)
}
