// Package ior is all that Maistra's istiod imports to make OpenShift Routes from Istio Gateways. It replaces the stock
// IOR, and keeps its Route names and labels, so that an upgrade recreates nothing.
//
// The settings come from the variables IOR_COPY_LABELS, IOR_COPY_ANNOTATIONS, IOR_GATEWAY_NAMESPACES and IOR_ROUTERS,
// and from istiod's own PILOT_SCOPE_GATEWAY_TO_NAMESPACE.
package ior

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// Config is what istiod knows of its mesh. REST and Namespace are required.
type Config struct {
	// REST leads to the cluster. The controller has informers of its own, because istiod's all stop at one Gateway that
	// does not decode or one member that may not be listed, and its Route type drops newer fields.
	REST *rest.Config
	// Namespace is istiod's. It is trusted unless IOR_GATEWAY_NAMESPACES is set, and holds the store of additions.
	Namespace string
	// Revision is istiod's. A Gateway whose istio.io/rev label names another is left alone, and so are its Routes.
	Revision string
	// MemberRoll, if set, names the ServiceMeshMemberRoll in Namespace, and limits the mesh to what SetNamespaces says.
	MemberRoll string
	// DiscoverySelectors, if set, limits the mesh to the namespaces that match any selector that it returns, or to all
	// if there is none. It is called by Run and by MeshConfigChanged.
	DiscoverySelectors func() []*metav1.LabelSelector
	// LockDuration is how long other replicas honour a lock that is not renewed. Writes stop before that time has
	// passed. Zero means that there is no election.
	LockDuration time.Duration
	// Log defaults to klog.
	Log logr.Logger
	// Warn, if set, is given the warnings, such as those about a tenant's Gateway. Otherwise Log has them as errors.
	Warn func(message string, keysAndValues ...any)
	// Metrics, if set, receives the controller's metrics.
	Metrics prometheus.Registerer
}

// Controller keeps Routes in step with Gateways. Make one for the life of the process.
type Controller struct {
	config Config
	// invalid is what is wrong with the variables. If it is set, the fields below are not.
	invalid error

	wiring     *controller.Wiring
	gateways   *controller.Controller
	lockClient kubernetes.Interface
	// selecting keeps earlier selectors from overwriting later ones.
	selecting sync.Mutex
}

// New reads the variables, and makes no request. Invalid variables are not an error, as istiod has other work to do:
// Run reports them.
func New(config Config) (*Controller, error) {
	if config.REST == nil || config.Namespace == "" {
		return nil, errors.New("REST and Namespace are required")
	}
	if config.Log.GetSink() == nil {
		config.Log = klog.Background()
	}
	if config.Warn != nil {
		config.Log = config.Log.WithSink(warningSink{LogSink: config.Log.GetSink(), warn: config.Warn})
	}
	wiring, invalid := settingsFromEnv(config.Namespace)
	c := &Controller{config: config, invalid: invalid}
	if invalid == nil {
		if err := c.connect(wiring); err != nil {
			return nil, err
		}
	}
	if config.Metrics == nil {
		return c, nil
	}
	valid := prometheus.NewGauge(prometheus.GaugeOpts{Name: scope.PolicyValidMetric, Help: "1 if the policy is valid, else 0."})
	valid.Set(controller.OneIf(invalid == nil))
	return c, config.Metrics.Register(valid)
}

// connect adds to w what istiod knows of its mesh, which is empty until it is told its members or selectors.
func (c *Controller) connect(w controller.WiringConfig) (err error) {
	w.Log, w.Metrics, w.Scope.Revision = c.config.Log, c.config.Metrics, &c.config.Revision
	if c.config.MemberRoll != "" {
		w.Scope.MemberRoll, w.WithoutNamespaces = &kube.Key{Namespace: c.config.Namespace, Name: c.config.MemberRoll}, true
	}
	if c.config.DiscoverySelectors != nil {
		w.Scope.NamespaceSelectors = []labels.Selector{labels.Nothing()}
	}
	// The number of workers bounds the load, and Routes use none of istiod's own request budget.
	w.REST = rest.CopyConfig(c.config.REST)
	w.REST.QPS, w.REST.RateLimiter = -1, nil
	if c.wiring, err = controller.NewWiring(w); err != nil {
		return err
	}

	var fence *kube.Fence
	lockConfig := rest.CopyConfig(w.REST)
	if c.config.LockDuration > 0 {
		fence = kube.NewFence(c.config.LockDuration)
		lockConfig.Wrap(fence.ObserveRenewals)
	}
	if c.lockClient, err = kubernetes.NewForConfig(lockConfig); err != nil {
		return err
	}
	options, err := c.wiring.Options(fence)
	if err != nil {
		return err
	}
	if c.gateways, err = c.wiring.New(controller.Istio, options); err == nil && c.config.MemberRoll == "" {
		c.wiring.SetNamespaces([]string{metav1.NamespaceAll})
	}
	return err
}

// Run watches the cluster until stop is closed, and writes during each term of leadership.
//
// It calls elect once, which must hold the election until stop is closed. elect renews the lock with lockClient, uses
// that for nothing else, and calls lead for each term. lead returns once the term has ended and no write is in flight.
//
// With invalid variables, Run logs the cause every minute and stays out of the election, so that a replica with valid
// ones can lead. No fallback is safe: copying every label gets Routes pruned, and copying none can expose them.
func (c *Controller) Run(stop <-chan struct{}, elect func(lockClient kubernetes.Interface, lead func(termEnded <-chan struct{}))) {
	ctx := wait.ContextForChannel(stop)
	if c.invalid != nil {
		wait.UntilWithContext(ctx, func(context.Context) {
			c.config.Log.Error(c.invalid, "The policy is invalid, so no Route is written until it is fixed")
		}, time.Minute)
		return
	}
	c.MeshConfigChanged()
	var running wait.Group
	defer running.Wait()
	running.StartWithContext(ctx, c.wiring.Run)
	elect(c.lockClient, func(termEnded <-chan struct{}) { c.gateways.Run(wait.ContextForChannel(termEnded)) })
}

// SetNamespaces sets the mesh's members, which makes the controller a listener of Config.MemberRoll. A namespace that
// is dropped keeps its Gateways' Routes until the roll proves that it has left.
func (c *Controller) SetNamespaces(namespaces []string) {
	// istiod sends an empty list before it has read the roll. The informers would count as synced with nothing in them.
	if c.invalid == nil && len(namespaces) > 0 {
		c.wiring.SetNamespaces(namespaces)
	}
}

// MeshConfigChanged reads Config.DiscoverySelectors again. A namespace that stops matching keeps its Routes.
func (c *Controller) MeshConfigChanged() {
	if c.invalid != nil || c.config.DiscoverySelectors == nil {
		return
	}
	c.selecting.Lock()
	defer c.selecting.Unlock()
	var selectors []labels.Selector
	for i, written := range c.config.DiscoverySelectors() {
		selector, err := metav1.LabelSelectorAsSelector(written)
		if err != nil {
			c.config.Log.Error(fmt.Errorf("discoverySelectors[%d]: %w", i, err), "The namespaces that get Routes stay as they were")
			return
		}
		selectors = append(selectors, selector)
	}
	c.wiring.Scope.SetSelectors(selectors)
}
