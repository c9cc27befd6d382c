package controller

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/routers"
)

// WiringConfig is what the controllers of one process have in common.
type WiringConfig struct {
	REST    *rest.Config
	Log     logr.Logger
	Metrics prometheus.Registerer
	Workers int
	// StoreNamespace is the process's own namespace, which holds the store and the host rules.
	StoreNamespace string
	// Routers has IngressControllers read. RoutersOff is how a user of this process turns that off.
	Routers    bool
	RoutersOff string
	// WithoutNamespaces is for a process that may never list Namespaces. A router's namespaceSelector then matches all.
	WithoutNamespaces bool
}

// Wiring connects controllers to a cluster, in istiod and in `ior run` alike. It makes their clients, and the informers
// that they share. Make every controller first, then call Run, and SetNamespaces before or after.
type Wiring struct {
	// Scoped makes informers that follow SetNamespaces.
	Scoped *kube.InformerFactory

	config                       WiringConfig
	unscoped                     *kube.InformerFactory
	routes, services, namespaces *kube.NamespacedInformer
	// routers is nil if they are not read.
	routers        *routerWatch
	routersChanged []func(namespace string)
	controllers    []*Controller
	// rules is nil if there is no controller of Gateways.
	rules *ruleWatch
}

// NewWiring makes no request.
func NewWiring(config WiringConfig) (*Wiring, error) {
	w := &Wiring{config: config, Scoped: kube.NewInformerFactory(config.REST), unscoped: kube.NewInformerFactory(config.REST)}
	var err error
	if w.routes, err = watchRoutes(w.Scoped); err != nil || !config.Routers {
		return w, err
	}
	namespaces, err := w.Namespaces()
	if err != nil {
		return nil, err
	}
	w.routers, err = newRouterWatch(routerWatchConfig{
		REST: config.REST, Namespaces: namespaces, Log: config.Log, Off: config.RoutersOff,
		Changed: func(namespace string) {
			for _, changed := range w.routersChanged {
				changed(namespace)
			}
		},
	})
	return w, err
}

// Options gives one controller clients of its own. They write only while fence is open, unless that is nil.
func (w *Wiring) Options(fence *kube.Fence) (engine.Options, error) {
	config := rest.CopyConfig(w.config.REST)
	if fence != nil {
		config.Wrap(fence.GuardWrites)
	}
	client, clientErr := kube.Connect(config)
	events, eventsErr := typedcorev1.NewForConfig(config)
	return engine.Options{
		Client: client, Events: events, Routes: w.routes, Log: w.config.Log, Metrics: w.config.Metrics, Workers: w.config.Workers,
		ConfigMaps: events.ConfigMaps(w.config.StoreNamespace),
	}, errors.Join(clientErr, eventsErr)
}

// Services returns the informer of Services, which exists only if someone asks for it.
func (w *Wiring) Services() (_ *kube.NamespacedInformer, err error) {
	if w.services == nil {
		w.services, err = watchServices(w.Scoped)
	}
	return w.services, err
}

// Namespaces returns the informer of all Namespaces' metadata, which exists only if someone asks for it.
func (w *Wiring) Namespaces() (_ *kube.NamespacedInformer, err error) {
	if w.namespaces == nil {
		// The routers can do without them. A controller that cannot says what it waits for.
		w.unscoped.Quietly(func() { w.namespaces, err = w.unscoped.Metadata(kube.Namespaces) })
	}
	return w.namespaces, err
}

// Routers returns the cluster's routers, or nil if they are not read. changed is called with the namespace whose Routes
// may have other routers now, or with metav1.NamespaceAll.
func (w *Wiring) Routers(changed func(namespace string)) routers.Reader {
	if w.routers == nil {
		return nil
	}
	w.routersChanged = append(w.routersChanged, changed)
	return w.routers
}

// New returns a controller that follows SetNamespaces. It writes nothing until its Run.
func (w *Wiring) New(config Config) (c *Controller, err error) {
	if w.rules == nil {
		if w.rules, err = newRuleWatch(w.config); err != nil {
			return nil, err
		}
	}
	config.Routers = w.Routers(func(namespace string) { c.routersChanged(namespace) })
	if c, err = newController(config, w.rules); err != nil {
		return nil, err
	}
	if len(w.controllers) > 0 {
		c.claims = w.controllers[0].claims
	}
	w.controllers = append(w.controllers, c)
	return c, nil
}

// SetNamespaces points the controllers and their informers at namespaces, or at all for metav1.NamespaceAll.
func (w *Wiring) SetNamespaces(namespaces []string) {
	for _, c := range w.controllers {
		c.setNamespaces(namespaces)
	}
	w.Scoped.SetNamespaces(namespaces)
}

// Run runs the informers until ctx ends. They outlive each term of leadership.
func (w *Wiring) Run(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	if w.config.WithoutNamespaces {
		w.unscoped.SetNamespaces(nil)
	} else {
		w.unscoped.SetNamespaces([]string{metav1.NamespaceAll})
	}
	running.StartWithChannel(ctx.Done(), w.Scoped.Run)
	running.StartWithChannel(ctx.Done(), w.unscoped.Run)
	if w.routers != nil {
		running.StartWithContext(ctx, w.routers.Run)
	}
	if w.rules != nil {
		w.rules.run(ctx, w.controllers)
	}
}

// RoutersSettled reports whether the routers have been read, have failed to be, or are not to be.
func (w *Wiring) RoutersSettled() bool { return w.routers == nil || w.routers.Settled() }

// WaitForRouters returns true once RoutersSettled does, or false if ctx ends first.
func (w *Wiring) WaitForRouters(ctx context.Context) bool {
	return kube.WaitUntil(ctx.Done(), w.RoutersSettled)
}

// routersChanged reconciles the Gateways that have a Route in a namespace, and those that may want one there: a new
// Route can be held back for the routers that would select it. metav1.NamespaceAll stands for all.
func (c *Controller) routersChanged(namespace string) {
	c.engine.EnqueueRoutesIn(namespace)
	c.engine.EnqueueBacklog(kube.Filter(c.config.Kind.Gateways(), func(gateway key) bool {
		return namespace == metav1.NamespaceAll || namespace == gateway.Namespace ||
			c.meshOf(gateway.Namespace).Trusted.Has(namespace)
	})...)
}
