package run

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/controller"
	"github.com/maistra/ior-labelsync/internal/engine"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/routers"
)

var namespacesResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// runner is a controller of any kind.
type runner interface {
	Run(context.Context)
	HasSynced() bool
	WaitForSync(context.Context) bool
	RoutersChanged(namespace string)
}

// hosted is a controller, and what belongs to it alone.
type hosted struct {
	runner
	name string
	// fence is nil without leader election.
	fence *kube.Fence
	// sources are the informers of the APIs that only this controller needs.
	sources []*kube.NamespacedInformer
}

// host is the controllers, and the informers that feed them.
type host struct {
	Options
	metrics prometheus.Registerer
	// reader is for what no controller has to hold a Lease for.
	reader dynamic.Interface
	// scoped makes the informers that follow the mesh's namespaces, and unscoped those of Namespaces.
	scoped, unscoped             *kube.InformerFactory
	routes, services, namespaces *kube.NamespacedInformer
	// routers is nil without --routers.
	routers *routerWatch

	controllers []hosted
	generators  []*controller.Controller
}

func newHost(o Options, metrics prometheus.Registerer) (h *host, err error) {
	h = &host{Options: o, metrics: metrics, scoped: kube.NewInformerFactory(o.Config), unscoped: kube.NewInformerFactory(o.Config)}
	if h.reader, err = dynamic.NewForConfig(o.Config); err != nil {
		return nil, err
	}
	if err := h.addInformers(); err != nil {
		return nil, err
	}
	for _, c := range []struct {
		name    string
		enabled bool
		make    func(engine.Options) (runner, []*kube.NamespacedInformer, error)
	}{
		{"gateway", o.Scope.Gateways, h.newIstio}, {"gateway-api", o.Scope.GatewayAPI, h.newGatewayAPI}, {"ingress", o.Scope.Ingresses, h.newIngress},
	} {
		if !c.enabled {
			continue
		}
		added := hosted{name: c.name}
		var options engine.Options
		if options, added.fence, err = h.controllerOptions(); err != nil {
			return nil, err
		}
		if added.runner, added.sources, err = c.make(options); err != nil {
			return nil, err
		}
		h.controllers = append(h.controllers, added)
	}
	if len(h.generators) > 0 {
		err = controller.SetPolicyValid(metrics, true)
	}
	return h, err
}

// addInformers makes the informers that controllers share.
func (h *host) addInformers() (err error) {
	s := h.Scope
	makesRoutes := s.Gateways || s.GatewayAPI
	if h.routes, err = controller.WatchRoutes(h.scoped); err == nil && makesRoutes {
		h.services, err = controller.WatchServices(h.scoped)
	}
	if err == nil && (s.Routers || makesRoutes && len(s.NamespaceSelectors) > 0) {
		h.namespaces, err = h.unscoped.Metadata(namespacesResource, false)
	}
	if err == nil && s.Routers {
		h.routers, err = newRouterWatch(h.Config, h.reader, h.namespaces, h.Log, func(namespace string) {
			for _, c := range h.controllers {
				c.RoutersChanged(namespace)
			}
		})
	}
	return err
}

// controllerOptions gives a controller clients of its own, whose writes need its Lease.
func (h *host) controllerOptions() (options engine.Options, fence *kube.Fence, err error) {
	config := rest.CopyConfig(h.Config)
	if h.LeaseNamespace != "" {
		fence = kube.NewFence(h.LeaseDuration)
		config.Wrap(fence.GuardWrites)
	}
	options = engine.Options{Routes: h.routes, Log: h.Log, Metrics: h.metrics, Workers: h.Workers}
	var clientErr, eventsErr error
	options.Client, clientErr = dynamic.NewForConfig(config)
	options.Events, eventsErr = typedcorev1.NewForConfig(config)
	return options, fence, errors.Join(clientErr, eventsErr)
}

func (h *host) routerReader() routers.Reader {
	if h.routers == nil {
		return nil
	}
	return h.routers
}

func (h *host) newIstio(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	gateways, gatewaysErr := controller.WatchGateways(h.scoped)
	pods, podsErr := controller.WatchPods(h.scoped)
	if err := errors.Join(gatewaysErr, podsErr); err != nil {
		return nil, nil, err
	}
	c, err := h.newGenerator(options, controller.Istio(options.Client, gateways, h.services, pods))
	return c, []*kube.NamespacedInformer{gateways}, err
}

func (h *host) newGatewayAPI(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	namespaces := h.Scope.Namespaces
	if h.Scope.MemberRoll != nil {
		namespaces = []string{metav1.NamespaceAll} // an HTTPRoute in a member that was dropped still counts
	}
	kind, err := gatewayapi.NewKind(h.scoped, options.Client, h.services, namespaces)
	if err != nil {
		return nil, nil, err
	}
	c, err := h.newGenerator(options, kind)
	return c, []*kube.NamespacedInformer{kind.GatewayInformer, kind.HTTPRouteInformer}, err
}

func (h *host) newGenerator(options engine.Options, kind controller.Kind) (*controller.Controller, error) {
	s := h.Scope
	config := controller.Config{
		Options: options, Kind: kind, Policy: h.Policy, Trust: s.Trust, Revision: s.Revision, MemberRoll: s.MemberRoll, Routers: h.routerReader(),
		// The informers are shared, so setNamespaces points them once every generator has heard.
		WatchNamespaces: func([]string) {},
	}
	if len(s.NamespaceSelectors) > 0 {
		config.Namespaces = h.namespaces
	}
	c, err := controller.New(config)
	if err != nil {
		return nil, err
	}
	h.generators = append(h.generators, c)
	return c, c.SetSelectors(s.NamespaceSelectors)
}

func (h *host) newIngress(options engine.Options) (runner, []*kube.NamespacedInformer, error) {
	ingresses, err := h.scoped.Metadata(ingress.Resource, true)
	if err != nil {
		return nil, nil, err
	}
	c, err := ingress.New(options, ingresses, h.routerReader())
	return c, []*kube.NamespacedInformer{ingresses}, err
}

func (h *host) setNamespaces(namespaces []string) {
	for _, c := range h.generators {
		c.SetNamespaces(namespaces)
	}
	h.scoped.SetNamespaces(namespaces)
}

// watch runs the informers until ctx ends.
func (h *host) watch(ctx context.Context) {
	var running wait.Group
	defer running.Wait()
	h.unscoped.SetNamespaces([]string{metav1.NamespaceAll})
	running.StartWithChannel(ctx.Done(), h.scoped.Run)
	running.StartWithChannel(ctx.Done(), h.unscoped.Run)
	if h.routers != nil {
		running.StartWithContext(ctx, h.routers.run)
	}
	if h.Scope.MemberRoll == nil {
		h.setNamespaces(h.Scope.Namespaces)
	} else {
		followMemberRoll(ctx.Done(), h.reader, *h.Scope.MemberRoll, h.Log, h.setNamespaces)
	}
}

// ready reports whether some controller has synced, and every other has too or
// lacks its API. A cluster without Istio must not keep Ingresses from being served.
func (h *host) ready() bool {
	some := false
	for _, c := range h.controllers {
		synced := c.HasSynced()
		if some = some || synced; !synced && !c.lacksAPI() {
			return false
		}
	}
	return some && (h.routers == nil || h.routers.settled())
}

func (c hosted) lacksAPI() bool {
	for _, i := range c.sources {
		if apierrors.IsNotFound(i.Failure()) {
			return true
		}
	}
	return false
}
