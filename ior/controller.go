package ior

import (
	"context"
	"errors"
	"sync"

	"istio.io/client-go/pkg/apis/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/backend"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/pkg/controller"
	"github.com/maistra/ior-labelsync/pkg/copylabels"
	"github.com/maistra/ior-labelsync/pkg/route"
)

// Config sets up a Controller.
type Config struct {
	controller.Options
	// Gateways delivers *v1alpha3.Gateway, and Services *corev1.Service. Of
	// Pods only the metadata is read. All three are required.
	Gateways, Services, Pods controller.Informer
	Policy                   copylabels.Policy

	// Revision, if set, is istiod's revision. A Gateway whose istio.io/rev
	// label names another is left alone, and so are its Routes.
	Revision *string
	// WatchNamespaces, if set, limits the mesh to the namespaces given to
	// SetNamespaces, which calls it to point the Routes informer at them.
	WatchNamespaces func(namespaces []string)
	// Namespaces, if set, limits the mesh to the namespaces that match
	// SetDiscoverySelectors. Only their metadata is read.
	Namespaces controller.Informer
}

// Controller keeps Routes in step with Gateways. Create one for the life of the
// process, and call Run for each term of leadership.
type Controller struct {
	config Config
	engine *engine.Engine
	// joined wakes admit.
	joined chan struct{}

	// mu guards the rest. Informers call in with their own locks held, so
	// nothing that takes those may be called under it.
	mu       sync.Mutex
	gateways map[engine.Key]*v1alpha3.Gateway
	backends *backend.Index
	// otherRevision outlives a Gateway's deletion from the cache, which comes
	// first when its namespace leaves.
	otherRevision sets.Set[engine.Key]
	mesh          mesh
	// departed holds the Routes that a Gateway had when its namespace left the mesh.
	departed map[engine.Key][]*route.Route
}

// New registers the controller with its informers. It writes nothing until Run.
func New(config Config) (*Controller, error) {
	c := &Controller{
		config:        config,
		joined:        make(chan struct{}, 1),
		gateways:      map[engine.Key]*v1alpha3.Gateway{},
		backends:      backend.NewIndex(),
		otherRevision: sets.New[engine.Key](),
		mesh:          newMesh(config),
		departed:      map[engine.Key][]*route.Route{},
	}
	var err error
	c.engine, err = engine.New(engine.Config{
		Options: config.Options, Name: "gateway", OwnerOf: GatewayOf, Owners: c.known, Reconcile: c.reconcile,
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.mirror(), c.mirrorNamespaces(), setPolicyValid(config.Metrics, true)); err != nil {
		return nil, err
	}
	return c, nil
}

// Run waits for the informers, reconciles every Gateway and Route, and then
// follows changes until ctx ends. It returns once no write is in flight.
func (c *Controller) Run(ctx context.Context) {
	admitted := make(chan struct{})
	go func() {
		defer close(admitted)
		c.admit(ctx)
	}()
	c.engine.Run(ctx)
	<-admitted
}

// HasSynced reports whether the informers have synced, whether or not Run is running.
func (c *Controller) HasSynced() bool { return c.engine.HasSynced() }

func (c *Controller) mirror() error {
	return errors.Join(
		engine.Mirror(c.engine, "Gateways", c.config.Gateways, engine.Handler[*v1alpha3.Gateway]{
			Set: c.setGateway, Delete: c.deleteGateway,
		}.Under(&c.mu)),
		engine.Mirror(c.engine, "Services", c.config.Services, engine.Handler[*corev1.Service]{
			Set: c.backends.SetService, Delete: c.backends.DeleteService,
		}.Under(&c.mu)),
		engine.Mirror(c.engine, "Pods", c.config.Pods, engine.Handler[metav1.Object]{
			Set:    func(pod metav1.Object) []engine.Key { return c.backends.SetPod(engine.KeyOf(pod), pod.GetLabels()) },
			Delete: c.backends.DeletePod,
		}.Under(&c.mu)))
}

func (c *Controller) setGateway(gateway *v1alpha3.Gateway) []engine.Key {
	key := engine.KeyOf(gateway)
	c.gateways[key] = gateway
	c.backends.SetGateway(key, gateway.Spec.Selector)
	if c.inRevision(gateway) {
		c.otherRevision.Delete(key)
	} else {
		c.otherRevision.Insert(key)
	}
	return []engine.Key{key}
}

func (c *Controller) deleteGateway(key engine.Key) []engine.Key {
	delete(c.gateways, key)
	c.backends.SetGateway(key, nil)
	return []engine.Key{key}
}

func (c *Controller) inRevision(gateway *v1alpha3.Gateway) bool {
	revision, labelled := gateway.Labels["istio.io/rev"]
	return c.config.Revision == nil || !labelled || revision == *c.config.Revision
}

// known lists the Gateways that the controller holds anything for.
func (c *Controller) known() []engine.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sets.KeySet(c.gateways).Union(sets.KeySet(c.departed)).Union(c.otherRevision).UnsortedList()
}
