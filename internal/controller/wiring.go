package controller

import (
	"context"
	"errors"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/routers"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// WiringConfig is what the controllers of one process have in common.
type WiringConfig struct {
	REST  *rest.Config
	Scope scope.Scope
	// Policy is that of the flag or the variables.
	Policy  scope.PolicyFile
	Log     logr.Logger
	Metrics prometheus.Registerer
	Workers int
	// StoreNamespace is the process's own namespace, which holds the store and the host rules.
	StoreNamespace string
	// RoutersOff is how a user of this process turns Scope.Routers off, such as --routers=false.
	RoutersOff string
	// WithoutNamespaces is for a process that may never list Namespaces. A router's namespaceSelector then matches all.
	WithoutNamespaces bool
}

// Wiring connects controllers to a cluster, in istiod and in `ior run` alike. It makes their clients, and the watches
// that they share. Make every controller first, then call Run, and SetNamespaces before or after.
type Wiring struct {
	// Scoped makes informers that follow SetNamespaces.
	Scoped *kube.InformerFactory
	// Scope says which namespaces are served, and by which settings.
	Scope *scope.Set
	// Reader makes the reads that need no Lease.
	Reader dynamic.Interface

	config                       WiringConfig
	core                         typedcorev1.CoreV1Interface
	unscoped                     *kube.InformerFactory
	routes, services, namespaces *kube.NamespacedInformer
	// routers is nil if they are not read.
	routers *routerWatch

	// The rest is for the controllers of Gateways, and is idle if there is none.
	controllers []*Controller
	meshes      meshReport
	rules       ruleWatch
	claims      claims
}

// NewWiring makes no request.
func NewWiring(config WiringConfig) (*Wiring, error) {
	// The IOR in istiod is no rival of a process that leaves Istio's Gateways alone.
	set := scope.New(scope.Config{Scope: config.Scope, Policy: config.Policy, StandBy: config.Scope.Runs(route.Istio), REST: config.REST})
	w := &Wiring{
		Scope: set, Scoped: kube.NewInformerFactory(config.REST), unscoped: kube.NewInformerFactory(config.REST),
		config: config, meshes: meshReport{scope: set, log: config.Log},
	}
	var readerErr, coreErr, routesErr, routersErr error
	w.Reader, readerErr = dynamic.NewForConfig(config.REST)
	w.core, coreErr = typedcorev1.NewForConfig(config.REST)
	w.routes, routesErr = kube.WatchObjects(w.Scoped, route.Resource, "Route", slimRoute)
	if config.Scope.Routers {
		w.routers, routersErr = newRouterWatch(w)
	}
	if len(config.Scope.Kinds) > 0 && config.Metrics != nil { // istiod reads no control plane
		config.Metrics.MustRegister(&w.meshes)
	}
	return w, errors.Join(readerErr, coreErr, routesErr, routersErr)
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
		w.services, err = kube.WatchObjects(w.Scoped, kube.Services, "Service", gateway.SlimService)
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
	w.routers.followers = append(w.routers.followers, changed)
	return w.routers
}

// RoutersSettled reports whether the routers have been read, have failed to be, or are not to be.
func (w *Wiring) RoutersSettled() bool { return w.routers == nil || w.routers.state.Load() != nil }

// SetNamespaces points the controllers and their informers at namespaces, or at all for metav1.NamespaceAll.
func (w *Wiring) SetNamespaces(namespaces []string) {
	w.Scope.SetNamespaces(namespaces)
	for _, c := range w.controllers {
		c.setNamespaces(namespaces)
	}
	w.Scoped.SetNamespaces(namespaces)
}

// Run runs the watches until ctx ends. They outlive each term of leadership.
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
		running.StartWithContext(ctx, w.routers.run)
	}
	if len(w.controllers) > 0 {
		running.StartWithContext(ctx, w.watchRules)
		w.Scope.Watch(ctx, w.Reader, w.meshes.updated)
	}
}
